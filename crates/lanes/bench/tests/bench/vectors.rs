//! The recorded vectors. Where the design departs from one, the test gives the right value.

use dethrone_bench::benchmark::{Kind, Task};
use dethrone_bench::commit::Commit;
use dethrone_bench::contest::{Bound, Scoring};
use dethrone_bench::proof::{Call, Proof, trace_hash};
use dethrone_bench::quote::Platform;
use dethrone_bench::read::{Grader, Question, Reading};
use dethrone_bench::score::grounding::{self, Worked};
use dethrone_bench::score::{Retest, Standing};
use dethrone_bench::{Artifact, Epoch};
use dethrone_rules::canonical;
use dethrone_rules::compare::differences;
use futures_util::FutureExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub fn cases(file: &str) -> Vec<Value> {
    let path = format!("{}/tests/vectors/{file}.jsonl", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

/// `answer` may also correct what is expected.
fn check(file: &str, count: usize, answer: impl Fn(&str, &Value, &mut Value) -> Value) {
    assert_eq!(cases(file).len(), count);
    for case in cases(file) {
        let mut expected = case["expected"].clone();
        let found = answer(text(&case["name"]), &case["input"], &mut expected);
        assert_eq!(differences("", &found, &expected), [], "{}", case["name"]);
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn typed<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn verdict<E>(result: Result<(), E>, reason: impl Fn(E) -> String) -> Value {
    json!({"ok": result.is_ok(), "reason": result.err().map_or("ok".into(), reason)})
}

/// What is read, and its grade.
pub fn graded(input: &Value) -> (Value, Option<bool>) {
    let gold = input["gold"].as_str().map_or_else(|| input["gold"].to_string(), str::to_owned);
    let task = Task { id: String::new(), prompt: String::new(), gold };
    let question = Question::new(&task, typed(&input["kind"]), Grader::Second);
    let reading = question.read(text(&input["answer"]));
    let extracted = match reading {
        Reading::Number(number) => json!(number),
        Reading::Choice(letter) => json!(letter),
        _ => Value::Null,
    };
    (extracted, question.grade(&reading))
}

#[test]
fn commits_are_built() {
    check("commit_build", 8, |_, input, _| {
        let weights = hex::decode(text(&input["weights_hex"])).unwrap();
        let [source, weights] =
            Artifact { source: text(&input["source"]).into(), weights }.hashes();
        let commit = Commit {
            repo: typed(&input["repo"]),
            revision: typed(&input["revision"]),
            digest: Commit::digest_of(&source, &weights, text(&input["hotkey"])),
        };
        json!({"source_hash": source, "weights_hash": weights, "commit": commit.to_string()})
    });
}

#[test]
fn commits_are_verified() {
    check("commit_verify", 26, |_, input, _| {
        let [source, weights, hotkey] =
            ["source_hash", "weights_hash", "hotkey"].map(|name| text(&input[name]));
        let parsed = Commit::parse(text(&input["commit"]));
        let commit = parsed.clone().unwrap_or_default();
        json!({"parsed": parsed, "pinned": commit.is_pinned(), "binds": commit.digest == Commit::digest_of(source, weights, hotkey)})
    });
    // The baseline takes seven digits, which could be a branch.
    assert!(!Commit::parse(&format!("koth1|a/b|{}|d", "a".repeat(39))).unwrap().is_pinned());
}

#[test]
fn proofs_and_traces_are_hashed_from_their_parsed_values() {
    check("report_data", 17, |_, input, _| {
        let mut proof: Proof = serde_json::from_str(&format!("{input:#}")).unwrap();
        let (_, report_data) = proof.unquote();
        let quote = Platform::Development.quote(&proof.measurement, &report_data).now_or_never();
        json!({
            "canonical": canonical::compact(&proof).unwrap(), "report_data": report_data,
            "mock_signature": quote.unwrap().unwrap().platform_sig,
        })
    });
    check(
        "trace_hash",
        4,
        |_, input, _| json!({"call_log_hash": trace_hash(&typed::<Vec<Call>>(&input["trace"]))}),
    );
}

#[test]
fn nonces_match_though_slices_are_our_own() {
    check("slice", 12, |_, input, expected| {
        *expected = expected["nonce"].take();
        json!(Epoch { number: typed(&input["epoch"]), block_hash: typed(&input["beacon"]) }.nonce())
    });
}

#[test]
fn answers_are_graded() {
    check("grading", 55, |name, input, expected| {
        // The baseline's placeholder passes what looks like a diff. Here only its tests can pass one.
        if input["kind"] == "patch" {
            let is_diff =
                ["patch-diff", "patch-padded", "patch-prose-first", "patch-fenced"].contains(&name);
            expected["correct"] = json!((!is_diff).then_some(false));
        }
        let (extracted, correct) = graded(input);
        json!({"extracted": extracted, "correct": correct})
    });
}

#[test]
fn answers_are_grounded() {
    check("grounding", 7, |name, input, expected| {
        // The baseline reads "427 after 2 steps" as 2, and so rejects an honest miner.
        if name == "number-not-last" {
            *expected = json!({"ok": true, "reason": "ok"});
        }
        let [results, trace] = ["results", "trace"].map(|name| input[name].as_array().unwrap());
        let calls = trace.iter().map(|call| {
            typed(&json!({"task_id": call["task_id"], "response": call["response"], "model": "", "prompt": "", "cost_usd": 0}))
        });
        let (calls, task): (Vec<Call>, _) =
            (calls.collect(), Task { id: String::new(), prompt: "?".into(), gold: String::new() });
        let questions =
            Vec::from_iter(results.iter().map(|result| {
                Question::new(&task, typed::<Kind>(&result["kind"]), Grader::Second)
            }));
        let worked = results.iter().zip(&questions).map(|(result, question)| Worked {
            question,
            answer: text(&result["answer"]),
            cost_usd: 0.0,
            calls: calls.iter().filter(|call| call.task_id == result["task_id"]).collect(),
        });
        verdict(grounding::check(&Vec::from_iter(worked), 0.15).map(drop), |found| {
            found.reason.to_string()
        })
    });
}

#[test]
fn memorisers_collapse() {
    check("collapse", 12, |_, input, _| {
        let cohort: Vec<Retest> = typed(&input["miners"]);
        let allowance = Retest::allowance(&cohort);
        let collapsed = (0..cohort.len()).filter(|&at| cohort[at].has_collapsed(allowance));
        json!({"allowance": allowance, "collapsed": Vec::from_iter(collapsed.map(|at| &input["miners"][at]["hotkey"]))})
    });
}

#[test]
fn eligibility_and_the_guard_hold() {
    check("eligibility", 24, |_, input, _| {
        let eligible = typed::<Standing>(input)
            .check_eligible(typed(&input["budget"]), typed(&input["f_min"]));
        verdict(eligible, |found| found.reason.to_string())
    });
    check("guard", 46, |_, input, _| {
        let params = &input["params"];
        let scoring = Scoring {
            margin: typed(&params["margin"]),
            tolerance: typed(&params["tol"]),
            cost_margin: typed(&params["cost_margin"]),
            min_tasks: typed(&params["min_tasks"]),
            ..Scoring::default()
        };
        verdict(
            typed::<Standing>(&input["challenger"]).pass_guard(&typed(&input["king"]), &scoring),
            |code| code,
        )
    });
}

#[test]
fn lower_bounds_match() {
    check("lcb", 14, |_, input, expected| {
        let correct: Vec<f64> = typed(&input["correct"]);
        *expected = expected["wilson"].take();
        json!(Bound::Wilson.of(correct.iter().sum(), correct.len() as f64))
    });
    let exact = (0..=8).map(|right| Bound::Bootstrap.of(right.into(), 8.0) * 8.0);
    assert_eq!(Vec::from_iter(exact), [0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 8.0]);
}
