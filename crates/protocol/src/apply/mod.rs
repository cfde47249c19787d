//! Which actions are allowed, and what each one does to the state.

mod chain;
mod check;
mod duel;
mod epoch;
mod names;
mod promotion;
mod publish;
mod terms;

pub use check::MAX_REASON_CHARACTERS;
use check::{Checked, check_key, check_reason, require};
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::crown::RoundScores;
use dethrone_rules::ids::{Party, Ref, Sha256};
use duel::close;
pub use publish::{Applied, ClosedDuel};

use crate::action::{Action, NewEntry};
use crate::contract::LINE_OF_SUCCESSION;
use crate::files::DeferralState;
use crate::names::{Sender, Statement};
use crate::state::{
    Champion, Crowned, Due, Entry, Hold, SecretCommitment, State, Submission, Tries, VoidReason,
};
use crate::time::Time;

impl State {
    /// Applies one action at `time`, and returns the record and event that the ledger stores for it.
    ///
    /// The writer and the auditor both call this, so its output is the ledger's format.
    ///
    /// # Errors
    ///
    /// The error says where the action breaks the rules. After one, the state must be discarded.
    pub fn apply(&mut self, action: &Action, time: Time) -> Result<Applied, Box<Difference>> {
        let due = self.check_due(action)?;
        self.seq += 1;
        let applied = self.dispatch(action, due, Applied::draft(self, action, time))?;
        self.schedule_rounds(time);
        self.leaderboard.observe(action, &applied.record);
        Ok(applied)
    }

    /// Applies the action that a record holds, at the record's time, as [`apply`](Self::apply)
    /// does.
    pub fn replay(
        &mut self,
        record: &dethrone_ledger::Record,
    ) -> Result<(Action, Applied), Box<Difference>> {
        let action = Action::of(record)?;
        let time = record
            .finished_at
            .parse()
            .map_err(|_| Difference::new("finished_at", &record.finished_at, "a time"))?;
        self.apply(&action, time).map(|applied| (action, applied))
    }

