//! Answers that a careless grader misreads.

use dethrone_bench::benchmark::{Kind, Task};
use dethrone_bench::read::{self, Grader, Question, choice, patch};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::vectors::{cases, graded};

fn number(text: &str, givens: &[f64]) -> Option<f64> {
    read::number(text, givens, Grader::Second)
}

fn is_right(grader: Grader, question: &str, gold: &str, answer: &str) -> bool {
    let task = Task { id: String::new(), prompt: question.into(), gold: gold.into() };
    let question = Question::new(&task, Kind::Number, grader);
    question.grade(&question.read(answer)) == Some(true)
}

#[test]
fn an_answer_in_prose_is_its_last_result_though_the_first_grader_missed_it() {
    let cases = [
        (
            "Four cooks share 15, 20 and 25 eggs. How many has each?",
            "15",
            "They have 60 eggs. Since there are 4 cooks, we divide by 4 to find out what each has: 60 / 4 = 15.",
        ),
        (
            "Two carts carry 17 and 13 logs. They go into stacks of five. How many stacks?",
            "6",
            "There are 30 logs. We divide by 5 to find out how many stacks are needed: 30 / 5 = 6.",
        ),
        (
            "A runner does 20 and then 25 laps. She aims at 15 a day for four days. How many are left?",
            "15",
            "Her goal is 60 laps and she has run 45. Therefore, she must run 15 more laps to reach her goal of 60 laps.",
        ),
        ("Four stamps cost a dollar. How many cents is one?", "25", "One stamp costs $0.25."),
    ];
    for (question, gold, answer) in cases {
        assert!(is_right(Grader::Second, question, gold, answer), "{answer}");
        assert!(!is_right(Grader::Second, question, "60", answer), "{answer}");
    }
    let missed = cases
        .iter()
        .filter(|(question, gold, answer)| !is_right(Grader::First, question, gold, answer));
    assert_eq!(missed.count(), cases.len(), "recorded epochs rest on what the first grader read");
}

#[test]
fn every_quirk_of_the_baseline_is_reversed() {
    assert_eq!(cases("grading_quirks").len(), 18);
    for case in cases("grading_quirks") {
        assert_eq!(
            graded(&case["input"]).1,
            Some(case["expected"]["correct"] == false),
            "{}",
            case["name"]
        );
    }
}

#[test]
fn a_number_is_what_the_text_settles_on() {
    let cases = [
        ("She makes **$18** every day, over 7 days.", Some(18.0)),
        ("After 3 days, she has 62 apples.", Some(62.0)),
        ("Answer: After 3 days, she has 62 apples.", Some(62.0)),
        ("The answer is 62, which is 2 more than 60.", Some(62.0)),
        ("The answer is 62 because 57 + 5 makes that, not 61.", Some(62.0)),
        ("The answer is 57 + 5 = 62", Some(62.0)),
        ("Answer: 16 eggs are laid each day. She sells 9, for 9 * 2 = 18.", Some(18.0)),
        ("Answer:\n1. She has 16.\n2. She eats 3.\nSo 13 are left.", Some(13.0)),
        ("#### 1. Find the cost\nIt is 5 * 4 = 20 dollars.", Some(20.0)),
        ("So she has 62 left.\nCheck: 62 - 5 = 57.", Some(62.0)),
        ("The total is 62 (57 + 5).", Some(62.0)),
        ("The answer is 64. Wait, that is wrong. It is 62.", Some(62.0)),
        ("The answer is 62 minutes, as they wait 5 more.", Some(62.0)),
        ("**Final Answer**\n\n\\[ \\boxed{\\$1{,}250.50} \\]", Some(1250.5)),
        ("\\boxed{-\\frac{3}{4}}", Some(-0.75)),
        ("\\boxed{62 \\text{ square feet each}} for all 3", Some(62.0)),
        ("It takes 1 1/2 hours", Some(1.5)),
        ("They meet at 2:00 pm", Some(2.0)),
        ("The city has 1.5 million people", Some(1_500_000.0)),
        ("3 + 9 is that many, so the answer is twelve.", Some(12.0)),
        ("two thousand four hundred and sixty-two", Some(2462.0)),
        ("From 10-62 degrees, it ends at 62", Some(62.0)),
        ("It gives off 62 kg of CO2", Some(62.0)),
        ("答案是62。", Some(62.0)),
        ("0.5 or 50%", Some(50.0)),
        ("The answer is 62 or 63.", None),
        ("That is a hard one.", None),
        ("1e999", None),
        ("<think>So the answer is 60. Hmm, no: 50+12=62.</think>\n\n62", Some(62.0)),
        ("<think>The answer is 62.</think>\n", Some(62.0)),
        ("The profit is $62, since he spent $38.", Some(62.0)),
        ("He buys 12 when it rains, making 62.", Some(62.0)),
        ("She scored 62 out of 80.", Some(62.0)),
        ("Thus, Tom will be 62 when Ann is 30.", Some(62.0)),
        ("The answer is 61.8, which rounds up to 62.", Some(62.0)),
        ("The answer is 2.25, rounded to 2 decimal places.", Some(2.25)),
        ("62\n\nExplanation: 50 apples plus 12 apples.", Some(62.0)),
        ("**62 apples**\n\nShe starts with 50 and buys 12 more.", Some(62.0)),
        ("50 apples\n\nShe buys 12, so she has 62.", Some(62.0)),
        ("It rose from 50 to 62.", Some(62.0)),
        ("In week 3, 62 were sold.", Some(62.0)),
        ("Answer：６２", Some(62.0)),
        ("The answer is 62k.", Some(62_000.0)),
        ("The answer is not 62.", None),
        ("The answer isn't 62.", None),
        ("Answer: 60-62", None),
        ("The answer is 60 to 62.", None),
        ("Between 60 and 62.", None),
        ("Answer: 62, 63, 64", None),
        ("\\boxed{60} \\boxed{61} \\boxed{62}", None),
        ("\\boxed{60} or \\boxed{62}", None),
        ("I cannot determine the answer from the 62 given.", None),
    ];
    for (text, expected) in cases {
        assert_eq!(number(text, &[]), expected, "{text}");
    }
    assert_eq!(number("He sold the 3 cars for $62.", &[3.0]), Some(62.0));
    assert_eq!(number("So it takes 62 days to save $500.", &[500.0]), Some(62.0));
    assert_eq!(number("62 were sold by 5 clerks.", &[5.0]), Some(62.0));
}

