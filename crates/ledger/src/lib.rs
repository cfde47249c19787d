//! The append-only store: the published layout, with a signed Merkle tree over its index.
//!
//! A [`Store`] is a ledger's folder. A reader calls [`Store::follow`] to get the records that a
//! [`PublicKey`] has signed. A writer calls [`Store::lock`] and [`Lock::into_writer`], and then
//! appends each [`Record`] with its event.
//!
//! This crate keeps records whole and in order. What they mean is the arena's business.

mod checkpoint;
pub mod durable;
mod heartbeat;
mod index;
mod key;
mod moment;
mod record;
mod signers;
mod store;
mod tree;
mod writer;

use std::io;
use std::path::PathBuf;

pub use checkpoint::{CHECKPOINT, Checkpoint, CheckpointError};
pub use dethrone_rules::ids::Party;
pub use heartbeat::{Heartbeat, Liveness};
pub use index::{Line, RECORDS_PER_PART, part_name};
pub use key::{KeyError, PublicKey, SigningKey};
pub use moment::{DERIVED, Moment};
pub use record::Record;
pub use signers::Signers;
pub use store::{FORMAT, MANIFEST, Manifest, SCHEMA, Shelf, Signing, Store, compress, sha256};
pub use tree::Tree;
pub use writer::{Lock, Writer};

/// Why a store could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    /// A file could not be read or decoded.
    #[error("cannot read {path}: {source}")]
    Read {
        /// The file that was wanted.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
    /// A file could not be written, or the store could not be locked.
    #[error("cannot write {path}: {source}. Nothing recorded is lost; try again once it can be")]
    Write {
        /// The file or folder that was being changed.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
    /// The index or the checkpoint is not what the ledger's key signed.
    #[error(
        "{path} is damaged: {problem}. Restore the ledger from a copy; `dethrone verify` says more"
    )]
    Damaged {
        /// The damaged file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A writer's key is not the one that signs the ledger now.
    #[error("the key is not the one that signs this ledger")]
    WrongKey,
    /// A file that is named by its hash no longer has that hash.
    #[error("{path} has changed: its SHA-256 is {found}. Restore it from a copy")]
    Changed {
        /// The changed file.
        path: PathBuf,
        /// The SHA-256 that it has now, in hex.
        found: String,
    },
}
