//! Benchmarks, read from the files that their authors publish.

mod choice;
pub mod generated;
mod lines;

use std::collections::{BTreeMap, HashSet};

use dethrone_input::RowError;
use dethrone_rules::deal::Dealer;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use choice::{Gpqa, Mmlu};
pub use lines::{Gsm8k, Swe};

use crate::commit::hash;

const MAX_PROMPT_BYTES: usize = 32 << 10;

pub trait Benchmark {
    /// What results call it.
    fn name(&self) -> &'static str;

    fn title(&self) -> &'static str;

    fn kind(&self) -> Kind;

    /// Which files of a folder are its own.
    fn suffix(&self) -> &'static str;

    /// The tasks in one file, whose first row has this number.
    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, RowError>;
}

pub const ALL: [&dyn Benchmark; 4] = [&Mmlu, &Gsm8k, &Gpqa, &Swe];

/// How an answer is read and graded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Number,
    Choice,
    Patch,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    #[serde(rename = "task_id")]
    pub id: String,
    pub prompt: String,
    /// Empty for a patch, which only its tests can grade.
    pub gold: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    pub name: String,
    /// Where its tasks come from, in words.
    pub origin: String,
    pub kind: Kind,
    pub tasks: Vec<Task>,
}

impl Pool {
    /// `files` are each a name and a text.
    pub fn read(benchmark: &dyn Benchmark, files: &[(String, String)]) -> Result<Self, String> {
        let mut tasks = Vec::new();
        for (name, text) in files {
            let read = benchmark.read(&text.replace("\r\n", "\n"), tasks.len());
            tasks.extend(read.map_err(|problem| format!("{name}: {problem}"))?);
            if let Some(task) = tasks.iter().find(|task| task.prompt.len() > MAX_PROMPT_BYTES) {
                let most = MAX_PROMPT_BYTES >> 10;
                return Err(format!("{name}: {} is over the limit of {most} KiB", task.id));
            }
        }
        // A repeated question could be both scored and held out.
        let mut prompts = HashSet::new();
        tasks.retain(|task| prompts.insert(task.prompt.clone()));
        Ok(Self {
            name: benchmark.name().into(),
            origin: format!("{} tasks", benchmark.title()),
            kind: benchmark.kind(),
            tasks,
        })
    }

    /// At most `scored` tasks to score, and as many others to hold out.
    pub fn split(self, scored: usize) -> (Self, Self) {
        let mut dealer = Dealer::new(&["dethrone/bench/pool/1", &self.name]);
        let drawn = dealer.sample(self.tasks.len(), scored.saturating_mul(2));
        let (first, second) = drawn.split_at(drawn.len().div_ceil(2));
        let part = |rows: &[usize]| Self {
            name: self.name.clone(),
            origin: self.origin.clone(),
            kind: self.kind,
            tasks: rows.iter().map(|&row| self.tasks[row].clone()).collect(),
        };
        (part(first), part(second))
    }
}

/// What the owner publishes of a secret probe bank.
pub fn bank_commit(bank: &[Pool]) -> String {
    let filled = bank.iter().filter(|pool| !pool.tasks.is_empty());
    let sorted = BTreeMap::from_iter(filled.map(|pool| {
        let mut tasks = Vec::from_iter(&pool.tasks);
        tasks.sort_by_key(|task| &task.id);
        (&pool.name, tasks)
    }));
    hash(&json!({"koth-probe-bank-v1": sorted}))
}
