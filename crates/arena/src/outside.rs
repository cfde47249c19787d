//! What ties records to the outside world: the entropy that each entry is due, and the commitments
//! that have been answered.

use std::collections::BTreeMap;

use dethrone_chain::{Drawn, Source, drand};
use dethrone_rules::compare::{Difference, same};
use serde::{Deserialize, Serialize};

use crate::session::seconds;
use crate::state::State;
use crate::{Contract, Origin};

type Checked = Result<(), Box<Difference>>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outside {
    /// The latest time of any record, in Unix seconds, so that a record cannot be dated further back.
    time: u64,
    /// The highest block that any record names.
    block: u64,
    /// The block of each hotkey's last commitment that became an entry or was refused.
    pub answered: BTreeMap<String, u64>,
}

impl State {
    pub(crate) fn source(&self) -> Source {
        self.contract.as_ref().map_or(Source::Local, |contract| contract.entropy)
    }

    /// After every record. A round of drand follows from the time alone.
    pub(crate) fn schedule_rounds(&mut self, time: &str) {
        self.outside.time = self.outside.time.max(seconds(time));
        if self.source() == Source::Drand {
            let round = drand::round_after(self.outside.time);
            self.queue.iter_mut().for_each(|entry| _ = entry.entropy_due.get_or_insert(round));
        }
    }

    /// Before `contract` comes into force.
    pub(crate) fn change_sources(&mut self, contract: &Contract) {
        let has_moved = self.contract.as_ref().is_some_and(|old| old.chain() != contract.chain());
        if has_moved {
            self.outside = Outside { time: self.outside.time, ..Outside::default() };
        }
        if self.source() != contract.entropy || (has_moved && contract.entropy == Source::Bittensor)
        {
            self.queue.iter_mut().for_each(|entry| entry.entropy_due = None);
        }
    }

    /// `block`, or a later one that has been named already.
    pub(crate) fn earliest_block(&self, block: u64) -> u64 {
        block.max(self.outside.block)
    }

    /// An entry is given its block once, so the operator cannot try another.
    pub(crate) fn schedule_block(&mut self, key: &str, block: u64) -> Checked {
        same("the contract's entropy", &self.source(), &Source::Bittensor)?;
        same("act.block", &block, &self.earliest_block(block))?;
        self.outside.block = block;
        same("the entry's earlier block", &self.find(key)?.entropy_due.replace(block), &None)
    }

    /// Each commitment is answered once.
    pub(crate) fn answer(&mut self, entrant: &str, origin: &Origin) -> Checked {
        let Some(block) = origin.block else { return Ok(()) };
        self.outside.block = self.outside.block.max(block.saturating_add(1));
        match self.outside.answered.insert(entrant.into(), block).filter(|last| *last >= block) {
            Some(last) => {
                Err(Difference::new("act.origin.block", block, format!("one after {last}")))
            }
            None => Ok(()),
        }
    }

    /// Whether it is what the entry was due. The audit checks that its value is the real one.
    pub(crate) fn check_drawn(&self, key: &str, drawn: &Drawn) -> Checked {
        let (source, due) = (self.source(), self.entry(key).and_then(|entry| entry.entropy_due));
        same(
            "whether act.entropy has a signature",
            &drawn.signature.is_some(),
            &(source == Source::Drand),
        )?;
        if source == Source::Local {
            Ok(())
        } else {
            same("act.entropy.block", &Some(drawn.block), &due)
        }
    }
}
