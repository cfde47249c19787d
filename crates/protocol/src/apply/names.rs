//! Binding a name to a key, banning one, and checking what entrants have signed.

use dethrone_rules::compare::{Difference, same};

use super::check::{Checked, check_key, check_reason, require};
use super::publish::Applied;
use crate::admission::check_entrant;
use crate::names::{EntrantSignature, Name, SignedRecord, Statement};
use crate::state::State;
use crate::time::Time;

impl State {
    pub(super) fn register(
        &mut self,
        entrant: &str,
        signed: &EntrantSignature,
        draft: Applied,
    ) -> Checked<Applied> {
        check_name(entrant)?;
        same("the name's earlier use", &self.name(entrant).map(|name| &name.spelling), &None)?;
        self.check_signer(entrant, signed, Statement::Register)?;
        self.use_name(entrant, draft.time()).key = Some(signed.key.clone());
        Ok(draft.named_after(entrant))
    }

    /// Gives a name to a key, which then also owns the name's sealed entries. It lifts any ban on either.
    pub(super) fn rebind(
        &mut self,
        entrant: &str,
        key: &str,
        reason: &str,
        draft: Applied,
    ) -> Checked<Applied> {
        check_name(entrant)?;
        check_reason(reason)?;
        check_key(key)?;
        let name = self.use_name(entrant, draft.time());
        name.key = Some(key.into());
        name.is_banned = false;
        self.banned_keys.remove(key);
        let champions = self.reign.line_mut().iter_mut().map(|champion| &mut champion.submission);
        let all = champions.chain(self.queue.iter_mut().map(|entry| &mut entry.submission));
        for submission in
            all.filter(|submission| submission.party.entrant.eq_ignore_ascii_case(entrant))
        {
            submission.owner = Some(key.into());
        }
        Ok(draft.named_after(entrant))
    }

    pub(super) fn ban(&mut self, entrant: &str, reason: &str, draft: Applied) -> Checked<Applied> {
        check_name(entrant)?;
        check_reason(reason)?;
        let name = self.use_name(entrant, draft.time());
        name.is_banned = true;
        let key = name.key.clone();
        self.banned_keys.extend(key);
        Ok(draft.named_after(entrant))
    }

    /// Checks that the name's own key signed `statement`, and lets no later record use that signature.
    pub(super) fn spend_signature(
        &mut self,
        entrant: &str,
        signed: &EntrantSignature,
        statement: Statement,
        time: Time,
    ) -> Checked<()> {
        same(
            "the entrant's key",
            &Some(&signed.key),
            &self.name(entrant).and_then(|name| name.key.as_ref()),
        )?;
        self.check_signer(entrant, signed, statement)?;
        let is_unspent = signed.as_of < self.seq && self.is_current(entrant, signed);
        require(
            is_unspent,
            "the signature's as_of",
            signed.as_of,
            "since the entrant's last signed record",
        )?;
        let record = SignedRecord { seq: self.seq, signature: signed.signature.clone() };
        self.use_name(entrant, time).last_signed = Some(record);
        Ok(())
    }

    /// Counts a verdict towards the entrant's losses in a row.
    pub(super) fn count_verdict(&mut self, entrant: &str, has_won: bool, time: Time) {
        let name = self.use_name(entrant, time);
        if has_won {
            name.losses = 0;
        } else {
            name.losses += 1;
            name.lost_at = time;
        }
    }

    /// The record of a name, which begins now if there is none.
    pub(super) fn use_name(&mut self, entrant: &str, time: Time) -> &mut Name {
        let new = || Name { spelling: entrant.into(), since: time, ..Name::default() };
        self.names.entry(entrant.to_ascii_lowercase()).or_insert_with(new)
    }

    pub(super) fn check_sender(&self, entrant: &str, key: Option<&str>) -> Checked<()> {
        self.admits_sender(entrant, key)
            .map_err(|why| Difference::new("the sender", why.to_string(), "the name's own"))
    }

    fn check_signer(
        &self,
        entrant: &str,
        signed: &EntrantSignature,
        statement: Statement,
    ) -> Checked<()> {
        self.check_sender(entrant, Some(&signed.key))?;
        require(
            signed.is_of(entrant, statement),
            "the entrant's signature",
            &signed.signature,
            "valid",
        )
    }
}

fn check_name(entrant: &str) -> Checked<()> {
    require(check_entrant(entrant).is_ok(), "act.entrant", entrant, "a name")
}
