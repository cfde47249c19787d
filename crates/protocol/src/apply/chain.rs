//! What ties records to the outside world: the entropy that each entry is due, and the commitments
//! that have been answered.

use dethrone_chain::drand;
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::entropy::{Drawn, Source};

use super::check::Checked;
use crate::action::Origin;
use crate::contract::Contract;
use crate::state::{ChainState, State};
use crate::time::Time;

impl State {
    /// Gives each entry its round of drand, after every record. A round of drand follows from the time alone.
    pub(super) fn schedule_rounds(&mut self, time: Time) {
        self.chain.time = self.chain.time.max(time.seconds());
        if self.source() == Source::Drand {
            let round = drand::round_after(self.chain.time);
            self.queue.iter_mut().for_each(|entry| _ = entry.entropy_due.get_or_insert(round));
        }
    }

    /// Forgets what another chain or source had fixed, before `contract` comes into force.
    pub(super) fn change_sources(&mut self, contract: &Contract) {
        let has_moved = self.contract.as_ref().is_some_and(|old| old.chain() != contract.chain());
        if has_moved {
            self.chain = ChainState { time: self.chain.time, ..ChainState::default() };
        }
        if self.source() != contract.entropy || (has_moved && contract.entropy == Source::Bittensor)
        {
            self.queue.iter_mut().for_each(|entry| entry.entropy_due = None);
        }
    }

    /// An entry is given its block once, so the operator cannot try another.
    pub(super) fn schedule_block(&mut self, key: &str, block: u64) -> Checked<()> {
        same("the contract's entropy", &self.source(), &Source::Bittensor)?;
        same("act.block", &block, &self.earliest_block(block))?;
        self.chain.block = block;
        same("the entry's earlier block", &self.find(key)?.entropy_due.replace(block), &None)
    }

    /// Each commitment is answered once.
    pub(super) fn answer(&mut self, entrant: &str, origin: &Origin) -> Checked<()> {
        let Some(block) = origin.block else { return Ok(()) };
        self.chain.block = self.chain.block.max(block.saturating_add(1));
        match self.chain.answered.insert(entrant.into(), block).filter(|last| *last >= block) {
            Some(last) => {
                Err(Difference::new("act.origin.block", block, format!("one after {last}")))
            }
            None => Ok(()),
        }
    }

    /// Whether it is what the entry was due. The audit checks that its value is the real one.
    pub(super) fn check_drawn(&self, key: &str, drawn: &Drawn) -> Checked<()> {
        let source = self.source();
        let due = self.entry(key).and_then(|entry| entry.entropy_due);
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
