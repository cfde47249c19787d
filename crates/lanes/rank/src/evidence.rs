//! What one side's job leaves: its evidence, which is published, and its log, which is not.

use std::collections::BTreeMap;

use dethrone_lane::Evidence;
use serde::{Deserialize, Serialize};

use crate::memory::Category;

/// One side's published evidence for a round: its rankings and their scores.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ranked {
    /// The hash of the contest that it was played under.
    pub policy_hash: String,
    /// The version of the benchmark that scored it.
    pub bench_version: u64,
    /// How many calls failed, and so left their order unchanged.
    pub failures: usize,
    /// The ranking and score of each query or case.
    pub results: Results,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Results {
    /// A collection's results, in an order that only the judgments give away.
    Queries(Vec<Query>),
    Seeds(Vec<BTreeMap<Category, Case>>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub score: f64,
    /// The top positions in the pool, masked. In the open, a published strategy's ordering would
    /// tell a later one which query it is on.
    pub masked: Vec<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub score: f64,
    /// The ids of the claims that were retrieved.
    pub pack: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Log {
    pub first_error: Option<String>,
    /// Each query or case, in the order of the results.
    pub told: Vec<Told>,
    /// The means of further measures, for a collection.
    pub metrics: BTreeMap<String, f64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Told {
    /// A query's own id.
    pub name: Option<String>,
    pub question: String,
    pub wanted: String,
    /// The results, best first.
    pub rows: Vec<Row>,
    pub error: Option<String>,
    /// The first item that it returned, if none was a candidate's id.
    pub stray: Option<String>,
    pub prints: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    pub label: String,
    pub text: String,
    /// Whether the result helps the score or harms it. `None` if it does neither.
    pub helps: Option<bool>,
}

impl Evidence for Ranked {
    fn policy_hash(&self) -> &str {
        &self.policy_hash
    }

    /// Naming them would let an entry find its own queries' scores, by failing on purpose.
    fn failed_calls(&self) -> usize {
        self.failures
    }
}
