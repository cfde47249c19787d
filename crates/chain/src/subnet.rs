//! A Bittensor subnet: a board that also pays.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use dethrone_net::SecretString;
use dethrone_rules::weights::scale;
use serde::{Deserialize, Serialize};

use crate::{Board, Outage, SetupError};

/// How many blocks a timelock usually holds for.
pub const REVEAL_BLOCKS: u64 = 360;

/// A [`Board`] that also pays its miners, by the weights that a validator sets.
#[async_trait(?Send)]
pub trait Subnet: Board {
    /// Returns the SS58 address that it signs with, if it was given a hotkey.
    fn hotkey(&self) -> Option<String>;

    /// Commits `text`, to be revealed after `delay` blocks if there is one. A hotkey has one slot, so
    /// this refuses to destroy a pending timelock unless it `replaces` it.
    async fn commit(&self, text: &str, delay: Option<u64>, replaces: bool) -> Result<(), Outage>;

    /// Reads the chain's settings that bear on entering.
    async fn conditions(&self) -> Result<Conditions, Outage>;

    /// Works out the weights that pay `reward` at the finalized block, without sending them.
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

/// Which Bittensor chain a subnet is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    /// The main network.
    Finney,
    /// The public test network.
    Test,
    /// A chain for development, by default on this machine.
    Local,
}

/// How to reach a subnet.
pub struct Access<'a> {
    /// The chain that the subnet is on.
    pub network: Network,
    /// The subnet's number on that chain.
    pub netuid: u16,
    /// A node's URL, to use in place of the network's public endpoint. It is never shown, since it
    /// may hold a key.
    pub node: Option<&'a str>,
    /// A wallet's hotkey file, and its password.
    pub hotkey: Option<(&'a Path, Option<SecretString>)>,
}

/// A subnet's settings that bear on entering.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conditions {
    /// How long one block takes.
    pub block_time: Duration,
    /// Whether a commitment costs a burn. The chain then refuses free ones.
    pub charges_for_commitments: bool,
}

/// The hotkeys that a weight cannot pay.
#[derive(Debug, Clone, Default)]
pub struct Unpayable {
    /// The subnet owner's hotkey, and then the others of the owner's coldkey. The chain burns their pay.
    pub owners: Vec<String>,
    /// The validator's own hotkey. The chain ignores a weight on oneself.
    pub validator: Option<String>,
}

/// How a reward is divided: shares and a burn, as fractions that sum to one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reward {
    /// Each hotkey, with the fraction that it has earned.
    pub shares: Vec<(String, f64)>,
    /// The fraction that nobody is paid.
    pub burn: f64,
    /// Whether the others share what a deregistered hotkey would have had. Otherwise that is burned.
    pub resplits: bool,
}

/// The weights that pay a [`Reward`], and the hotkeys that they leave unpaid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Weighed {
    /// Each uid's weight, scaled so that the largest is 65,535.
    pub uids: BTreeMap<u16, u16>,
    /// Hotkeys that have a share and no uid.
    pub unregistered: Vec<String>,
    /// Hotkeys that have a share which the chain would not pay, and which is burned. See [`Unpayable`].
    pub unpayable: Vec<String>,
}

/// Timelocked weights, as they were first committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sent {
    /// The weight that was committed for each uid.
    pub uids: BTreeMap<u16, u16>,
    /// The block at which the chain should reveal them.
    pub reveal_block: u64,
}

/// How far a set of weights has got towards taking effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Paying {
    /// The chain's state holds these weights.
    Confirmed,
    /// The weights are committed under a timelock.
    Committed {
        /// The block at about which the chain reveals them.
        block: u64,
    },
    /// The subnet's rate limit holds the weights back.
    Waiting {
        /// The block from which they may be sent.
        block: u64,
    },
}

impl Network {
    /// Returns the WebSocket URL of the network's default node.
    pub fn endpoint(self) -> &'static str {
        match self {
            Self::Finney => "wss://entrypoint-finney.opentensor.ai:443",
            Self::Test => "wss://test.finney.opentensor.ai:443",
            Self::Local => "ws://127.0.0.1:9944",
        }
    }
}

impl Access<'_> {
    /// Makes a client of the subnet, and reads the hotkey file. Nothing is asked of the node yet.
    pub fn open(self) -> Result<Box<dyn Subnet>, SetupError> {
        #[cfg(feature = "bittensor")]
        return Ok(Box::new(crate::subtensor::Node::new(self)?));
        #[cfg(not(feature = "bittensor"))]
        Err(SetupError::Lacks("bittensor"))
    }
}

impl Reward {
    /// The weights that pay this reward, given each registered hotkey's uid.
    pub fn weigh(
        &self,
        uids: &BTreeMap<String, u16>,
        unpayable: &Unpayable,
    ) -> Result<Weighed, Outage> {
        let shares = self.shares.iter().filter(|(_, share)| *share > 0.0);
        let (registered, gone): (Vec<_>, Vec<_>) =
            shares.partition(|(hotkey, _)| uids.contains_key(hotkey));
        let total = |shares: &[&(String, f64)]| shares.iter().map(|(_, share)| share).sum::<f64>();
        let kept = total(&registered);
        let lost = total(&gone);
        let (factor, burn) = if self.resplits && kept > 0.0 {
            ((kept + lost) / kept, self.burn)
        } else {
            (1.0, self.burn + lost)
        };
        let (burned, paid): (Vec<_>, Vec<_>) =
            registered.into_iter().partition(|(hotkey, _)| unpayable.includes(hotkey));
        let burn_uid = unpayable.owners.iter().find_map(|owner| uids.get(owner).copied());
        let paid =
            paid.into_iter().map(|(hotkey, share)| (uids.get(hotkey).copied(), share * factor));
        let scaled = scale(paid.chain([(burn_uid, burn + total(&burned) * factor)]));
        let unburned =
            || Outage("no hotkey of the subnet's owner has a uid, so nothing can be burned".into());
        let hotkeys = |shares: Vec<&(String, f64)>| {
            shares.into_iter().map(|(hotkey, _)| hotkey.clone()).collect()
        };
        Ok(Weighed {
            uids: scaled
                .into_iter()
                .map(|(uid, weight)| Ok((uid.ok_or_else(unburned)?, weight)))
                .collect::<Result<_, _>>()?,
            unregistered: hotkeys(gone),
            unpayable: hotkeys(burned),
        })
    }
}

impl Unpayable {
    fn includes(&self, hotkey: &str) -> bool {
        self.owners.iter().chain(&self.validator).any(|each| each == hotkey)
    }
}

impl Weighed {
    /// A sentence that names the champions who are not paid, if there are any.
    pub fn unpaid(&self) -> Option<String> {
        let groups = [
            (&self.unregistered, "are not registered hotkeys, and are not paid"),
            (
                &self.unpayable,
                "are hotkeys of the subnet's owner or of this validator, which the chain does not pay, so their share is burned",
            ),
        ];
        let named = groups.into_iter().filter(|(hotkeys, _)| !hotkeys.is_empty());
        let sentences: Vec<_> = named
            .map(|(hotkeys, why)| format!("these champions {why}: {}", hotkeys.join(", ")))
            .collect();
        (!sentences.is_empty()).then(|| sentences.join("; "))
    }
}

/// The subnet that an arena uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubnetTerms {
    /// Its chain.
    pub network: Network,
    /// Its number.
    pub netuid: u16,
    /// Whether its hotkeys' commitments are entries.
    pub entries: bool,
}
