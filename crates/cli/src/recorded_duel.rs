//! A duel of a ledger, as far as a rehearsal needs it to play that duel again.

use std::path::Path;

use dethrone_command::Error;
use dethrone_lane::Dealing;
use dethrone_ledger::{Record, Shelf, Store};
use dethrone_protocol::State;
use dethrone_rules::crown::Rule;

/// The terms on which an ended duel was played.
pub struct RecordedDuel {
    pub rule: Rule,
    /// Which try of its reign it was.
    pub attempt: u32,
    /// How its first round was dealt.
    pub dealing: Dealing,
    /// What its lane dealt from.
    pub materials: Vec<u8>,
}

impl RecordedDuel {
    /// The duel that was dealt from `seed`. The ledger is taken at its word, which `verify` checks.
    pub fn find(ledger: &Path, seed: &str) -> Result<Self, Error> {
        let store = Store::at(ledger);
        let mut state = State::default();
        let mut materials_by_version = Vec::new();
        let mut found = None;
        store.lines(0, |line| {
            let record: Record = serde_json::from_slice(line.bytes)
                .map_err(|error| Error::in_file(ledger, error))?;
            let broken = |_| {
                Error::in_file(
                    ledger,
                    format!("record {} breaks the rules. See `dethrone verify`", record.seq),
                )
            };
            let (_, applied) = state.replay(&record).map_err(broken)?;
            let materials =
                state.contract.as_ref().map(|contract| contract.materials_sha256.clone());
            materials_by_version.resize(state.version as usize, materials);
            if let Some(closed) = applied.closed.filter(|closed| closed.seed == seed) {
                found = Some(closed.duel);
            }
            Ok::<_, Error>(())
        })?;
        let unknown = || {
            Error::in_file(
                ledger,
                "no duel in it has this seed. Give a verdict's duel_seed as --seed",
            )
        };
        let duel = found.ok_or_else(unknown)?;
        let materials =
            materials_by_version.swap_remove(duel.version as usize - 1).ok_or_else(unknown)?;
        Ok(Self {
            rule: duel.rule,
            attempt: duel.attempt,
            dealing: state.dealing(&duel, seed),
            materials: store.get(Shelf::Materials, &materials)?,
        })
    }
}
