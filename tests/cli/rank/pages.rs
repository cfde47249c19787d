//! What pages and reports say of a rank duel.

use std::fs;

use serde_json::json;

use super::arena::{on_the_run, play};
use super::{KING, duel, with_collection};
use crate::server::Server;
use crate::support::{Scratch, assert_says, ok, readable};

#[test]
fn a_page_counts_failed_calls_and_has_the_queries_once_they_are_revealed() {
    let scratch = with_collection();
    on_the_run(&scratch, "");
    // A trial run would reject it on the arena's own queries, so it waits for others.
    scratch.write("fussy.py", "def rank(query, candidates, *, limit):\n    assert 'later' not in query\n    return [candidates[2].id]");
    assert_eq!([scratch.submit(KING, "alder"), scratch.submit("fussy.py", "birch")], ["queued"; 2]);
    let queries = scratch
        .text_under("beir/queries.jsonl")
        .replace("topic3", "topic3 later")
        .replace("topic4", "topic4 later");
    play(scratch.write("beir/queries.jsonl", queries), &[]);
    let server = Server::start(&scratch, "a");
    let address = format!("/duel/{}.html", scratch.last_duel("a"));
    let page = server.read(&address);
    assert_says(
        &page,
        &[
            "2 calls to it failed",
            "the challenger won 10, lost 0 and tied 2",
            "Its 95% interval is",
            "It needed +",
        ],
    );
    assert!(!page.contains("topic"), "{page}");

    ok(scratch.in_arena("season --close --reveal"));
    let page = server.read(&address);
    assert_says(
        &page,
        &[
            "q3 a secret question that is about topic3 later 0.50 0.50 tie",
            "q5 a secret question that is about topic5 0.50 1.00",
        ],
    );
    assert!(!page.contains("A private query"), "{page}");
}

/// `count` queries with three hits each, of which the middle one is relevant.
fn with_queries(count: usize) -> Scratch {
    let scratch = with_collection();
    let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..count).map(line));
    scratch
        .write(
            "beir/queries.jsonl",
            each(&|query| {
                format!("{}\n", json!({"_id": format!("q{query}"), "text": format!("{query}")}))
            }),
        )
        .write("beir/qrels/dev.tsv", each(&|query| format!("q{query}\td0-1\t1\n")))
        .write(
            "first.run",
            each(&|query| {
                String::from_iter((0..3).map(|hit| format!("q{query} Q0 d0-{hit} 1 {hit} host\n")))
            }),
        );
    scratch
}

#[test]
fn a_report_gives_the_true_count_of_a_cause_led_by_the_queries_that_were_lost() {
    let scratch = with_queries(70);
    scratch.write("worse.py", "def rank(query, candidates, *, limit):\n    return [candidates[0].id, candidates[2].id] if query == '69' else []");
    duel(&scratch, KING, "worse.py", &["--corpus", "beir", "--run", "first.run"]);
    let report = readable(&fs::read_to_string(scratch.path("out/report.html")).unwrap());
    assert_says(report.rsplit("challenger").next().unwrap(), &["In q69 q", "and 64 more"]);
}

#[test]
fn a_large_duel_is_paged_and_every_query_is_on_one_page() {
    let scratch = with_queries(1100);
    on_the_run(&scratch, "");
    scratch
        .write("plain.yaml", "retrieval: {rerank: {enabled: false}}")
        .write("other.yaml", "retrieval: {rerank: {enabled: true}}");
    play(&scratch, &[("alder", "plain.yaml"), ("birch", "other.yaml")]);
    let (server, seq) = (Server::start(&scratch, "a"), scratch.last_duel("a"));
    let rounds = ["", "-all-2", "-all-3"]
        .map(|page| server.json(&format!("/api/duel/{seq}{page}.json"))["round"].take());
    assert_eq!(
        rounds.each_ref().map(|round| round["tasks"]["king"].as_array().unwrap().len()),
        [500, 500, 100]
    );
    assert_eq!(rounds[0]["pages"], 3);
    let pages = [String::new()].into_iter().chain((2..=6).map(|page| format!("-all-{page}")));
    let sheets = pages.map(|page| {
        server.text(&format!("/duel/{seq}{page}.html")).matches("class=\"task\"").count()
    });
    assert_eq!(sheets.sum::<usize>(), 1100);
    assert_eq!(server.ask("GET", &format!("/duel/{seq}-all-7.html"), "").status, 404);
}
