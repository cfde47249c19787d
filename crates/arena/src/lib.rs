//! A competition: its contract, its queue, the loop that plays it, and the audit.
//!
//! The ledger is the only truth. Every change is an [`Act`], and one function turns an act into its
//! record, its event and the next state. The operator's commands call it to write; the audit calls
//! it to see whether the same would have been written.

mod act;
pub mod audit;
mod cache;
mod contract;
mod decisions;
mod derived;
mod enact;
mod epochs;
mod event;
mod folder;
mod frozen;
mod gate;
mod intake;
mod mirror;
mod note;
mod outside;
mod pay;
mod progress;
mod promotion;
mod round;
mod run;
mod run_epochs;
mod session;
mod state;
mod status;
mod troubles;

use std::io;
use std::path::PathBuf;

use dethrone_duel::OutputError;
use dethrone_ledger::{KeyError, LedgerError};
use dethrone_rules::compare::Difference;

pub use act::{Act, Origin, reseal_proof};
pub use contract::{
    Contract, Mode, Promotion, QueueSettings, ReignSettings, RoomTerms, SubnetTerms,
};
pub use epochs::{Before, Settlement};
pub use folder::{Arena, CONFIG, LEDGER, SIGNING_KEY};
pub use gate::{Fetched, Gate, Pledge, list_entry};
pub use intake::{Admission, Offer};
pub use mirror::{MAX_MIRRORED, Mirror, MirrorError};
pub use note::{Level, Note};
pub use promotion::{Paid, Shipped, Standings};
pub use run::{Drained, RunOptions, Running};
pub use run_epochs::EpochStep;
pub use state::check_entrant;
pub use status::{Status, Waiting};
pub use troubles::Trouble;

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
    /// The operator asked for something that cannot be done.
    #[error("{0}")]
    Refused(String),
}

impl ArenaError {
    fn file(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.into(), source }
    }
}
