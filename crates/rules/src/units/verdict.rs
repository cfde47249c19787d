//! Rates, averages and the published crown rule.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::crown::{self, Pair, Reason};

/// The `crown` part of a published contract.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Crown {
    /// The lead that takes the crown, in points, which are hundredths of a rate.
    pub margin: f64,
    /// The share of void units past which the duel does not stand.
    pub max_void: f64,
    /// The level of a one-sided sign test that must pass too, if there is one.
    pub alpha: Option<f64>,
}

/// How both sides did on one pass-or-fail unit.
#[derive(Debug, Clone, Deserialize)]
pub struct UnitResult {
    /// The name of its task.
    pub task: String,
    /// Whether it counts for neither side.
    pub void: bool,
    /// Whether the King succeeded, if it has a result.
    pub king_success: Option<bool>,
    /// Whether the challenger succeeded, if it has a result.
    pub challenger_success: Option<bool>,
}

/// Who won one unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The King did better.
    King,
    /// The challenger did better.
    Challenger,
    /// Neither side did better.
    Tie,
}

/// Units, counted from the challenger's side.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How many the challenger won.
    pub wins: usize,
    /// How many the King won.
    pub losses: usize,
    /// How many neither side won.
    pub ties: usize,
    /// How many count for neither side.
    pub void: usize,
}

/// What the published crown rule makes of a duel, in the shape of a published event.
#[derive(Debug, Clone, Serialize)]
pub struct Ruled {
    /// Whether the duel counts. If too many units are void it does not, and has no scores or tally.
    pub stands: bool,
    /// Whether the challenger takes the crown.
    pub dethroned: bool,
    /// The share of void units and, if the duel stands, the reason and the figures behind it.
    pub verdict: Value,
    /// Each side's rate of success on each task, and the `average` of those rates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scores: Option<Value>,
    /// How many units were won, lost, tied and void.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tally: Option<Tally>,
}

impl UnitResult {
    /// Who won the unit, or nothing if it is void. A missing result makes it a tie.
    pub fn outcome(&self) -> Option<Outcome> {
        (!self.void).then_some(match (self.king_success, self.challenger_success) {
            (Some(true), Some(false)) => Outcome::King,
            (Some(false), Some(true)) => Outcome::Challenger,
            _ => Outcome::Tie,
        })
    }
}

impl Tally {
    pub(super) fn of(&mut self, outcome: Option<Outcome>) -> &mut usize {
        match outcome {
            Some(Outcome::Challenger) => &mut self.wins,
            Some(Outcome::King) => &mut self.losses,
            Some(Outcome::Tie) => &mut self.ties,
            None => &mut self.void,
        }
    }
}

impl FromIterator<Option<Outcome>> for Tally {
    fn from_iter<I: IntoIterator<Item = Option<Outcome>>>(outcomes: I) -> Self {
        let mut tally = Self::default();
        outcomes.into_iter().for_each(|outcome| *tally.of(outcome) += 1);
        tally
    }
}

/// Decides a duel by the published crown rule, in which all tasks weigh equally.
pub fn rule(tasks: &[String], crown: Crown, units: &[UnitResult]) -> Ruled {
    let tally: Tally = units.iter().map(UnitResult::outcome).collect();
    let void_fraction = tally.void as f64 / units.len().max(1) as f64;
    let mut verdict = json!({"void_fraction": void_fraction});
    if void_fraction > crown.max_void {
        return Ruled { stands: false, dethroned: false, verdict, scores: None, tally: None };
    }
    let king = rates(tasks, units, |unit| unit.king_success);
    let challenger = rates(tasks, units, |unit| unit.challenger_success);
    let averages = king["average"]
        .zip(challenger["average"])
        .map(|(king, challenger)| Pair { king, challenger });
    let p_value = crown.alpha.map(|_| crown::sign_test(tally));
    let reason = match averages {
        _ if units.is_empty() => Reason::NoUnits,
        None => Reason::Unscored,
        Some(averages) => {
            crown::by_margin(averages, crown.margin / 100.0, p_value.zip(crown.alpha))
        }
    };
    verdict["reason"] = json!(reason);
    verdict["delta_points"] = json!(averages.map(|averages| averages.lead() * 100.0));
    if let Some(p_value) = p_value {
        verdict["p_value"] = p_value.into();
    }
    let scores = Some(json!({"king": king, "challenger": challenger}));
    Ruled { stands: true, dethroned: reason.crowns(), verdict, scores, tally: Some(tally) }
}

/// Each task's rate, and their `average`, in which tasks weigh equally.
fn rates<'a>(
    tasks: &'a [String],
    units: &[UnitResult],
    success: fn(&UnitResult) -> Option<bool>,
) -> BTreeMap<&'a str, Option<f64>> {
    let mut counts = HashMap::<&str, (f64, f64)>::new();
    for unit in units.iter().filter(|unit| !unit.void) {
        if let Some(success) = success(unit) {
            let (won, played) = counts.entry(&unit.task).or_default();
            (*won, *played) = (*won + f64::from(success), *played + 1.0);
        }
    }
    let rate = |task: &str| counts.get(task).map(|(won, played)| won / played);
    let known: Vec<_> = tasks.iter().filter_map(|task| rate(task)).collect();
    let average = (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64);
    tasks.iter().map(|task| (&**task, rate(task))).chain([("average", average)]).collect()
}
