//! The append-only store: the published layout, with a signed Merkle tree over its index.
//!
//! This crate keeps records whole and in order. What they mean is the arena's business.

mod checkpoint;
pub mod durable;
mod index;
mod key;
mod moment;
mod record;
mod store;
mod tree;
mod writer;

use std::io;
use std::path::PathBuf;

pub use checkpoint::{CHECKPOINT, Checkpoint, CheckpointError};
pub use dethrone_rules::ids::Party;
pub use index::{Line, RECORDS_PER_PART, part_name};
pub use key::{KeyError, PublicKey, SigningKey};
pub use moment::{DERIVED, Moment};
pub use record::Record;
pub use store::{FORMAT, MANIFEST, Manifest, SCHEMA, Shelf, Signing, Store, compress, sha256};
pub use tree::Tree;
pub use writer::{Lock, Writer};

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {path}: {source}. Nothing recorded is lost; try again once it can be")]
    Write { path: PathBuf, source: io::Error },
    #[error(
        "{path} is damaged: {problem}. Restore the ledger from a copy; `dethrone verify` says more"
    )]
    Damaged { path: PathBuf, problem: String },
    #[error("{path} has changed: its SHA-256 is {found}. Restore it from a copy")]
    Changed { path: PathBuf, found: String },
}
