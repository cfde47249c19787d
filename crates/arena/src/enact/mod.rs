//! Which acts are allowed, and what each one does to the state.

mod duel;
mod terms;

use dethrone_ledger::Party;
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::ids::{self, Ref};
use serde::Serialize;

use crate::contract::LINE_OF_SUCCESSION;
use crate::event::Enacted;
use crate::state::{
    Champion, Claim, Commitment, Due, Entry, Hold, Setback, State, Submission, TOO_MANY_VOID, Tries,
};
use crate::{Act, derived};
use duel::close;

pub(crate) const MAX_REASON_CHARACTERS: usize = 500;

type Checked<T> = Result<T, Box<Difference>>;

impl State {
    /// After an error, the state is of no further use.
    pub fn enact(&mut self, act: &Act, time: &str) -> Checked<Enacted> {
        let due = self.check_due(act)?;
        self.seq += 1;
        let enacted = self.apply(act, due, Enacted::draft(self, act, time))?;
        self.schedule_rounds(time);
        Ok(enacted)
    }

    fn apply(&mut self, act: &Act, due: Option<Due>, draft: Enacted) -> Checked<Enacted> {
        match act {
            Act::Contract { contract, commitment } => self.adopt(contract, commitment, draft),
            Act::Entry {
                entrant,
                digest,
                bundle_sha256,
                seal_sha256,
                room_key,
                owner,
                fingerprint,
                data,
                review,
                commitment,
                origin,
            } => {
                self.admits(entrant, fingerprint)
                    .map_err(|why| Difference::new("the entry", why, "admissible"))?;
                [digest, bundle_sha256, fingerprint]
                    .into_iter()
                    .chain(seal_sha256)
                    .try_for_each(|hash| check_hash(hash))?;
                let id = match origin {
                    Some(origin) => self
                        .answer(entrant, origin)
                        .map(|()| Ref::new(&origin.repo, &origin.revision))?,
                    None => Ref::new(&format!("local/{entrant}"), &digest[..40]),
                };
                let id =
                    id.map_err(|error| Difference::new("the entry", error.to_string(), "a ref"))?;
                require(
                    self.entry(&id.key).is_none(),
                    "the entry's key",
                    &id.key,
                    "no open entry's",
                )?;
                let party = Party { id, entrant: entrant.clone(), digest: digest.clone() };
                let entry = Entry {
                    seq: self.seq,
                    submission: Submission {
                        party,
                        bundle_sha256: bundle_sha256.clone(),
                        seal_sha256: seal_sha256.clone(),
                        earlier_seals: Vec::new(),
                        room_key: *room_key,
                        owner: owner.clone(),
                        fingerprint: fingerprint.clone(),
                        is_data: *data,
                        is_hosted: origin.is_some(),
                    },
                    commitment: self.commit(commitment)?,
                    entropy_due: None,
                    hold: (!review.is_empty()).then(|| Hold::Review(review.clone())),
                    duel: None,
                    setback: None,
                };
                let enacted = draft.about(&entry);
                self.claim(&entry, true);
                self.queue.push(entry);
                Ok(enacted)
            }
            Act::Refusal { entrant, origin, reason } => {
                check_reason(reason)?;
                require(origin.block.is_some(), "act.origin.block", (), "that of a commitment")?;
                self.answer(entrant, origin).map(|()| draft.named_after(entrant))
            }
            Act::Schedule { key, block } => {
                self.schedule_block(key, *block)?;
                Ok(draft.about(self.find(key)?))
            }
            Act::Approval { key } => {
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
            Act::Reseal { key, seal_sha256, proof } => {
                self.reseal(key, seal_sha256, proof.as_deref(), draft)
            }
            Act::Resume { key } => {
                let entry = self.find(key)?;
                same("the entry's hold", &entry.hold, &Some(Hold::Parked))?;
                (entry.hold, entry.setback) = (None, None);
                Ok(draft.about(entry))
            }
            Act::Park { key } => {
                let entry = self.find(key)?;
                entry.hold = Some(Hold::Parked);
                Ok(draft.about(entry))
            }
            Act::Deferral { key, delay, retry_at } => {
                if self.find_ready(key)?.duel.is_none() {
                    self.check_turn(key)?;
                }
                let entry = self.find(key)?;
                let deferrals = entry.setback.as_ref().map_or(0, |setback| setback.deferrals) + 1;
                entry.setback =
                    Some(Setback { deferrals, delay: delay.clone(), retry_at: retry_at.clone() });
                Ok(draft.about(entry))
            }
            Act::Withdrawal { key, reason, secret } => {
                check_reason(reason)?;
                let entry = self.take(key)?;
                same("whether it reveals a secret", &secret.is_some(), &entry.duel.is_some())?;
                self.claim(&entry, secret.is_some());
                let draft = draft.about(&entry);
                match secret {
                    Some(secret) => {
                        Ok(self.end_duel(draft.closing(close(&entry, secret)?), "withdrawn"))
                    }
                    None => Ok(draft),
                }
            }
            Act::Void { key, secret, commitment } => {
                let (commitment, entry) = (self.commit(commitment)?, self.find(key)?);
                let draft = draft.about(entry).closing(close(entry, secret)?);
                (entry.duel, entry.commitment, entry.entropy_due) = (None, commitment, None);
                let reason = if let Some(Due::Void(reason)) = due { reason } else { "" };
                // The evaluator is at fault, and would most likely void a fresh deal too.
                entry.hold =
                    entry.hold.take().or((reason == TOO_MANY_VOID).then_some(Hold::Parked));
                Ok(self.end_duel(draft, reason))
            }
            Act::Genesis { key } => {
                same("the king", &self.king().map(|king| &king.party), &None)?;
                self.check_turn(key)?;
                let submission = self.take(key)?.submission;
                Ok(self.crown(draft.genesis(&submission), submission))
            }
            Act::Deal { key, entropy, deal_sha256 } => {
                self.deal(key, entropy.as_ref(), deal_sha256, draft)
            }
            Act::Round { key, scores, count } => self.score(key, *scores, count.as_ref(), draft),
            Act::Duel { key, secret } => {
                let entry = self.take(key)?;
                let closed = close(&entry, secret)?;
                self.claim(&entry, !closed.duel.canary);
                let mut enacted = draft.about(&entry).verdict(closed);
                self.last_duel = derived::finished(&enacted);
                Ok(if enacted.record.dethroned {
                    self.promote(&mut enacted);
                    self.crown(enacted, entry.submission)
                } else {
                    enacted
                })
            }
            Act::Vacate { reason } => {
                check_reason(reason)?;
                let king = self
                    .king()
                    .ok_or_else(|| Difference::new("the king", (), "someone"))?
                    .party
                    .clone();
                self.reign.remove(|champion| champion.submission.party == king);
                self.demote(&king);
                self.tries = Tries { since: self.seq, ..Tries::default() };
                Ok(draft.departure(king, true, self.king().map(|heir| heir.party.clone()), reason))
            }
            Act::Retire { key, reason } => {
                check_reason(reason)?;
                let mut past =
                    self.reign.line().iter().skip(1).map(|champion| &champion.submission.party);
                let party = past.find(|party| party.id.key == *key).cloned();
                let party =
                    party.ok_or_else(|| Difference::new("act.key", key, "a past champion's"))?;
                self.reign.remove(|champion| champion.submission.party == party);
                self.demote(&party);
                Ok(draft.departure(party, false, None, reason))
            }
            Act::Epoch(settlement) => self.settle_epoch(settlement, draft),
            Act::Ship { digest, reviewer } => self.ship(digest, reviewer, draft),
            Act::Season { revealed } => revealed
                .as_deref()
                .map_or(Ok(()), check_hash)
                .and_then(|()| self.close_season(draft)),
        }
    }

    /// A verdict, a void or a parking comes exactly when it is due, so none can be put off, left out
    /// or applied to another entry.
    fn check_due(&self, act: &Act) -> Checked<Option<Due>> {
        require(
            self.contract.is_some() || act.kind() == "contract",
            "kind",
            act.kind(),
            "contract",
        )?;
        let offered = match act {
            Act::Duel { key, .. } | Act::Void { key, .. } | Act::Park { key } => Some(&**key),
            _ => None,
        };
        let Some((entry, due)) = self.due() else {
            return require(
                offered.is_none(),
                "kind",
                act.kind(),
                "another, since none of this kind is due",
            )
            .map(|()| None);
        };
        let kind = match due {
            Due::Verdict => "duel",
            Due::Void(_) => "void",
            Due::Park => "park",
        };
        same("kind", act.kind(), kind)?;
        same("act.key", &offered, &Some(entry.key())).map(|()| Some(due))
    }

    fn check_turn(&self, key: &str) -> Checked<()> {
        same("whose turn it is", &Some(key), &self.next().map(Entry::key))
    }

    fn crown(&mut self, enacted: Enacted, submission: Submission) -> Enacted {
        let (event_id, crowned_at) =
            (enacted.record.event_id.clone(), enacted.record.finished_at.clone());
        self.reign.crown(Champion { submission, event_id, crowned_at }, LINE_OF_SUCCESSION);
        self.tries = Tries { since: self.seq, ..Tries::default() };
        enacted
    }

    /// Replaces the standing commitment, and returns it.
    fn commit(&mut self, sha256: &str) -> Checked<Commitment> {
        check_hash(sha256)?;
        Ok(std::mem::replace(
            &mut self.commitment,
            Commitment { seq: self.seq, sha256: sha256.into() },
        ))
    }

    fn claim(&mut self, entry: &Entry, spent: bool) {
        self.claims.insert(
            entry.submission.fingerprint.clone(),
            Claim { entrant: entry.submission.party.entrant.clone(), spent },
        );
    }

    fn position(&self, key: &str) -> Checked<usize> {
        let position = self.queue.iter().position(|entry| entry.key() == key);
        position.ok_or_else(|| Difference::new("act.key", key, "an open entry's"))
    }

    pub(crate) fn find(&mut self, key: &str) -> Checked<&mut Entry> {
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

fn check_hash(hash: &str) -> Checked<()> {
    require(ids::is_hex(hash, 64), "a hash in the act", hash, "64 lowercase hex digits")
}

fn check_reason(reason: &str) -> Checked<()> {
    let length = reason.chars().count();
    require(
        length <= MAX_REASON_CHARACTERS,
        "the length of the reason",
        length,
        &format!("at most {MAX_REASON_CHARACTERS}"),
    )
}

fn require(holds: bool, place: &str, recorded: impl Serialize, expected: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(Difference::new(place, recorded, expected)) }
}
