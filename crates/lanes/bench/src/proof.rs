//! A proof and its trace, as they are published and hashed.
//!
//! Each version's fields are frozen. Both are hashed from their parsed values, in which a number
//! keeps its kind: `0` and `0.0` differ.

use dethrone_net::chat::{Message, Role};
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::commit::hash;
use crate::quote::Quote;

/// The first has no `version` and no `confined`.
pub const VERSION: u32 = 2;

pub const MAX_PROOF_BYTES: u64 = 4 << 20;
pub const MAX_TRACE_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    pub epoch: u64,
    pub nonce: String,
    pub hotkey: String,
    pub source_hash: String,
    pub weights_hash: String,
    pub model_id: String,
    pub results: Vec<Answer>,
    pub total_cost_usd: Number,
    pub n_calls: u64,
    pub call_log_hash: String,
    pub measurement: String,
    /// Whether the agent ran in the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confined: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub benchmark: String,
    pub task_id: String,
    pub answer: String,
    pub cost_usd: Number,
}

/// One entry of a trace. The runtime writes it, and the agent has no say in its label or its cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub task_id: String,
    pub model: String,
    /// Every message before the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Message>,
    /// The last message.
    pub prompt: String,
    /// Its role, if that is not the user's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    pub response: String,
    pub cost_usd: Number,
}

impl Proof {
    /// The hash of all of it but the quote, which it takes out.
    pub fn unquote(&mut self) -> (Option<Quote>, String) {
        (self.quote.take(), hash(self))
    }
}

impl Call {
    pub fn messages(&self) -> impl Iterator<Item = &str> {
        self.earlier.iter().map(|message| &*message.content).chain([&*self.prompt])
    }
}

pub fn trace_hash(trace: &[Call]) -> String {
    hash(&trace)
}

pub fn proof_path(epoch: u64) -> String {
    format!("proofs/{epoch}.json")
}

pub fn trace_path(epoch: u64) -> String {
    format!("traces/{epoch}.json")
}

pub(crate) fn dollars(cost: &Number) -> f64 {
    cost.as_f64().unwrap_or(f64::NAN)
}

pub(crate) fn total<'a>(calls: impl IntoIterator<Item = &'a Call>) -> f64 {
    calls.into_iter().fold(0.0, |sum, call| sum + dollars(&call.cost_usd))
}
