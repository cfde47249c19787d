//! The operator's decisions: the contract, and who waits and leaves.

use dethrone_ledger::Shelf;

use crate::session::Session;
use crate::state::{Entry, Hold, State, Submission};
use crate::{Act, Arena, ArenaError, CONFIG, Contract};

impl Arena {
    /// Records `contract`, unless it is in force. Verdicts and dealt duels keep the rule they had.
    pub fn adopt(
        &self,
        contract: &Contract,
        materials: &[u8],
        void_dealt: bool,
    ) -> Result<(), ArenaError> {
        self.write(|session| {
            let state = &session.state;
            if state.contract.as_ref() == Some(contract) {
                return Ok(());
            }
            if let Some(old) = state.contract.as_ref().filter(|old| old.lane != contract.lane) {
                return Err(ArenaError::Refused(format!(
                    "this arena's lane is {:?}, and cannot change. Restore `lane` in {CONFIG}",
                    old.lane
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
            session.files().put(Shelf::Materials, materials)?;
            session.record(&Act::Contract {
                contract: contract.clone(),
                commitment: session.commitment(),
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
        self.write(|session| {
            let state = &session.state;
            let mut all = state
                .reign
                .line()
                .iter()
                .map(|champion| &champion.submission)
                .chain(state.queue.iter().map(|entry| &entry.submission));
            let stale: Option<&Submission> =
                all.find(|entry| entry.party.digest == digest && state.is_stale(entry));
            let stale = stale.ok_or_else(|| {
                ArenaError::Refused(
                    "no champion or open entry with these files has a stale seal".into(),
                )
            })?;
            session.record(&Act::Reseal {
                key: stale.party.id.key.clone(),
                seal_sha256: self.freeze(seal.trim_ascii())?,
                proof,
            })
        })
    }

    pub fn approve(&self, entrant: &str) -> Result<(), ArenaError> {
        self.write(|session| match open_entry(&session.state, entrant)? {
            entry @ Entry { hold: Some(Hold::Review(_)), .. } => {
                session.record(&Act::Approval { key: entry.key().into() })
            }
            entry => Err(ArenaError::Refused(format!(
                "{entrant} needs no approval: it is {}",
                entry.state()
            ))),
        })
    }

    /// With no entrant, every parked entry.
    pub fn resume(&self, entrant: Option<&str>) -> Result<(), ArenaError> {
        self.write(|session| {
            let chosen = entrant.map(|entrant| open_entry(&session.state, entrant)).transpose()?;
            let parked = session.state.queue.iter().filter(|entry| {
                entry.hold == Some(Hold::Parked)
                    && chosen.is_none_or(|chosen| chosen.seq == entry.seq)
            });
            let acts: Vec<_> =
                parked.map(|entry| Act::Resume { key: entry.key().into() }).collect();
            if acts.is_empty() {
                return Err(ArenaError::Refused(format!(
                    "{} is parked",
                    entrant.map_or("nothing".into(), |name| format!("no entry by {name}"))
                )));
            }
            acts.iter().try_for_each(|act| session.record(act))
        })
    }

    pub fn withdraw(&self, entrant: &str, reason: &str) -> Result<(), ArenaError> {
        self.write(|session| {
            let entry = open_entry(&session.state, entrant)?;
            let secret = entry.duel.as_ref().map(|_| session.secret_of(entry));
            session.record(&Act::Withdrawal {
                key: entry.key().into(),
                reason: reason.into(),
                secret,
            })?;
            session.remove_unused_files();
            Ok(())
        })
    }

    /// The throne goes to the newest champion who is still in line.
    pub fn vacate(&self, reason: &str) -> Result<(), ArenaError> {
        self.write(|session| match session.state.king() {
            Some(_) => session.record(&Act::Vacate { reason: reason.into() }),
            None if session.state.before().is_some() => {
                Err(ArenaError::Refused("in this lane, only an epoch moves a seat".into()))
            }
            None => Err(ArenaError::Refused("the throne is empty".into())),
        })
    }

    /// `champion` is a past champion's entrant or key.
    pub fn retire(&self, champion: &str, reason: &str) -> Result<(), ArenaError> {
        self.write(|session| {
            session.record(&Act::Retire {
                key: past_champion(session, champion)?,
                reason: reason.into(),
            })
        })
    }
}

fn open_entry<'a>(state: &'a State, entrant: &str) -> Result<&'a Entry, ArenaError> {
    state.entry_of(entrant).ok_or_else(|| {
        ArenaError::Refused(format!("{entrant} has no open entry. See `dethrone status`"))
    })
}

fn past_champion(session: &Session, name: &str) -> Result<String, ArenaError> {
    let past = session.state.reign.line().iter().skip(1).map(|champion| &champion.submission.party);
    let named =
        past.filter(|party| party.id.key == name || party.entrant.eq_ignore_ascii_case(name));
    match &named.map(|party| &*party.id.key).collect::<Vec<_>>()[..] {
        [key] => Ok((*key).into()),
        [] => Err(ArenaError::Refused(format!(
            "{name} is not a past champion. For the King, use `dethrone vacate`"
        ))),
        keys => Err(ArenaError::Refused(format!(
            "{name} has been champion {} times. Give one key: {}",
            keys.len(),
            keys.join(", ")
        ))),
    }
}
