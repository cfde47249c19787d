//! An event, which is one record in full, and the evidence files that a round's event names.
//!
//! Audits of old ledgers recompute events, so their content may change only with the format's number.

use std::collections::BTreeMap;

use dethrone_rules::crown::{Figures, Pair, Reason, Rule};
use dethrone_rules::entropy::Drawn;
use dethrone_rules::ids::{Party, Sha256};
use dethrone_rules::outcome::Part;
use dethrone_rules::seats::Settled;
use dethrone_rules::sides::{Side, Sides};
use dethrone_rules::units::Outcome;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::action::Action;
use crate::files::Standings;
use crate::leaderboard::LeaderboardRow;
use crate::time::Time;

/// One record in full. The fields up to `notes` are the published format's, and are always written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Event {
    /// The hash that names it.
    pub event_id: String,
    /// Its action's kind.
    pub kind: String,
    /// Its record's number.
    pub block: u64,
    /// The number of the contract that it falls under.
    pub spec_version: u64,
    /// When its duel began, or else when it was recorded.
    pub started_at: Time,
    /// When it was recorded.
    pub finished_at: Time,
    /// Whether the throne changed hands.
    pub dethroned: bool,
    /// The duel that it is part of.
    pub duel_id: Option<String>,
    /// The public randomness of that duel, or of the epoch.
    pub seed: Option<Drawn>,
    /// The King, or the champion who leaves.
    pub king: Option<EventSide>,
    /// The entry that it is about, or the heir.
    pub challenger: Option<EventSide>,
    /// Each side's `average` and its rate on each task, in an event with a duel's verdict.
    pub scores: Sides<Option<BTreeMap<String, Option<f64>>>>,
    /// How a duel or a reign ended.
    pub verdict: Option<Verdict>,
    /// How many rounds the duel had.
    pub runs_per_task: usize,
    /// The duel's rounds, once it has ended.
    pub units: Vec<RoundRow>,
    /// A field that the published format has. It is always empty in ours.
    pub benchmark: Map<String, Value>,
    /// The published format's notes, which are always empty here.
    pub notes: Vec<String>,
    /// What was done. A published-format store has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub act: Option<Action>,
    /// The hash of a new contract.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract_sha256: Option<Sha256>,
    /// Which try of the reign the duel is.
    #[serde(rename = "try", default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// Whether the duel cannot move the crown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary: Option<bool>,
    /// The rule that the duel was dealt under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crown: Option<Rule>,
    /// What the duel was dealt from, once it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duel_seed: Option<String>,
    /// Whether a new champion shipped with its verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shipped: Option<bool>,
    /// The seats after an epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seats: Option<Settled>,
    /// The standings of a season that closes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub season: Option<Standings>,
    /// Every entrant's row in that season.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leaderboard: Option<Vec<LeaderboardRow>>,
    /// A round's evidence. It is the one field that does not follow from the action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<RoundDetail>,
}

/// One side of an event.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EventSide {
    /// Who it is.
    #[serde(flatten)]
    pub party: Party,
    /// Its digest again, under the published format's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights_sha256: Option<String>,
    /// The published format's reason for refusing it. In a duel's events it is written as null.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub refused: Option<Option<String>>,
    /// The hash of its archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle_sha256: Option<Sha256>,
}

/// How a duel or a reign ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Verdict {
    /// A code for why, or the operator's own words.
    pub reason: Option<String>,
    /// The share of the duel's units that were void.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub void_fraction: Option<f64>,
    /// The challenger's mean lead, times 100.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delta_points: Option<f64>,
    /// The crown rule's own figures.
    #[serde(flatten)]
    pub figures: Map<String, Value>,
}

/// One round of an ended duel.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RoundRow {
    /// The round's name: `round-00`, `round-01` and so on.
    pub unit_id: String,
    /// The published format's task, which is always `round`.
    pub task: String,
    /// Whether all of its units were void.
    pub void: bool,
    /// The round's own event.
    pub event_id: String,
    /// The King's score.
    pub king_score: f64,
    /// The challenger's score.
    pub challenger_score: f64,
    /// Who was ahead.
    pub outcome: Outcome,
    /// The lead on each unit in millionths, under a rule that bets on them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leads: Vec<i32>,
}

/// What a round's event adds to its action.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoundDetail {
    /// The hashes of each side's evidence files, in dealt order.
    pub evidence: Sides<Vec<String>>,
    /// What each side's score is made of.
    pub parts: Sides<Vec<Part>>,
}

/// One evidence file. It says whose it is, so that it can stand for no other entry, side or deal.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvidenceFile<E> {
    /// The round's deal.
    pub deal_sha256: Sha256,
    /// The entry that played.
    pub digest: String,
    /// The side that it played.
    pub side: Side,
    /// One job's evidence; or from rooms, the receipt of each attempt at the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<E>,
    /// The evidence of several jobs, in dealt order. It replaces `evidence` in a lane whose jobs
    /// are small units.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<E>,
}

impl Event {
    /// The side with this name.
    pub fn side(&self, side: Side) -> Option<&EventSide> {
        Sides { king: &self.king, challenger: &self.challenger }[side].as_ref()
    }

    /// Its verdict's reason, or an empty string in an event with none.
    pub fn reason(&self) -> &str {
        self.verdict.as_ref().and_then(|verdict| verdict.reason.as_deref()).unwrap_or_default()
    }

    /// Its verdict's reason, if that is one of a crown rule's.
    pub fn crown_reason(&self) -> Option<Reason> {
        Reason::deserialize(Value::from(self.reason())).ok()
    }

    /// Its verdict's lead beside what was needed, in words, if it is a crown rule's verdict.
    pub fn figures(&self) -> Option<String> {
        let verdict = self.verdict.as_ref().filter(|_| self.crown_reason().is_some())?;
        let figures = Figures::deserialize(&verdict.figures).ok()?;
        Some(figures.describe(self.crown.as_ref()?, verdict.delta_points? / 100.0))
    }
}

impl From<Party> for EventSide {
    fn from(party: Party) -> Self {
        Self { party, weights_sha256: None, refused: None, bundle_sha256: None }
    }
}

impl Verdict {
    /// Makes a verdict that has only a reason.
    pub fn because(reason: &str) -> Self {
        Self { reason: Some(reason.into()), ..Self::default() }
    }
}

impl RoundRow {
    /// Both sides' scores.
    pub fn scores(&self) -> Pair {
        Pair { king: self.king_score, challenger: self.challenger_score }
    }
}

/// Reads a field that is there, even as null, as `Some`.
fn present<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}
