//! Auditing a lane that scores everyone each epoch.

use dethrone_ledger::Store;
use dethrone_rules::compare::Difference;

use crate::{Before, Settlement};

pub trait EpochReferee: Send + Sync {
    /// Where `settlement` departs from what its evidence comes to. It was recorded at `time`, in Unix
    /// seconds. The error is why there is nothing to compare it with.
    fn audit(
        &self,
        store: &Store,
        before: &Before,
        settlement: &Settlement,
        time: u64,
    ) -> Result<Vec<Difference>, String>;

    /// What a clean audit proves, and what it leaves to the operator's word.
    fn claims(&self) -> (Vec<String>, Vec<String>);
}
