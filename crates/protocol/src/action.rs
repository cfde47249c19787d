//! Everything that can happen in an arena.

use dethrone_attest::seal::RoomKey;
use dethrone_ledger::{Record, SigningKey};
use dethrone_rules::compare::Difference;
use dethrone_rules::crown::Pair;
use dethrone_rules::entropy::Drawn;
use dethrone_rules::epoch::Settlement;
use dethrone_rules::ids::{self, EntryKey, Sha256};
use dethrone_rules::outcome::Delay;
use dethrone_rules::units::Count;
use serde::{Deserialize, Serialize};

use crate::contract::Contract;
use crate::names::{EntrantSignature, Sender};
use crate::time::Time;

/// One change to an arena. A record stores it as its `act`.
///
/// A `commitment` is the hash of the secret that the *next* entry's duel will be dealt from, so the
/// operator is bound to it before knowing the entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// New rules come into force.
    Contract {
        /// The rules.
        contract: Box<Contract>,
        /// The hash of the next entry's secret.
        commitment: Sha256,
    },
    /// A new name is bound to the key that first uses it.
    Register {
        /// The name.
        entrant: String,
        /// That key's signature of it.
        signed: EntrantSignature,
    },
    /// The operator gives a name to a key.
    Rebind {
        /// The name.
        entrant: String,
        /// The public key.
        key: String,
        /// The operator's reason.
        reason: String,
    },
    /// The operator bars a name, and its key, from entering.
    Ban {
        /// The name.
        entrant: String,
        /// The operator's reason.
        reason: String,
    },
    /// An entry joins the queue.
    Entry(NewEntry),
    /// A commitment on the chain does not become an entry.
    Refusal {
        /// The hotkey that committed it.
        entrant: String,
        /// What it named.
        origin: Origin,
        /// Why it is refused.
        reason: String,
    },
    /// A block that is still to come is named to deal an entry's duel.
    Schedule {
        /// The entry.
        key: EntryKey,
        /// The block's height.
        block: u64,
    },
    /// The operator lets an entry that was held for review play.
    Approval {
        /// The entry.
        key: EntryKey,
    },
    /// An open entry or a champion gets a seal for the current key, in place of a stale one.
    Reseal {
        /// The entry.
        key: EntryKey,
        /// The hash of the new seal.
        seal_sha256: Sha256,
        /// Its owner's signature, if it named an owner.
        proof: Option<String>,
    },
    /// An entry leaves the queue with no verdict.
    Withdrawal {
        /// The entry.
        key: EntryKey,
        /// The operator's reason.
        reason: String,
        /// The secret of its duel, if that was dealt.
        secret: Option<String>,
        /// The entrant's signature, if it is not the operator who withdraws it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signed: Option<EntrantSignature>,
    },
    /// The first entry takes an empty throne.
    Genesis {
        /// The entry.
        key: EntryKey,
    },
    /// A round is dealt.
    Deal {
        /// The entry.
        key: EntryKey,
        /// The public randomness, which only a duel's first deal has.
        entropy: Option<Drawn>,
        /// The hash of the round's jobs.
        deal_sha256: Sha256,
    },
    /// The last deal has its result.
    Round {
        /// The entry.
        key: EntryKey,
        /// Both sides' scores.
        scores: Pair,
        /// The tally, in a lane whose rounds are made of units.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        count: Option<Count>,
        /// The lead on each unit in millionths, under a rule that bets on them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        leads: Vec<i32>,
        /// The ids of the questions whose answers its evidence gives away.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        exposed: Vec<String>,
    },
    /// A round could not be played, through no fault of either entry.
    Deferral {
        /// The entry.
        key: EntryKey,
        /// What went wrong.
        delay: Delay,
        /// When it will be tried again.
        retry_at: Time,
    },
    /// An entry that was deferred too often waits for the operator.
    Park {
        /// The entry.
        key: EntryKey,
    },
    /// A parked entry rejoins the queue.
    Resume {
        /// The entry.
        key: EntryKey,
    },
    /// A duel ends with no verdict, and its entry keeps its place. See [`VoidReason`](crate::VoidReason).
    Void {
        /// The entry.
        key: EntryKey,
        /// The secret that it was dealt from.
        secret: String,
        /// The hash of the next entry's secret.
        commitment: Sha256,
    },
    /// A duel has its verdict.
    Duel {
        /// The entry.
        key: EntryKey,
        /// The secret that it was dealt from.
        secret: String,
    },
    /// The King leaves the throne.
    Vacate {
        /// The operator's reason.
        reason: String,
    },
    /// A past champion leaves the line.
    Retire {
        /// The entry.
        key: EntryKey,
        /// The operator's reason.
        reason: String,
    },
    /// A person has read a champion, and takes it into the product.
    Ship {
        /// The digest of the files that were read.
        digest: String,
        /// Who read them.
        reviewer: String,
    },
    /// A season's standings are fixed, and the next begins.
    Season {
        /// The hash of the private materials that are published with it.
        revealed: Option<Sha256>,
        /// Whether its event has every entrant's row, and not only the paid places.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        leaderboard: bool,
    },
    /// The ledger is handed to another signing key.
    Rotate {
        /// That key's public half.
        key: String,
        /// The hash of the next entry's secret, which comes from that key.
        commitment: Sha256,
    },
    /// An epoch is scored.
    Epoch(Settlement),
}

