//! Benchmarks, read from the files that their authors publish.

mod choice;
pub mod generated;
mod lines;

use std::collections::{BTreeMap, HashSet};

pub use choice::{Gpqa, Mmlu};
use dethrone_input::RowError;
use dethrone_rules::deal::Dealer;
pub use lines::{Gsm8k, Swe};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::commit::hash;

const MAX_PROMPT_BYTES: usize = 32 << 10;

/// A published benchmark, and how to read its files as tasks.
pub trait Benchmark {
    /// The short name that results give it, such as `math`.
    fn name(&self) -> &'static str;

    /// The name by which people know it, such as `GSM8K`.
    fn title(&self) -> &'static str;

    /// The kind of answer that its tasks take.
    fn kind(&self) -> Kind;

    /// The end of a file name that marks a file in a folder as this benchmark's.
    fn suffix(&self) -> &'static str;

    /// Whether its authors forbid posting its questions.
    fn is_withheld(&self) -> bool {
        false
    }

    /// Parses the tasks in the text of one file, whose rows are numbered from `first_row`.
    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, RowError>;
}

/// Every benchmark that this lane can read.
pub const ALL: [&dyn Benchmark; 4] = [&Mmlu, &Gsm8k, &Gpqa, &Swe];

/// How an answer is read and graded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The answer is a number, which is compared with the right one.
    Number,
    /// The answer is a letter from A to D.
    Choice,
    /// The answer is a unified diff, which is graded by running tests.
    Patch,
}

/// One question for an agent, with its right answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The name of the task, which is unique in a suite.
    #[serde(rename = "task_id")]
    pub id: String,
    /// The text that the agent is given.
    pub prompt: String,
    /// The right answer. It is empty for a patch, which only its tests can grade.
    pub gold: String,
}

/// The tasks of one benchmark that an epoch can deal from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    /// The benchmark's short name, which results use.
    pub name: String,
    /// Where its tasks come from, in words.
    pub origin: String,
    /// How answers to its tasks are read and graded.
    pub kind: Kind,
    /// Whether its questions are published only as hashes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    /// The tasks, in an order that the deal depends on.
    pub tasks: Vec<Task>,
}

impl Pool {
    /// Reads a benchmark's tasks from `files`, each a name and a text. Repeated prompts are
    /// dropped.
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
            withheld: benchmark.is_withheld(),
            tasks,
        })
    }

    /// Splits the pool into at most `scored` tasks to score, and up to as many others to hold out.
    pub fn split(self, scored: usize) -> (Self, Self) {
        let mut dealer = Dealer::new(&["dethrone/bench/pool/1", &self.name]);
        let drawn = dealer.sample(self.tasks.len(), scored.saturating_mul(2));
        let (first, second) = drawn.split_at(drawn.len().div_ceil(2));
        let part = |rows: &[usize]| Self {
            name: self.name.clone(),
            origin: self.origin.clone(),
            kind: self.kind,
            withheld: self.withheld,
            tasks: rows.iter().map(|&row| self.tasks[row].clone()).collect(),
        };
        (part(first), part(second))
    }
}

/// The hash of a secret probe bank, which is all that the owner publishes of it.
pub fn bank_commit(bank: &[Pool]) -> String {
    let filled = bank.iter().filter(|pool| !pool.tasks.is_empty());
    let sorted: BTreeMap<_, _> = filled
        .map(|pool| {
            let mut tasks = Vec::from_iter(&pool.tasks);
            tasks.sort_by_key(|task| &task.id);
            (&pool.name, tasks)
        })
        .collect();
    hash(&json!({"koth-probe-bank-v1": sorted}))
}
