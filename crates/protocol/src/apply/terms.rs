//! A new contract, and the new seals that a change of sealing key calls for.

use std::time::Duration;

use dethrone_ledger::PublicKey;
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::ids::Sha256;

use super::check::{Checked, require};
use super::publish::Applied;
use crate::action::{RESEAL, reseal_statement};
use crate::contract::Contract;
use crate::state::{SecretCommitment, State};

impl State {
    pub(super) fn adopt(
        &mut self,
        contract: &Contract,
        commitment: &Sha256,
        draft: Applied,
    ) -> Checked<Applied> {
        contract
            .check()
            .map_err(|why| Difference::new("the contract", why.to_string(), "valid"))?;

        if let Some(old) = &self.contract {
            same("the contract's lane", &contract.lane, &old.lane)?;
            same("whether it has seats", &contract.seating().is_some(), &old.seating().is_some())?;
        }
        self.commitment = Some(SecretCommitment { seq: self.seq, sha256: commitment.clone() });
        if let Some(rooms) = contract.rooms() {
            if Some(rooms.sealing_key) != self.room_key() {
                let grace = std::mem::take(&mut self.grace_promised).max(rooms.grace_seconds);
                self.grace_ends = Some(draft.time().after(Duration::from_secs(grace.into())));
            }
            self.grace_promised = self.grace_promised.max(rooms.grace_seconds);
        }
        self.change_sources(contract);
        self.contract = Some(contract.clone());
        self.version += 1;
        Ok(draft.contract(self.version, contract))
    }

    pub(super) fn reseal(
        &mut self,
        key: &str,
        seal_sha256: &Sha256,
        proof: Option<&str>,
        draft: Applied,
    ) -> Checked<Applied> {
        let room_key = self
            .room_key()
            .ok_or_else(|| Difference::new("the mode", "offline", "one with rooms"))?;
        let champions = self.reign.line_mut().iter_mut().map(|champion| &mut champion.submission);
        let mut all = champions.chain(self.queue.iter_mut().map(|entry| &mut entry.submission));
        let found = all.find(|submission| {
            *submission.party.id.key == *key && submission.room_key != Some(room_key)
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
            submission.seal_sha256.as_ref() != Some(seal_sha256),
            "the seal",
            "the stale one",
            "a new one",
        )?;
        submission.earlier_seals.extend(submission.seal_sha256.replace(seal_sha256.clone()));
        submission.room_key = Some(room_key);
        Ok(draft.about_party(submission))
    }
}
