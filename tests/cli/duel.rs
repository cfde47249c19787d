//! Whole duels between working agents.

use serde_json::{Map, Value, json};

use crate::support::{CHALLENGER, KING, POOLS, Scratch, number};

#[test]
fn the_demo_is_won_by_the_better_agent_and_its_files_recompute_the_result() {
    let scratch = Scratch::new();
    let result = scratch.run(&["demo", "--seed", "7", "--out", "out", "--json"]).json();
    assert_eq!(
        [&result["lane"], &result["seed"], &result["outcome"]],
        ["search", "7", "dethroned"]
    );
    assert_eq!(result["labels"]["mode"], "rehearsal");
    assert_eq!(scratch.json("out/duel.json"), result);

    let mut standings = json!({});
    for (side, pool) in
        ["king", "challenger"].into_iter().flat_map(|side| POOLS.map(|pool| (side, pool)))
    {
        let transcript = format!("out/{side}/{}.json", pool.replace(':', "-"));
        let score = scratch.run(&["search", "score", &transcript, "--json"]).json();
        assert_eq!(score, result[side]["pools"][pool]);
        assert!(number(&score["q_weight"]) > 0.0, "{side} is not valid in {pool}");
        standings[pool][side] =
            ["q_gate", "q_weight", "volume", "deep_count"].map(|key| score[key].clone()).into();
    }
    scratch.write("pools.json", standings.to_string());
    let combined = scratch.run(&["search", "combine", "pools.json", "--json"]).json();
    assert_eq!(
        combined,
        json!({"king": result["king"]["score"], "challenger": result["challenger"]["score"]})
    );
}

#[test]
fn the_table_shows_pools_losses_the_verdict_and_one_line_of_labels_unless_it_is_verbose() {
    let run = |more: &[&str]| {
        Scratch::new().run(&[&["duel", CHALLENGER, KING, "--seed", "7"], more].concat()).stdout
    };
    let (table, verbose) = (run(&[]), run(&["-v"]));
    assert!(
        ["model-written", "policy: "]
            .iter()
            .all(|label| verbose.contains(label) && !table.contains(label)),
        "{table}{verbose}"
    );
    for part in POOLS.into_iter().chain([
        "What cost the challenger most",
        "HELD",
        "Produced by: rehearsal; ",
    ]) {
        assert!(table.contains(part), "{part} is not in\n{table}");
    }
}

#[test]
fn an_agent_that_leans_on_chance_and_set_order_still_ties_with_its_copy() {
    let scratch = Scratch::new();
    scratch.write("a/agent.py", include_str!("agents/shuffling.py"));
    let result = scratch.duel("a", "a", &[]);
    assert_eq!(result["outcome"], "held");
    assert!(number(&result["king"]["score"]) > 0.0);
    assert_eq!(result["king"]["score"], result["challenger"]["score"]);
    for task in ["fast", "balanced", "deep", "x_search"] {
        let [king, challenger] = ["king", "challenger"].map(|side| {
            let mut transcript: Map<String, Value> =
                serde_json::from_value(scratch.transcript(side, task)).unwrap();
            transcript.remove("process_times");
            transcript
        });
        assert!(king == challenger, "the sides differ in {task}");
    }
    // Its tweets are passed through untouched.
    assert!(number(&result["king"]["pools"]["x_search"]["q_gate"]) > 0.95);
}

#[test]
fn an_instant_provider_zeroes_an_agent_that_does_not_wait() {
    let result = Scratch::new().duel(KING, CHALLENGER, &["--latency", "0"]);
    assert_eq!(result["king"]["losses"][0]["cause"], "answers in under one second");
    assert!(number(&result["challenger"]["score"]) > 0.9);
}
