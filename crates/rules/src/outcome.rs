//! The parts of a round's outcome that a ledger records, whatever its lane.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sides::Side;

/// What produced a result: its providers, judge, scorer and platform, for example.
pub type Labels = BTreeMap<String, String>;

/// One part of a side's score: a pool, a task, or whatever else a lane divides it into.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    /// What the lane calls it.
    pub name: String,
    /// The most that it can add to a score.
    pub share: f64,
    /// How well the side did in it, from 0 to 1, whoever the opponent is.
    pub quality: f64,
    /// Whether it fell short of the bar for earning in full.
    pub below_bar: bool,
    /// What it added to the score.
    pub earned: f64,
}

/// Why a duel is deferred.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delay {
    /// The kind of trouble.
    pub cause: Cause,
    /// The trouble, in words.
    pub reason: String,
}

/// The kinds of trouble that defer a duel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A provider failed a control request.
    Outage,
    /// A provider was slower for one side than for the other.
    Slowdown,
    /// The jobs did not all run under the same rules.
    Policy,
    /// The host failed, or the owner is unclear.
    Infrastructure,
}

impl Part {
    /// The part for one of `rated` tasks that weigh equally. A task with no rate has no weight.
    pub fn of_task(name: &str, rate: Option<f64>, rated: usize) -> Self {
        let (quality, share) = rate.map_or((0.0, 0.0), |rate| (rate, 1.0 / rated as f64));
        Self { name: name.into(), share, quality, below_bar: false, earned: share * quality }
    }
}

impl Delay {
    /// The same delay, with its reason saying whose turn it was.
    pub fn on_turn_of(self, side: Side) -> Self {
        Self { reason: format!("on the {side}'s turn, {}", self.reason), ..self }
    }
}

/// How much an arena's scores can be trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Entries play on the operator's machine, and nobody pays.
    #[default]
    Offline,
    /// Entries play in rooms, which may be development ones.
    Staging,
    /// Entries play only on attested hardware.
    Official,
}
