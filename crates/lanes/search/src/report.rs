//! What one pool job returns.

use std::collections::BTreeMap;

use dethrone_lane::{Evidence, Gate};
use serde::{Deserialize, Serialize};

use crate::Transcript;
use crate::pace::Pace;
use crate::play::FailureKind;
use crate::providers::Operation;
use crate::score::{self, PoolScore};

const GATE: &str = "A side's gate is its quality without the credit for speed. Under the pool's threshold its claim on the pool shrinks, and at 0.05 under it \
    has none. The pool is divided by the two claims, so a side under the threshold still earns all of it if its rival has no claim.";

/// The evidence that one side's job in one pool returns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    /// The hash of the scorer policy, computed where the job ran. It covers the routes too.
    pub policy_hash: String,
    /// The tasks, the answers and everything else that the scorer reads.
    pub transcript: Transcript,
    /// How fast each operation's provider was during the job.
    pub pace: BTreeMap<Operation, Pace>,
    /// Upstream's own score, if it was executed. Its numbers are the ones that stand.
    pub upstream: Option<PoolScore>,
    /// The tasks that were played again, by id, each with the faults of the host that made that necessary.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub replays: BTreeMap<String, Vec<String>>,
    /// How the agent failed in each task that it did not answer, by id. What it said of that stays in the log.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failures: BTreeMap<String, FailureKind>,
}

impl Evidence for Report {
    fn validate(&self) -> Result<(), Box<dyn std::error::Error>> {
        Ok(self.transcript.validate()?)
    }

    fn policy_hash(&self) -> &str {
        &self.policy_hash
    }

    fn gate(&self) -> Option<Gate> {
        let pool = self.transcript.pool;
        let value = self
            .upstream
            .as_ref()
            .map_or_else(|| score::score(&self.transcript).q_gate, |score| score.q_gate);
        Some(Gate {
            part: pool.name().into(),
            value,
            threshold: pool.quality_threshold(),
            meaning: GATE,
        })
    }

    fn transcript(&self) -> Option<&impl Serialize> {
        Some(&self.transcript)
    }
}
