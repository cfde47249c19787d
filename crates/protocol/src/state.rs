//! An arena after some number of records. The index alone determines it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use dethrone_attest::seal::RoomKey;
use dethrone_rules::crown::{Decision, Pair, Rule, Ruling, SCALE, Spend, Standing};
use dethrone_rules::dealing::Dealing;
use dethrone_rules::entropy::{Drawn, Source};
use dethrone_rules::epoch::{PreviousEpoch, Settlement};
use dethrone_rules::ids::{self, EntryKey, Party, Sha256};
use dethrone_rules::reign::Reign;
use dethrone_rules::season::{Promotion, Season};
use dethrone_rules::seats::Seats;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::admission::Claim;
use crate::contract::Contract;
use crate::files::{DeferralState, EntryState, RunningFile, Shipped};
use crate::leaderboard::Leaderboard;
use crate::names::Name;
use crate::season::Sources;
use crate::time::Time;

/// Everything that the records so far come to. [`State::apply`] is the only way to change it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// How many records there are.
    pub seq: u64,
    /// The rules in force.
    pub contract: Option<Contract>,
    /// How many contracts there have been.
    pub version: u64,
    /// When stale seals stop holding up the queue.
    pub grace_ends: Option<Time>,
    /// The open entries, oldest first.
    pub queue: Vec<Entry>,
    /// The King and the line behind it, in a lane of duels.
    pub reign: Reign<Champion>,
    /// Every entry that has ever taken the crown in a lane of duels, oldest first.
    pub crowned: Vec<Crowned>,
    /// The ids of the questions whose evidence is public, in the order in which it became so.
    pub exposed: IndexSet<String>,
    /// Who has entered each fingerprint. A writer holds only the recent ones here, and looks up the rest.
    pub claims: BTreeMap<String, Claim>,
    /// Every name that has been used, in lower case.
    pub names: BTreeMap<String, Name>,
    /// How each entrant has done in the open season.
    pub leaderboard: Leaderboard,
    /// Each record that has handed the ledger to another signing key, with that key.
    pub rotations: Vec<(u64, String)>,
    /// The keys of the names that are banned.
    pub(crate) banned_keys: BTreeSet<String>,
    /// The longest grace that any contract has promised under the current key, in seconds.
    pub(crate) grace_promised: u32,
    /// The one that the next entry takes.
    pub(crate) commitment: Option<SecretCommitment>,
    pub(crate) tries: Tries,
    pub(crate) promotions: Promotions,
    pub(crate) epochs: Epochs,
    pub(crate) chain: ChainState,
    /// What `running.json` says while no duel is under way.
    pub(crate) last_duel: RunningFile,
}

/// The hash of a secret that a duel is dealt from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SecretCommitment {
    /// The record that made it, which also numbers its secret.
    pub seq: u64,
    pub sha256: Sha256,
}

/// The duels that have been dealt in this reign.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tries {
    /// The record that began the reign.
    pub since: u64,
    pub all: u32,
    pub by_entrant: BTreeMap<String, u32>,
}

/// The season, and what has shipped.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Promotions {
    pub shipped: Option<Shipped>,
    pub season: Season<Party>,
    pub seasons_closed: u32,
    /// The deadline of the open season is the first after this.
    pub season_began: Time,
}

/// The seats of a lane of epochs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Epochs {
    pub seats: Seats,
    pub last: Option<Settlement>,
    /// By hotkey.
    pub holders: BTreeMap<String, Seated>,
}

/// What ties records to the outside world.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ChainState {
    /// The latest time of any record, in Unix seconds, so that a record cannot be dated further back.
    pub time: u64,
    /// The highest block that any record names.
    pub block: u64,
    /// The block of each hotkey's last commitment that became an entry or was refused.
    pub answered: BTreeMap<String, u64>,
}

/// An entry that has taken the crown, however long ago.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Crowned {
    /// Whose it is.
    pub entrant: String,
    /// The hash of its archive.
    pub bundle_sha256: Sha256,
}

