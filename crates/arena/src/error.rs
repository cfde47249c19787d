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
    /// The ledger could not be read or written.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A duel's private folder could not be used.
    #[error(transparent)]
    Output(#[from] OutputError),
    /// This folder has no ledger.
    #[error("{0} is not an arena. Give --arena the folder that `dethrone init` made")]
    NotAnArena(PathBuf),
    /// This folder holds a competition already, so a new one cannot be made in it.
    #[error("{0} holds a competition already. Give another folder")]
    Exists(PathBuf),
    /// The signing key could not be generated or parsed.
    #[error("{path}: {source}. Restore the key that `dethrone init` wrote")]
    Key {
        /// The key's file.
        path: PathBuf,
        /// What is wrong with the key.
        source: KeyError,
    },
    /// The signing key in this file is not the one that the ledger names.
    #[error(
        "{0} is not the key of this ledger. Restore the key that `dethrone init`, or the last `rotate-key`, wrote"
    )]
    WrongKey(PathBuf),
    /// The ledger is in a newer format than this version reads.
    #[error(
        "{path} is in format {format}, which is newer than this version reads. Upgrade dethrone"
    )]
    Newer {
        /// The ledger's manifest.
        path: PathBuf,
        /// The format that the manifest names.
        format: u32,
    },
    /// Another process is running the arena whose ledger is here.
    #[error("another `dethrone run` is writing to {0}. Stop it first")]
    Busy(PathBuf),
    /// An operation on a file or folder failed.
    #[error("cannot {action} {path}: {source}")]
    File {
        /// What was tried, as a verb such as `read`.
        action: &'static str,
        /// What it was tried on.
        path: PathBuf,
        /// Why it failed.
        source: io::Error,
    },
    /// The ledger is an older copy, which lacks records that the cache in this folder has seen.
    #[error(
        "the ledger lacks records that this arena wrote, and signing it again would fork it. \
         Restore a newer copy; or, to go on from this one, delete {0}"
    )]
    RolledBack(PathBuf),
    /// The ledger lacks this, which it published before.
    #[error(
        "the ledger does not continue {0}, and signing it again would fork it. Restore a newer backup"
    )]
    Behind(String),
    /// The folder has been copied or restored, and may be behind its mirror.
    #[error(
        "this arena was copied or restored, and may be behind its mirror. Start `dethrone run`, which compares the two first"
    )]
    Unchecked,
    /// A record breaks the protocol's rules.
    #[error("record {seq} would break the rules: {} is {}, and must be {}", .difference.place, .difference.recorded, .difference.expected)]
    Illegal {
        /// The record's number in the ledger.
        seq: u64,
        /// What it says, and what the rules require.
        difference: Box<Difference>,
    },
    /// The entry that the operator named cannot ship.
    #[error(transparent)]
    NotShippable(#[from] NotShippable),
    /// An entry is not in the state that a decision about it needs. Its entrant may be told this.
    #[error("{0}")]
    NotPossible(String),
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
