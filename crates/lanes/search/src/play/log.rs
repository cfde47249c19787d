//! What happened during a job, for the agent's author. None of it is scored or published.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::examination::Examination;
use crate::providers::{Operation, Solution};
use crate::target::KataFault;
use crate::task::{TWITTER_SEARCH, Task};
use crate::unmeasured::Unmeasured;

/// The record of one job's tasks and broker calls, for the agent's author.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobLog {
    /// What happened in each task, by task id.
    pub tasks: BTreeMap<String, TaskLog>,
    /// The calls to the broker, in the order in which they were made.
    pub calls: Vec<Call>,
    /// How every task would have fared as a deep one, if the job was played for a comparison.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub examination: Option<Examination>,
    /// What Kata's screening would reject in the entry's code, in a rehearsal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kata_rejections: Vec<String>,
}

/// What the agent printed during one task, and how it failed if it did.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskLog {
    /// Why the task got the empty answer, if it did.
    pub failure: Option<Failure>,
    /// What the agent printed, up to the size limit.
    pub prints: String,
    /// How many printed bytes were dropped for being over that limit.
    pub dropped_print_bytes: u64,
    /// What the answer was, in an offline rehearsal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<Expected>,
    /// What the agent did that fails in Kata's room, in a rehearsal.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub kata_faults: BTreeSet<KataFault>,
    /// What a rehearsal could not judge of this task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmeasured: Option<Unmeasured>,
}

/// The answer to a task's question, and how near the agent's searches came to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    /// Each way of writing the answer.
    pub answers: Vec<String>,
    /// The URL of each page or tweet that holds it, with its best place in any search's results.
    pub sources: Vec<(String, Option<usize>)>,
}

/// Why an agent lost a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The class of failure, which decides the advice that is given.
    pub kind: FailureKind,
    /// What went wrong, in words for the agent's author.
    pub reason: String,
    /// The Python traceback, if an exception left one.
    pub traceback: Option<String>,
    /// What most likely caused it, in a rehearsal for Kata's room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kata_fault: Option<KataFault>,
}

/// The ways in which an entry loses a task by its own fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The agent raised an exception.
    Exception,
    /// The agent did not load, or did not answer, in time.
    Timeout,
    /// The process ended with no answer, or wrote to the harness's channel.
    Crash,
    /// The agent went over a limit on threads, calls or the answer's size.
    Limit,
    /// The answer is not for this task, or cannot be scored.
    BadAnswer,
}

/// One call to the broker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The task that the call was for. It is empty for an evaluator's call that serves the whole
    /// job.
    pub task_id: String,
    /// The operation that was asked for. It is absent if the request named none that its caller
    /// has.
    pub operation: Option<Operation>,
    /// How the call ended.
    pub status: Status,
    /// The start of its query or URL, and why it was refused or failed.
    pub detail: String,
    /// When the call began, in seconds from the start of the job.
    pub started: f64,
    /// The same, in seconds from the start of its task.
    #[serde(default)]
    pub into_task: Option<f64>,
    /// How many seconds the call took. It is zero if the call was refused or abandoned.
    pub seconds: f64,
    /// How many results a search gave.
    #[serde(default)]
    pub results: usize,
    /// Their URLs, which are not kept.
    #[serde(skip)]
    pub links: Vec<String>,
}

/// How a call to the broker ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The provider replied.
    Ok,
    /// The request was invalid or over quota.
    Refused,
    /// The provider works, but would not serve this request.
    Failed,
    /// Its task ended before the reply came.
    Abandoned,
    /// The job was a replay, and no reply to this request was kept.
    Lacking,
}

impl JobLog {
    /// The calls that were made for one task.
    pub fn calls_of<'a>(&'a self, task_id: &'a str) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().filter(move |call| call.task_id == task_id)
    }

    /// Notes the answer to `task`, and where its searches ranked the sources that hold it.
    pub(super) fn note_solution(
        &mut self,
        task: &Task,
        Solution { answers, pages, tweets }: Solution,
    ) {
        let ranked = |url: String| {
            let places = self
                .calls_of(&task.task_id)
                .filter_map(|call| call.links.iter().position(|link| *link == url));
            let best = places.min().map(|place| place + 1);
            (url, best)
        };
        let sources = if task.has_tool(TWITTER_SEARCH) { tweets } else { pages }
            .into_iter()
            .map(ranked)
            .collect();
        self.tasks.entry(task.task_id.clone()).or_default().expected =
            Some(Expected { answers, sources });
    }
}

impl Failure {
    pub(super) fn new(kind: FailureKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), traceback: None, kata_fault: None }
    }

    /// Returns a heading for such failures, and advice on avoiding this one.
    pub fn title_and_remedy(&self) -> (&'static str, &'static str) {
        self.kata_fault.map_or(self.kind.title_and_remedy(), |fault| {
            ("what Kata's room does not allow", fault.describe()[2])
        })
    }
}

impl FailureKind {
    /// What happened in one task, in words that anyone may read.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Exception => "the agent raised an exception",
            Self::Timeout => "the agent ran out of time",
            Self::Crash => "the agent's process ended",
            Self::Limit => "the agent went over a limit",
            Self::BadAnswer => "the agent's answer cannot be scored",
        }
    }

    fn title_and_remedy(self) -> (&'static str, &'static str) {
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
                "Keep the type of each of a tweet's fields, and return only well-formed links.",
            ),
        }
    }
}