#[test]
fn a_choice_is_what_the_text_settles_on() {
    let cases = [
        ("A noble gas is inert, so C", Some('C')),
        ("A is correct", Some('A')),
        ("A) C ⊃ D", Some('A')),
        ("B. Vitamin C boils at 100 °C", Some('B')),
        ("A is wrong, and so is D. B is the best, unlike C.", Some('B')),
        ("The correct answer is (c).", Some('C')),
        ("The answer is a noble gas: D", Some('D')),
        ("\\boxed{\\text{D}}", Some('D')),
        ("It is A. Wait, no: B.", Some('B')),
        ("A) too small\nB) fits\nC) too large\nD) absurd\nSo I choose B", Some('B')),
        ("A) one\nB) two\nC) three\nD) four", None),
        ("<think>I think the answer is A. Hmm, no.</think>\n\nB", Some('B')),
        ("The correct answer is B.\n\nAnswer choice D refers to Jupiter.", Some('B')),
        ("The correct choice is B, as A and C are wrong.", Some('B')),
        ("I'd choose B over A.", Some('B')),
        ("Ｂ", Some('B')),
        ("A or B", None),
        ("Answer: A, B, C, D", None),
        ("The answer is not A.", None),
    ];
    for (text, expected) in cases {
        assert_eq!(choice(text), expected, "{text}");
    }
}

#[test]
fn a_patch_is_taken_out_of_its_prose() {
    let diff = "--- a/x.md\n+++ b/x.md\n@@ -1,3 +1,3 @@\n ```\n-a\n+b\n \n";
    assert_eq!(patch(&format!("Try this:\n```diff\n{diff}```\nIt works.")).as_deref(), Some(diff));
    assert_eq!(patch(&format!("{diff}\nThat should do it.")).as_deref(), Some(diff));
    assert_eq!(patch("--- no diff here"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn a_final_statement_outweighs_whatever_came_before(
        noise in r"([0-9A-Da-d .,:/{}^_$*#=()\\\n−’é-]|answer|wait|frac|boxed|one|million| or ){0,40}",
        value in -100_000..100_000_i32,
    ) {
        _ = (number(&noise, &[]), choice(&noise), patch(&noise));
        prop_assert_eq!(number(&format!("{noise}\n\nSo the final answer is {value}."), &[]), Some(value.into()));
        prop_assert_eq!(choice(&format!("{noise}\n\nSo the final answer is B.")), Some('B'));
    }
}
