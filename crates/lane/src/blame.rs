//! Failures that are not an entry's own. Those are part of its evidence instead.

use std::fmt;

use dethrone_sandbox::SandboxError;
use serde::{Deserialize, Serialize};

use crate::{Cause, Delay};

/// A failure to play a job that is not the doing of the entry's code.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// One side's key failed. That side scores zero, and the duel is decided.
    #[error(transparent)]
    Credential(CredentialFailure),
    /// A service failed a control request made with this side's key. The duel is deferred.
    #[error("{provider} failed a control request for {service}: {reason}")]
    Outage {
        /// The provider that runs the service.
        provider: String,
        /// The service that failed, as [`Runner::control`](crate::Runner::control) is given it.
        service: String,
        /// How it failed.
        reason: String,
    },
    /// The operator's machines failed, or the cause is unclear. The duel is deferred.
    #[error("{0}")]
    Infrastructure(String),
    /// This machine lacks something that the user must install or choose. It defers a duel too.
    #[error("{0}")]
    Setup(String),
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

/// A failure of the key that an entrant gave for a provider.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("its {provider} key {cause}")]
pub struct CredentialFailure {
    /// The provider that the key is for.
    pub provider: String,
    /// What is wrong with the key.
    pub cause: Credential,
}

/// What is wrong with an entrant's key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    /// The entry came without the key.
    Absent,
    /// The room cannot open the seal that holds it.
    Unreadable,
    /// It was sealed for other files than this entry's.
    NotBoundToBundle,
    /// It does not work, for a reason that no other variant names.
    Invalid,
    /// The provider refused it.
    Unauthorized,
    /// Its account is out of credit.
    PaymentRequired,
    /// The provider still limited its rate after retries.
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

/// How many runs in a row an outage must meet one side's key, while the other side's key works,
/// before it is that key's fault.
pub const RUNS_TO_BLAME_A_KEY: u32 = 3;

impl From<Fault> for crate::Error {
    fn from(fault: Fault) -> Self {
        if matches!(fault, Fault::Credential(_) | Fault::Setup(_)) {
            Self::input(fault)
        } else {
            Self::host(fault)
        }
    }
}

impl From<SandboxError> for Fault {
    fn from(error: SandboxError) -> Self {
        if error.needs_setting_up() {
            Self::Setup(error.to_string())
        } else {
            Self::infrastructure(error)
        }
    }
}
