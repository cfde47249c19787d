//! The public randomness that deals a duel, as a ledger records it.

use serde::{Deserialize, Serialize};

/// Where an arena takes its randomness from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The operator's own machine. Nothing shows that the operator did not choose the value.
    #[default]
    Local,
    /// A round of drand's quicknet, a public randomness beacon.
    Drand,
    /// The hash of a Bittensor block.
    Bittensor,
}

/// One random value, in the shape of a published event's `seed`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drawn {
    /// The block's height, or the round of drand. It is zero for a source that has neither.
    pub block: u64,
    /// The random value, as `0x` and 64 hex digits.
    pub hash: String,
    /// The signature that proves a round of drand. Other sources have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl Source {
    /// A short description of the source, for people to read.
    pub fn label(self) -> &'static str {
        match self {
            Self::Local => "local (operator-trusted)",
            Self::Drand => "a round of drand's quicknet",
            Self::Bittensor => "a Bittensor block's hash",
        }
    }
}
