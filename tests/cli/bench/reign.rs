//! `reign replay`.

use dethrone_rules::compare::differences;
use serde_json::Value;

use crate::support::Scratch;

#[test]
fn the_recorded_reigns_replay() {
    let files = [
        include_str!("vectors/reign.jsonl"),
        include_str!("vectors/reign_live.jsonl"),
        include_str!("vectors/reign_eps.jsonl"),
    ];
    let (scratch, lines) = (Scratch::new(), Vec::from_iter(files.into_iter().flat_map(str::lines)));
    assert_eq!(lines.len(), 36 + 15 + 10);
    for line in lines {
        let case: Value = line.parse().unwrap();
        let replayed = scratch.write("case.json", case["input"].to_string()).run(&[
            "reign",
            "replay",
            "case.json",
            "--json",
        ]);
        assert_eq!(differences("", &replayed.json(), &case["expected"]), [], "{}", case["name"]);
    }
}

#[test]
fn a_bad_season_is_refused() {
    let (scratch, miner) = (Scratch::new(), r#"{"hotkey": "a", "commit_block": 1, "score": 1}"#);
    let replay =
        |text: &str| scratch.write("case.json", text).run(&["reign", "replay", "case.json"]);
    replay(&format!(r#"{{"epochs": [{{"candidates": [{miner}, {miner}]}}]}}"#)).assert_refused(&[
        "case.json",
        "epoch 1",
        "twice",
    ]);
    replay(r#"{"params": {"chain_size": 0}, "epochs": []}"#).assert_refused(&["chain_size"]);
}
