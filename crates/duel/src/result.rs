//! A duel's result, in terms that hold for every lane.

use std::collections::BTreeMap;

use dethrone_rules::crown::{Pair, Verdict};
use dethrone_rules::units::Count;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{CredentialFailure, Delay, Side, Sides};

/// What produced a result: its providers, judge, scorer and platform, for example.
pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Ending {
    Decided(Box<DuelResult>),
    Deferred(Deferral),
}

/// Nobody is zeroed or crowned. Finished jobs and the deal are kept.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "outcome", rename = "deferred")]
pub struct Deferral {
    pub lane: String,
    pub seed: String,
    #[serde(flatten)]
    pub delay: Delay,
    pub labels: Labels,
    /// Each with a null `score`, so that both endings have one shape.
    #[serde(flatten)]
    sides: Sides<Map<String, Value>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DuelResult {
    pub lane: String,
    pub seed: String,
    pub deal_sha256: String,
    pub outcome: Verdict,
    /// For a whole duel of units, what its rule said. One round of them decides nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ruling: Option<String>,
    pub first: Side,
    pub labels: Labels,
    #[serde(flatten)]
    pub cards: Sides<Card>,
}

/// One side's score, and where it came from.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Card {
    pub score: f64,
    /// Why the side scores zero, if its keys are to blame.
    pub credential_failure: Option<CredentialFailure>,
    /// Anything else that a reader must know about this score.
    pub notes: Vec<String>,
    pub parts: Vec<Part>,
    /// The costliest first.
    pub losses: Vec<Loss>,
    /// In dealt order, for a lane whose rounds are made of paired units.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<UnitScore>,
    /// The lane's own account.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnitScore {
    pub id: String,
    pub task: String,
    /// Nothing for a void unit.
    pub score: Option<f64>,
}

/// A pool, or whatever else a lane divides its score into.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    /// The most that it can add to a score.
    pub share: f64,
    /// From 0 to 1, whoever the opponent is.
    pub quality: f64,
    /// Whether it fell short of the bar for earning in full.
    pub below_bar: bool,
    pub earned: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Loss {
    pub cause: String,
    pub remedy: String,
    /// The quality that it cost, weighted by the shares of the parts.
    pub cost: f64,
    /// The costliest first.
    pub tasks: Vec<String>,
    /// What happened in the costliest task.
    pub example: String,
}

impl Part {
    /// One of `rated` tasks that weigh equally. A task with no rate has no weight.
    pub fn of_task(name: &str, rate: Option<f64>, rated: usize) -> Self {
        let (quality, share) = rate.map_or((0.0, 0.0), |rate| (rate, 1.0 / rated as f64));
        Self { name: name.into(), share, quality, below_bar: false, earned: share * quality }
    }
}

impl Sides<Card> {
    /// Nothing for a lane without units.
    pub fn count(&self) -> Option<Count> {
        let mut count = Count::default();
        for (king, challenger) in self.king.units.iter().zip(&self.challenger.units) {
            let scores = king.score.zip(challenger.score);
            count.push(&king.task, scores.map(|(king, challenger)| Pair { king, challenger }));
        }
        (count.units() > 0).then_some(count)
    }
}

impl DuelResult {
    pub fn scores(&self) -> Pair {
        Pair { king: self.cards.king.score, challenger: self.cards.challenger.score }
    }

    /// In one sentence.
    pub fn verdict(&self) -> String {
        let Pair { king, challenger } = self.scores();
        if !self.cards.king.units.is_empty() {
            let ruling = self.ruling.as_deref().unwrap_or("This is one round of a duel.");
            return format!(
                "{ruling} The challenger scores {challenger:.3}, and the king {king:.3}."
            );
        }
        match self.outcome {
            Verdict::Dethroned => {
                format!("DETHRONED: the challenger wins, {challenger:.3} to {king:.3}.")
            }
            Verdict::Held if king == challenger => {
                format!("HELD: a tie at {king:.3} keeps the king.")
            }
            Verdict::Held => format!("HELD: the king wins, {king:.3} to {challenger:.3}."),
        }
    }
}

impl Deferral {
    pub(crate) fn new(
        lane: String,
        seed: String,
        delay: Delay,
        labels: Labels,
        mut blank: Map<String, Value>,
    ) -> Self {
        blank.insert("score".into(), Value::Null);
        Self { lane, seed, delay, labels, sides: Sides::from_fn(|_| blank.clone()) }
    }
}
