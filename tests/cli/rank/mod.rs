//! The rank lane, as contributors and maintainers use it.

mod arena;
mod duels;
mod folders;
mod packages;
mod pages;

use serde_json::{Value, json};

use crate::support::Scratch;

const KING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/rank/king");
const CHALLENGER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/rank/challenger");

const SHORTEST: &str = "def rank(query, candidates, *, limit):\n    return [c.id for c in sorted(candidates, key=lambda c: len(c.summary))]\n";

/// Twelve queries in `beir`, each with three hits of which the shortest is relevant. `first.run` puts that last.
fn with_collection() -> Scratch {
    let (scratch, each) =
        (Scratch::new(), |line: &dyn Fn(usize) -> String| String::from_iter((0..12).map(line)));
    let document = |topic, extra: usize| json!({"_id": format!("d{topic}-{extra}"), "title": format!("topic{topic}"), "text": "filler ".repeat(extra)});
    scratch
        .write("beir/corpus.jsonl", each(&|topic| String::from_iter((0..3).map(|extra| format!("{}\n", document(topic, extra))))))
        .write("beir/queries.jsonl", each(&|topic| format!("{}\n", json!({"_id": format!("q{topic}"), "text": format!("a secret question that is about \
            topic{topic}")}))))
        .write("beir/qrels/dev.tsv", format!("query-id\tcorpus-id\tscore\n{}", each(&|topic| format!("q{topic}\td{topic}-0\t1\n"))))
        .write("first.run", each(&|topic| String::from_iter((0..3).map(|extra| format!("q{topic} Q0 d{topic}-{extra} 1 {extra} host\n")))))
        .write("shortest.py", SHORTEST);
    scratch
}

fn duel(scratch: &Scratch, king: &str, challenger: &str, more: &[&str]) -> Value {
    scratch.duel(king, challenger, &[&["--lane", "rank"], more].concat())
}
