//! Everything that can happen in an arena. An entry is named by its `key`.

use dethrone_attest::seal::RoomKey;
use dethrone_chain::Drawn;
use dethrone_duel::{Delay, Part, Side, Sides};
use dethrone_ledger::SigningKey;
use dethrone_rules::crown::Pair;
use dethrone_rules::ids;
use dethrone_rules::units::Count;
use serde::{Deserialize, Serialize};

use crate::{Contract, Settlement};

/// A `commitment` is the hash of the secret that the *next* entry's duel will be dealt from, so the
/// operator is bound to it before knowing the entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Act {
    Contract {
        contract: Contract,
        commitment: String,
    },
    Entry {
        entrant: String,
        digest: String,
        /// Of the archive that is published with the verdict.
        bundle_sha256: String,
        seal_sha256: Option<String>,
        /// The key that it was sealed to.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        room_key: Option<RoomKey>,
        /// The public key whose holder alone may reseal it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        owner: Option<String>,
        /// Two entries with the same one are duplicates.
        fingerprint: String,
        /// Whether it holds no code.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        data: bool,
        /// The screening rules that hold it for the operator.
        review: Vec<String>,
        commitment: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        origin: Option<Origin>,
    },
    /// A commitment on the chain that did not become an entry.
    Refusal {
        entrant: String,
        origin: Origin,
        reason: String,
    },
    /// Names the block, still to come, whose hash will deal an entry's duel.
    Schedule {
        key: String,
        block: u64,
    },
    Approval {
        key: String,
    },
    /// Replaces a stale seal, of an open entry or a champion, with one for the current key.
    Reseal {
        key: String,
        seal_sha256: String,
        proof: Option<String>,
    },
    /// It reveals the secret of a duel that was dealt.
    Withdrawal {
        key: String,
        reason: String,
        secret: Option<String>,
    },
    Genesis {
        key: String,
    },
    /// One for each round. Only a duel's first has entropy.
    Deal {
        key: String,
        entropy: Option<Drawn>,
        deal_sha256: String,
    },
    /// The result of the last deal.
    Round {
        key: String,
        scores: Pair,
        /// For a lane whose rounds are made of units.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        count: Option<Count>,
    },
    Deferral {
        key: String,
        delay: Delay,
        retry_at: String,
    },
    Park {
        key: String,
    },
    Resume {
        key: String,
    },
    /// Ends a duel whose King or questions have changed, or that had too many void units. The entry keeps its place.
    Void {
        key: String,
        secret: String,
        commitment: String,
    },
    /// The verdict.
    Duel {
        key: String,
        secret: String,
    },
    Vacate {
        reason: String,
    },
    Retire {
        key: String,
        reason: String,
    },
    /// A person has read the champion with this digest, and takes it into the product.
    Ship {
        digest: String,
        reviewer: String,
    },
    /// Fixes a season's standings, and begins the next.
    Season {
        /// The hash of the private materials that are published with it.
        revealed: Option<String>,
    },
    Epoch(Settlement),
}

/// Where on the Hub an entry came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    pub repo: String,
    pub revision: String,
    /// The block of its entrant's commitment, unless the operator submitted it.
    pub block: Option<u64>,
}

/// What a round's event adds to its act.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RoundDetail {
    /// Its files, in dealt order.
    pub evidence: Sides<Vec<String>>,
    pub parts: Sides<Vec<Part>>,
}

/// One evidence file. It says whose it is, so that it can stand for no other entry, side or deal.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exhibit<E> {
    pub deal_sha256: String,
    pub digest: String,
    pub side: Side,
    /// From rooms, the receipt of each attempt at the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<E>,
    /// Instead, in a lane whose jobs are small units: the evidence of several, in dealt order.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<E>,
}

impl Act {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Contract { .. } => "contract",
            Self::Entry { .. } => "entry",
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
            Self::Epoch(_) => "epoch",
        }
    }
}

pub(crate) fn commitment_to(secret: &str) -> String {
    ids::hash(&[secret])
}

pub(crate) const RESEAL: &str = "dethrone-reseal/1";

/// What an entry's owner signs. A new seal leaves the digest as it was, so anyone could make one.
pub(crate) fn reseal_statement(digest: &str, seal_sha256: &str, room_key: &RoomKey) -> String {
    format!("{digest}|{seal_sha256}|{room_key}")
}

pub fn reseal_proof(owner: &SigningKey, digest: &str, seal: &str, room_key: &RoomKey) -> String {
    owner.sign(
        RESEAL,
        &reseal_statement(digest, &dethrone_ledger::sha256(seal.trim().as_bytes()), room_key),
    )
}
