//! Transcripts, which an auditor scores from a stranger's ledger.

use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

use dethrone_search::{Transcript, score};
use serde_json::{Value, json};

use crate::graft::Documents;

const VECTORS: &[u8] = include_bytes!("../../crates/lanes/search/tests/vectors/pools.jsonl.gz");

/// The first vector of each pool and kind of task, cut to one deep task and one cheap one.
pub static TRANSCRIPTS: LazyLock<Vec<Transcript>> = LazyLock::new(|| {
    let (mut kinds, mut transcripts) = (Vec::new(), Vec::new());
    for line in BufReader::new(flate2::read::GzDecoder::new(VECTORS)).lines() {
        let mut vector: Value = line.unwrap().parse().unwrap();
        let mut cut: Transcript = serde_json::from_value(vector["transcript"].take()).unwrap();
        cut.tasks.sort_by_key(|task| !cut.deep_task_ids.contains(&task.task_id));
        let kind = (cut.pool, cut.tweets.is_empty());
        if kinds.contains(&kind) || cut.tasks.len() < 2 {
            continue;
        }
        kinds.push(kind);
        cut.tasks.drain(1..cut.tasks.len() - 1);
        let is_kept = |id: &String| cut.tasks.iter().any(|task| task.task_id == *id);
        cut.deep_task_ids.retain(is_kept);
        cut.answers.retain(|id, _| is_kept(id));
        cut.process_times.retain(|id, _| is_kept(id));
        cut.judge.retain(|id, _| is_kept(id));
        let answers = json!(cut.answers).to_string();
        cut.pages.retain(|url, _| answers.contains(url));
        cut.tweets.retain(|id, _| answers.contains(id));
        transcripts.push(cut);
    }
    transcripts
});

static DOCUMENTS: LazyLock<Documents> =
    LazyLock::new(|| Documents::new(TRANSCRIPTS.iter().map(|transcript| json!(transcript))));

pub fn seeds() -> Vec<Vec<u8>> {
    DOCUMENTS.seeds()
}

pub fn run(input: &[u8]) -> bool {
    let parsed = Transcript::parse(&DOCUMENTS.changed(input).1.to_string());
    parsed
        .inspect(|transcript| {
            let score = score::score(transcript);
            assert!(score.q_gate.is_finite() && score.q_weight.is_finite(), "{score:?}");
        })
        .is_ok()
}
