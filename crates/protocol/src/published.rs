//! The published format, which ours extends. Its stores have only duels, clips and a throne.
//!
//! [`PublishedEvent::to_event`] converts an event once, so that pages need know only our own type.

use std::collections::BTreeMap;

use dethrone_rules::entropy::Drawn;
use dethrone_rules::ids::{Party, Ref};
use dethrone_rules::sides::Sides;
use dethrone_rules::units::{Crown, Outcome, UnitResult};
use serde::Deserialize;
use serde_json::Value;

use crate::event::{Event, EventSide, Verdict};

/// The name of a [`Spec`].
pub const SPEC: &str = "spec.json";

/// The parts of a published contract that an audit needs.
#[derive(Debug, Deserialize)]
pub struct Spec {
    /// Its number.
    pub version: u64,
    /// Its tasks, in order.
    pub tasks: Vec<String>,
    /// How often each is played.
    pub runs_per_task: usize,
    /// Its crown rule.
    pub crown: Crown,
}

/// An event in the published format. A field with the name of one of [`Event`]'s has its meaning.
#[derive(Deserialize)]
pub struct PublishedEvent {
    /// The hash that names the event.
    pub event_id: String,
    /// The hash that names its duel, if it has one.
    pub duel_id: Option<String>,
    /// What happened, such as `duel` or `genesis`.
    pub kind: String,
    /// The `block` of its record in the index.
    pub block: u64,
    /// The number of the contract that it falls under.
    pub spec_version: u64,
    /// How many units each task had.
    pub runs_per_task: usize,
    /// When it was recorded.
    pub finished_at: String,
    /// Whether the throne changed hands.
    pub dethroned: bool,
    /// The block that dealt its duel, if one did.
    pub seed: Option<Seed>,
    /// The King's side.
    pub king: PublishedSide,
    /// The challenger's side, if there is one.
    pub challenger: Option<PublishedSide>,
    /// Each side's `average` and its rate on each task, as the store has them.
    pub scores: Value,
    /// The reason for the result and the figures behind it, as the store has them.
    pub verdict: Value,
    /// The duel's units, with both sides' results.
    pub units: Vec<UnitRow>,
}

/// The block that dealt a duel.
#[derive(Deserialize)]
pub struct Seed {
    /// Its height.
    pub block: u64,
    /// Its hash.
    pub hash: String,
}

/// One side of a published duel.
#[derive(Deserialize)]
pub struct PublishedSide {
    /// Which submission it is.
    #[serde(flatten)]
    pub id: Ref,
    /// Why it was not played, if it was not.
    pub refused: Option<String>,
}

/// One unit of a published duel.
#[derive(Deserialize)]
pub struct UnitRow {
    /// Its task and its run.
    pub unit_id: String,
    /// Its task.
    pub task: String,
    /// The scene that was played.
    pub scene_seed: Option<u64>,
    /// The hash of its instruction.
    pub prompt_sha256: Option<String>,
    /// Whether it counts for neither side.
    pub void: bool,
    /// Who won it.
    pub outcome: Outcome,
    /// Whether the King succeeded.
    pub king_success: Option<bool>,
    /// Whether the challenger succeeded.
    pub challenger_success: Option<bool>,
    /// The hash of the expert's clip.
    pub demo_video: Option<String>,
    /// The hash of the King's clip.
    pub king_video: Option<String>,
    /// The hash of the challenger's clip.
    pub challenger_video: Option<String>,
    /// Its other columns, such as `king_steps`.
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
}

impl PublishedEvent {
    /// The same event in our own type, without its units.
    pub fn to_event(&self) -> Event {
        let side = |side: &PublishedSide| {
            EventSide::from(Party {
                id: side.id.clone(),
                entrant: String::new(),
                digest: String::new(),
            })
        };
        Event {
            event_id: self.event_id.clone(),
            kind: self.kind.clone(),
            block: self.block,
            spec_version: self.spec_version,
            dethroned: self.dethroned,
            duel_id: self.duel_id.clone(),
            seed: self.seed.as_ref().map(|seed| Drawn {
                block: seed.block,
                hash: seed.hash.clone(),
                signature: None,
            }),
            king: Some(side(&self.king)),
            challenger: self.challenger.as_ref().map(side),
            scores: Sides::deserialize(&self.scores).unwrap_or_default(),
            verdict: Verdict::deserialize(&self.verdict).ok(),
            ..Event::default()
        }
    }
}

impl UnitRow {
    /// What it comes to, for the crown rule.
    pub fn result(&self) -> UnitResult {
        UnitResult {
            task: self.task.clone(),
            void: self.void,
            king_success: self.king_success,
            challenger_success: self.challenger_success,
        }
    }
}
