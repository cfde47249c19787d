//! A new contract, and the new seals that a change of sealing key calls for.

use std::time::Duration;

use dethrone_ledger::PublicKey;
use dethrone_rules::compare::{Difference, same};
use jiff::Timestamp;

use super::{Checked, check_hash, require};
use crate::Contract;
use crate::act::{RESEAL, reseal_statement};
use crate::event::Enacted;
use crate::session::published_time;
use crate::state::State;

impl State {
    pub(super) fn adopt(
        &mut self,
        contract: &Contract,
        commitment: &str,
        draft: Enacted,
    ) -> Checked<Enacted> {
        contract.check().map_err(|why| Difference::new("the contract", why, "valid"))?;
        check_hash(&contract.materials_sha256)?;
        if let Some(old) = &self.contract {
            same("the contract's lane", &contract.lane, &old.lane)?;
            same("whether it has seats", &contract.seats.is_some(), &old.seats.is_some())?;
        }
        self.commit(commitment)?;
        if let Some(rooms) =
            contract.rooms.as_ref().filter(|rooms| Some(rooms.sealing_key) != self.room_key())
        {
            let (time, grace) = (
                &draft.record.finished_at,
                std::mem::take(&mut self.grace_promised).max(rooms.grace_seconds),
            );
            let ends = time
                .parse()
                .and_then(|now: Timestamp| now.checked_add(Duration::from_secs(grace.into())));
            self.grace_ends = Some(published_time(
                ends.map_err(|_| Difference::new("finished_at", time, "a time"))?,
            ));
        }
        self.grace_promised =
            self.grace_promised.max(contract.rooms.as_ref().map_or(0, |rooms| rooms.grace_seconds));
        self.change_sources(contract);
        (self.contract, self.version) = (Some(contract.clone()), self.version + 1);
        Ok(draft.contract(self.version, contract))
    }

    pub(super) fn reseal(
        &mut self,
        key: &str,
        seal_sha256: &str,
        proof: Option<&str>,
        draft: Enacted,
    ) -> Checked<Enacted> {
        check_hash(seal_sha256)?;
        let room_key = self
            .room_key()
            .ok_or_else(|| Difference::new("the mode", "offline", "one with rooms"))?;
        let champions = self.reign.line_mut().iter_mut().map(|champion| &mut champion.submission);
        let mut all = champions.chain(self.queue.iter_mut().map(|entry| &mut entry.submission));
        let found = all.find(|submission| {
            submission.party.id.key == key && submission.room_key != Some(room_key)
        });
        let submission = found.ok_or_else(|| {
            Difference::new("act.key", key, "that of an entry whose seal is stale")
        })?;
        let is_proven = submission.owner.as_ref().is_none_or(|owner| {
            let statement = reseal_statement(&submission.party.digest, seal_sha256, &room_key);
            owner
                .parse::<PublicKey>()
                .ok()
                .zip(proof)
                .is_some_and(|(owner, proof)| owner.has_signed(RESEAL, &statement, proof))
        });
        require(
            is_proven,
            "the proof",
            proof,
            "its owner's signature of this seal, as `dethrone seal --owner-key` prints it",
        )?;
        same("whether it has a proof", &proof.is_some(), &submission.owner.is_some())?;
        require(
            submission.seal_sha256.as_deref() != Some(seal_sha256),
            "the seal",
            "the stale one",
            "a new one",
        )?;
        submission.earlier_seals.extend(submission.seal_sha256.replace(seal_sha256.into()));
        submission.room_key = Some(room_key);
        Ok(draft.about_party(submission))
    }
}
