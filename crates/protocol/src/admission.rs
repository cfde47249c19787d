//! Which entries the queue takes.

use dethrone_rules::crown::Rule;
use dethrone_rules::ids;
use serde::{Deserialize, Serialize};

use crate::state::{ActiveDuel, State, Submission};
use crate::time::Time;

/// The most entries that a queue holds.
pub const MAX_OPEN_ENTRIES: usize = 1000;
const MAX_ENTRANT_CHARACTERS: usize = 64;

/// Who first entered a fingerprint.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    entrant: String,
    /// False once it has left the queue without a real chance, so that its owner may enter it again.
    spent: bool,
    /// The hash of the rule and the terms that it lost under. Under others, its owner may enter it again.
    #[serde(default)]
    lost_under: Option<String>,
}

/// A name that no entrant may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "an entrant's name is up to {MAX_ENTRANT_CHARACTERS} ASCII letters, digits, `.`, `_` and `-`, and starts with a letter or digit"
)]
pub struct BadName;

/// Why the queue does not take an entry.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotAdmitted {
    /// The entrant's name is not allowed.
    #[error(transparent)]
    Name(#[from] BadName),
    /// The name is bound, and its key did not sign.
    #[error("the name {0} belongs to another key")]
    Bound(String),
    /// A key asks for a name that the operator or a chain has used.
    #[error("the name {0} is in use, and belongs to no key")]
    Unbound(String),
    /// A bound name is given in another letter case than this.
    #[error("that name is written {0}")]
    Misspelled(String),
    /// The operator has banned the sender's key.
    #[error("the operator has banned your key")]
    BannedKey,
    /// The operator has banned the name.
    #[error("the operator has banned {0}")]
    Banned(String),
    /// The last season's deadline has passed.
    #[error("the contest ended at {0}")]
    Ended(Time),
    /// The lane has epochs, and so no queue.
    #[error("this lane has no queue")]
    NoQueue,
    /// The entrant named here has already entered the same fingerprint.
    #[error("it is a duplicate of an entry by {0}. Change what it does")]
    Duplicate(String),
    /// The entrant named here already has an entry in the queue.
    #[error("{0} has an open entry already. Wait for its verdict, or withdraw it")]
    AlreadyOpen(String),
    /// The queue already holds [`MAX_OPEN_ENTRIES`] entries.
    #[error("the queue is full, at {MAX_OPEN_ENTRIES} entries")]
    Full,
}

/// Checks an entrant's name. It is part of a ref and decides who is paid, so look-alike letters are kept out.
pub fn check_entrant(name: &str) -> Result<(), BadName> {
    if ids::is_name(name) && name.len() <= MAX_ENTRANT_CHARACTERS { Ok(()) } else { Err(BadName) }
}

impl State {
    /// Checks that the queue would take this entry.
    pub fn admits(&self, entrant: &str, fingerprint: &str) -> Result<(), NotAdmitted> {
        check_entrant(entrant)?;
        if self.contract.as_ref().is_some_and(|contract| contract.duels().is_none()) {
            return Err(NotAdmitted::NoQueue);
        }
        match (self.claims.get(fingerprint), self.entry_of(entrant)) {
            (Some(claim), _) if !self.may_enter_again(claim, entrant) => {
                Err(NotAdmitted::Duplicate(claim.entrant.clone()))
            }
            (_, Some(open)) => Err(NotAdmitted::AlreadyOpen(open.submission.party.entrant.clone())),
            _ if self.queue.len() >= MAX_OPEN_ENTRIES => Err(NotAdmitted::Full),
            _ => Ok(()),
        }
    }

    fn may_enter_again(&self, claim: &Claim, entrant: &str) -> bool {
        let now =
            self.contract.as_ref().and_then(|it| Some(conditions(&it.duels()?.crown, &it.terms())));
        let has_changed = claim.lost_under.is_some() && claim.lost_under != now;
        claim.entrant.eq_ignore_ascii_case(entrant) && (!claim.spent || has_changed)
    }

    /// Notes who has entered these files. `lost` is their duel, if it was dealt and did not crown them.
    pub(crate) fn claim(
        &mut self,
        submission: &Submission,
        spent: bool,
        lost: Option<&ActiveDuel>,
    ) {
        let lost_under = lost.map(|duel| conditions(&duel.rule, &duel.terms));
        let claim = Claim { entrant: submission.party.entrant.clone(), spent, lost_under };
        self.claims.insert(submission.fingerprint.to_string(), claim);
    }
}

/// The hash of all that a duel's outcome depends on, besides its entries and its luck.
fn conditions(rule: &Rule, terms: &str) -> String {
    ids::hash(&[&serde_json::json!(rule).to_string(), terms])
}
