//! A duel's result, in terms that hold for every lane.

use std::collections::{BTreeMap, HashSet};

use dethrone_rules::crown::{Pair, RoundScores, Rule, Verdict};
use dethrone_rules::units::Count;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{CredentialFailure, Delay, Labels, Part, Side, Sides};

/// How an attempt to play a duel, or one round of it, ended.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Ending {
    /// Both sides have a score.
    Decided(Box<DuelResult>),
    /// It could not be finished, and can be tried again.
    Deferred(Deferral),
}

/// A duel that is put off until it can be played fairly.
///
/// Nobody is zeroed or crowned. Finished jobs and the deal are kept.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "outcome", rename = "deferred")]
pub struct Deferral {
    /// The lane's name.
    pub lane: String,
    /// The seed that the jobs were dealt from.
    pub seed: String,
    /// Why the duel is put off.
    #[serde(flatten)]
    pub delay: Delay,
    /// What would have produced its numbers.
    pub labels: Labels,
    /// Each with a null `score`, so that both endings have one shape.
    #[serde(flatten)]
    sides: Sides<Map<String, Value>>,
}

/// Both sides' scores in a decided duel, or in one round of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DuelResult {
    /// The lane's name.
    pub lane: String,
    /// The seed that the jobs were dealt from.
    pub seed: String,
    /// The hash of the [`Deal`](crate::Deal). For several rounds taken as one, it is the first
    /// round's.
    pub deal_sha256: String,
    /// Whether the challenger won or the King held.
    pub outcome: Verdict,
    /// How a whole duel ended, if that is not by these two scores alone. One round of units decides
    /// nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ruling: Option<String>,
    /// The side that the deal drew to play first.
    pub first: Side,
    /// What produced its numbers.
    pub labels: Labels,
    /// Each side's score, and where it came from.
    #[serde(flatten)]
    pub cards: Sides<SideScore>,
}

/// One side's score, and where it came from.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SideScore {
    /// The number that is compared with the other side's.
    pub score: f64,
    /// Why the side scores zero, if its keys are to blame.
    pub credential_failure: Option<CredentialFailure>,
    /// Anything else that a reader must know about this score.
    pub notes: Vec<String>,
    /// What each part of the round added to the score.
    pub parts: Vec<Part>,
    /// Why it lost score, with the costliest cause first.
    pub losses: Vec<Loss>,
    /// The tasks in which its code failed, whatever they cost it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_tasks: Vec<FailedTasks>,
    /// Each unit's score in dealt order, in a lane whose rounds are made of paired units.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<UnitScore>,
    /// Its quality on each unit of the paired rule, in a round in which every task was judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paired_units: Vec<f64>,
    /// The lane's own figures, which are written beside the other fields.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

/// One side's score on one unit, which is a piece of work that both sides are given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnitScore {
    /// The name that identifies the unit in its round.
    pub id: String,
    /// The task that it belongs to. Units are tallied by task.
    pub task: String,
    /// What the side scored, or nothing if the unit is void.
    pub score: Option<f64>,
}

/// One cause of lost score, summed over the tasks that it affected.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// What went wrong.
    pub cause: String,
    /// What the entry's author can do about it.
    pub remedy: String,
    /// The quality that it cost, weighted by the shares of the parts.
    pub cost: f64,
    /// If its tasks call for different remedies: each with its part of the cost, and the costliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<(String, f64)>,
    /// The ids of the tasks that it affected, with the costliest first.
    pub tasks: Vec<String>,
    /// What happened in the costliest task.
    pub example: String,
}

/// The tasks in which an entry's code failed in one way.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailedTasks {
    /// The way in which it failed.
    pub kind: String,
    /// What happened in the first of them.
    pub reason: String,
    /// Their ids.
    pub tasks: Vec<String>,
    /// What the entry printed in the first of them, with any traceback. Only a job's log keeps it.
    #[serde(skip)]
    pub output: String,
}

