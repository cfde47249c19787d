//! What the units of one or more rounds came to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::deal::MAX_UNITS;
use super::{Outcome, Tally};
use crate::crown::{Pair, TOLERANCE};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Count {
    #[serde(rename = "units")]
    pub tally: Tally,
    pub tasks: BTreeMap<String, Sums>,
}

/// Over one task's units that are not void.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sums {
    pub units: usize,
    pub king: f64,
    pub challenger: f64,
}

impl Count {
    /// A void unit has no scores.
    pub fn push(&mut self, task: &str, scores: Option<Pair>) {
        *self.tally.of(scores.map(Pair::outcome)) += 1;
        let sums = self.tasks.entry(task.into()).or_default();
        if let Some(Pair { king, challenger }) = scores {
            sums.add(Sums { units: 1, king, challenger });
        }
    }

    pub fn add(&mut self, other: &Self) {
        let mut theirs = other.tally;
        for outcome in [Some(Outcome::Challenger), Some(Outcome::King), Some(Outcome::Tie), None] {
            *self.tally.of(outcome) += *theirs.of(outcome);
        }
        for (task, sums) in &other.tasks {
            self.tasks.entry(task.clone()).or_default().add(*sums);
        }
    }

    pub fn units(&self) -> usize {
        let Tally { wins, losses, ties, void } = self.tally;
        [wins, losses, ties, void].into_iter().fold(0, usize::saturating_add)
    }

    pub fn void_fraction(&self) -> f64 {
        self.tally.void as f64 / self.units().max(1) as f64
    }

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
        (1..=MAX_UNITS).contains(&self.units()) && self.tasks.values().all(fits)
    }
}

impl Sums {
    /// Nothing if every unit was void.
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
