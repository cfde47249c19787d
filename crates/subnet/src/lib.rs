//! An arena's dealings with a subnet and the Hub.
//!
//! [`ChainIntake`] finds the entries that hotkeys have committed, [`pay`] sets the champions' weights,
//! and a [`Mirror`] copies the ledger. Each does one pass, and its caller repeats it.

mod intake;
mod mirror;
mod weights;

pub use intake::{ChainIntake, EntryCommitment, Fetched, Listing, list_entry};
pub use mirror::{MAX_MIRRORED, Mirror, MirrorError};
pub use weights::{pay, reward, reward_by_hotkey};
