//! From evidence to verdict, with no I/O and no clock.
//!
//! An [`Examiner`] checks one miner at a time, and [`conclude`] compares them all.

mod cohort;
mod collapse;
mod copies;
mod examine;
pub mod grounding;
mod reason;
mod report;
mod scan;
mod standing;

use dethrone_rules::ids;
use dethrone_rules::seats::{Attendance, Seating, Seats, Settled};

pub use cohort::conclude;
pub use collapse::Retest;
pub use examine::{Examined, Examiner, Passed};
pub use reason::{Reason, Rejection};
pub use report::{Accumulated, Memory, OK, Report, Row};
pub use scan::Scanner;
pub use standing::{Standing, Tally};

use crate::read::{Question, Reading};

/// What an epoch follows on from.
#[derive(Debug, Clone, Default)]
pub struct Past {
    pub seating: Seating,
    pub seats: Seats,
    /// Of the last epoch that was settled.
    pub report: Option<Report>,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    pub report: Report,
    /// Of only those who make a difference to the seats.
    pub attendance: Attendance,
    pub settled: Settled,
}

/// What must be run before there can be a verdict.
#[derive(Debug)]
pub enum Need<'a> {
    Tests(Vec<&'a Patch>),
    Probes(Vec<&'a Examined>),
}

#[derive(Debug, Clone)]
pub enum Mark {
    Graded(bool),
    Untested(Patch),
}

#[derive(Debug, Clone)]
pub struct Patch {
    pub task_id: String,
    pub diff: String,
}

impl Mark {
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
    pub fn key(&self) -> String {
        ids::hash(&[&self.task_id, &self.diff])
    }
}
