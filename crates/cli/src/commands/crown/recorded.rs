//! Reading real scores, for `calibrate` to take its noise from.

use std::path::Path;

use dethrone_command::{Error, input};
use dethrone_engine::SERIES;
use dethrone_ledger::{LedgerError, MANIFEST, Record, Store};
use dethrone_protocol::Action;
use dethrone_rules::crown::{Document, Pair, SCALE};
use serde::Deserialize;
use serde_json::Value;

/// The scores of a trial, or of all that an arena has played.
#[derive(Default)]
pub struct Recorded {
    /// Each round's scores.
    pub rounds: Vec<Pair>,
    /// Each unit's lead as a pair of scores, where rounds were made of units.
    pub units: Vec<Pair>,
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
            }
            None => {
                let pairs = Document::deserialize(&document).map_err(malformed)?;
                recorded.rounds = pairs.pairs().flatten().collect();
                recorded.units.clone_from(&recorded.rounds);
            }
        }
        Ok(recorded)
    }

    fn read_ledger(folder: &Path) -> Result<Self, Error> {
        let mut recorded = Self::default();
        Store::at(folder).lines(0, |line| {
            let record = serde_json::from_slice::<Record>(line.bytes).ok();
            let action = record.and_then(|record| Action::of(&record).ok());
            if let Some(Action::Round { scores, leads, .. }) = action {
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
