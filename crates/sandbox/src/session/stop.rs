//! The ways in which a session ends without an answer, and whose doing each is.

use std::convert::Infallible;
use std::fmt::Display;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::HostFault;

/// The most of a failure's reason, and of its traceback, that is kept.
const MAX_DIAGNOSTIC_CHARACTERS: usize = 8000;

/// Why no answer came, by whose doing that is.
#[derive(Debug, PartialEq)]
pub enum Stop<E> {
    /// The entry failed by its own fault.
    Entry(EntryFailure),
    /// This machine spoiled the work, which should be [played again](crate::with_replays).
    Host(HostFault),
    /// The service failed.
    Service(E),
}

/// How an entry lost a task by its own fault.
#[derive(Debug, Clone, PartialEq)]
pub enum EntryFailure {
    /// Its code raised an exception.
    Raised(Raised),
    /// It ran out of time.
    Timeout,
    /// In simulated time, it computed for this long, and was taken for an endless loop.
    EndlessLoop(Duration),
    /// Its process exited, crashed or closed its channel.
    Ended,
    /// It sent something that was not expected then, for this reason.
    BadMessage(String),
    /// It sent more at once than its limit.
    MessageTooLong,
    /// It started more threads than its limit.
    TooManyThreads,
    /// It made more calls than its service takes.
    TooManyCalls,
}

/// An exception, as the process tells it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Raised {
    /// What the process was doing.
    pub stage: TaskStage,
    /// The exception's type and message.
    pub reason: String,
    /// Its traceback, unless that is among the prints.
    pub traceback: Option<String>,
}

/// What a process is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStage {
    /// Loading the entry.
    Load,
    /// Running it on a task.
    Task,
    /// Encoding what it returned.
    Answer,
}

impl Stop<Infallible> {
    /// Sets a fault of the host apart from what the entry did, in a session whose service cannot fail.
    pub fn separate<T>(ended: Result<T, Self>) -> Result<Result<T, EntryFailure>, HostFault> {
        match ended {
            Ok(answer) => Ok(Ok(answer)),
            Err(Self::Entry(failure)) => Ok(Err(failure)),
            Err(Self::Host(fault)) => Err(fault),
        }
    }
}

impl Raised {
    /// The first `most` characters of its reason.
    pub fn brief(&self, most: usize) -> String {
        head(&self.reason, most)
    }

    /// What the entry printed, followed by its traceback unless that is there already.
    pub fn after_prints(&self, prints: String) -> String {
        match &self.traceback {
            Some(traceback) if !prints.contains(traceback) => format!("{prints}\n{traceback}"),
            _ => prints,
        }
    }

    pub(super) fn read(body: &RawValue) -> EntryFailure {
        let bounded = |raised: Self| Self {
            reason: raised.brief(MAX_DIAGNOSTIC_CHARACTERS),
            traceback: raised.traceback.map(|text| head(&text, MAX_DIAGNOSTIC_CHARACTERS)),
            ..raised
        };
        serde_json::from_str(body.get())
            .map_or_else(bad_message, |raised| EntryFailure::Raised(bounded(raised)))
    }
}

impl<E> From<EntryFailure> for Stop<E> {
    fn from(failure: EntryFailure) -> Self {
        Self::Entry(failure)
    }
}

impl<E> From<HostFault> for Stop<E> {
    fn from(fault: HostFault) -> Self {
        Self::Host(fault)
    }
}

pub(super) fn bad_message(reason: impl Display) -> EntryFailure {
    EntryFailure::BadMessage(reason.to_string())
}

fn head(text: &str, most: usize) -> String {
    text.chars().take(most).collect()
}
