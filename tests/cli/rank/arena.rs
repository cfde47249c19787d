//! Promotion, seasons and the audit.

use serde_json::{Value, json};

use super::{CHALLENGER, KING, with_collection};
use crate::support::{Ran, Scratch};

fn in_arena(scratch: &Scratch, arguments: &[&str]) -> Ran {
    scratch.run(&[arguments, &["--arena", "a"]].concat())
}

/// Submits each entry, plays them all, and returns the status.
pub fn play(scratch: &Scratch, entries: &[(&str, &str)]) -> Value {
    for (entrant, entry) in entries {
        assert_eq!(
            in_arena(scratch, &["submit", entry, "--entrant", entrant, "--json"]).json()["status"],
            "queued"
        );
    }
    let status = in_arena(scratch, &["run", "--drain", "--json"]).json();
    assert_eq!(scratch.run(&["verify", "a", "--json"]).json()["ok"], true);
    status
}

pub fn on_the_run(scratch: &Scratch, more: &str) {
    assert_eq!(scratch.run(&["init", "a", "--lane", "rank", "--corpus", "beir"]).code, Some(0));
    scratch.write(
        "a/dethrone.toml",
        format!("lane = 'rank'\n[rank]\ncorpus = '../beir'\nrun = '../first.run'\n{more}"),
    );
}

#[test]
fn a_winning_strategy_is_crowned_and_ships_only_by_an_approval_of_its_hash() {
    let scratch = with_collection();
    on_the_run(&scratch, "");
    scratch.write("loser.py", "def rank(*_, limit): return []");
    let status =
        play(&scratch, &[("alder", KING), ("birch", "shortest.py"), ("cedar", "loser.py")]);
    assert_eq!((&status["king"]["entrant"], &status["shipped"]), (&json!("birch"), &Value::Null));
    let digest = |file| scratch.run(&["digest", file, "--lane", "rank"]).stdout;
    scratch.write("edited.py", format!("{}# and a change", super::SHORTEST));
    for other in [digest("loser.py"), digest("edited.py"), digest("shortest.py")[..12].into()] {
        in_arena(&scratch, &["ship", &other, "--reviewer", "alder"])
            .assert_refused(&["no champion has that digest"]);
    }
    assert_eq!(
        in_arena(&scratch, &["ship", &digest("shortest.py"), "--reviewer", "alder"]).code,
        Some(0)
    );
    let shipped = play(&scratch, &[])["shipped"].take();
    assert_eq!(
        json!([shipped["digest"], shipped["reviewer"]]),
        json!([digest("shortest.py").trim(), "alder"])
    );
    assert!(scratch.path("a/ledger").join(shipped["archive"].as_str().unwrap()).is_file());
    assert_eq!(in_arena(&scratch, &["export", "site"]).code, Some(0));
    assert!(scratch.text_under("site/index.html").contains("as reviewed by alder"));

    let as_data = |event: &mut Value| {
        if event["kind"] == "entry" && event["act"]["entrant"] == "birch" {
            event["act"]["data"] = true.into();
        }
    };
    assert!(scratch.forged(as_data, |_, _| {}).contains("whether the entry is only data"));
    in_arena(&scratch, &["vacate"]);
    let status = play(&scratch, &[]);
    assert_eq!(json!([status["shipped"], status["season"]["places"]]), json!([null, []]));
}

