//! An epoch's verdict, as it is published.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Standing;
use crate::Probed;

pub const OK: &str = "ok";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub epoch: u64,
    pub nonce: String,
    /// By hotkey.
    pub miners: Vec<Row>,
    pub memory: Memory,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub hotkey: String,
    pub commit: String,
    pub commit_block: u64,
    /// A reason's code, or [`OK`].
    pub reason: String,
    pub detail: String,
    pub standing: Option<Standing>,
    /// Only for an eligible miner, and before the guard.
    pub score: Option<f64>,
    /// Why it cannot take the crown, whatever its score.
    pub guard: Option<String>,
    pub probe: Option<Probed>,
}

/// What the next epoch needs to know, apart from the seats.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    pub measurement: String,
    /// The King's latest.
    pub king: Option<Standing>,
    /// Artifacts that collapsed under a probe.
    pub banned: BTreeSet<String>,
    /// By hotkey.
    pub accumulated: BTreeMap<String, Accumulated>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accumulated {
    pub artifact: String,
    /// Right answers and tasks, for each benchmark.
    pub counts: Vec<[f64; 2]>,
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
