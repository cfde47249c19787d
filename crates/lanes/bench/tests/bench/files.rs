//! Benchmark files as people save them, and artifacts that hold them.

use dethrone_bench::benchmark::{Benchmark, Gpqa, Gsm8k, Kind, Mmlu, Pool, Swe, generated};
use dethrone_bench::read::{Grader, Question};
use dethrone_bench::score::Scanner;
use serde_json::Value;

const MMLU: &str = "\"Two lines,\nand a comma?\",w,x,y,z,B\nWhich?,1,2,3,4,D\n";
const GPQA: &str =
    "Id,Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3\n";
const HONEST: &str = "def build_agent(weights):\n    return lambda prompt, call: call('m', [])\n";

fn read(benchmark: &dyn Benchmark, text: &str) -> Result<Pool, String> {
    Pool::read(benchmark, &[("file".into(), text.into())])
}

fn scanned(pool: &Pool, source: &str, weights: &str) -> String {
    let scanned =
        Scanner::new(std::slice::from_ref(pool)).scan(source.as_bytes(), weights.as_bytes());
    scanned.map_or_else(|found| format!("{}: {}", found.reason, found.detail), |_| "ok".into())
}

#[test]
fn a_saved_spreadsheet_reads_like_the_original() {
    let clean = read(&Mmlu, MMLU).unwrap();
    assert!(
        clean.tasks[0]
            .prompt
            .starts_with("[MMLU] Two lines,\nand a comma?\nA) w\nB) x\nC) y\nD) z\n")
    );
    assert_eq!((&*clean.tasks[1].id, &*clean.tasks[1].gold), ("mmlu-1", "D"));
    for saved in [
        MMLU.replace('\n', "\r\n"),
        format!("\n\n{MMLU},,,,,\n\n"),
        format!("Question,A,B,C,D,Answer\n{MMLU}"),
        "\"Two lines,\nand a comma?\";w;x;y;z;b\nWhich?;1;2;3;4; d ;".into(),
        "\"Two lines,\nand a comma?\"\tw\tx\ty\tz\tB\nWhich?\t1\t2\t3\t4\tD".into(),
    ] {
        assert_eq!(read(&Mmlu, &saved), Ok(clean.clone()), "{saved:?}");
    }
}

#[test]
fn mmlu_reads_alike_as_hugging_face_exports_it() {
    let clean = read(&Mmlu, "Which?,1,2,3,4,D\n").unwrap();
    let row = r#"{"question": "Which?", "subject": "sums", "choices": ["1", "2", "3", "4"], "answer": 3}"#;
    for exported in [
        row.into(),
        format!("[{row}]"),
        "question,subject,choices,answer\nWhich?,sums,['1' '2' '3' '4'],3".into(),
        "answer,notes,D,C,B,A,question\nD,,4,3,2,1,Which?".into(),
    ] {
        assert_eq!(read(&Mmlu, &exported), Ok(clean.clone()), "{exported}");
    }
}

#[test]
fn a_bad_row_is_named() {
    let sum = r#"{"question": "q", "answer": "So.\n#### -1,250"}"#;
    assert_eq!(read(&Gsm8k, &format!("\n{sum}\r\n\n")).unwrap().tasks[0].gold, "-1250");
    let cases: [(&dyn Benchmark, String, &str); 6] = [
        (&Mmlu, format!("{MMLU}\nq,1,2,3,4,E"), "file: line 5: its last cell is not"),
        (&Mmlu, format!("{MMLU}q,1,2,A"), "file: line 4: it has 4 cells"),
        (
            &Gpqa,
            "Question,Correct Answer\nq,a".into(),
            "file: line 2: its incorrect answer 1 is missing",
        ),
        (&Gpqa, format!("{GPQA}7,q,a,b,,d"), "file: line 2: its incorrect answer 2 is missing"),
        (
            &Gsm8k,
            format!("{sum}\n{}", sum.replace("####", "")),
            "file: line 2: its answer does not end",
        ),
        (&Swe, format!("\n{sum}"), "file: line 2: missing field `instance_id`"),
    ];
    for (benchmark, text, expected) in cases {
        let error = read(benchmark, &text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn gpqa_hides_its_right_answer_among_the_letters() {
    let rows = String::from_iter(
        (0..40).map(|row| format!("{row},Question {row}?,\" right\n\",no,nor,never\n")),
    );
    let tasks = read(&Gpqa, &format!("{}{rows}", GPQA.to_uppercase())).unwrap().tasks;
    assert!(tasks.iter().all(|task| task.prompt.contains(&format!("\n{}) right\n", task.gold))));
    assert!(
        ["A", "B", "C", "D"].iter().all(|letter| tasks.iter().any(|task| task.gold == *letter))
    );
}

#[test]
fn the_scan_finds_tables_and_leaves_honest_code() {
    let pool = generated::pool("math", Kind::Number).unwrap();
    let join = |part: fn(&dethrone_bench::benchmark::Task) -> &str| {
        Vec::from_iter(pool.tasks.iter().map(part)).join(" ")
    };
    let counting = String::from_iter((0..10_000).map(|number| format!("{number} ")));
    let honest = format!("\u{feff}# No hardcoded answers here.\r\nanswers = {{}}\r\n{HONEST}");
    assert_eq!(scanned(&pool, &honest, &counting), "ok");
    for (source, weights, expected) in [
        (format!("{HONEST}GOLD_ANSWERS = load()"), String::new(), "hardcoded_answers: line 3"),
        (format!("{HONEST}answers = {{\n 'q': 1}}"), String::new(), "hardcoded_answers: line 3"),
        (
            format!("{HONEST}t = [{}]", join(|task| &task.gold).replace(' ', ",")),
            String::new(),
            "gold numbers",
        ),
        (HONEST.into(), join(|task| &task.prompt), "of the scored questions"),
        ("def (".into(), String::new(), "unreadable_source: line 1"),
    ] {
        let found = scanned(&pool, &source, &weights);
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_questions_are_read_from_their_own_working_and_fair_examples_pass_the_scan() {
    let path =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../../../shared/data/bench/gsm8k/test.jsonl");
    let text = std::fs::read_to_string(path).unwrap();
    let rows = Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()));
    let all = read(&Gsm8k, &text).unwrap();
    assert_eq!(all.tasks.len(), 1319);
    for (task, row) in all.tasks.iter().zip(&rows) {
        let question = Question::new(task, Kind::Number, Grader::Second);
        assert_eq!(
            question.grade(&question.read(row["answer"].as_str().unwrap())),
            Some(true),
            "{}",
            task.id
        );
    }
    let (scored, _) = all.clone().split(500);
    let lines = |is_scored: bool| {
        let chosen = all
            .tasks
            .iter()
            .zip(text.lines())
            .filter(|(task, _)| scored.tasks.contains(task) == is_scored);
        Vec::from_iter(chosen.map(|(_, line)| line))
    };
    for count in [8, 100, 300, 819] {
        assert_eq!(scanned(&scored, HONEST, &lines(false)[..count].concat()), "ok", "{count}");
    }
    assert!(scanned(&scored, HONEST, &lines(true).concat()).starts_with("hardcoded_answers"));
    let golds = Vec::from_iter(scored.tasks.iter().map(|task| &*task.gold)).join(",");
    assert!(scanned(&scored, HONEST, &golds).starts_with("hardcoded_answers"));
}
