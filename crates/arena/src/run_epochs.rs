//! The competition loop of a lane that scores everyone each epoch.

use std::time::Duration;

use dethrone_chain::Outage;
use dethrone_ledger::{LedgerError, Shelf, compress, sha256};
use tokio::time::sleep;

use crate::{Act, Arena, ArenaError, Before, RunOptions, Running, Settlement};

const POLL: Duration = Duration::from_secs(4);

/// An epoch is short, so a wait that went on doubling would soon miss the next.
const LONGEST_WAIT: Duration = Duration::from_secs(240);

const TOPIC: &str = "epoch";

/// Puts a file in the ledger, and returns its hash.
type Keep<'a> = &'a dyn Fn(Shelf, &[u8]) -> Result<String, Outage>;

pub trait EpochStep {
    /// The next epoch that is due, if any is.
    fn settle(
        &self,
        before: &Before,
        keep: Keep<'_>,
    ) -> impl Future<Output = Result<Option<Settlement>, Outage>>;
}

impl Arena {
    pub fn before(&self) -> Result<Before, ArenaError> {
        self.state()?
            .before()
            .ok_or_else(|| ArenaError::Refused("this is not a bench arena".into()))
    }

    /// Returns only if it is told to drain. An outage defers the epoch.
    pub async fn run_epochs(
        &self,
        _: &Running,
        step: &impl EpochStep,
        options: RunOptions,
    ) -> Result<(), Outage> {
        let mut failures = 0;
        loop {
            let settled = self.settle_next(step).await;
            self.report(TOPIC, settled.as_ref().err());
            failures = if settled.is_ok() { 0 } else { failures + 1 };
            match settled {
                Ok(true) => {}
                ended if options.drain => return ended.map(drop),
                Ok(false) => sleep(POLL).await,
                Err(_) => sleep(options.queue.wait(failures).clamp(POLL, LONGEST_WAIT)).await,
            }
        }
    }

    /// Whether any epoch was due.
    async fn settle_next(&self, step: &impl EpochStep) -> Result<bool, Outage> {
        let keep = |shelf, content: &[u8]| self.keep(shelf, content).map_err(Outage::of);
        let Some(settlement) = step.settle(&self.before().map_err(Outage::of)?, &keep).await?
        else {
            return Ok(false);
        };
        self.write_async(|session| session.record(&Act::Epoch(settlement)))
            .await
            .map_err(Outage::of)
            .map(|()| true)
    }

    fn keep(&self, shelf: Shelf, content: &[u8]) -> Result<String, LedgerError> {
        if shelf == Shelf::Evidence {
            return self.store.lock()?.put(shelf, &compress(content));
        }
        let hash = sha256(content);
        self.store
            .check(shelf, &hash)
            .map(|()| hash)
            .or_else(|_| self.store.lock()?.put(shelf, content))
    }
}