/// An entry, as it joins the queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewEntry {
    /// Who entered it.
    pub entrant: String,
    /// The hash of its files.
    pub digest: Sha256,
    /// The hash of the archive that is published with its verdict.
    pub bundle_sha256: Sha256,
    /// The hash of its sealed keys.
    pub seal_sha256: Option<Sha256>,
    /// The key that they were sealed to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room_key: Option<RoomKey>,
    /// The public key whose holder alone may reseal it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// A hash that two entries share if they are duplicates.
    pub fingerprint: Sha256,
    /// Whether it holds no code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub data: bool,
    /// Whether it is the operator's baseline, which is never paid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub baseline: bool,
    /// The screening rules that hold it for the operator.
    pub review: Vec<String>,
    /// The hash of the next entry's secret.
    pub commitment: Sha256,
    /// Where on the Hub it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Who sent it. An entry that was committed on a chain does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_by: Option<Sender>,
    /// When its upload was acknowledged, which is what a season's deadline is compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received: Option<Time>,
}

/// Where on the Hub an entry came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    /// The model, as `owner/name`.
    pub repo: String,
    /// Its commit.
    pub revision: String,
    /// The block of its entrant's commitment, unless the operator submitted it.
    pub block: Option<u64>,
}

impl Action {
    /// The action that a record holds.
    pub fn of(record: &Record) -> Result<Self, Box<Difference>> {
        Self::deserialize(record.act.as_ref().unwrap_or_default()).map_err(|error| {
            Difference::new("act", error.to_string(), "one that this version knows")
        })
    }

    /// The entrant's signature that it carries, if it has one.
    pub fn entrant_signature(&self) -> Option<&EntrantSignature> {
        match self {
            Self::Register { signed, .. } => Some(signed),
            Self::Entry(entry) => entry.sent_by.as_ref()?.signature(),
            Self::Withdrawal { signed, .. } => signed.as_ref(),
            _ => None,
        }
    }

    /// The `kind` of its record.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Contract { .. } => "contract",
            Self::Register { .. } => "register",
            Self::Rebind { .. } => "rebind",
            Self::Ban { .. } => "ban",
            Self::Entry(_) => "entry",
            Self::Refusal { .. } => "refusal",
            Self::Schedule { .. } => "schedule",
            Self::Approval { .. } => "approval",
            Self::Reseal { .. } => "reseal",
            Self::Withdrawal { .. } => "withdrawal",
            Self::Genesis { .. } => "genesis",
            Self::Deal { .. } => "deal",
            Self::Round { .. } => "round",
            Self::Deferral { .. } => "deferral",
            Self::Park { .. } => "park",
            Self::Resume { .. } => "resume",
            Self::Void { .. } => "void",
            Self::Duel { .. } => "duel",
            Self::Vacate { .. } => "vacate",
            Self::Retire { .. } => "retire",
            Self::Ship { .. } => "ship",
            Self::Season { .. } => "season",
            Self::Rotate { .. } => "rotate",
            Self::Epoch(_) => "epoch",
        }
    }
}

/// The hash that binds the operator to a secret.
pub fn commitment_to(secret: &str) -> Sha256 {
    Sha256::new(ids::hash(&[secret]))
}

pub(crate) const RESEAL: &str = "dethrone-reseal/1";

/// What an entry's owner signs. A new seal leaves the digest as it was, so anyone could make one.
pub(crate) fn reseal_statement(digest: &str, seal_sha256: &str, room_key: &RoomKey) -> String {
    format!("{digest}|{seal_sha256}|{room_key}")
}

/// The owner's signature of a new seal for the entry with this digest.
pub fn reseal_proof(owner: &SigningKey, digest: &str, seal: &str, room_key: &RoomKey) -> String {
    owner.sign(
        RESEAL,
        &reseal_statement(digest, &dethrone_ledger::sha256(seal.trim().as_bytes()), room_key),
    )
}
