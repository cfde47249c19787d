//! What a lane supplies if it scores everyone each epoch, and has no duels.

use async_trait::async_trait;
use dethrone_chain::Outage;
use dethrone_ledger::{Shelf, Store};
use dethrone_rules::compare::Difference;
use dethrone_rules::epoch::{PreviousEpoch, Settlement};

use crate::Claims;

/// Puts a file in the ledger, and returns its hash.
pub type Keep<'a> = &'a dyn Fn(Shelf, &[u8]) -> Result<String, Outage>;

/// The half of a lane of epochs that meets the world.
#[async_trait(?Send)]
pub trait EpochLane {
    /// Gathers and scores the next epoch that is due, if any is.
    async fn settle(
        &self,
        previous: &PreviousEpoch,
        keep: Keep<'_>,
    ) -> Result<Option<Settlement>, Outage>;
}

/// The half of a lane of epochs that an auditor runs.
pub trait EpochReferee: Send + Sync {
    /// Where `settlement` departs from what its evidence comes to. It was recorded at `time`, in Unix
    /// seconds. The error says why there is nothing to compare it with.
    fn audit(
        &self,
        store: &Store,
        previous: &PreviousEpoch,
        settlement: &Settlement,
        time: u64,
    ) -> Result<Vec<Difference>, Box<dyn std::error::Error>>;

    /// What a clean audit proves, and what it leaves to the operator's word.
    fn claims(&self) -> Claims;
}
