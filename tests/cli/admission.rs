//! Who gets a seat, a try and a share.

use serde_json::{Value, json};

use crate::support::Scratch;

fn shares(status: &Value) -> Value {
    let seats = status["champions"].as_array().unwrap().iter();
    seats
        .map(|seat| json!([seat["entrant"], (seat["share"].as_f64().unwrap() * 100.0).round()]))
        .collect()
}

/// A units arena in which an entry is a file that holds its score.
fn scored_arena() -> Scratch {
    let scratch = Scratch::new();
    let play = r#"echo "{\"score\": $(cat "$DETHRONE_ENTRY/score")}" >"$DETHRONE_OUT/result.json""#;
    let suite = "tasks = ['one', 'two']\nruns = 4\n[evaluator]\ncommand = ['sh', 'play.sh']\n";
    scratch.write("suite/play.sh", play).write("suite/suite.toml", suite);
    for score in ["0.1", "0.2", "0.5", "0.9"] {
        scratch.write(&format!("{score}/score"), score);
    }
    assert_eq!(scratch.run(&["init", "a", "--lane", "units", "--suite", "suite"]).code, Some(0));
    scratch
}

#[test]
fn an_entry_that_cannot_run_takes_no_seat_and_uses_no_try_in_any_lane() {
    let broken = [
        ("search", "agent.py", "import missing_module\n"),
        ("rank", "strategy.py", "import missing_module\n"),
        ("units", "policy.py", "def broken(:\n"),
    ];
    for (lane, file, fault) in broken {
        let scratch = Scratch::new();
        scratch.run(&["init", "a", "--lane", lane]);
        scratch.run(&["new", "mine", "--lane", lane]);
        let source = std::fs::read_to_string(scratch.path(&format!("mine/{file}"))).unwrap();
        scratch.write(&format!("mine/{file}"), source + fault);
        let answer = scratch.submit("mine", "alder");
        assert!(answer.starts_with("rejected trial"), "{lane}: {answer}");
        let status = scratch.drain();
        assert_eq!(
            [&status["king"], &status["tries"], &status["burn"]],
            [&json!(null), &json!(0), &json!(1.0)]
        );
    }
}

#[test]
fn a_baseline_is_never_paid_and_an_entrant_holds_one_seat_unless_the_contract_says_more() {
    let scratch = scored_arena();
    scratch.in_arena("submit 0.1 --entrant operator --baseline --json").json();
    let status = scratch.drain();
    assert_eq!((shares(&status), &status["burn"]), (json!([["operator", 0.0]]), &json!(1.0)));
    for score in ["0.5", "0.9"] {
        assert_eq!(scratch.submit(score, "alder"), "queued");
        assert_eq!(shares(&scratch.drain()), json!([["alder", 100.0]]));
    }
    scratch.set("# seats_per_entrant = 1", "seats_per_entrant = 2");
    assert_eq!(shares(&scratch.drain()), json!([["alder", 57.0], ["alder", 43.0]]));
}

#[test]
fn only_its_owner_enters_a_loser_again_and_only_once_the_rule_or_the_suite_has_changed() {
    let scratch = scored_arena();
    assert_eq!([scratch.submit("0.5", "alder"), scratch.submit("0.2", "birch")], ["queued"; 2]);
    let changes: [&dyn Fn(); 2] =
        [&|| _ = scratch.set("rule = \"sequential\"", "rule = \"margin\""), &|| {
            let suite = scratch.lines("a/data/suite/suite.toml").join("\n");
            scratch.write("a/data/suite/suite.toml", suite.replace("'two'", "'three'"));
        }];
    for change in changes {
        scratch.drain();
        assert_eq!(scratch.submit("0.2", "birch"), "refused");
        change();
        assert_eq!(
            [scratch.submit("0.2", "cedar"), scratch.submit("0.2", "birch")],
            ["refused", "queued"]
        );
    }
    scratch.drain();
    assert_eq!(scratch.records("a", "duel").len(), 3);
}

#[test]
fn a_steady_lead_beats_a_nearly_perfect_king_after_junk() {
    let scratch = scored_arena();
    scratch.write("0.95/score", "0.95").write("1/score", "1");
    for (entrant, score) in ["0.95", "0.1", "0.2", "0.5", "1"].iter().enumerate() {
        assert_eq!(scratch.submit(score, &entrant.to_string()), "queued");
    }
    assert_eq!(scratch.drain()["king"]["entrant"], "4");

    let swell = |event: &mut Value| {
        event
            .pointer_mut("/act/leads/0")
            .into_iter()
            .for_each(|lead| *lead = json!(lead.as_i64().unwrap() + 1))
    };
    assert!(scratch.forged(swell, |_, _| {}).contains("act.leads"));
}
