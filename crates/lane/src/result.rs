//! A duel's result, in terms that hold for every lane.

use dethrone_rules::crown::{Pair, Verdict};
use dethrone_rules::units::Count;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{CredentialFailure, Delay, Labels, Part, Side, Sides};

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
    pub cards: Sides<SideScore>,
}

/// One side's score, and where it came from.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SideScore {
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

/// What a round's score is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoundShape {
    /// One score for each side, from all of its jobs together.
    Whole,
    /// Many paired units, each with a score of its own.
    Units,
}

/// The tally of both sides' paired units, or nothing in a lane without units.
pub fn count_units(scores: &Sides<SideScore>) -> Option<Count> {
    let mut count = Count::default();
    for (king, challenger) in scores.king.units.iter().zip(&scores.challenger.units) {
        let pair = king.score.zip(challenger.score);
        count.push(&king.task, pair.map(|(king, challenger)| Pair { king, challenger }));
    }
    (count.units() > 0).then_some(count)
}

impl DuelResult {
    /// What its scores are made of.
    pub fn shape(&self) -> RoundShape {
        if self.cards.king.units.is_empty() { RoundShape::Whole } else { RoundShape::Units }
    }

    pub fn scores(&self) -> Pair {
        Pair { king: self.cards.king.score, challenger: self.cards.challenger.score }
    }

    /// In one sentence.
    pub fn verdict(&self) -> String {
        let Pair { king, challenger } = self.scores();
        if self.shape() == RoundShape::Units {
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
    pub fn new(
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
