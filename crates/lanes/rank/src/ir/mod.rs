//! Judged collections: their files, their measures, and the pools that are dealt from them.

mod beir;
mod collection;
mod columns;
mod metrics;
mod trec;

pub use beir::{Texts, read_texts};
pub(crate) use collection::Question;
pub use collection::{Collection, Fault, Judgments, MAX_POOL};
pub use columns::{standard_qrels, standard_run};
pub(crate) use metrics::mean;
pub use metrics::{Evaluation, Measures, evaluate};
pub use trec::{Qrels, Run};

/// The lines that are neither blank nor comments, each with its number.
fn rows(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
}

/// Someone's text, short enough for a message.
fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}
