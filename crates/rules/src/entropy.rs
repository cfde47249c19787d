//! The public randomness that deals a duel, as a ledger records it.

use serde::{Deserialize, Serialize};

/// Where an arena takes its randomness from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Nothing shows that the operator did not choose the value.
    #[default]
    Local,
    Drand,
    Bittensor,
}

/// One random value, in the shape of a published event's `seed`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drawn {
    /// A height, or a round of drand. Zero for a source that has neither.
    pub block: u64,
    /// `0x` and 64 hex digits.
    pub hash: String,
    /// Only drand's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl Source {
    pub fn label(self) -> &'static str {
        match self {
            Self::Local => "local (operator-trusted)",
            Self::Drand => "a round of drand's quicknet",
            Self::Bittensor => "a Bittensor block's hash",
        }
    }
}
