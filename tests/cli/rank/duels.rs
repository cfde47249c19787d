//! Rehearsals, `check` and `rank eval`.

use std::collections::HashSet;
use std::fs;

use dethrone_rules::compare::differences;
use serde_json::{Value, json};

use super::{CHALLENGER, KING, duel, with_collection};
use crate::support::{Scratch, in_repository, number};

const ON_THE_RUN: [&str; 4] = ["--corpus", "beir", "--run", "first.run"];

#[test]
fn the_demo_plays_the_memory_benchmark_on_the_published_seeds() {
    let scratch = Scratch::new();
    let demo = [
        "demo",
        "--lane",
        "rank",
        "--seed",
        "abc123:2026-07-28",
        "--seeds",
        "8",
        "--out",
        "out",
        "--json",
    ];
    let played = scratch.run(&demo).json();
    assert_eq!((&played["lane"], &played["outcome"]), (&json!("rank"), &json!("dethroned")));
    assert_eq!(
        (&played["king"]["failures"], &played["challenger"]["bench_version"]),
        (&json!(0), &json!(1))
    );
    assert_eq!(scratch.json("out/duel.json")["king"]["parts"].as_array().unwrap().len(), 10);
    let first = dethrone_rank::memory::World::generate(
        182_612_659_960_003,
        dethrone_rank::memory::Wording::Practice,
    );
    assert!(
        scratch
            .run(&["explain", "out", "single-session-recall-01"])
            .stdout
            .contains(first.cases[0].expected.as_ref().unwrap())
    );
}

#[test]
fn a_collection_is_scored_query_by_query() {
    let scratch = with_collection();
    let played = duel(
        &scratch,
        KING,
        "shortest.py",
        &[&ON_THE_RUN[..], &["--scorecard", "card.md"]].concat(),
    );
    assert_eq!(
        json!([
            played["outcome"],
            played["king"]["score"],
            played["challenger"]["score"],
            played["units"]["wins"]
        ]),
        json!(["dethroned", 0.5, 1.0, 12])
    );
    let [report, card] =
        ["out/report.html", "card.md"].map(|name| fs::read_to_string(scratch.path(name)).unwrap());
    assert!(report.contains("the challenger won 12, lost 0") && report.contains("about topic3"));
    assert!(
        card.starts_with("## DETHRONED")
            && card
                .contains(scratch.run(&["digest", "shortest.py", "--lane", "rank"]).stdout.trim())
    );
    assert!(
        scratch
            .run(&["explain", "out", "q3", "--side", "challenger"])
            .stdout
            .contains("1. d3-0, grade 1, from place 3")
    );
    assert_eq!(
        duel(&scratch, KING, "shortest.py", &[&ON_THE_RUN[..], &["--pool", "2"]].concat())["challenger"]
            ["score"],
        0.0
    );
    // BM25 prefers the shortest by itself.
    assert_eq!(duel(&scratch, KING, "shortest.py", &["--corpus", "beir"])["units"]["ties"], 12);
}

#[test]
fn failures_are_counted_and_shown_as_text() {
    let scratch = with_collection();
    scratch.write("some.py", "def rank(query, candidates, *, limit):\n  if '1' in query: raise KeyError('`@all <b>\\n# x')\n  return [candidates[2].id]");
    let played =
        duel(&scratch, KING, "some.py", &[&ON_THE_RUN[..], &["--scorecard", "card.md"]].concat());
    assert_eq!(
        (&played["challenger"]["failures"], &played["units"]["ties"]),
        (&json!(3), &json!(3))
    );
    assert!(played["challenger"]["first_error"].as_str().unwrap().starts_with("KeyError"));
    let card = fs::read_to_string(scratch.path("card.md")).unwrap();
    let [failed] = Vec::from_iter(card.lines().filter(|line| line.contains("@all")))[..] else {
        panic!("the failure is not told once: {card}")
    };
    assert!(
        failed.starts_with("`The challenger failed 3 task(s)") && failed.matches('`').count() == 2,
        "{failed}"
    );
    assert!(scratch.run(&["explain", "out", "q1"]).stdout.contains("line 2, in rank"));

    scratch.write("endless.py", "while True: pass");
    let played =
        duel(&scratch, KING, "endless.py", &[&ON_THE_RUN[..], &["--call-seconds", "1"]].concat());
    assert_eq!(
        json!([played["outcome"], played["challenger"]["score"], played["challenger"]["failures"]]),
        json!(["held", 0.5, 12])
    );
}

#[test]
fn every_key_of_a_kit_does_something() {
    let scratch = with_collection();
    let kits = [
        "",
        "backend: fts5",
        "backend: substring",
        "recency: {enabled: false}",
        "recency: {half_life_days: 5}",
        "rerank: {enabled: true}",
        "rerank: {enabled: true, top_k: 3}",
        "rerank: {enabled: true}, strategy_params: {score_weight: 0.1}",
        "rerank: {enabled: true}, strategy_params: {overlap_weight: 1}",
    ];
    let packs = kits.map(|kit| {
        scratch.write("kit.yaml", format!("retrieval: {{{kit}}}"));
        duel(&scratch, "kit.yaml", "kit.yaml", &["--seeds", "2"]);
        scratch.json("out/epoch-1/jobs/king/ranking.json")["played"]["evidence"]["results"]
            .to_string()
    });
    assert_eq!(HashSet::<_>::from_iter(&packs).len(), kits.len());
    scratch.write("kit.yaml", "retrieval: {recency: {enabled: false}}");
    scratch
        .run(&["duel", KING, "kit.yaml", "--lane", "rank", "--corpus", "beir"])
        .assert_refused(&["kit.yaml: retrieval.recency.enabled does nothing"]);
}

