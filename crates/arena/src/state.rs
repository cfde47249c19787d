//! An arena after some number of records. The index alone determines it.

use std::collections::BTreeMap;

use dethrone_attest::seal::RoomKey;
use dethrone_chain::Drawn;
use dethrone_duel::{Delay, Series};
use dethrone_ledger::Party;
use dethrone_rules::crown::{Decision, Pair, Rule, Ruling, Standing};
use dethrone_rules::ids;
use dethrone_rules::reign::Reign;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::epochs::Epochs;
use crate::outside::Outside;
use crate::promotion::Promoted;
use crate::{Contract, Promotion};

pub(crate) const TOO_MANY_VOID: &str = "too-many-void";

pub(crate) const MAX_OPEN_ENTRIES: usize = 1000;
const MAX_ENTRANT_CHARACTERS: usize = 64;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub seq: u64,
    pub contract: Option<Contract>,
    /// How many contracts there have been.
    pub version: u64,
    /// When stale seals stop holding up the queue.
    pub grace_ends: Option<String>,
    /// The longest grace that any contract has promised under the current key, in seconds.
    pub grace_promised: u32,
    /// The one that the next entry takes.
    pub commitment: Commitment,
    /// Oldest first.
    pub queue: Vec<Entry>,
    pub reign: Reign<Champion>,
    pub tries: Tries,
    pub promoted: Promoted,
    pub epochs: Epochs,
    pub outside: Outside,
    /// What `running.json` says while no duel is under way.
    pub last_duel: Option<Value>,
    /// By fingerprint. A writer holds only the recent ones here, and looks up the rest.
    pub claims: BTreeMap<String, Claim>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Commitment {
    /// The record that made it, which also numbers its secret.
    pub seq: u64,
    pub sha256: String,
}

/// The duels that have been dealt in this reign.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tries {
    /// The record that began the reign.
    pub since: u64,
    pub all: u32,
    pub by_entrant: BTreeMap<String, u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub entrant: String,
    /// False once it has left the queue without a real chance, so that its owner may enter it again.
    pub spent: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    pub party: Party,
    pub bundle_sha256: String,
    pub seal_sha256: Option<String>,
    /// Those that it has replaced.
    pub earlier_seals: Vec<String>,
    pub room_key: Option<RoomKey>,
    pub owner: Option<String>,
    pub fingerprint: String,
    pub is_data: bool,
    /// Whether its ref is a repository on the Hub.
    pub is_hosted: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Champion {
    pub submission: Submission,
    pub event_id: String,
    pub crowned_at: String,
}

