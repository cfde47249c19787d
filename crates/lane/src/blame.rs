//! Failures that are not an entry's own. Those are part of its evidence instead.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Cause, Delay};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// That side scores zero, and the duel is decided.
    #[error(transparent)]
    Credential(CredentialFailure),
    /// A service failed a control request made with this side's key. The duel is deferred.
    #[error("{provider} failed a control request for {service}: {reason}")]
    Outage { provider: String, service: String, reason: String },
    /// Ours, or unclear. The duel is deferred.
    #[error("{0}")]
    Infrastructure(String),
}

impl From<Fault> for Delay {
    fn from(fault: Fault) -> Self {
        let cause = if matches!(fault, Fault::Outage { .. }) {
            Cause::Outage
        } else {
            Cause::Infrastructure
        };
        Self { cause, reason: fault.to_string() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("its {provider} key {cause}")]
pub struct CredentialFailure {
    pub provider: String,
    pub cause: Credential,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    Absent,
    Unreadable,
    NotBoundToBundle,
    Invalid,
    Unauthorized,
    PaymentRequired,
    RateLimited,
}

impl fmt::Display for Credential {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Absent => "is missing",
            Self::Unreadable => "cannot be opened by the room",
            Self::NotBoundToBundle => "is bound to other files",
            Self::Invalid => "does not work",
            Self::Unauthorized => "was refused",
            Self::PaymentRequired => "is out of credit",
            Self::RateLimited => "was still rate-limited after retries",
        })
    }
}

impl Fault {
    /// A fault of this machine, or one whose owner is unclear.
    pub fn infrastructure(cause: impl fmt::Display) -> Self {
        Self::Infrastructure(cause.to_string())
    }
}

/// An outage that meets one side's key this many runs in a row, while the other side's key works,
/// is that key's fault.
pub const RUNS_TO_BLAME_A_KEY: u32 = 3;

impl From<Fault> for crate::Error {
    fn from(fault: Fault) -> Self {
        if matches!(fault, Fault::Credential(_)) { Self::input(fault) } else { Self::host(fault) }
    }
}
