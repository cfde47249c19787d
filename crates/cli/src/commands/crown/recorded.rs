//! Reading real scores, for `calibrate` to take its noise from.

use std::path::Path;

use dethrone_command::{Error, input};
use dethrone_engine::SERIES;
use dethrone_ledger::{LedgerError, MANIFEST, Record, Store};
use dethrone_protocol::Action;
use dethrone_rules::crown::{Document, Pair, SCALE};
use dethrone_rules::units::Count;
use serde::Deserialize;
use serde_json::{Value, json};

/// The scores of a trial, or of all that an arena has played.
#[derive(Default)]
pub struct Recorded {
    /// Each round's scores.
    pub rounds: Vec<Pair>,
    /// Each unit's lead as a pair of scores, where rounds were made of units.
    pub units: Vec<Pair>,
    /// The tally of each round, in a lane whose rounds are made of units. A series gives one for all of them.
    counts: Vec<Count>,
}

#[derive(Deserialize)]
struct Round {
    #[serde(flatten)]
    scores: Pair,
    #[serde(default)]
    leads: Vec<f64>,
}

impl Recorded {
    /// Reads a ledger's folder, a duel's, the JSON of a series, or a file for `crown decide`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        if path.join(MANIFEST).exists() {
            return Self::read_ledger(path);
        }
        let path = &if path.is_dir() { path.join(SERIES) } else { path.into() };
        let document: Value = input::read_json(path, 64)?;
        let malformed = |error| Error::in_file(path, error);
        let mut recorded = Self::default();
        match document.get("epochs") {
            Some(rounds) => {
                let rounds = Vec::<Round>::deserialize(rounds).map_err(malformed)?;
                rounds.into_iter().for_each(|round| recorded.add(round));
                let count = json!({"units": document["units"], "tasks": document["tasks"], "spread": document["spread"]});
                recorded.counts.extend(Count::deserialize(count).ok());
            }
            None => {
                let pairs = Document::deserialize(&document).map_err(malformed)?;
                recorded.rounds = pairs.pairs().flatten().collect();
                recorded.units.clone_from(&recorded.rounds);
            }
        }
        Ok(recorded)
    }

    /// How many units a round had, in a lane whose rounds are made of them.
    pub fn units_in_a_round(&self) -> Option<usize> {
        let units: usize = self.counts.iter().map(Count::units).sum();
        units.checked_div(self.rounds.len()).filter(|units| *units > 0)
    }

    /// The deviation of a unit's lead within its round, which a tally shows even without the leads.
    pub fn deviation(&self) -> Option<f64> {
        let spread: f64 = self.counts.iter().map(|count| count.spread).sum();
        let freedom: usize = self
            .counts
            .iter()
            .map(|count| count.units().saturating_sub(count.tally.void + 1))
            .sum();
        (freedom > 0).then(|| (spread / freedom as f64).sqrt())
    }

    fn read_ledger(folder: &Path) -> Result<Self, Error> {
        let mut recorded = Self::default();
        Store::at(folder).lines(0, |line| {
            let record = serde_json::from_slice::<Record>(line.bytes).ok();
            let action = record.and_then(|record| Action::of(&record).ok());
            if let Some(Action::Round { scores, leads, count, .. }) = action {
                recorded.counts.extend(count);
                let leads = leads.into_iter().map(|lead| f64::from(lead) / SCALE as f64).collect();
                recorded.add(Round { scores, leads });
            }
            Ok::<_, LedgerError>(())
        })?;
        Ok(recorded)
    }

    fn add(&mut self, Round { scores, leads }: Round) {
        self.rounds.push(scores);
        self.units.extend(leads.into_iter().map(Pair::with_lead));
    }
}
