//! What `preflight` finds.

use std::fmt;

use dethrone_bundle::screen::Finding;
use serde::Serialize;

use crate::Error;

/// Everything that has been found so far.
#[derive(Default)]
pub struct Preflight(pub Vec<PreflightFinding>);

/// One thing that would stop or spoil a competition.
#[derive(Serialize)]
pub struct PreflightFinding {
    /// How bad it is.
    pub level: Level,
    /// What it is, and how to mend it.
    pub message: String,
}

/// How bad a [`PreflightFinding`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The arena is not ready.
    Error,
    /// It can run, but perhaps should not.
    Warning,
}

impl Preflight {
    /// Adds an error.
    pub fn error(&mut self, message: impl Into<String>) {
        self.0.push(PreflightFinding { level: Level::Error, message: message.into() });
    }

    /// Adds a warning.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.0.push(PreflightFinding { level: Level::Warning, message: message.into() });
    }

    /// Adds an error for each way in which a trial of the lane's starter entry failed.
    pub fn starter_failed(&mut self, mut trial: Vec<Finding>) {
        trial.dedup_by(|one, other| one.reason == other.reason);
        for finding in trial {
            self.error(format!("the starter entry cannot play here: {}", finding.reason));
        }
    }

    /// The value of a try that passed. A failure becomes an error here, unless it must end the command.
    pub fn passed<T>(&mut self, tried: Result<T, Error>) -> Result<Option<T>, Error> {
        match tried {
            Err(
                Error::Input(cause)
                | Error::Deferred(cause)
                | Error::Host(cause)
                | Error::Untrusted(cause),
            ) => {
                self.error(cause.to_string());
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

impl fmt::Display for PreflightFinding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let level = if self.level == Level::Error { "error" } else { "warning" };
        write!(formatter, "{level}: {}", self.message)
    }
}