/// What is on record of an entry's files, whether it waits or reigns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Submission {
    /// Who it is.
    pub party: Party,
    /// The hash of its archive.
    pub bundle_sha256: Sha256,
    /// The hash of its sealed keys.
    pub seal_sha256: Option<Sha256>,
    /// The hashes of the seals that that one has replaced.
    pub earlier_seals: Vec<Sha256>,
    /// The key that it is sealed to.
    pub room_key: Option<RoomKey>,
    /// The public key whose holder alone may reseal it.
    pub owner: Option<String>,
    /// A hash that two entries share if they are duplicates.
    pub fingerprint: Sha256,
    /// Whether it holds no code.
    pub is_data: bool,
    /// Whether it is the operator's baseline, which is never paid.
    pub is_baseline: bool,
    /// Whether its ref is a repository on the Hub.
    pub is_hosted: bool,
    /// Whether its entrant signed it.
    pub is_signed: bool,
    /// When its files are published.
    pub sources: Sources,
}

/// An entry that has taken the crown in a duel.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Champion {
    /// Its files.
    pub submission: Submission,
    pub(crate) event_id: String,
    pub(crate) crowned_at: Time,
    /// How many seasons had closed by then.
    pub(crate) seasons_closed: u32,
}

/// A champion of any lane, with its part of the reward.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Seated {
    /// Who it is.
    pub party: Party,
    /// The event that crowned it.
    pub event_id: String,
    /// When that was.
    pub crowned_at: Time,
    /// Its part of the lane's reward.
    pub share: f64,
}

/// An entry in the queue.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The record that queued it.
    pub seq: u64,
    /// When it was uploaded, or else recorded.
    pub arrived: Time,
    /// Its files.
    pub submission: Submission,
    /// The round or block that will deal its duel, under public entropy.
    pub entropy_due: Option<u64>,
    /// Why it waits for the operator, if it does.
    pub hold: Option<Hold>,
    /// Its duel, once that is dealt.
    pub duel: Option<ActiveDuel>,
    /// Its deferrals since it last made progress.
    pub deferral: Option<DeferralState>,
    pub(crate) commitment: SecretCommitment,
}

/// Why an entry waits for the operator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// These screening rules want a person to read it.
    Review(Vec<String>),
    /// It was deferred too often, or its duel had too many void units.
    Parked,
}

/// A duel that is dealt. It ends under the rule that it was dealt under, whatever the contract becomes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ActiveDuel {
    /// The record of its first deal.
    pub seq: u64,
    /// The hash that names it.
    pub id: String,
    /// When it was dealt.
    pub started_at: Time,
    /// The number of the contract that it was dealt under.
    pub version: u64,
    /// That contract's crown rule.
    pub rule: Rule,
    /// That contract's limit on void units.
    pub max_void: Option<f64>,
    /// That contract's [terms](Contract::terms).
    pub terms: String,
    /// Which try of the reign it is.
    pub attempt: u32,
    /// Its public randomness.
    pub entropy: Drawn,
    /// Its rounds so far.
    pub rounds: Vec<PlayedRound>,
    /// What they come to.
    pub standing: Standing,
    /// The hash of a deal that has no result yet.
    pub dealt: Option<Sha256>,
    pub(crate) promotion: Option<Promotion>,
    pub(crate) canary: bool,
    pub(crate) king: Submission,
    pub(crate) reign_since: u64,
    /// How many questions were exposed when it began.
    pub(crate) exposed_before: usize,
}

/// A round that is on record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlayedRound {
    /// Its record.
    pub seq: u64,
    /// The hash of its jobs.
    pub deal_sha256: Sha256,
    /// Both sides' scores.
    pub scores: Pair,
    /// The lead on each unit in millionths, under a rule that bets on them.
    pub leads: Vec<i32>,
    /// Whether all of its units were void.
    pub is_void: bool,
}

/// What must be recorded before anything else, since the records so far leave no choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    /// The crown rule has decided.
    Verdict,
    /// The duel cannot go on.
    Void(VoidReason),
    /// The entry has been deferred as often as the contract allows.
    Park,
}

/// Why a duel ends with no verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VoidReason {
    /// Too many of its units could not be played.
    TooManyVoid,
    /// Its King has left the throne.
    KingChanged,
    /// The mode, the policy or the questions have changed.
    TermsChanged,
}

