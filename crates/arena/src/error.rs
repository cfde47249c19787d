//! Why an arena could not do something.

use std::io;
use std::path::PathBuf;

use dethrone_command::Error;
use dethrone_engine::OutputError;
use dethrone_ledger::{KeyError, LedgerError};
use dethrone_protocol::NotShippable;
use dethrone_rules::compare::Difference;

/// Why an arena could not be opened, read or changed.
#[derive(Debug, thiserror::Error)]
pub enum ArenaError {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error("{0} is not an arena. Give --arena the folder that `dethrone init` made")]
    NotAnArena(PathBuf),
    #[error("{0} holds a competition already. Give another folder")]
    Exists(PathBuf),
    #[error("{path}: {source}. Restore the key that `dethrone init` wrote")]
    Key { path: PathBuf, source: KeyError },
    #[error("{0} is not the key of this ledger. Restore the key that `dethrone init` wrote")]
    WrongKey(PathBuf),
    #[error(
        "{path} is in format {format}, which is newer than this version reads. Upgrade dethrone"
    )]
    Newer { path: PathBuf, format: u32 },
    #[error("another `dethrone run` is writing to {0}. Stop it first")]
    Busy(PathBuf),
    #[error("cannot {action} {path}: {source}")]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error(
        "the ledger lacks records that this arena wrote, and signing it again would fork it. \
         Restore a newer copy; or, to go on from this one, delete {0}"
    )]
    RolledBack(PathBuf),
    #[error("record {seq} would break the rules: {} is {}, and must be {}", .difference.place, .difference.recorded, .difference.expected)]
    Illegal { seq: u64, difference: Box<Difference> },
    #[error(transparent)]
    NotShippable(#[from] NotShippable),
    /// The operator asked for something that cannot be done.
    #[error("{0}")]
    Refused(String),
}

impl ArenaError {
    pub(crate) fn file(
        action: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.into(), source }
    }
}

impl From<ArenaError> for Error {
    fn from(error: ArenaError) -> Self {
        match error {
            ArenaError::Ledger(error) => error.into(),
            other => Self::input(other),
        }
    }
}
