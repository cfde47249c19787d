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
    /// Whether its gate was under the threshold for a full claim.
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

    /// Whether all of its units were void, so that it has no weight and its quality means nothing.
    pub fn is_void(&self) -> bool {
        self.share == 0.0
    }

    /// Each part's mean over the `rounds` in which it was not void.
    pub fn means<'a>(rounds: impl IntoIterator<Item = &'a [Self]>) -> Vec<Self> {
        let mut alike = Vec::<Vec<&Self>>::new();
        let mut place_of = BTreeMap::new();
        for part in rounds.into_iter().flatten() {
            let place = *place_of.entry(&part.name).or_insert(alike.len());
            alike.resize_with(alike.len().max(place + 1), Vec::new);
            alike[place].push(part);
        }
        let mean_of = |all: Vec<&Self>| {
            let counted = Vec::from_iter(all.iter().filter(|part| !part.is_void()));
            let Some(&&first) = counted.first() else { return all[0].clone() };
            let mean = |figure: fn(&Self) -> f64| {
                counted.iter().map(|part| figure(part)).sum::<f64>() / counted.len() as f64
            };
            Self {
                quality: mean(|part| part.quality),
                earned: mean(|part| part.earned),
                below_bar: 2 * counted.iter().filter(|part| part.below_bar).count() > counted.len(),
                ..first.clone()
            }
        };
        alike.into_iter().map(mean_of).collect()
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
