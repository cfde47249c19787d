//! What `submit` says became of an entry, wherever the arena is.

use dethrone_bundle::screen::Finding;
use dethrone_command::Error;
use dethrone_command::terminal::{self, describe_finding, one_line};
use dethrone_inbox::Outcome;
use serde::Serialize;

use crate::remote::Ending;

/// An entry's fate so far. Its fields are those of `submit --json`.
#[derive(Debug, Default, Serialize)]
pub struct Submitted {
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Its place in the queue, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<usize>,
    /// Why it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    pub findings: Vec<Finding<String>>,
    /// How it left the queue, if it has.
    #[serde(rename = "verdict", skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// What an entry that is held for review plays after.
    #[serde(skip)]
    approval: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    /// It is in the inbox, and `run` has not answered.
    #[default]
    Received,
    Queued,
    Review,
    /// A lane of epochs has put it on its board.
    Entered,
    Rejected,
    Refused,
}

impl Submitted {
    /// The fate of an entry with this outcome, or with none yet.
    pub fn of(outcome: Option<Outcome>, approval: &str) -> Self {
        let blank = Self { approval: approval.into(), ..Self::default() };
        match outcome {
            None => blank,
            Some(Outcome::Queued { digest, place, findings, .. }) if findings.is_empty() => {
                Self { status: Status::Queued, digest: Some(digest), place: Some(place), ..blank }
            }
            Some(Outcome::Queued { digest, findings, .. }) => {
                Self { status: Status::Review, digest: Some(digest), findings, ..blank }
            }
            Some(Outcome::Rejected(findings)) => {
                Self { status: Status::Rejected, findings, ..blank }
            }
            Some(Outcome::Refused(reason)) => {
                Self { status: Status::Refused, reason: Some(reason), ..blank }
            }
            Some(Outcome::Done) => Self { status: Status::Entered, ..blank },
        }
    }

    pub fn is_taken(&self) -> bool {
        !matches!(self.status, Status::Rejected | Status::Refused)
    }

    /// Its findings and its fate, in words.
    pub fn words(&self) -> String {
        let digest = terminal::hash_if_verbose(self.digest.as_deref().unwrap_or_default());
        let fate = match self.status {
            Status::Queued | Status::Review if self.ending.is_some() => {
                format!("The entry{digest} has left the queue.")
            }
            Status::Received => {
                "RECEIVED: it is safe in the arena's inbox, and waits for the operator's `run`."
                    .into()
            }
            Status::Queued => {
                format!("QUEUED: the entry{digest} is in place {}.", self.place.unwrap_or(1))
            }
            Status::Review => {
                format!("HELD FOR REVIEW: the entry{digest} plays after {}.", self.approval)
            }
            Status::Entered => "ENTERED: your latest upload is scored when the epoch ends.".into(),
            Status::Rejected => "REJECTED by screening or its trial run.".into(),
            Status::Refused => {
                format!("REFUSED: {}.", one_line(self.reason.as_deref().unwrap_or_default(), 1000))
            }
        };
        let ending = self.ending.as_ref().map_or(String::new(), |ending| {
            format!("\n{}\n{}", ending.text.trim_end(), ending.page)
        });
        format!("{}{fate}{ending}", String::from_iter(self.findings.iter().map(describe_finding)))
    }

    /// Prints it. It is an error if the entry is not taken.
    pub fn show(&self, json: bool) -> Result<(), Error> {
        if json {
            terminal::print_json(self)?
        } else {
            terminal::print(&format!("{}\n", self.words()))?
        }
        if self.is_taken() { Ok(()) } else { Err(Error::SaidNo) }
    }
}