/// Why an entry cannot ship.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NotShippable {
    /// The lane's winners do not go into a product.
    #[error("nothing ships in this lane")]
    NoProduct,
    /// The entry is the one that shipped last.
    #[error("that entry is shipped already")]
    Shipped,
    /// No champion in the line of succession has that digest.
    #[error("no champion has that digest. Give all 64 digits, of an entry that took the crown")]
    NoChampion,
}

/// What a duel's rounds are dealt from. Nobody who lacks the secret can tell it from the public parts.
pub fn duel_seed(duel_id: &str, entropy: &Drawn, secret: &str) -> String {
    ids::hash(&["dethrone/seed/1", duel_id, &format!("{}:{}", entropy.block, entropy.hash), secret])
}

impl State {
    /// The King's files, in a lane of duels.
    pub fn king(&self) -> Option<&Submission> {
        self.reign.king().map(|champion| &champion.submission)
    }

    /// The King of any lane.
    pub fn ruler(&self) -> Option<&Party> {
        self.king().map(|king| &king.party).or(self.epochs.king())
    }

    /// The entry whose turn it is: one whose duel is under way, or else the oldest that is not held.
    pub fn next(&self) -> Option<&Entry> {
        let mut ready = self.queue.iter().filter(|entry| entry.hold.is_none());
        ready.clone().find(|entry| entry.duel.is_some()).or_else(|| ready.next())
    }

    /// The open entry with this key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.queue.iter().find(|entry| **entry.key() == *key)
    }

    /// This entrant's open entry.
    pub fn entry_of(&self, entrant: &str) -> Option<&Entry> {
        self.queue.iter().find(|entry| entry.submission.party.entrant.eq_ignore_ascii_case(entrant))
    }

    /// What must be recorded next, and for which entry.
    pub fn due(&self) -> Option<(&Entry, Due)> {
        let contract = self.contract.as_ref()?;
        self.queue.iter().find_map(|entry| {
            let is_stuck = entry.hold.is_none() && entry.deferrals() >= contract.tries.get();
            let due = match entry.duel.as_ref().map(|duel| (duel, duel.decision().verdict)) {
                Some((_, Ruling::Void)) => Due::Void(VoidReason::TooManyVoid),
                Some((_, Ruling::Crown | Ruling::Hold)) => Due::Verdict,
                Some((duel, _)) if duel.reign_since != self.tries.since => {
                    Due::Void(VoidReason::KingChanged)
                }
                Some((duel, _)) if duel.terms != contract.terms() => {
                    Due::Void(VoidReason::TermsChanged)
                }
                _ => is_stuck.then_some(Due::Park)?,
            };
            Some((entry, due))
        })
    }

    /// How many duels have been dealt in this reign.
    pub fn tries(&self) -> u32 {
        self.tries.all
    }

    /// Which try of the reign this entrant's next duel would be, under `rule`.
    pub fn next_try(&self, rule: &Rule, entrant: &str) -> u32 {
        let own = self.tries.by_entrant.get(&entrant.to_ascii_lowercase()).copied().unwrap_or(0);
        let before = if rule.spend() == Spend::Entrant { own } else { self.tries.all };
        (1 + before).min(SCALE as u32)
    }

    /// Where the contract in force takes its randomness from.
    pub fn source(&self) -> Source {
        self.contract.as_ref().map_or(Source::Local, |contract| contract.entropy)
    }

    /// The block of this hotkey's last commitment that became an entry or was refused.
    pub fn last_answered(&self, hotkey: &str) -> Option<u64> {
        self.chain.answered.get(hotkey).copied()
    }

    /// The lowest block that a new record can name: `block`, or a later one that is named already.
    pub fn earliest_block(&self, block: u64) -> u64 {
        block.max(self.chain.block)
    }

    /// What the next epoch follows on from, or nothing in a lane of duels.
    pub fn previous_epoch(&self) -> Option<PreviousEpoch> {
        let seating = self.contract.as_ref()?.seating()?;
        Some(PreviousEpoch {
            seating,
            seats: self.epochs.seats.clone(),
            last: self.epochs.last.clone(),
        })
    }

    /// The key that entrants seal to, if duels are played in rooms.
    pub fn room_key(&self) -> Option<RoomKey> {
        Some(self.contract.as_ref()?.rooms()?.sealing_key)
    }

    /// Whether an entry is sealed to another key than the current one.
    pub fn is_stale(&self, submission: &Submission) -> bool {
        self.room_key().is_some_and(|key| submission.room_key != Some(key))
    }

    /// Whose stale seal holds up this entry's duel at `time`, and until when.
    pub fn awaits_reseal<'a>(
        &'a self,
        entry: &'a Entry,
        time: Time,
    ) -> Option<(&'a Submission, Time)> {
        let stale = [self.king()?, &entry.submission].into_iter().find(|side| self.is_stale(side));
        stale.zip(self.grace_ends.filter(|ends| time < *ends))
    }

    /// How the first round of `duel` is dealt from `seed`.
    pub fn dealing(&self, duel: &ActiveDuel, seed: &str) -> Dealing {
        self.dealing_after(duel.exposed_before, &duel.rule, seed)
    }

    /// How the first round of a duel that began now would be dealt from `seed`.
    pub fn next_dealing(&self, seed: &str) -> Option<Dealing> {
        let rule = &self.contract.as_ref()?.duels()?.crown;
        Some(self.dealing_after(self.exposed.len(), rule, seed))
    }

    fn dealing_after(&self, exposed: usize, rule: &Rule, seed: &str) -> Dealing {
        let exposed = Arc::new(HashSet::from_iter(self.exposed.iter().take(exposed).cloned()));
        Dealing { judges_all: rule.judges_all(), exposed, ..Dealing::alone(seed) }
    }

    /// The champion with this digest, if it can ship.
    pub fn shippable(&self, digest: &str) -> Result<&Submission, NotShippable> {
        if !self.has_seasons() {
            return Err(NotShippable::NoProduct);
        } else if self.promotions.shipped.as_ref().is_some_and(|shipped| shipped.digest == digest) {
            return Err(NotShippable::Shipped);
        }
        let mut champions = self.reign.line().iter().map(|champion| &champion.submission);
        champions.find(|champion| champion.party.digest == digest).ok_or(NotShippable::NoChampion)
    }

    pub(crate) fn has_seasons(&self) -> bool {
        self.contract
            .as_ref()
            .and_then(Contract::duels)
            .is_some_and(|terms| terms.promotion.is_some())
    }
}