/// A champion of any lane, with its part of the reward.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Seated {
    pub party: Party,
    pub event_id: String,
    pub crowned_at: String,
    pub share: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub seq: u64,
    pub submission: Submission,
    pub commitment: Commitment,
    /// The round or block that will deal its duel, under public entropy.
    pub entropy_due: Option<u64>,
    pub hold: Option<Hold>,
    pub duel: Option<Duel>,
    /// Since it last made progress.
    pub setback: Option<Setback>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Hold {
    Review(Vec<String>),
    Parked,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Setback {
    pub deferrals: u32,
    pub delay: Delay,
    pub retry_at: String,
}

/// It ends under the rule that it was dealt under, whatever the contract becomes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Duel {
    /// Of its first deal.
    pub seq: u64,
    pub id: String,
    pub started_at: String,
    pub version: u64,
    pub rule: Rule,
    pub max_void: Option<f64>,
    pub promotion: Option<Promotion>,
    pub canary: bool,
    pub terms: String,
    pub king: Submission,
    pub reign_since: u64,
    pub attempt: u32,
    pub entropy: Drawn,
    pub rounds: Vec<Round>,
    pub standing: Standing,
    /// The hash of a deal that has no result yet.
    pub dealt: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Round {
    pub seq: u64,
    pub deal_sha256: String,
    pub scores: Pair,
    /// Whether all of its units were.
    pub is_void: bool,
}

/// What must be recorded before anything else, since the records so far leave no choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Due {
    Verdict,
    Void(&'static str),
    Park,
}

/// A name is part of a ref, and decides who is paid, so look-alike letters are kept out.
pub fn check_entrant(name: &str) -> Result<(), String> {
    if ids::is_name(name) && name.len() <= MAX_ENTRANT_CHARACTERS {
        return Ok(());
    }
    Err(format!(
        "an entrant's name is up to {MAX_ENTRANT_CHARACTERS} ASCII letters, digits, `.`, `_` and `-`, and starts with a letter or digit"
    ))
}

impl State {
    pub fn king(&self) -> Option<&Submission> {
        self.reign.king().map(|champion| &champion.submission)
    }

    /// The King of any lane.
    pub fn ruler(&self) -> Option<&Party> {
        self.king().map(|king| &king.party).or(self.epochs.king())
    }

    /// Whose turn it is: a duel under way, or else the oldest entry that is not held.
    pub fn next(&self) -> Option<&Entry> {
        let mut ready = self.queue.iter().filter(|entry| entry.hold.is_none());
        ready.clone().find(|entry| entry.duel.is_some()).or_else(|| ready.next())
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.queue.iter().find(|entry| entry.key() == key)
    }

    pub fn entry_of(&self, entrant: &str) -> Option<&Entry> {
        self.queue.iter().find(|entry| entry.submission.party.entrant.eq_ignore_ascii_case(entrant))
    }

    pub fn due(&self) -> Option<(&Entry, Due)> {
        let contract = self.contract.as_ref()?;
        self.queue.iter().find_map(|entry| {
            let is_stuck = entry.hold.is_none()
                && entry
                    .setback
                    .as_ref()
                    .is_some_and(|setback| setback.deferrals >= contract.tries.get());
            let due = match entry.duel.as_ref().map(|duel| (duel, duel.decision().verdict)) {
                Some((_, Ruling::Void)) => Due::Void(TOO_MANY_VOID),
                Some((_, Ruling::Crown | Ruling::Hold)) => Due::Verdict,
                Some((duel, _)) if duel.reign_since != self.tries.since => {
                    Due::Void("king-changed")
                }
                Some((duel, _)) if duel.terms != contract.terms() => Due::Void("terms-changed"),
                _ => is_stuck.then_some(Due::Park)?,
            };
            Some((entry, due))
        })
    }

    pub fn room_key(&self) -> Option<RoomKey> {
        Some(self.contract.as_ref()?.rooms.as_ref()?.sealing_key)
    }

    pub fn is_stale(&self, submission: &Submission) -> bool {
        self.room_key().is_some_and(|key| submission.room_key != Some(key))
    }

    /// Whose stale seal holds up this entry's duel at `time`, and until when. Times compare as text.
    pub fn awaits_reseal<'a>(
        &'a self,
        entry: &'a Entry,
        time: &str,
    ) -> Option<(&'a Submission, &'a str)> {
        let stale = [self.king()?, &entry.submission].into_iter().find(|side| self.is_stale(side));
        stale.zip(self.grace_ends.as_deref().filter(|ends| time < *ends))
    }

    /// Why the queue would not take this entry.
    pub fn admits(&self, entrant: &str, fingerprint: &str) -> Result<(), String> {
        check_entrant(entrant)?;
        if self.contract.as_ref().is_some_and(|contract| contract.seats.is_some()) {
            return Err("this lane has no queue".into());
        }
        match (self.claims.get(fingerprint), self.entry_of(entrant)) {
            (Some(claim), _) if claim.spent || !claim.entrant.eq_ignore_ascii_case(entrant) => Err(
                format!("it is a duplicate of an entry by {}. Change what it does", claim.entrant),
            ),
            (_, Some(open)) => Err(format!(
                "{} has an open entry already. Wait for its verdict, or withdraw it",
                open.submission.party.entrant
            )),
            _ if self.queue.len() >= MAX_OPEN_ENTRIES => {
                Err(format!("the queue is full, at {MAX_OPEN_ENTRIES} entries"))
            }
            _ => Ok(()),
        }
    }
}

impl Entry {
    pub fn key(&self) -> &str {
        &self.submission.party.id.key
    }
}

impl Duel {
    pub fn decision(&self) -> Decision {
        self.standing
            .decide(&self.rule, self.attempt, self.max_void)
            .expect("the rule, the try and each score were checked when they were recorded")
    }
}

/// Nobody who lacks the secret can tell the tasks from the public parts.
pub(crate) fn duel_seed(duel_id: &str, entropy: &Drawn, secret: &str) -> String {
    ids::hash(&["dethrone/seed/1", duel_id, &format!("{}:{}", entropy.block, entropy.hash), secret])
}

/// `played` is how many rounds come before it.
pub(crate) fn round_seed(duel_seed: &str, played: usize) -> String {
    Series::seed_of(duel_seed, played + 1)
}
