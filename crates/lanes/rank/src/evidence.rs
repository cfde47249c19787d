//! What one side's job leaves: its evidence, which is published, and its log, which is not.

use std::collections::BTreeMap;

use dethrone_lane::Evidence;
use serde::{Deserialize, Serialize};

use crate::memory::Category;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ranked {
    pub policy_hash: String,
    pub bench_version: u64,
    /// Calls that left their order unchanged.
    pub failures: usize,
    pub results: Results,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Results {
    /// In an order that only the judgments give away.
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
    /// Nothing if it neither helps nor harms.
    pub helps: Option<bool>,
}

impl Evidence for Ranked {
    fn policy_hash(&self) -> &str {
        &self.policy_hash
    }
}
