//! One line of the index.

use dethrone_rules::canonical;
use dethrone_rules::ids::Party;
use dethrone_rules::units::Tally;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{PublicKey, SigningKey};

const DOMAIN: &str = "dethrone-record/1";

/// One line of the index, which sums up one event.
///
/// The published format's columns come first. A store in that format lacks the fields from `act`
/// on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Its position in the index, counted from 1.
    pub seq: u64,
    /// The block that the event belongs to. An arena writes the record's `seq` here.
    pub block: u64,
    /// The id of the event, which names the file that holds its details.
    pub event_id: String,
    /// The kind of action that it records.
    pub kind: String,
    /// When the event ended, as a timestamp.
    pub finished_at: String,
    /// Whether the event changed who is King.
    pub dethroned: bool,
    /// The King that the event concerns, if any.
    pub king: Option<Party>,
    /// The entry that the event concerns, such as a duel's challenger or the King's heir.
    pub challenger: Option<Party>,
    /// The King's score, if the event has one. For a duel, it is the mean.
    pub king_score: Option<f64>,
    /// The challenger's score, if the event has one. For a duel, it is the mean.
    pub challenger_score: Option<f64>,
    /// How a duel's units ended, counted from the challenger's side.
    #[serde(flatten)]
    pub tally: Tally,

    /// What was done. The rest of the record follows from this and the records before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub act: Option<Value>,
    /// The SHA-256 of the event's file, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_sha256: Option<String>,
    /// The root of the tree of all earlier records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<String>,
    /// The ledger key's signature, which vouches for the record until a checkpoint covers it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl Record {
    /// Returns the record as the index stores it: canonical JSON, without the line feed.
    pub fn line(&self) -> String {
        canonical::compact(self).expect("a record's keys are text")
    }

    /// Signs all the other fields with `key`, in place of any earlier signature.
    pub fn sign(&mut self, key: &SigningKey) {
        self.signature = Some(key.sign(DOMAIN, &self.unsigned()));
    }

    /// Whether it carries `key`'s signature over all its other fields.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        self.signature
            .as_ref()
            .is_some_and(|signature| key.has_signed(DOMAIN, &self.unsigned(), signature))
    }

    fn unsigned(&self) -> String {
        Self { signature: None, ..self.clone() }.line()
    }
}
