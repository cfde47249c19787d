//! Where miners commit, in an order that everyone agrees on.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Outage;

/// How long a block takes on a board in a folder, and on finney. A node is asked for its own.
pub const BLOCK_SECONDS: u64 = 12;

#[async_trait(?Send)]
pub trait Board {
    /// Of the latest block that cannot be undone.
    async fn height(&self) -> Result<u64, Outage>;

    /// `0x` and 64 hex digits.
    async fn hash(&self, block: u64) -> Result<String, Outage>;

    /// Everyone who was registered at `block`, by hotkey. Nothing if that state is no longer kept.
    async fn miners(&self, block: u64) -> Result<Option<Vec<Miner>>, Outage>;

    /// Commits `text` so that it is revealed later, and nobody can copy it first.
    async fn reveal(&self, hotkey: &str, text: &str) -> Result<(), Outage>;

    /// Commits `text` in the clear, in place of the last.
    async fn commit_plain(&self, hotkey: &str, text: &str) -> Result<(), Outage>;
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Miner {
    pub hotkey: String,
    /// Oldest first.
    pub reveals: Vec<Commitment>,
    pub plain: Option<Commitment>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commitment {
    pub block: u64,
    pub text: String,
}
