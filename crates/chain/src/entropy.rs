//! Where a duel's public randomness comes from.

use async_trait::async_trait;
use dethrone_rules::entropy::Drawn;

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

/// The operating system's generator.
#[derive(Debug, Clone, Copy)]
pub struct Local;

/// The hashes of finalized blocks.
pub struct Blocks(pub Box<dyn Board>);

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
