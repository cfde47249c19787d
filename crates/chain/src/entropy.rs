//! Where a duel's public randomness comes from.

use async_trait::async_trait;
use dethrone_rules::entropy::Drawn;

use crate::{Board, Outage};

/// Well past the few blocks by which finality lags, so that the block does not exist yet.
const LEAD_BLOCKS: u64 = 10;

/// A source of the random values that seed duels.
#[async_trait(?Send)]
pub trait Entropy {
    /// Returns the value of the round or block `due`, or `None` while that is still to come.
    async fn draw(&self, due: u64) -> Result<Option<Drawn>, Outage>;

    /// Picks a block that is still to come. A source without blocks returns `None`.
    async fn next_block(&self) -> Result<Option<u64>, Outage> {
        Ok(None)
    }
}

/// Entropy from the operating system's generator, which nobody else can check.
#[derive(Debug, Clone, Copy)]
pub struct Local;

/// Entropy from the hashes of a board's finalized blocks.
pub struct Blocks(pub Box<dyn Board>);

impl Local {
    /// Returns 32 fresh random bytes in the form of a block hash: `0x` and 64 hex digits.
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
