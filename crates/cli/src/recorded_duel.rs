//! A duel of a ledger, as far as a rehearsal needs it to play that duel again.

use std::path::Path;

use dethrone_command::Error;
use dethrone_command::terminal::{self, one_line};
use dethrone_lane::{Contestant, Dealing, DuelContest, Side, Sides};
use dethrone_ledger::{Record, Shelf, Store};
use dethrone_protocol::{Contract, State};
use dethrone_rules::crown::Rule;

use crate::rehearsal::Conditions;

/// The terms on which an ended duel was played.
pub struct RecordedDuel {
    /// The contract that it was dealt under.
    pub contract: Contract,
    /// Each side's digest.
    pub digests: Sides<String>,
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
        let mut contracts = Vec::new();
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
            contracts.extend(
                state.contract.clone().filter(|_| contracts.len() < state.version as usize),
            );
            if let Some(closed) = applied.closed.filter(|closed| closed.seed == seed) {
                let sides =
                    Sides { king: applied.record.king, challenger: applied.record.challenger };
                found = Some((
                    closed.duel,
                    sides.map(|party| party.map(|party| party.digest).unwrap_or_default()),
                ));
            }
            Ok::<_, Error>(())
        })?;
        let unknown = || {
            Error::in_file(
                ledger,
                "no duel in it has this seed. Give a verdict's duel_seed as --seed",
            )
        };
        let (duel, digests) = found.ok_or_else(unknown)?;
        let contract = contracts.swap_remove(duel.version as usize - 1);
        Ok(Self {
            rule: duel.rule,
            attempt: duel.attempt,
            dealing: state.dealing(&duel, seed),
            materials: store.get(Shelf::Materials, &contract.materials_sha256)?,
            contract,
            digests,
        })
    }

    /// The terms that it was played on.
    pub fn conditions(&self) -> Conditions {
        Conditions { rule: self.rule, attempt: self.attempt, exposed: self.dealing.exposed.clone() }
    }

    /// Refuses a contest that would not play as the arena's did, and says if an entry is not the recorded one.
    pub fn check(
        &self,
        contest: &dyn DuelContest,
        entries: Sides<Contestant>,
    ) -> Result<(), Error> {
        if contest.terms()?.policy_hash != self.contract.policy_hash {
            let labels = self
                .contract
                .labels
                .iter()
                .map(|(name, value)| format!("\n  {name}: {}", one_line(value, 200)));
            return Err(Error::input(format!(
                "that duel was played under another policy. Give the arena's own corpus or suite, and its other settings as options:{}",
                String::from_iter(labels)
            )));
        }
        for side in Side::BOTH
            .into_iter()
            .filter(|&side| entries[side].bundle.digest() != self.digests[side])
        {
            terminal::note(&format!(
                "note: the {side} is not the one that played that duel, so its scores may differ"
            ));
        }
        Ok(())
    }
}
