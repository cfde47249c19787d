//! A Bittensor subnet: a board that also pays.

use std::collections::BTreeMap;
use std::path::Path;

use async_trait::async_trait;
use dethrone_net::SecretString;
use dethrone_rules::weights::scale;
use serde::{Deserialize, Serialize};

use crate::{Board, Outage, SetupError};

/// How long a timelock usually holds.
pub const REVEAL_BLOCKS: u64 = 360;

#[async_trait(?Send)]
pub trait Subnet: Board {
    /// The SS58 address that it signs with.
    fn hotkey(&self) -> Option<String>;

    /// Commits `text`, to be revealed after `delay` blocks if there is one. A hotkey has one slot, so
    /// this refuses to destroy a pending timelock unless it `replaces` it.
    async fn commit(&self, text: &str, delay: Option<u64>, replaces: bool) -> Result<(), Outage>;

    /// What `reward` comes to at the finalized block.
    async fn weigh(&self, reward: &Reward) -> Result<Weighed, Outage>;

    /// Sends weights if they have changed or are `resend` blocks old, and checks the last ones.
    /// `sent` must be kept for the next call, even after an error.
    async fn pay(
        &self,
        reward: &Reward,
        resend: u64,
        sent: &mut Option<Sent>,
    ) -> Result<(Weighed, Paying), Outage>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    Finney,
    Test,
    Local,
}

/// How to reach a subnet.
pub struct Access<'a> {
    pub network: Network,
    pub netuid: u16,
    /// In place of the network's public endpoint. It is never shown, since it may hold a key.
    pub node: Option<&'a str>,
    /// A wallet's hotkey file, and its password.
    pub hotkey: Option<(&'a Path, Option<SecretString>)>,
}

/// Fractions that sum to one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reward {
    /// By hotkey.
    pub shares: Vec<(String, f64)>,
    pub burn: f64,
    /// Whether the others share what a deregistered hotkey would have had. Otherwise that is burned.
    pub resplits: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Weighed {
    pub uids: BTreeMap<u16, u16>,
    /// Hotkeys that have a share and no uid.
    pub unregistered: Vec<String>,
}

/// Timelocked weights, as they were first committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sent {
    pub uids: BTreeMap<u16, u16>,
    pub reveal_block: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Paying {
    /// The chain's state holds these weights.
    Confirmed,
    /// The chain reveals them at about this block.
    Committed { block: u64 },
    /// The subnet's rate limit holds them back until this block.
    Waiting { block: u64 },
}

impl Network {
    pub fn endpoint(self) -> &'static str {
        match self {
            Self::Finney => "wss://entrypoint-finney.opentensor.ai:443",
            Self::Test => "wss://test.finney.opentensor.ai:443",
            Self::Local => "ws://127.0.0.1:9944",
        }
    }
}

impl Access<'_> {
    /// Nothing is asked of the node yet.
    pub fn open(self) -> Result<Box<dyn Subnet>, SetupError> {
        #[cfg(feature = "bittensor")]
        return Ok(Box::new(crate::subtensor::Node::new(self)?));
        #[cfg(not(feature = "bittensor"))]
        Err(SetupError::Lacks("bittensor"))
    }
}

impl Reward {
    /// The chain burns what goes to the hotkey of the subnet's `owner`, and only that.
    pub fn weigh(&self, uids: &BTreeMap<String, u16>, owner: &str) -> Result<Weighed, Outage> {
        let shares = self.shares.iter().filter(|(_, share)| *share > 0.0);
        let (paid, gone): (Vec<_>, Vec<_>) =
            shares.partition(|(hotkey, _)| uids.contains_key(hotkey));
        let [kept, lost] =
            [&paid, &gone].map(|part| part.iter().map(|(_, share)| share).sum::<f64>());
        let (factor, burn) = if self.resplits && kept > 0.0 {
            ((kept + lost) / kept, self.burn)
        } else {
            (1.0, self.burn + lost)
        };
        let paid =
            paid.into_iter().map(|(hotkey, share)| (uids.get(hotkey).copied(), share * factor));
        let scaled = scale(paid.chain([(uids.get(owner).copied(), burn)]));
        let unburned =
            || Outage("the subnet owner's hotkey has no uid, so nothing can be burned".into());
        Ok(Weighed {
            uids: scaled
                .into_iter()
                .map(|(uid, weight)| Ok((uid.ok_or_else(unburned)?, weight)))
                .collect::<Result<_, _>>()?,
            unregistered: gone.into_iter().map(|(hotkey, _)| hotkey.clone()).collect(),
        })
    }
}
