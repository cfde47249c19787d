//! Where a duel's public randomness comes from.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Board, Outage};

/// Well past the few blocks by which finality lags, so that the block does not exist yet.
const LEAD_BLOCKS: u64 = 10;

#[async_trait(?Send)]
pub trait Entropy {
    /// The value of the round or block `due`. Nothing while that is still to come.
    async fn draw(&self, due: u64) -> Result<Option<Drawn>, Outage>;

    /// A block that is still to come, from a source that has blocks.
    async fn next_block(&self) -> Result<Option<u64>, Outage> {
        Ok(None)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Nothing shows that the operator did not choose the value.
    #[default]
    Local,
    Drand,
    Bittensor,
}

/// In the shape of a published event's `seed`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drawn {
    /// A height, or a round of drand. Zero for a source that has neither.
    pub block: u64,
    /// `0x` and 64 hex digits.
    pub hash: String,
    /// Only drand's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

/// The operating system's generator.
#[derive(Debug, Clone, Copy)]
pub struct Local;

/// The hashes of finalized blocks.
pub struct Blocks(pub Box<dyn Board>);

impl Source {
    pub fn label(self) -> &'static str {
        match self {
            Self::Local => "local (operator-trusted)",
            Self::Drand => "a round of drand's quicknet",
            Self::Bittensor => "a Bittensor block's hash",
        }
    }
}

impl Local {
    pub fn hash() -> Result<String, Outage> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)
            .map_err(Outage::of)
            .map(|()| format!("0x{}", hex::encode(bytes)))
    }
}

#[async_trait(?Send)]
impl Entropy for Local {
    async fn draw(&self, _: u64) -> Result<Option<Drawn>, Outage> {
        Ok(Some(Drawn { block: 0, hash: Self::hash()?, signature: None }))
    }
}

#[async_trait(?Send)]
impl Entropy for Blocks {
    async fn draw(&self, due: u64) -> Result<Option<Drawn>, Outage> {
        if self.0.height().await? < due {
            return Ok(None);
        }
        Ok(Some(Drawn { block: due, hash: self.0.hash(due).await?, signature: None }))
    }

    async fn next_block(&self) -> Result<Option<u64>, Outage> {
        Ok(Some(self.0.height().await?.saturating_add(LEAD_BLOCKS)))
    }
}
