//! The five files that restate the index. A published-format store has them too, with fewer fields.

use std::fmt;

use dethrone_rules::ids::{Party, Sha256};
use dethrone_rules::outcome::Delay;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::Contract;
use crate::time::Time;

/// The name of a [`ContractFile`].
pub const CONTRACT: &str = "contract.json";
/// The name of a [`QueueFile`].
pub const QUEUE: &str = "queue.json";
/// The name of a [`RunningFile`].
pub const RUNNING: &str = "running.json";
/// The name of a [`ChampionsFile`].
pub const CHAMPIONS: &str = "champions.json";
/// The name of a [`HeadFile`].
pub const HEAD: &str = "head.json";

/// The five files that restate the index, as one state has them.
#[derive(Debug, Clone)]
pub struct DerivedFiles {
    /// The rules in force.
    pub contract: ContractFile,
    /// Who waits.
    pub queue: QueueFile,
    /// What is being played.
    pub running: RunningFile,
    /// Who is paid.
    pub champions: ChampionsFile,
    /// How far the others go.
    pub head: HeadFile,
}

/// The rules in force.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ContractFile {
    /// How many contracts there have been.
    pub version: u64,
    /// The contract's hash.
    pub sha256: Option<Sha256>,
    /// The contract, once there is one.
    pub contract: Option<Contract>,
    /// Who must reseal, after the rooms' key has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stale: Option<StaleSeals>,
}

/// The entries whose seals are for an earlier key.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StaleSeals {
    /// Their entrants.
    pub entrants: Vec<String>,
    /// When they stop holding up the queue.
    pub grace_ends: Option<Time>,
}

/// The open entries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueFile {
    /// The entries, in the order in which they will be served.
    pub entries: Vec<QueuedEntry>,
}

/// One open entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueuedEntry {
    /// Who it is.
    #[serde(flatten)]
    pub party: Party,
    /// Who would be paid: its entrant.
    pub hotkey: Option<String>,
    /// The record that queued it.
    pub block: Option<u64>,
    /// Where it stands. A published-format store does not say.
    pub state: Option<EntryState>,
    /// The screening rules that hold it for the operator.
    pub review: Option<Vec<String>>,
    /// Its deferrals since it last made progress.
    #[serde(rename = "setback")]
    pub deferral: Option<DeferralState>,
    /// The round or block that will deal its duel, under public entropy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entropy_due: Option<u64>,
}

/// Where an open entry stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryState {
    /// Its turn has not come.
    Waiting,
    /// Its duel is dealt.
    Playing,
    /// Its last round could not be played, and will be tried again.
    Deferred,
    /// It waits for the operator to resume it.
    Parked,
    /// It waits for the operator to read it.
    Review,
}

/// An entry's deferrals in a row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeferralState {
    /// How many there have been.
    pub deferrals: u32,
    /// Why the last one happened.
    pub delay: Delay,
    /// When the next try is.
    pub retry_at: Time,
}

/// The duel that is under way, or else the last one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct RunningFile {
    /// The published layout's number for this file.
    pub schema: u32,
    /// The duel's phase: `evaluating` or `done`. A published-format store has other phases too.
    pub phase: String,
    /// The duel's first deal, or the record that ended it.
    pub event_id: Option<String>,
    /// What is being played, which is `duel` once there has been one.
    pub kind: Option<String>,
    /// The duel's King.
    pub king: Option<Party>,
    /// The duel's challenger.
    pub challenger: Option<Party>,
    /// A field that the published layout has. It is always null in ours.
    pub side: Value,
    /// A field that the published layout has. It is always null in ours.
    pub current: Value,
    /// Why it was last deferred.
    pub message: Option<String>,
    /// When it was dealt.
    pub started_at: Option<Time>,
    /// When it ended.
    pub updated_at: Option<Time>,
    /// How many rounds it has had.
    pub progress: Option<DuelProgress>,
    /// How it ended.
    pub outcome: Option<DuelOutcome>,
    /// How far the present round has come. It is the one field that the index does not determine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<TaskProgress>,
}

/// A duel's rounds, under the published format's names for units.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DuelProgress {
    /// The most that it can have.
    pub units: u64,
    /// How many are dealt.
    pub demonstrations: u64,
    /// How many the King has played.
    pub king: Option<u64>,
    /// How many the challenger has played.
    pub challenger: Option<u64>,
}

