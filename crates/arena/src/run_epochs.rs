//! The competition loop of a lane that scores everyone each epoch.

use std::time::Duration;

use dethrone_chain::Outage;
use dethrone_lane::{EpochLane, PreviousEpoch};
use dethrone_ledger::{LedgerError, Shelf, compress, sha256};
use dethrone_protocol::Action;
use tokio::time::sleep;

use crate::{Arena, ArenaError, RunOptions, Running};

const POLL: Duration = Duration::from_secs(4);

/// An epoch is short, so a wait that went on doubling would soon miss the next.
const LONGEST_WAIT: Duration = Duration::from_secs(240);

const TOPIC: &str = "epoch";

impl Arena {
    /// The last epoch that was settled, and the seats that it left.
    pub fn previous_epoch(&self) -> Result<PreviousEpoch, ArenaError> {
        self.state()?
            .previous_epoch()
            .ok_or_else(|| ArenaError::Refused("this arena has no epochs".into()))
    }

    /// Settles each epoch as it falls due. An outage defers one. It returns only if it is told to drain.
    pub async fn run_epochs(
        &self,
        _: &Running,
        lane: &dyn EpochLane,
        options: RunOptions<'_>,
    ) -> Result<(), Outage> {
        let mut failures = 0;
        loop {
            let settled = self.settle_next(lane).await;
            self.set_health(TOPIC, settled.as_ref().err());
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
    async fn settle_next(&self, lane: &dyn EpochLane) -> Result<bool, Outage> {
        let keep = |shelf, content: &[u8]| self.keep(shelf, content).map_err(Outage::of);
        let Some(settlement) =
            lane.settle(&self.previous_epoch().map_err(Outage::of)?, &keep).await?
        else {
            return Ok(false);
        };
        self.write_async(|transaction| transaction.record(&Action::Epoch(settlement)))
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