impl Epochs {
    pub fn king(&self) -> Option<&Party> {
        Some(&self.holders.get(&self.seats.king()?.hotkey)?.party)
    }
}

impl Entry {
    /// The key by which actions name it.
    pub fn key(&self) -> &EntryKey {
        &self.submission.party.id.key
    }

    /// The number of the operator's secret that deals its duel.
    pub fn secret_number(&self) -> u64 {
        self.commitment.seq
    }

    /// How often in a row it has been deferred.
    pub fn deferrals(&self) -> u32 {
        self.deferral.as_ref().map_or(0, |deferral| deferral.deferrals)
    }

    /// Where it stands.
    pub fn state(&self) -> EntryState {
        match (&self.hold, &self.deferral, &self.duel) {
            (Some(Hold::Review(_)), ..) => EntryState::Review,
            (Some(Hold::Parked), ..) => EntryState::Parked,
            (None, Some(_), _) => EntryState::Deferred,
            (None, None, Some(_)) => EntryState::Playing,
            (None, None, None) => EntryState::Waiting,
        }
    }
}

impl ActiveDuel {
    /// Whether its challenger takes the crown, if its rule gives this ruling.
    pub fn crowns(&self, ruling: Ruling) -> bool {
        ruling == Ruling::Crown && !self.canary
    }

    /// What its rule says of the rounds so far.
    pub fn decision(&self) -> Decision {
        self.standing
            .decide(&self.rule, self.attempt, self.max_void)
            .expect("the rule, the try and each score were checked when they were recorded")
    }
}

impl VoidReason {
    /// The `reason` of the event's verdict.
    pub fn code(self) -> &'static str {
        match self {
            Self::TooManyVoid => "too-many-void",
            Self::KingChanged => "king-changed",
            Self::TermsChanged => "terms-changed",
        }
    }
}
