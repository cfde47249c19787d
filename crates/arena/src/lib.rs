//! An operator's arena: its folder, its queue, and the loops that play it.
//!
//! [`Arena::create`] makes the folder, and [`Arena::open`] opens it. Each command, such as
//! [`Arena::submit`], takes a short turn at writing the ledger. [`Arena::begin`] claims the right to run,
//! and [`Arena::run`] or [`Arena::run_epochs`] then plays.
//!
//! The ledger is the only truth. What may be written there is decided in `dethrone-protocol`.

mod cache;
mod decisions;
mod disk;
mod error;
mod failures;
mod folder;
mod frozen;
mod health;
mod intake;
mod keys;
mod log;
mod names;
mod progress;
mod promotion;
mod recent;
mod restored;
mod round;
mod run;
mod run_epochs;
mod settings;
mod sources;
mod status;
mod transaction;

pub use cache::Follower;
pub use disk::DiskUse;
pub use error::ArenaError;
pub use failures::{Failure, FailureReport};
pub use folder::Arena;
pub use health::HealthIssue;
pub use intake::{Admission, Offer, Original};
pub use keys::SIGNING_KEY;
pub use run::{Drained, RunOptions, Running};
pub use settings::{QueueSettings, ReignSettings, SharesError};
pub use status::{Named, Seat, Status, Waiting};
pub use transaction::Transaction;
