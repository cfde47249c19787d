//! A proof and its trace, as they are published and hashed.
//!
//! Each version's fields are frozen. Both are hashed from their parsed values, in which a number
//! keeps its kind: `0` and `0.0` differ.

use dethrone_net::chat::{Message, Role};
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::commit::hash;
use crate::quote::Quote;

/// The version of the proofs that the runtime writes.
///
/// The first version has no `version` and no `confined`.
pub const VERSION: u32 = 2;

/// The size limit of a published proof.
pub const MAX_PROOF_BYTES: u64 = 4 << 20;
/// The size limit of a published trace.
pub const MAX_TRACE_BYTES: u64 = 16 << 20;

/// The record of one run: who ran which artifact in which epoch, its answers and their cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    /// The version of the format. A proof of the first version has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    /// The number of the epoch whose tasks were run.
    pub epoch: u64,
    /// That epoch's [nonce](crate::Epoch::nonce).
    pub nonce: String,
    /// The public key of the miner that the run was for.
    pub hotkey: String,
    /// The SHA-256 of the source that ran.
    pub source_hash: String,
    /// The SHA-256 of the weights that it was given.
    pub weights_hash: String,
    /// The miner's own label for its agent, which has no part in the score.
    pub model_id: String,
    /// The answer to each task.
    pub results: Vec<Answer>,
    /// The cost of all the calls in the trace, in dollars.
    pub total_cost_usd: Number,
    /// How many calls the trace holds.
    pub n_calls: u64,
    /// The hash of the trace, from [`trace_hash`].
    pub call_log_hash: String,
    /// The [measurement](crate::contest::Suite::measurement) of the suite and runtime that ran.
    pub measurement: String,
    /// Whether the agent ran in the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confined: Option<bool>,
    /// The platform's attestation of all the other fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
}

/// An agent's result on one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The name of the benchmark that the task is from.
    pub benchmark: String,
    /// The task that was answered.
    pub task_id: String,
    /// The text that the agent returned. It is empty if the agent failed.
    pub answer: String,
    /// The cost of the calls for this task, in dollars.
    pub cost_usd: Number,
}

/// One model call in a trace.
///
/// The runtime writes it, and the agent has no say in its task or its cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// The task that the agent was working on.
    pub task_id: String,
    /// The model that was called.
    pub model: String,
    /// Every message before the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Message>,
    /// The last message.
    pub prompt: String,
    /// The role of the last message, if that is not the user's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// The model's reply, as the agent received it.
    pub response: String,
    /// What the call cost, in dollars.
    pub cost_usd: Number,
}

impl Proof {
    /// Takes the quote out of the proof, and returns it with the hash of all that is left.
    pub fn unquote(&mut self) -> (Option<Quote>, String) {
        (self.quote.take(), hash(self))
    }
}

impl Call {
    /// The text of every message that was sent, in order.
    pub fn messages(&self) -> impl Iterator<Item = &str> {
        self.earlier.iter().map(|message| &*message.content).chain([&*self.prompt])
    }
}

/// The hash by which a proof names its trace.
pub fn trace_hash(trace: &[Call]) -> String {
    hash(&trace)
}

/// Where a miner's repository holds its proof of `epoch`.
pub fn proof_path(epoch: u64) -> String {
    format!("proofs/{epoch}.json")
}

/// Where a miner's repository holds its trace of `epoch`.
pub fn trace_path(epoch: u64) -> String {
    format!("traces/{epoch}.json")
}

pub(crate) fn dollars(cost: &Number) -> f64 {
    cost.as_f64().unwrap_or(f64::NAN)
}

pub(crate) fn total<'a>(calls: impl IntoIterator<Item = &'a Call>) -> f64 {
    calls.into_iter().fold(0.0, |sum, call| sum + dollars(&call.cost_usd))
}
