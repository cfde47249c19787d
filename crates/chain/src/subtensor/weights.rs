//! Setting weights, and seeing from the chain's state that they hold.

use std::collections::BTreeMap;
use std::time::Duration;

use super::runtime::{Call, Part, SUBTENSOR};
use super::schedule::Schedule;
use super::view::{View, address};
use super::{Node, timelock};
use crate::subnet::{Paying, Reward, Sent, Subnet, Unpayable, Weighed};
use crate::{Outage, drand};

/// How late a reveal may be, since the chain has to be told drand's rounds.
const REVEAL_SLACK: Duration = Duration::from_secs(300);

impl View<'_> {
    pub async fn weigh(
        &self,
        reward: &Reward,
        uids: &BTreeMap<String, u16>,
    ) -> Result<Weighed, Outage> {
        let hotkey = self.setting("SubnetOwnerHotkey").await?;
        let coldkey = Part::Account(self.setting("SubnetOwner").await?);
        let others: Vec<[u8; 32]> = self.get(SUBTENSOR, "OwnedHotkeys", &[coldkey]).await?;
        let owners = [hotkey].into_iter().chain(others).map(address).collect();
        reward.weigh(uids, &Unpayable { owners, validator: self.node.hotkey() })
    }

    /// What the validator with this uid has set, and the block in which it last sent any.
    async fn weights_of(&self, uid: u16) -> Result<(BTreeMap<u16, u16>, u64), Outage> {
        let parts = [self.node.netuid, uid].map(Part::Number);
        let weights: Vec<(u16, u16)> = self.get(SUBTENSOR, "Weights", &parts).await?;
        let updates: Vec<u64> = self.setting("LastUpdate").await?;
        Ok((weights.into_iter().collect(), updates.get(usize::from(uid)).copied().unwrap_or(0)))
    }

    async fn schedule(&self) -> Result<Schedule, Outage> {
        let tempo = self.setting("Tempo").await?;
        if !self.runtime.has(SUBTENSOR, "LastEpochBlock") {
            return Ok(Schedule::Fixed { tempo, netuid: self.node.netuid });
        }
        Ok(Schedule::Stateful {
            tempo,
            last: self.setting("LastEpochBlock").await?,
            pending: self.setting("PendingEpochAt").await?,
            steps: self.setting("BlocksSinceLastStep").await?,
        })
    }
}

impl Node {
    pub(super) async fn set_weights(
        &self,
        reward: &Reward,
        resend: u64,
        sent: &mut Option<Sent>,
    ) -> Result<(Weighed, Paying), Outage> {
        let own = self.signer()?.address();
        let view = self.view(self.finalized().await?).await?;
        let uids = view.uids().await?;
        let height = view.block.number;
        let uid = *uids
            .get(&own)
            .ok_or_else(|| Outage(format!("{own} is not registered on subnet {}", self.netuid)))?;
        let weighed = view.weigh(reward, &uids).await?;
        let least = view.setting::<u16>("MinAllowedWeights").await?;
        let count = weighed.uids.len();
        if count < usize::from(least).min(uids.len()) && !weighed.uids.keys().eq([&uid]) {
            return Err(Outage(format!(
                "there are {count} weight(s), but the subnet's min_allowed_weights is {least}. Its owner must set that to 1"
            )));
        }
        let (held, last) = view.weights_of(uid).await?;
        let slack = REVEAL_SLACK.div_duration_f64(view.runtime.block_time()?) as u64;
        // Other weights may be about to be revealed over those that the chain holds.
        let is_latest = sent
            .as_ref()
            .is_none_or(|sent| sent.uids == weighed.uids || height > sent.reveal_block + slack);
        let committed =
            sent.as_ref().filter(|sent| sent.uids == weighed.uids).map(|sent| sent.reveal_block);
        let standing = if held == weighed.uids && is_latest {
            Some(Paying::Confirmed)
        } else {
            committed.map(|block| Paying::Committed { block })
        };
        let overdue = standing.filter(
            |paying| matches!(paying, Paying::Committed { block } if height > block + slack),
        );

        let allowed = if last == 0 {
            0
        } else {
            last.saturating_add(view.setting("WeightsSetRateLimit").await?)
        };
        let paying = match standing {
            _ if height < allowed => standing.unwrap_or(Paying::Waiting { block: allowed }),
            Some(paying) if overdue.is_none() && height < last.saturating_add(resend) => paying,
            _ => {
                let paying = self.send_weights(&view, uid, &weighed.uids).await?;
                match paying {
                    Paying::Committed { block } if standing.is_none() => {
                        *sent = Some(Sent { uids: weighed.uids.clone(), reveal_block: block })
                    }
                    Paying::Confirmed => *sent = None,
                    _ => {}
                }
                standing.filter(|_| paying != Paying::Confirmed).unwrap_or(paying)
            }
        };
        match overdue {
            Some(Paying::Committed { block }) if paying != Paying::Confirmed => {
                Err(Outage(format!(
                    "the weights that were to be revealed at block {block} are not in the chain's state. They are sent again as the \
                 rate limit allows. Check the hotkey's permit and stake"
                )))
            }
            _ => Ok((weighed, paying)),
        }
    }

    async fn send_weights(
        &self,
        view: &View<'_>,
        own: u16,
        weights: &BTreeMap<u16, u16>,
    ) -> Result<Paying, Outage> {
        let (uids, values): (Vec<u16>, Vec<u16>) = weights.iter().unzip();
        let version_key = view.setting("WeightsVersionKey").await?;
        let unheld =
            || Outage("the transaction succeeded, but the chain's state does not show it".into());
        if !view.setting::<bool>("CommitRevealWeightsEnabled").await? {
            let after =
                self.send(&Call::set_weights(self.netuid, &uids, &values, version_key)).await?;
            return if after.weights_of(own).await?.0 == *weights {
                Ok(Paying::Confirmed)
            } else {
                Err(unheld())
            };
        }
        // The commit's epoch is that of the block which will hold it, so this needs the very latest.
        let latest = self.view(self.best().await?).await?;
        let head = latest.block.number;
        let epochs = latest.setting("RevealPeriodEpochs").await?;
        let block = latest.schedule().await?.reveal_block(head, epochs);
        let round = drand::round_to_reveal(latest.time_after(block - head).await?);
        let commit = timelock::lock(
            &timelock::weights(self.signer()?.account(), &uids, &values, version_key),
            round,
        )?;
        let version = latest.get(SUBTENSOR, "CommitRevealWeightsVersion", &[]).await?;
        let after = self.send(&Call::commit_weights(self.netuid, &commit, round, version)).await?;
        if after.weights_of(own).await?.1 == after.block.number {
            Ok(Paying::Committed { block })
        } else {
            Err(unheld())
        }
    }
}
