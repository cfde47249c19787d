//! From evidence to verdict, with no I/O and no clock.
//!
//! An [`Examiner`] checks one miner at a time, and [`conclude`] compares them all.

pub(crate) mod codes;
mod cohort;
mod collapse;
mod copies;
mod examine;
pub mod grounding;
mod reason;
mod report;
mod scan;
mod standing;

pub use cohort::conclude;
pub use collapse::Retest;
use dethrone_rules::ids;
use dethrone_rules::seats::{Attendance, Seating, Seats, Settled};
pub use examine::{Examined, Examiner, Passed};
pub use reason::{Reason, Rejection};
pub use report::{Accumulated, Memory, OK, Report, Row};
pub use scan::Scanner;
pub use standing::{Standing, Tally};

use crate::read::{Question, Reading};

/// What an epoch follows on from.
#[derive(Debug, Clone, Default)]
pub struct Past {
    /// The rules for filling the seats.
    pub seating: Seating,
    /// Who holds the seats before the epoch.
    pub seats: Seats,
    /// The report of the last epoch that was settled, if there is one.
    pub report: Option<Report>,
}

/// The outcome of an epoch: how each miner did, and who is seated and paid.
#[derive(Debug, Clone)]
pub struct Verdict {
    /// Each miner's result, as it is published.
    pub report: Report,
    /// The scores and absences of only those miners who make a difference to the seats.
    pub attendance: Attendance,
    /// The King, the seats and the shares of the reward after the epoch.
    pub settled: Settled,
}

/// What must be run before there can be a verdict.
#[derive(Debug)]
pub enum Need<'a> {
    /// These patches must have their tests run.
    Tests(Vec<&'a Patch>),
    /// These miners must be probed on secret tasks.
    Probes(Vec<&'a Examined>),
}

/// The grade of one answer, or the patch that must be tested to grade it.
#[derive(Debug, Clone)]
pub enum Mark {
    /// The answer is known to be right (`true`) or wrong.
    Graded(bool),
    /// The answer is a patch, whose tests decide.
    Untested(Patch),
}

/// A diff that a miner gave as its answer to a task.
#[derive(Debug, Clone)]
pub struct Patch {
    /// The task whose tests grade it.
    pub task_id: String,
    /// The unified diff, without any prose around it.
    pub diff: String,
}

impl Mark {
    /// Grades a reading of an answer to `question`, or sets it aside if it is a patch.
    pub fn of(question: &Question, reading: Reading) -> Self {
        match (question.grade(&reading), reading) {
            (None, Reading::Patch(diff)) => {
                Self::Untested(Patch { task_id: question.task.id.clone(), diff })
            }
            (is_right, _) => Self::Graded(is_right == Some(true)),
        }
    }
}

impl Patch {
    /// The hash of the task and the diff, under which the result of the tests is kept.
    pub fn key(&self) -> String {
        ids::hash(&[&self.task_id, &self.diff])
    }
}
