//! How a command fails, and the exit code that says so.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use dethrone_chain::Outage;

use crate::terminal;

#[derive(Debug)]
pub enum Error {
    /// Bad usage or input.
    Input(String),
    /// Nobody's fault: try again.
    Deferred(String),
    /// A check has said no, and why.
    SaidNo,
    /// A room or a mirror has failed its checks.
    Untrusted(String),
    Interrupted,
}

impl Error {
    /// A fault in the content of the file at `path`.
    pub fn in_file(path: &Path, problem: impl Display) -> Self {
        Self::Input(format!("{}: {problem}", path.display()))
    }

    pub fn lacks_feature(what: &str, feature: &str) -> Self {
        Self::Input(format!(
            "{what} need the cargo feature `{feature}`. Install dethrone with --features {feature}, or from its wheel"
        ))
    }

    /// Nobody is at fault.
    pub fn outage(outage: Outage) -> Self {
        Self::Deferred(format!("DEFERRED: {outage}."))
    }

    pub fn words(&self) -> String {
        match self {
            Self::Input(message) | Self::Deferred(message) | Self::Untrusted(message) => {
                message.clone()
            }
            Self::SaidNo => String::new(),
            Self::Interrupted => "interrupted".into(),
        }
    }

    pub fn report(&self) -> ExitCode {
        let (code, prefix) = match self {
            Self::Input(_) => (2, "error: "),
            Self::Deferred(_) => (3, ""),
            Self::Untrusted(_) => (1, "error: "),
            Self::SaidNo => return ExitCode::from(1),
            Self::Interrupted => (130, ""),
        };
        terminal::note(&format!("{prefix}{}", self.words()));
        ExitCode::from(code)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Input(error.to_string())
    }
}