/// How far a round has come.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct TaskProgress {
    /// How many tasks it has to play.
    pub tasks: u64,
    /// How many of them are played.
    pub finished: u64,
}

/// How the last duel ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DuelOutcome {
    /// How it ended: `published` with a verdict, and otherwise `void`.
    pub status: String,
    /// Its verdict's reason.
    pub reason: Option<String>,
    /// Whether the crown moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dethroned: Option<bool>,
    /// The King's mean score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub king_score: Option<f64>,
    /// The challenger's mean score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub challenger_score: Option<f64>,
}

/// Who is paid.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChampionsFile {
    /// The published layout's number for this file.
    pub schema: u32,
    /// The part of a subnet's reward that they share.
    pub lane_share: Option<f64>,
    /// The weight of each seat.
    pub split: Option<Vec<f64>>,
    /// The share that goes to nobody.
    pub burn: f64,
    /// The seated champions, newest first.
    pub champions: Vec<SeatedChampion>,
    /// The season and what has shipped, in a lane whose winners go into a product.
    #[serde(flatten)]
    pub promotion: Option<PromotionStatus>,
}

/// One champion who has a seat.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SeatedChampion {
    /// Who it is.
    #[serde(flatten)]
    pub party: Party,
    /// Who is paid: its entrant.
    pub hotkey: Option<String>,
    /// Its seat, from 1.
    pub place: u32,
    /// Its part of the lane's reward.
    pub share: f64,
    /// The event that crowned it.
    pub event_id: String,
    /// When that was.
    pub crowned_at: Time,
}

/// The season so far, and what has shipped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PromotionStatus {
    /// Who the season would pay.
    pub season: Standings,
    /// The champion that shipped last.
    pub shipped: Option<Shipped>,
}

/// Who a season pays.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Standings {
    /// The season's number, from 1.
    pub number: u32,
    /// The benchmark's version that its scores are on, once someone has won.
    pub bench_version: Option<u64>,
    /// The paid places, from first place down.
    pub places: Vec<SeasonPlace>,
}

/// One paid place in a season.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SeasonPlace {
    /// Who holds it.
    pub entrant: String,
    /// The entry that won it.
    pub digest: String,
    /// That entry's score, in a lane whose places go by score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// Its part of the season's reward.
    pub share: f64,
}

/// A champion that has gone into the product.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shipped {
    /// Who entered it.
    pub entrant: String,
    /// The hash of its files.
    pub digest: String,
    /// Where the ledger has its files.
    pub archive: String,
    /// Who read it, unless it is data that shipped with its verdict.
    pub reviewer: Option<String>,
    /// The record that shipped it.
    pub seq: u64,
}

/// How far the other files go. It is written last.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HeadFile {
    /// How many records there are.
    pub seq: u64,
    /// The last record's block.
    pub block: u64,
    /// Who reigns.
    pub king: Option<Party>,
}

impl DerivedFiles {
    /// Each file's name and content, in the order of writing.
    pub fn named(&self) -> [(&'static str, Value); 5] {
        [
            (CONTRACT, json!(self.contract)),
            (QUEUE, json!(self.queue)),
            (RUNNING, json!(self.running)),
            (CHAMPIONS, json!(self.champions)),
            (HEAD, json!(self.head)),
        ]
    }
}

impl RunningFile {
    /// The phase of a duel that is under way.
    pub const EVALUATING: &str = "evaluating";

    /// Whether a duel is under way.
    pub fn is_running(&self) -> bool {
        !["done", "failed"].contains(&&*self.phase)
    }
}

impl Default for RunningFile {
    /// The file before any duel.
    fn default() -> Self {
        Self {
            schema: 1,
            phase: "done".into(),
            event_id: None,
            kind: None,
            king: None,
            challenger: None,
            side: Value::Null,
            current: Value::Null,
            message: None,
            started_at: None,
            updated_at: None,
            progress: None,
            outcome: None,
            live: None,
        }
    }
}

impl EntryState {
    /// Every state.
    pub const ALL: [Self; 5] =
        [Self::Waiting, Self::Playing, Self::Deferred, Self::Parked, Self::Review];
}

impl fmt::Display for EntryState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}