/// What one deal is worth to each side, over all the ways in which it could have been checked.
#[derive(Debug, Clone)]
pub struct Expectation {
    /// Each side's mean score, with every task among its `units`.
    pub cards: Sides<SideScore>,
    /// The chance that the challenger wins the round, in a lane where one round can take a crown.
    pub win_chance: Option<f64>,
    /// What the stand-ins for real services could not judge.
    pub unmeasured: Vec<String>,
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

/// What `rule` reads of a round with these scores.
pub fn round_scores(rule: &Rule, cards: &Sides<SideScore>) -> RoundScores {
    RoundScores {
        scores: Pair { king: cards.king.score, challenger: cards.challenger.score },
        count: count_units(cards),
        leads: rule.leads(&unit_pairs(cards)),
    }
}

/// Both sides' scores on each unit of a round that is not void. A side that forfeited scores zero.
pub fn unit_pairs(Sides { king, challenger }: &Sides<SideScore>) -> Vec<Pair> {
    let own = king.units.iter().zip(&challenger.units);
    let own = own.filter_map(|(king, challenger)| king.score.zip(challenger.score));
    let quality = |card: &SideScore, at| card.paired_units.get(at).copied().unwrap_or(0.0);
    let paired = 0..king.paired_units.len().max(challenger.paired_units.len());
    let paired = paired.map(|at: usize| (quality(king, at), quality(challenger, at)));
    own.chain(paired).map(|(king, challenger)| Pair { king, challenger }).collect()
}

impl Loss {
    /// A loss that has one remedy.
    pub fn new(cause: &str, remedy: &str, cost: f64, tasks: Vec<String>, example: String) -> Self {
        Self {
            cause: cause.into(),
            remedy: remedy.into(),
            cost,
            remedies: Vec::new(),
            tasks,
            example,
        }
    }

    /// Its part in a mean of `count` such losses.
    pub fn share_of(mut self, count: usize) -> Self {
        self.cost /= count as f64;
        self.remedies.iter_mut().for_each(|(_, cost)| *cost /= count as f64);
        self
    }

    /// Adds up the losses of each cause, and puts the costliest first.
    pub fn combine(losses: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut by_cause = BTreeMap::<String, (Self, BTreeMap<String, f64>)>::new();
        for mut loss in losses {
            let empty = || (Self { cost: 0.0, tasks: Vec::new(), ..loss.clone() }, BTreeMap::new());
            let (sum, remedies) = by_cause.entry(loss.cause.clone()).or_insert_with(empty);
            sum.cost += loss.cost;
            sum.tasks.extend(loss.tasks);
            if loss.remedies.is_empty() {
                loss.remedies.push((loss.remedy, loss.cost));
            }
            loss.remedies
                .into_iter()
                .for_each(|(remedy, cost)| *remedies.entry(remedy).or_default() += cost);
        }
        let finish = |(mut sum, remedies): (Self, BTreeMap<String, f64>)| {
            let mut seen = HashSet::new();
            sum.tasks.retain(|task| seen.insert(task.clone()));
            let mut remedies = Vec::from_iter(remedies);
            remedies.sort_by(|a, b| b.1.total_cmp(&a.1));
            let remedy = remedies[0].0.clone();
            Self { remedy, remedies: if remedies.len() > 1 { remedies } else { Vec::new() }, ..sum }
        };
        let mut combined = Vec::from_iter(by_cause.into_values().map(finish));
        combined.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        combined
    }
}

impl FailedTasks {
    /// One failed task.
    pub fn one(kind: &str, reason: &str, output: &str, task: &str) -> Self {
        Self {
            kind: kind.into(),
            reason: reason.into(),
            tasks: vec![task.into()],
            output: output.into(),
        }
    }

    /// Puts together the tasks of each kind.
    pub fn combine(failures: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut combined = Vec::<Self>::new();
        for failed in failures {
            match combined.iter_mut().find(|known| known.kind == failed.kind) {
                Some(known) => known.tasks.extend(failed.tasks),
                None => combined.push(failed),
            }
        }
        combined
    }
}

impl SideScore {
    /// How well it did over all parts, from 0 to 1, whoever the opponent is.
    pub fn quality(&self) -> f64 {
        self.parts.iter().map(|part| part.share * part.quality).sum()
    }

    /// In how many tasks its code failed.
    pub fn failed_task_count(&self) -> usize {
        self.failed_tasks.iter().map(|failed| failed.tasks.len()).sum()
    }
}

impl DuelResult {
    /// What its scores are made of.
    pub fn shape(&self) -> RoundShape {
        if self.cards.king.units.is_empty() { RoundShape::Whole } else { RoundShape::Units }
    }

    /// Both sides' scores, without their details.
    pub fn scores(&self) -> Pair {
        Pair { king: self.cards.king.score, challenger: self.cards.challenger.score }
    }

    /// Says in words who won, and with what scores.
    pub fn verdict(&self) -> String {
        let Pair { king, challenger } = self.scores();
        if self.shape() == RoundShape::Units {
            let ruling = self.ruling.as_deref().unwrap_or("This is one round of a duel.");
            return format!(
                "{ruling} The challenger scores {challenger:.3}, and the king {king:.3}."
            );
        }
        if let Some(ruling) = &self.ruling {
            return ruling.clone();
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
    /// A deferral in which each side has the lane's `blank` details and a null `score`.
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
