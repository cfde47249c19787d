//! Where miners commit, in an order that everyone agrees on.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Outage;

/// How long a block takes on a board in a folder, and on finney. A node is asked for its own.
pub const BLOCK_SECONDS: u64 = 12;

/// A chain, or a stand-in for one, that records miners' commitments in numbered blocks.
#[async_trait(?Send)]
pub trait Board {
    /// Returns the number of the latest block that cannot be undone.
    async fn height(&self) -> Result<u64, Outage>;

    /// Returns a block's hash, as `0x` and 64 hex digits.
    async fn hash(&self, block: u64) -> Result<String, Outage>;

    /// Returns everyone who was registered at `block`, sorted by hotkey.
    ///
    /// It returns `None` if that block's state is no longer kept.
    async fn miners(&self, block: u64) -> Result<Option<Vec<Miner>>, Outage>;

    /// Commits `text` so that it is revealed later, and nobody can copy it first.
    async fn reveal(&self, hotkey: &str, text: &str) -> Result<(), Outage>;

    /// Commits `text` in the clear, in place of the last.
    async fn commit_plain(&self, hotkey: &str, text: &str) -> Result<(), Outage>;
}

/// A registered hotkey, and what it has committed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Miner {
    /// The hotkey that identifies the miner.
    pub hotkey: String,
    /// Its timelocked commitments that have been revealed, oldest first.
    pub reveals: Vec<Commitment>,
    /// Its latest commitment in the clear, if it has one.
    pub plain: Option<Commitment>,
}

/// A text that a miner has put on the board.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commitment {
    /// The block in which the text became public.
    pub block: u64,
    /// What the miner committed.
    pub text: String,
}
