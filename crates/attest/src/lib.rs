//! What a room can prove, and what only a room can open.
//!
//! A [`Quoted`] value is anyone's claim. [`Policy::admit`] turns it into [`Attested`], and
//! [`Receipt::verify`] turns a room's reply into a [`VerifiedReport`]. Nothing else makes either.

pub mod collateral;
mod compose;
mod development;
mod event_log;
pub mod guest;
mod policy;
mod quote;
pub mod receipt;
pub mod seal;

pub use compose::check_compose;
pub use development::DevelopmentKey;
pub use event_log::{Boot, KeyProvider};
pub use policy::{Approved, Attested, Platform, Policy, Quoted};
pub use quote::{ACCEPTED_STATUSES, Genuine, OsImage, Registers};
pub use receipt::{Receipt, VerifiedReport};

/// The 64 bytes that a guest has its quote carry.
pub type ReportData = [u8; 64];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AttestError {
    #[error("the quote is not genuine: {0}")]
    NotGenuine(String),
    #[error("the quote is from SGX, and a room must run under TDX")]
    NotTdx,
    #[error("the platform's TCB status is {0}, which is not accepted")]
    Status(String),
    #[error("the quote is from the development platform, a software key that proves nothing")]
    Development,
    #[error("there is no collateral to check the quote with")]
    NoCollateral,
    #[error("the event log {0}")]
    EventLog(String),
    #[error("the compose file {0}")]
    Compose(String),
    #[error("{what} is {found}, but must be {expected}")]
    Mismatch { what: &'static str, found: String, expected: String },
}

fn expect(what: &'static str, found: &str, expected: &str) -> Result<(), AttestError> {
    if found.eq_ignore_ascii_case(expected) {
        return Ok(());
    }
    // What was found may be a stranger's text, of any length.
    Err(AttestError::Mismatch {
        what,
        found: found.chars().take(200).collect(),
        expected: expected.into(),
    })
}

/// Two hashes side by side.
pub fn report_data(first: [u8; 32], second: [u8; 32]) -> ReportData {
    std::array::from_fn(|at| [first, second][at / 32][at % 32])
}