#[test]
fn a_winning_kit_ships_with_its_verdict_unless_that_is_turned_off() {
    for (setting, shipped) in [("", json!("birch")), ("ship_kits = false", Value::Null)] {
        let scratch = with_collection();
        on_the_run(&scratch, setting);
        // Only the relevant document of each query has any of its other words.
        scratch.write(
            "beir/corpus.jsonl",
            scratch.text_under("beir/corpus.jsonl").replace(r#""text":"""#, r#""text":"secret""#),
        );
        scratch.write(
            "kit.yaml",
            "retrieval: {rerank: {enabled: true}, strategy_params: {score_weight: 0}}",
        );
        let status = play(&scratch, &[("alder", KING), ("birch", "kit.yaml")]);
        assert_eq!(
            (&status["king"]["entrant"], &status["shipped"]["entrant"]),
            (&json!("birch"), &shipped)
        );
    }
}

#[test]
fn judgments_stay_private_until_their_season_reveals_them() {
    let scratch = with_collection();
    on_the_run(&scratch, "");
    scratch.write("middle.py", "def rank(query, candidates, *, limit):\n    print(query)\n    yield candidates[0].id\n    yield candidates[2].id");
    scratch.write(
        "leaky.py",
        "def rank(query, candidates, *, limit):\n    print(query)\n    return [query]",
    );
    play(
        &scratch,
        &[
            ("alder", KING),
            ("birch", "middle.py"),
            ("cedar", "shortest.py"),
            ("dogwood", "leaky.py"),
        ],
    );
    assert_eq!(in_arena(&scratch, &["export", "site"]).code, Some(0));
    let store = dethrone_ledger::Store::at(scratch.path("a/ledger"));
    let files =
        walkdir::WalkDir::new(scratch.path("a/ledger/evidence")).min_depth(2).into_iter().flatten();
    let evidence = String::from_iter(files.map(|file| {
        String::from_utf8(store.evidence(&file.file_name().to_str().unwrap()[..64]).unwrap())
            .unwrap()
    }));
    let public = scratch.text_under("site") + &evidence;
    assert!(
        evidence.contains("masked")
            && !["topic", "d3-0", "\"q3\"", "[2,1,0]"]
                .iter()
                .any(|private| public.contains(private))
    );

    // Swapping two queries' rankings changes no mean, and shows only once the judgments are out.
    let swap = |_: &str, ranked: &mut Value| {
        ranked["results"]["queries"].as_array_mut().unwrap().swap(0, 1)
    };
    assert!(scratch.forged(|_| {}, swap).contains("not revealed yet"));
    let season = in_arena(&scratch, &["season", "--close", "--reveal", "--json"]).json();
    let paid = Vec::from_iter(
        season["places"]
            .as_array()
            .unwrap()
            .iter()
            .map(|place| json!([place["entrant"], place["share"]])),
    );
    assert_eq!(
        dethrone_rules::compare::differences(
            "",
            &json!(paid),
            &json!([["cedar", 0.65], ["birch", 0.14]])
        ),
        []
    );
    assert!(scratch.run(&["verify", "a"]).stdout.contains("on the revealed judgments"));
    assert!(scratch.forged(|_| {}, swap).contains("distinct places in the pool"));
    assert_eq!(
        in_arena(&scratch, &["season", "--json"]).json(),
        json!({"number": 2, "bench_version": null, "places": []})
    );
    in_arena(&scratch, &["run", "--drain"]).assert_refused(&["were revealed"]);
}

#[test]
fn the_memory_benchmark_is_held_back_in_an_arena_and_graded_again_by_the_audit() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["init", "a", "--lane", "rank"]).code, Some(0));
    scratch.write("a/dethrone.toml", "lane = 'rank'\nrank.seeds = 3");
    assert!(in_arena(&scratch, &["preflight"]).stdout.contains("READY."));
    let status = play(&scratch, &[("alder", KING), ("birch", CHALLENGER)]);
    assert!(status["contract"]["labels"]["benchmark"].as_str().unwrap().contains("held-back"));
    for (pointer, value, finding) in [
        ("/results/seeds/0/supersede-hygiene/score", json!(1.0), "supersede-hygiene"),
        ("/results/seeds/0/abstention/pack", json!(["claim-0"]), "no memory has the id"),
        ("/bench_version", json!(2), "bench_version"),
    ] {
        let said = scratch
            .forged(|_| {}, |_, ranked| *ranked.pointer_mut(pointer).unwrap() = value.clone());
        assert!(said.contains("FAILED") && said.contains(finding), "{pointer}: {said}");
    }
}
