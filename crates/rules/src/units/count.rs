//! What the units of one or more rounds came to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::deal::MAX_UNITS;
use super::{Outcome, Tally};
use crate::crown::{Pair, TOLERANCE};
use crate::lead::Lead;

/// Running totals over units, which are all that a crown rule needs of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Count {
    /// How many units the challenger won, lost and tied, and how many were void.
    #[serde(rename = "units")]
    pub tally: Tally,
    /// The summed scores of each task, by its name.
    pub tasks: BTreeMap<String, Sums>,
    /// The sum of each lead's squared distance from their mean.
    pub spread: f64,
}

/// The summed scores of one task's units that are not void.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sums {
    /// How many units are in the sums.
    pub units: usize,
    /// The sum of the King's scores.
    pub king: f64,
    /// The sum of the challenger's scores.
    pub challenger: f64,
}

impl Count {
    /// The count of units that are all of one task.
    pub(crate) fn of(units: &[Pair]) -> Self {
        let mut count = Self::default();
        units.iter().for_each(|pair| count.push("", Some(*pair)));
        count
    }

    /// Counts one unit of `task`. A void unit has no scores.
    pub fn push(&mut self, task: &str, scores: Option<Pair>) {
        let sums = scores.map(|Pair { king, challenger }| Sums { units: 1, king, challenger });
        let mut one =
            Self { tasks: [(task.into(), sums.unwrap_or_default())].into(), ..Self::default() };
        *one.tally.of(scores.map(Pair::outcome)) = 1;
        self.add(&one);
    }

    /// Counts all of `other`'s units too.
    pub fn add(&mut self, other: &Self) {
        // Chan's update, which keeps its digits where a sum of squares would not.
        let [(ours, our_mean), (theirs, their_mean)] = [&*self, other].map(Self::mean_lead);
        self.spread += other.spread
            + (our_mean - their_mean).powi(2) * ours * theirs / (ours + theirs).max(1.0);
        let mut theirs = other.tally;
        for outcome in [Some(Outcome::Challenger), Some(Outcome::King), Some(Outcome::Tie), None] {
            *self.tally.of(outcome) += *theirs.of(outcome);
        }
        for (task, sums) in &other.tasks {
            self.tasks.entry(task.clone()).or_default().add(*sums);
        }
    }

    /// The standard error of the mean lead, or nothing for fewer than two units that are not void.
    pub fn standard_error(&self) -> Option<f64> {
        let (units, _) = self.mean_lead();
        (units > 1.0).then(|| (self.spread / (units - 1.0) / units).sqrt())
    }

    /// The mean lead, and its interval if there are two units or more. It is nothing if all were void.
    pub fn lead(&self) -> Option<(f64, Option<Lead>)> {
        let (units, mean) = self.mean_lead();
        (units > 0.0).then(|| {
            (mean, self.standard_error().and_then(|error| Lead::around(mean, error, units)))
        })
    }

    /// After how many units it is over.
    pub(crate) fn mean_lead(&self) -> (f64, f64) {
        let add = |(units, lead), sums: &Sums| {
            (units + sums.units as f64, lead + (sums.challenger - sums.king))
        };
        let (units, lead): (f64, f64) = self.tasks.values().fold((0.0, 0.0), add);
        (units, lead / units.max(1.0))
    }

    /// How many units there are, void ones included.
    pub fn units(&self) -> usize {
        let Tally { wins, losses, ties, void } = self.tally;
        [wins, losses, ties, void].into_iter().fold(0, usize::saturating_add)
    }

    /// The share of units that are void, or zero if there are no units.
    pub fn void_fraction(&self) -> f64 {
        self.tally.void as f64 / self.units().max(1) as f64
    }

    /// Whether every unit is void, which is also true if there are none.
    pub fn is_all_void(&self) -> bool {
        self.tally.void == self.units()
    }

    /// Whether one round could have come to this.
    pub fn is_in_range(&self) -> bool {
        let fits = |sums: &Sums| {
            let range = 0.0..=sums.units as f64 + TOLERANCE;
            sums.units <= MAX_UNITS
                && range.contains(&sums.king)
                && range.contains(&sums.challenger)
        };
        (1..=MAX_UNITS).contains(&self.units())
            && self.spread >= 0.0
            && self.tasks.values().all(fits)
    }
}

impl Sums {
    /// Each side's mean score on the task, or nothing if every unit was void.
    pub fn rates(&self) -> Option<Pair> {
        let units = self.units as f64;
        (self.units > 0)
            .then(|| Pair { king: self.king / units, challenger: self.challenger / units })
    }

    fn add(&mut self, other: Self) {
        self.units += other.units;
        self.king += other.king;
        self.challenger += other.challenger;
    }
}
