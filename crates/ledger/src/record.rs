//! One line of the index.

use dethrone_rules::canonical;
use dethrone_rules::ids::Party;
use dethrone_rules::units::Tally;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{PublicKey, SigningKey};

const DOMAIN: &str = "dethrone-record/1";

/// The published columns, then ours, which a published-format store lacks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: u64,
    pub block: u64,
    pub event_id: String,
    pub kind: String,
    pub finished_at: String,
    pub dethroned: bool,
    pub king: Option<Party>,
    pub challenger: Option<Party>,
    pub king_score: Option<f64>,
    pub challenger_score: Option<f64>,
    #[serde(flatten)]
    pub tally: Tally,

    /// What was done. The rest of the record follows from this and the records before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub act: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_sha256: Option<String>,
    /// The root of the tree of all earlier records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<String>,
    /// Vouches for the record until a checkpoint covers it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl Record {
    /// Without its line feed.
    pub fn line(&self) -> String {
        canonical::compact(self).expect("a record's keys are text")
    }

    pub fn sign(&mut self, key: &SigningKey) {
        self.signature = Some(key.sign(DOMAIN, &self.unsigned()));
    }

    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        self.signature
            .as_ref()
            .is_some_and(|signature| key.has_signed(DOMAIN, &self.unsigned(), signature))
    }

    fn unsigned(&self) -> String {
        Self { signature: None, ..self.clone() }.line()
    }
}
