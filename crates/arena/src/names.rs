//! Recording whose a name is.

use dethrone_ledger::PublicKey;
use dethrone_protocol::{Action, EntrantSignature, NotAdmitted, State};

use crate::{Arena, ArenaError};

impl Arena {
    /// Binds a new name to the key that signed for it. For a name that is that key's already, it does nothing.
    pub fn register(
        &self,
        entrant: &str,
        signed: &EntrantSignature,
    ) -> Result<Result<(), NotAdmitted>, ArenaError> {
        self.write(|transaction| {
            let admitted = transaction.state.admits_sender(entrant, Some(&signed.key));
            if admitted.is_ok() && transaction.state.name(entrant).is_none() {
                transaction.record(&Action::Register {
                    entrant: entrant.into(),
                    signed: signed.clone(),
                })?;
            }
            Ok(admitted)
        })
    }

    /// Gives a name to `key`, whoever had it, and lifts any ban on either.
    pub fn rebind(&self, entrant: &str, key: &PublicKey, reason: &str) -> Result<(), ArenaError> {
        self.write(|transaction| {
            require_known(&transaction.state, entrant)?;
            transaction.record(&Action::Rebind {
                entrant: entrant.into(),
                key: key.to_string(),
                reason: reason.into(),
            })
        })
    }

    /// Bars a name and its key from entering, and withdraws its open entry. Its seats stay.
    pub fn ban(&self, entrant: &str, reason: &str) -> Result<(), ArenaError> {
        self.write(|transaction| {
            require_known(&transaction.state, entrant)?;
            transaction.record(&Action::Ban { entrant: entrant.into(), reason: reason.into() })?;
            match transaction.state.entry_of(entrant) {
                Some(_) => transaction.withdraw(entrant, reason, None),
                None => Ok(()),
            }
        })
    }
}

/// Refuses a name that nobody has used, which is probably mistyped.
fn require_known(state: &State, entrant: &str) -> Result<(), ArenaError> {
    let unknown = || {
        ArenaError::Refused(format!(
            "nobody has entered as {entrant}. `dethrone standings` lists the entrants"
        ))
    };
    state.name(entrant).map(drop).ok_or_else(unknown)
}
