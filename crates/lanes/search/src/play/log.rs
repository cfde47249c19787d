//! What happened during a job, for the agent's author. None of it is scored or published.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::providers::Operation;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobLog {
    /// By task id.
    pub tasks: BTreeMap<String, TaskLog>,
    /// In the order in which they were made.
    pub calls: Vec<Call>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskLog {
    /// Why the task got the empty answer, if it did.
    pub failure: Option<Failure>,
    pub prints: String,
    pub dropped_print_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub reason: String,
    pub traceback: Option<String>,
}

/// The ways in which an entry loses a task by its own fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Exception,
    Timeout,
    Crash,
    Limit,
    BadAnswer,
}

/// One call to the broker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Empty for an evaluator's call that serves the whole job.
    pub task_id: String,
    /// Absent if the request named no operation that its caller has.
    pub operation: Option<Operation>,
    pub status: Status,
    /// The start of its query or URL, and why it was refused or failed.
    pub detail: String,
    /// Seconds from the start of the job.
    pub started: f64,
    pub seconds: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Invalid or over quota, and not charged.
    Refused,
    /// The provider works, but would not serve this request.
    Failed,
    /// Its task ended before the reply came.
    Abandoned,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), traceback: None }
    }
}

impl FailureKind {
    /// Its title and remedy.
    pub fn title_and_remedy(self) -> (&'static str, &'static str) {
        match self {
            Self::Exception => ("exceptions", "Read the traceback, and catch what can go wrong."),
            Self::Timeout => (
                "missed deadlines",
                "Answer within synapse.limits.max_execution_time; a late task is stopped.",
            ),
            Self::Crash => (
                "crashes",
                "Return from the handler; do not end the process or close its descriptors.",
            ),
            Self::Limit => {
                ("exceeded limits", "Use fewer threads and calls, and return less text.")
            }
            Self::BadAnswer => (
                "answers that cannot be scored",
                "Return tweets as the broker gave them, and only well-formed links.",
            ),
        }
    }
}