    fn dispatch(&mut self, action: &Action, due: Option<Due>, draft: Applied) -> Checked<Applied> {
        match action {
            Action::Contract { contract, commitment } => self.adopt(contract, commitment, draft),
            Action::Register { entrant, signed } => self.register(entrant, signed, draft),
            Action::Rebind { entrant, key, reason } => self.rebind(entrant, key, reason, draft),
            Action::Ban { entrant, reason } => self.ban(entrant, reason, draft),
            Action::Entry(entry) => self.enqueue(entry.clone(), draft),
            Action::Refusal { entrant, origin, reason } => {
                check_reason(reason)?;
                require(origin.block.is_some(), "act.origin.block", (), "that of a commitment")?;
                self.answer(entrant, origin).map(|()| draft.named_after(entrant))
            }
            Action::Schedule { key, block } => {
                self.schedule_block(key, *block)?;
                Ok(draft.about(self.find(key)?))
            }
            Action::Approval { key } => {
                let entry = self.find(key)?;
                require(
                    matches!(entry.hold, Some(Hold::Review(_))),
                    "the entry's hold",
                    &entry.hold,
                    "review",
                )?;
                entry.hold = None;
                Ok(draft.about(entry))
            }
            Action::Reseal { key, seal_sha256, proof } => {
                self.reseal(key, seal_sha256, proof.as_deref(), draft)
            }
            Action::Resume { key } => {
                let entry = self.find(key)?;
                same("the entry's hold", &entry.hold, &Some(Hold::Parked))?;
                entry.hold = None;
                entry.deferral = None;
                Ok(draft.about(entry))
            }
            Action::Park { key } => {
                let entry = self.find(key)?;
                entry.hold = Some(Hold::Parked);
                Ok(draft.about(entry))
            }
            Action::Deferral { key, delay, retry_at } => {
                if self.find_ready(key)?.duel.is_none() {
                    self.check_turn(key)?;
                }
                let entry = self.find(key)?;
                let deferrals = entry.deferrals() + 1;
                entry.deferral =
                    Some(DeferralState { deferrals, delay: delay.clone(), retry_at: *retry_at });
                Ok(draft.about(entry))
            }
            Action::Withdrawal { key, reason, secret, signed } => {
                check_reason(reason)?;
                let entry = self.take(key)?;
                if let Some(signed) = signed {
                    let Party { entrant, digest, .. } = &entry.submission.party;
                    self.spend_signature(
                        entrant,
                        signed,
                        Statement::Withdraw(digest),
                        draft.time(),
                    )?;
                }
                same("whether it reveals a secret", &secret.is_some(), &entry.duel.is_some())?;
                self.claim(&entry.submission, secret.is_some(), entry.duel.as_ref());
                let draft = draft.about(&entry);
                match secret {
                    Some(secret) => {
                        Ok(self.end_duel(draft.closing(close(&entry, secret)?), "withdrawn"))
                    }
                    None => Ok(draft),
                }
            }
            Action::Void { key, secret, commitment } => {
                let Some(Due::Void(reason)) = due else {
                    return Err(Difference::new("kind", "void", "another"));
                };
                let commitment = self.take_commitment(commitment);
                let entry = self.find(key)?;
                let draft = draft.about(entry).closing(close(entry, secret)?);
                entry.duel = None;
                entry.commitment = commitment;
                entry.entropy_due = None;
                if reason == VoidReason::TooManyVoid {
                    // The evaluator is at fault, and would most likely void a fresh deal too.
                    entry.hold.get_or_insert(Hold::Parked);
                }
                Ok(self.end_duel(draft, reason.code()))
            }
            Action::Genesis { key } => {
                same("the king", &self.king().map(|king| &king.party), &None)?;
                self.check_turn(key)?;
                self.check_season(draft.time())?;
                let submission = self.take(key)?.submission;
                Ok(self.crown(draft.genesis(&submission), submission))
            }
            Action::Deal { key, entropy, deal_sha256 } => {
                self.deal(key, entropy.as_ref(), deal_sha256, draft)
            }
            Action::Round { key, scores, count, leads, exposed } => {
                self.exposed.extend(exposed.iter().cloned());
                let round =
                    RoundScores { scores: *scores, count: count.clone(), leads: leads.clone() };
                self.score(key, round, draft)
            }
            Action::Duel { key, secret } => {
                let entry = self.take(key)?;
                let closed = close(&entry, secret)?;
                let is_spent = !closed.duel.canary;
                let mut applied = draft.about(&entry).verdict(closed);
                let lost = entry.duel.as_ref().filter(|_| !applied.record.dethroned);
                self.claim(&entry.submission, is_spent, lost);
                if is_spent {
                    self.count_verdict(
                        &entry.submission.party.entrant,
                        applied.record.dethroned,
                        applied.time(),
                    );
                }
                self.last_duel = applied.running_file();
                Ok(if applied.record.dethroned {
                    self.promote(&mut applied);
                    self.crown(applied, entry.submission)
                } else {
                    applied
                })
            }
            Action::Vacate { reason } => {
                check_reason(reason)?;
                let king = self
                    .king()
                    .ok_or_else(|| Difference::new("the king", (), "someone"))?
                    .party
                    .clone();

                self.remove_champion(&king);
                self.tries = Tries { since: self.seq, ..Tries::default() };
                Ok(draft.departure(king, true, self.king().map(|heir| heir.party.clone()), reason))
            }
            Action::Retire { key, reason } => {
                check_reason(reason)?;
                let mut past =
                    self.reign.line().iter().skip(1).map(|champion| &champion.submission.party);
                let party = past.find(|party| party.id.key == *key).cloned();
                let party =
                    party.ok_or_else(|| Difference::new("act.key", key, "a past champion's"))?;

                self.remove_champion(&party);
                Ok(draft.departure(party, false, None, reason))
            }
            Action::Epoch(settlement) => self.settle_epoch(settlement, draft),
            Action::Ship { digest, reviewer } => self.ship(digest, reviewer, draft),
            Action::Season { leaderboard, .. } => self.close_season(*leaderboard, draft),
            Action::Rotate { key, commitment } => {
                check_key(key)?;
                self.take_commitment(commitment);
                self.rotations.push((self.seq, key.clone()));
                Ok(draft.named_after(key))
            }
        }
    }

