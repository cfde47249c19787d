//! Entries that are whole folders, and collections as people have them.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;

use super::{KING, SHORTEST, duel, with_collection};

const READS_ITS_MODEL: &str = r#""""Ranks for a secret question that is about topic3, and the like."""
from pathlib import Path

from helper import by_length


def rank(query, candidates, *, limit):
    model = (Path(__file__).parent / "model" / "weights.bin").read_bytes()
    return by_length(candidates) if len(model) == 3 << 20 else []
"#;
const HELPER: &str = "def by_length(found):\n    return [c.id for c in sorted(found, key=lambda c: len(c.summary))]\n";

#[test]
fn a_strategy_plays_with_every_file_of_its_folder() {
    let scratch = with_collection();
    scratch.write("mine/strategy.py", READS_ITS_MODEL).write("mine/helper.py", HELPER);
    scratch.write("mine/model/weights.bin", vec![7; 3 << 20]);
    let settings = "lane = 'rank'\n[rank]\ncorpus = '../beir'\nrun = '../first.run'\n";
    assert_eq!(scratch.run(&["init", "a", "--lane", "rank", "--corpus", "beir"]).code, Some(0));
    let submit = |entry, entrant| {
        scratch.run(&["submit", entry, "--entrant", entrant, "--arena", "a", "--json"])
    };

    scratch.write("a/dethrone.toml", format!("{settings}max_mib = 2"));
    submit("mine", "birch").assert_refused(&["2 MiB", "model/weights.bin"]);
    scratch.write("a/dethrone.toml", settings).write("mine/.env", "KEY=1");
    submit("mine", "birch").assert_refused(&[".env"]);
    std::fs::remove_file(scratch.path("mine/.env")).unwrap();

    submit(KING, "alder").json();
    assert_eq!(submit("mine", "birch").json()["status"], "queued", "a docstring holds no query");
    std::fs::remove_dir_all(scratch.path("mine")).unwrap();
    let status = scratch.run(&["run", "--drain", "--arena", "a", "--json"]).json();
    assert_eq!(status["king"]["entrant"], "birch");
    assert_eq!(scratch.run(&["verify", "a", "--json"]).json()["ok"], true);
}

#[test]
fn a_querys_own_copy_is_no_candidate() {
    let scratch = with_collection();
    let [corpus, queries] =
        ["corpus", "queries"].map(|name| scratch.lines(&format!("beir/{name}.jsonl")).join("\n"));
    scratch.write("beir/corpus.jsonl", format!("{corpus}\n{queries}"));
    let keeps = "def rank(query, candidates, *, limit):\n    return [c.id for c in candidates]\n";
    scratch
        .write("keeps.py", keeps)
        .write("drops.py", keeps.replace("candidates]", "candidates if c.summary != query]"));
    let played = duel(&scratch, "keeps.py", "drops.py", &["--corpus", "beir"]);
    assert_eq!(played["king"]["score"], played["challenger"]["score"]);
}

#[test]
fn a_collection_and_its_run_may_be_gzipped_and_other_formats_are_named() {
    let scratch = with_collection();
    let options = |run| ["--corpus", "beir", "--run", run];
    let score = |run| duel(&scratch, KING, "shortest.py", &options(run))["king"]["score"].take();
    let plain = score("first.run");
    for name in ["beir/corpus.jsonl", "beir/queries.jsonl", "beir/qrels/dev.tsv", "first.run"] {
        let mut packed = GzEncoder::new(Vec::new(), Default::default());
        packed.write_all(&std::fs::read(scratch.path(name)).unwrap()).unwrap();
        std::fs::remove_file(scratch.path(name)).unwrap();
        scratch.write(&format!("{name}.gz"), packed.finish().unwrap());
    }
    assert_eq!(json!([score("first.run.gz"), plain]), json!([0.5, 0.5]));

    scratch
        .write("run.parquet", include_bytes!("../outside/questions.parquet"))
        .write("mine.py", SHORTEST);
    let refused = scratch
        .run(&[&["duel", KING, "mine.py", "--lane", "rank"][..], &options("run.parquet")].concat());
    refused.assert_refused(&["run.parquet", "Parquet"]);
}
