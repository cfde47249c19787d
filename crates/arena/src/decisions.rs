//! The operator's decisions: the contract, and who waits and leaves.

use dethrone_lane::ArenaFolder;
use dethrone_ledger::Shelf;
use dethrone_protocol::{Action, Contract, EntrantSignature, Entry, Hold, State, Submission};
use dethrone_rules::ids::EntryKey;

use crate::{Arena, ArenaError, Transaction};

impl Arena {
    /// Records `contract`, unless it is in force. Verdicts and dealt duels keep the rule they had.
    pub fn adopt(
        &self,
        contract: &Contract,
        materials: &[u8],
        void_dealt: bool,
    ) -> Result<(), ArenaError> {
        self.write(|transaction| {
            let state = &transaction.state;
            if state.contract.as_ref() == Some(contract) {
                return Ok(());
            }
            if let Some(old) = state.contract.as_ref().filter(|old| old.lane != contract.lane) {
                return Err(ArenaError::Refused(format!(
                    "this arena's lane is {:?}, and cannot change. Restore `lane` in {}",
                    old.lane,
                    ArenaFolder::SETTINGS
                )));
            }
            let is_voided = |entry: &&Entry| {
                entry.duel.as_ref().is_some_and(|duel| duel.terms != contract.terms())
            };
            let is_paid = state.room_key().is_some();
            if let Some(entry) =
                state.queue.iter().find(is_voided).filter(|_| is_paid && !void_dealt)
            {
                return Err(ArenaError::Refused(format!(
                    "these settings would void the duel of {}, which may have been paid for. \
                     Restore the mode, questions and policy, or add --void-dealt",
                    entry.submission.party.entrant
                )));
            }
            transaction.files().put(Shelf::Materials, materials)?;
            transaction.record(&Action::Contract {
                contract: Box::new(contract.clone()),
                commitment: transaction.commitment(),
            })
        })
    }

    /// Gives the entry or champion with this digest a seal for the current key.
    pub fn reseal(
        &self,
        digest: &str,
        seal: &[u8],
        proof: Option<String>,
    ) -> Result<(), ArenaError> {
        self.write(|transaction| {
            let state = &transaction.state;
            let mut all = state
                .reign
                .line()
                .iter()
                .map(|champion| &champion.submission)
                .chain(state.queue.iter().map(|entry| &entry.submission));
            let stale: Option<&Submission> =
                all.find(|entry| entry.party.digest == digest && state.is_stale(entry));
            let stale = stale.ok_or_else(|| {
                ArenaError::NotPossible(
                    "no champion or open entry with these files has a stale seal".into(),
                )
            })?;
            transaction.record(&Action::Reseal {
                key: stale.party.id.key.clone(),
                seal_sha256: self.freeze(seal.trim_ascii())?,
                proof,
            })
        })
    }

    /// Lets an entry that is held for review play.
    pub fn approve(&self, entrant: &str) -> Result<(), ArenaError> {
        self.write(|transaction| match open_entry(&transaction.state, entrant)? {
            entry @ Entry { hold: Some(Hold::Review(_)), .. } => {
                transaction.record(&Action::Approval { key: entry.key().clone() })
            }
            entry => Err(ArenaError::Refused(format!(
                "{entrant} needs no approval: it is {}",
                entry.state()
            ))),
        })
    }

    /// Puts a parked entry back in the queue, or with no entrant every parked entry.
    pub fn resume(&self, entrant: Option<&str>) -> Result<(), ArenaError> {
        self.write(|transaction| {
            let chosen =
                entrant.map(|entrant| open_entry(&transaction.state, entrant)).transpose()?;
            let parked = transaction.state.queue.iter().filter(|entry| {
                entry.hold == Some(Hold::Parked)
                    && chosen.is_none_or(|chosen| chosen.seq == entry.seq)
            });
            let actions: Vec<_> =
                parked.map(|entry| Action::Resume { key: entry.key().clone() }).collect();
            if actions.is_empty() {
                return Err(ArenaError::Refused(format!(
                    "{} is parked",
                    entrant.map_or("nothing".into(), |name| format!("no entry by {name}"))
                )));
            }
            actions.iter().try_for_each(|action| transaction.record(action))
        })
    }

    /// Takes an entry out of the queue. `signed` is its entrant's signature, unless the operator does it.
    pub fn withdraw(
        &self,
        entrant: &str,
        reason: &str,
        signed: Option<&EntrantSignature>,
    ) -> Result<(), ArenaError> {
        self.write(|transaction| {
            if let Some(signed) = signed {
                if transaction.state.record_signed(entrant, signed).is_some() {
                    return Ok(());
                }
                // Or an entrant who is losing could leave before the verdict.
                let entry = open_entry(&transaction.state, entrant)?;
                if entry.duel.is_some() && entry.hold.is_none() {
                    return Err(ArenaError::NotPossible(
                        "its duel is dealt, and is played to the end".into(),
                    ));
                }
            }
            transaction.withdraw(entrant, reason, signed.cloned())
        })
    }

    /// Unseats the King. The throne goes to the newest champion who is still in line.
    pub fn vacate(&self, reason: &str) -> Result<(), ArenaError> {
        self.write(|transaction| match transaction.state.king() {
            Some(_) => transaction.record(&Action::Vacate { reason: reason.into() }),
            None if transaction.state.previous_epoch().is_some() => {
                Err(ArenaError::Refused("in this lane, only an epoch moves a seat".into()))
            }
            None => Err(ArenaError::Refused("the throne is empty".into())),
        })
    }

    /// Ends a past champion's share. `champion` is its entrant or its key.
    pub fn retire(&self, champion: &str, reason: &str) -> Result<(), ArenaError> {
        self.write(|transaction| {
            transaction.record(&Action::Retire {
                key: past_champion(transaction, champion)?,
                reason: reason.into(),
            })
        })
    }
}

impl Transaction<'_> {
    pub(crate) fn withdraw(
        &mut self,
        entrant: &str,
        reason: &str,
        signed: Option<EntrantSignature>,
    ) -> Result<(), ArenaError> {
        let entry = open_entry(&self.state, entrant)?;
        let secret = entry.duel.as_ref().map(|_| self.secret_of(entry)).transpose()?;
        self.record(&Action::Withdrawal {
            key: entry.key().clone(),
            reason: reason.into(),
            secret,
            signed,
        })?;
        self.remove_unused_files();
        Ok(())
    }
}

fn open_entry<'a>(state: &'a State, entrant: &str) -> Result<&'a Entry, ArenaError> {
    state.entry_of(entrant).ok_or_else(|| {
        ArenaError::NotPossible(format!("{entrant} has no open entry. See `dethrone status`"))
    })
}

fn past_champion(transaction: &Transaction, name: &str) -> Result<EntryKey, ArenaError> {
    let past =
        transaction.state.reign.line().iter().skip(1).map(|champion| &champion.submission.party);
    let named =
        past.filter(|party| *party.id.key == *name || party.entrant.eq_ignore_ascii_case(name));
    match &named.map(|party| &party.id.key).collect::<Vec<_>>()[..] {
        [key] => Ok((*key).clone()),
        [] => Err(ArenaError::Refused(format!(
            "{name} is not a past champion. For the King, use `dethrone vacate`"
        ))),
        keys => Err(ArenaError::Refused(format!(
            "{name} has been champion {} times. Give one key: {}",
            keys.len(),
            keys.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        ))),
    }
}