    fn enqueue(&mut self, new: NewEntry, draft: Applied) -> Checked<Applied> {
        self.admits(&new.entrant, &new.fingerprint)
            .map_err(|why| Difference::new("the entry", why.to_string(), "admissible"))?;
        let arrived = new.received.unwrap_or(draft.time());
        require(arrived <= draft.time(), "act.received", arrived, "no later than the record")?;
        self.admits_at(arrived)
            .map_err(|why| Difference::new("the entry", why.to_string(), "in time"))?;
        let signed = new.sent_by.as_ref().and_then(Sender::signature);
        match signed {
            Some(signed) => self.spend_signature(
                &new.entrant,
                signed,
                Statement::Enter(&new.digest),
                draft.time(),
            )?,
            None => self.check_sender(&new.entrant, None)?,
        }
        self.use_name(&new.entrant, draft.time());
        let id = match &new.origin {
            Some(origin) => {
                self.answer(&new.entrant, origin)?;
                Ref::new(&origin.repo, &origin.revision)
            }
            None => Ref::new(&format!("local/{}", new.entrant), &new.digest[..40]),
        };
        let id = id.map_err(|error| Difference::new("the entry", error.to_string(), "a ref"))?;
        require(self.entry(&id.key).is_none(), "the entry's key", &id.key, "no open entry's")?;
        let entry = Entry {
            seq: self.seq,
            arrived,
            submission: Submission {
                party: Party { id, entrant: new.entrant, digest: new.digest.to_string() },
                bundle_sha256: new.bundle_sha256,
                seal_sha256: new.seal_sha256,
                earlier_seals: Vec::new(),
                room_key: new.room_key,
                owner: signed.map(|signed| signed.key.clone()).or(new.owner),
                fingerprint: new.fingerprint,
                is_data: new.data,
                is_baseline: new.baseline,
                is_hosted: new.origin.is_some(),
                is_signed: signed.is_some(),
                sources: self.season_terms().sources,
            },
            commitment: self.take_commitment(&new.commitment),
            entropy_due: None,
            hold: (!new.review.is_empty()).then_some(Hold::Review(new.review)),
            duel: None,
            deferral: None,
        };
        let applied = draft.about(&entry);
        self.claim(&entry.submission, true, None);
        self.queue.push(entry);
        Ok(applied)
    }

    /// A verdict, a void or a parking comes exactly when it is due, so none can be put off, left out
    /// or applied to another entry.
    fn check_due(&self, action: &Action) -> Checked<Option<Due>> {
        require(
            self.contract.is_some() || action.kind() == "contract",
            "kind",
            action.kind(),
            "contract",
        )?;
        let offered = match action {
            Action::Duel { key, .. } | Action::Void { key, .. } | Action::Park { key } => Some(key),
            _ => None,
        };
        let Some((entry, due)) = self.due() else {
            return require(
                offered.is_none(),
                "kind",
                action.kind(),
                "another, since none of this kind is due",
            )
            .map(|()| None);
        };
        let kind = match due {
            Due::Verdict => "duel",
            Due::Void(_) => "void",
            Due::Park => "park",
        };
        same("kind", action.kind(), kind)?;
        same("act.key", &offered, &Some(entry.key())).map(|()| Some(due))
    }

    fn check_turn(&self, key: &str) -> Checked<()> {
        same("whose turn it is", &Some(key), &self.next().map(|entry| &**entry.key()))
    }

    fn crown(&mut self, applied: Applied, submission: Submission) -> Applied {
        let event_id = applied.record.event_id.clone();
        let crowned_at = applied.time();
        self.crowned.push(Crowned {
            entrant: submission.party.entrant.clone(),
            bundle_sha256: submission.bundle_sha256.clone(),
        });
        self.reign.crown(
            Champion {
                submission,
                event_id,
                crowned_at,
                seasons_closed: self.promotions.seasons_closed,
            },
            LINE_OF_SUCCESSION,
        );
        self.tries = Tries { since: self.seq, ..Tries::default() };
        applied
    }

    /// Replaces the standing commitment with `next`, and returns it.
    fn take_commitment(&mut self, next: &Sha256) -> SecretCommitment {
        let next = SecretCommitment { seq: self.seq, sha256: next.clone() };
        self.commitment
            .replace(next)
            .expect("the first record is a contract, which commits to a secret")
    }

    fn position(&self, key: &str) -> Checked<usize> {
        let position = self.queue.iter().position(|entry| **entry.key() == *key);
        position.ok_or_else(|| Difference::new("act.key", key, "an open entry's"))
    }

    fn find(&mut self, key: &str) -> Checked<&mut Entry> {
        self.position(key).map(|at| &mut self.queue[at])
    }

    fn find_ready(&mut self, key: &str) -> Checked<&mut Entry> {
        let entry = self.find(key)?;
        same("the entry's hold", &entry.hold, &None).map(|()| entry)
    }

    fn take(&mut self, key: &str) -> Checked<Entry> {
        self.position(key).map(|at| self.queue.remove(at))
    }
}
