//! An epoch's verdict, as it is published.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Standing;
use crate::Probed;

/// The reason in the row of a miner that passed every check.
pub const OK: &str = "ok";

/// The published account of an epoch: how each miner did, and what the next epoch must know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The number of the epoch.
    pub epoch: u64,
    /// The epoch's [nonce](crate::Epoch::nonce).
    pub nonce: String,
    /// A row for each entrant, in order of hotkey.
    pub miners: Vec<Row>,
    /// The state that carries over to the next epoch.
    pub memory: Memory,
}

/// How one miner did in an epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// The miner's public key on the chain.
    pub hotkey: String,
    /// The text of its commit to an artifact.
    pub commit: String,
    /// The block that revealed that commit.
    pub commit_block: u64,
    /// The code of the reason that it was left out, or [`OK`].
    pub reason: String,
    /// The reason in words, which is empty for [`OK`]. An audit does not compare it.
    pub detail: String,
    /// Its accuracy and cost, if its answers were counted.
    pub standing: Option<Standing>,
    /// Its score before the dethrone guard is applied. Only an eligible miner has one.
    pub score: Option<f64>,
    /// Why it cannot take the crown, whatever its score.
    pub guard: Option<String>,
    /// The result of its probe, if it had one.
    pub probe: Option<Probed>,
}

/// What the next epoch needs to know, apart from the seats.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// The suite's measurement in this epoch, so that the next can tell if the suite changed.
    pub measurement: String,
    /// The King's latest standing, which challengers face in an epoch where it has none.
    pub king: Option<Standing>,
    /// The hashes of the artifacts that collapsed under a probe.
    pub banned: BTreeSet<String>,
    /// Each miner's running totals, by hotkey. It is empty unless the contest accumulates.
    pub accumulated: BTreeMap<String, Accumulated>,
}

/// A miner's totals across epochs, in which older results count for less.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accumulated {
    /// The hash of the artifact that earned them. A new artifact starts again from zero.
    pub artifact: String,
    /// The number of right answers and the number of tasks, for each benchmark in suite order.
    pub counts: Vec<[f64; 2]>,
    /// The dollars spent on those tasks.
    pub cost_usd: f64,
}

impl Accumulated {
    pub(super) fn decay(&mut self, kept: f64) {
        self.counts.iter_mut().flatten().chain([&mut self.cost_usd]).for_each(|sum| *sum *= kept);
    }

    pub(super) fn add(&mut self, counts: &[[f64; 2]], cost_usd: f64) {
        self.counts.resize(counts.len(), [0.0; 2]);
        let pairs = self.counts.iter_mut().flatten().zip(counts.iter().flatten());
        pairs.for_each(|(sum, more)| *sum += more);
        self.cost_usd += cost_usd;
    }
}
