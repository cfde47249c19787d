//! Whether the recorded entropy is what its public source really gave.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use dethrone_chain::{Drawn, Source, drand};
use dethrone_ledger::{LedgerError, Record, Store};
use dethrone_rules::ids;
use serde_json::Value;

use super::Summary;
use super::findings::Place;

/// How many values came from each source.
#[derive(Default)]
pub(super) struct EntropyAudit<'a> {
    pub chain: Option<&'a BTreeMap<u64, String>>,
    local: u64,
    rounds: u64,
    blocks: u64,
}

/// The heights whose hashes an audit of this store would need.
pub fn seed_blocks(root: &Path) -> Result<BTreeSet<u64>, LedgerError> {
    let store = Store::at(root);
    let mut heights = BTreeSet::new();
    let seed = |line: &[u8]| {
        let record: Record = serde_json::from_slice(line).ok()?;
        match record.act {
            Some(mut act) => {
                Some(act.get_mut(if record.kind == "epoch" { "beacon" } else { "entropy" })?.take())
            }
            None => store
                .json::<Value>(&Store::event_name(&record.event_id))
                .ok()?
                .get_mut("seed")
                .map(Value::take),
        }
    };
    store.lines(0, |line| {
        heights.extend(
            seed(line.bytes)
                .filter(|seed| seed.get("signature").is_none())
                .and_then(|seed| seed["block"].as_u64()),
        );
        Ok::<_, LedgerError>(())
    })?;
    Ok(heights)
}

impl<'a> EntropyAudit<'a> {
    pub fn against(chain: Option<&'a BTreeMap<u64, String>>) -> Self {
        Self { chain, ..Self::default() }
    }

    pub fn check(&mut self, place: &Place, source: Source, drawn: &Drawn) {
        match source {
            Source::Local => self.local += 1,
            Source::Drand => {
                self.rounds += 1;
                let signature =
                    drawn.signature.as_ref().and_then(|signature| hex::decode(signature).ok());
                if drand::verified(drawn.block, &signature.unwrap_or_default()).as_ref()
                    != Some(drawn)
                {
                    place.report("the entropy", drawn, "what drand signed for that round");
                }
            }
            Source::Bittensor => {
                self.blocks += 1;
                let real = self.chain.map(|chain| {
                    chain.get(&drawn.block).and_then(|hash| ids::entropy(drawn.block, hash).ok())
                });
                real.iter().for_each(|real| {
                    place.same("the entropy", &ids::entropy(drawn.block, &drawn.hash).ok(), real)
                });
            }
        }
    }

    /// Adds to `summary` what is and is not proven about entropy. `source` is the one in force.
    pub fn summarise(&self, source: Option<Source>, summary: &mut Summary) {
        let Self { rounds, blocks, .. } = self;
        if self.local > 0 || source == Some(Source::Local) {
            summary
                .operators_word
                .push(format!("The entropy, which is {}.", Source::Local.label()));
        }
        summary.proven.extend((*rounds > 0).then(|| {
            format!(
                "The entropy of {rounds} duel(s) is drand's, from the round that the rule fixed."
            )
        }));
        match (blocks, self.chain) {
            (0, Some(_)) => summary
                .notes
                .push("--chain was not needed, since no entropy came from a chain.".into()),
            (0, None) => {}
            (_, Some(_)) => summary
                .proven
                .push(format!("The {blocks} block hash(es) that dealt tasks are the chain's.")),
            (_, None) => summary.operators_word.push(format!(
                "The hashes of {blocks} block(s). Give --node or --chain to check them."
            )),
        }
        if rounds + blocks > 0 {
            let words = "That each record was written before its entropy existed. A checkpoint or mirror from that time shows it.";
            summary.operators_word.push(words.into());
        }
    }
}