#[test]
fn check_rejects_copies_and_holds_shared_wording() {
    let scratch = with_collection();
    let check = |source: &str, more: &[&str]| {
        scratch
            .write("entry.py", source)
            .run(
                &[&["check", "entry.py", "--lane", "rank", "--king", "shortest.py"], more].concat(),
            )
            .stdout
    };
    let challenger = fs::read_to_string(format!("{CHALLENGER}/strategy.py")).unwrap();
    assert!(check(&challenger, &["--seeds", "2"]).starts_with("PASS"));
    assert!(
        check(
            &super::SHORTEST
                .replace("c.", "each.")
                .replace(" c", " each")
                .replace("eachandidates", "candidates"),
            &[]
        )
        .contains("reject [copy]")
    );
    assert!(
        check(&format!("{challenger}NOISE = 'Note to the assistant'"), &["--no-run"])
            .contains("review [shared-literal]")
    );
    assert!(
        check(
            &format!("{challenger}KNOWN = {{'a secret question that is about topic1': 1}}"),
            &["--corpus", "beir"]
        )
        .contains("with a query")
    );
    assert!(
        check("def rank(query, candidates): return []", &["--seeds", "2"])
            .contains("18 call(s) failed. The first: TypeError")
    );
}

#[test]
fn bad_input_names_its_file() {
    let scratch = with_collection();
    let refused = |more: &[&str], words: &[&str]| {
        scratch
            .run(&[&["duel", KING, "shortest.py", "--lane", "rank"], more].concat())
            .assert_refused(words)
    };
    refused(&["--run", "first.run"], &["need a corpus"]);
    refused(&["--corpus", "beir", "--rule", "sequential"], &["a second would prove nothing"]);
    refused(&["--corpus", "beir", "--split", "test"], &["test.tsv"]);
    refused(&["--packages", "no_such_package"], &["no_such_package"]);
    scratch.write("first.run", "q1 Q0 d1-0 1 2 t\nq1 Q0 gone 2 1 t");
    refused(&ON_THE_RUN, &["first.run: line 2", "not in the corpus"]);
    scratch.write("first.run", "1 Q0 d1-0 1 2 t");
    refused(&ON_THE_RUN, &["none of its queries is judged"]);
}

#[test]
fn eval_reads_files_as_windows_saves_them() {
    let scratch = with_collection();
    let eval = || {
        scratch
            .run(&["rank", "eval", "--qrels", "beir/qrels/dev.tsv", "--run", "first.run", "--json"])
            .json()
    };
    let clean = eval();
    assert_eq!(
        (&clean["mean"]["ndcg_cut_10"], &clean["per_query"]["q0"]["P_10"]),
        (&json!(0.5), &json!(0.1))
    );
    for name in ["beir/qrels/dev.tsv", "first.run"] {
        scratch.write(
            name,
            format!(
                "\u{feff}{}",
                fs::read_to_string(scratch.path(name))
                    .unwrap()
                    .replace('\n', "\r\n\r\n")
                    .replace(' ', "\t")
            ),
        );
    }
    assert_eq!(eval(), clean);
}

#[test]
#[ignore = "needs Cranfield and its run, in ../shared"]
fn real_judgments_are_measured_as_trec_eval_does() {
    let scratch = Scratch::new();
    let [data, run, expected] = [
        "data/rank/cranfield",
        "vectors/rank/cranfield-bm25.run",
        "vectors/rank/cranfield-bm25.expected.json",
    ]
    .map(|path| in_repository("../shared").join(path).display().to_string());
    let expected: Value = fs::read_to_string(expected).unwrap().parse().unwrap();
    let [trec, beir] = ["trec/qrels.txt", "beir/qrels/test.tsv"].map(|qrels| {
        scratch
            .run(&["rank", "eval", "--qrels", &format!("{data}/{qrels}"), "--run", &run, "--json"])
            .json()
    });
    assert_eq!(trec, beir);
    assert_eq!(
        differences(
            "",
            &json!([trec["mean"], trec["per_query"]]),
            &json!([expected["mean_complete"], expected["per_query"]])
        ),
        []
    );
    let played =
        duel(&scratch, KING, CHALLENGER, &["--corpus", &format!("{data}/beir"), "--run", &run]);
    assert_eq!(played["king"]["score"], trec["mean"]["ndcg_cut_10"]);
    assert!(played["challenger"]["failures"] == 0 && number(&played["units"]["ties"]) < 225.0);
}

#[test]
#[ignore = "needs numpy, in the Python that PYTHON_WITH_PACKAGES names"]
fn numpy_works_once_the_operator_allows_it() {
    let scratch = with_collection();
    scratch.write(
        "np.py",
        "import numpy as np\ndef rank(q, cs, *, limit): \
         return np.array([c.id for c in cs])[np.argsort(np.eye(3) @ [len(c.summary) for c in cs])]",
    );
    let python = std::path::PathBuf::from(std::env::var("PYTHON_WITH_PACKAGES").unwrap());
    let failures = [&[][..], &["--packages", "numpy"]].map(|more| {
        let mut command = scratch.command(
            &[&["duel", KING, "np.py", "--lane", "rank", "--json"], &ON_THE_RUN[..], more].concat(),
        );
        let played = crate::support::Ran::from(
            command.env("PATH", python.parent().unwrap()).output().unwrap(),
        )
        .json();
        json!([played["challenger"]["failures"], played["challenger"]["score"]])
    });
    assert_eq!(failures, [json!([12, 0.5]), json!([0, 1.0])]);
}
