//! Checks what a room proves about itself, and encrypts keys that only a room can open.
//!
//! A room is a confidential virtual machine (Intel TDX, booted by dstack) that plays jobs. Its
//! proof is a quote: a statement, signed by the hardware, of what it booted. A room gets quotes
//! through [`guest`], and contestants encrypt their keys to it with [`seal`].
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

/// Why a quote, or a receipt that holds one, is not accepted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AttestError {
    /// The quote failed verification, for the reason given.
    #[error("the quote is not genuine: {0}")]
    NotGenuine(String),
    /// The quote is from an SGX enclave instead of a TDX virtual machine.
    #[error("the quote is from SGX, and a room must run under TDX")]
    NotTdx,
    /// Intel gives the platform this patch status, which is not in [`ACCEPTED_STATUSES`].
    #[error("the platform's TCB status is {0}, which is not accepted")]
    Status(String),
    /// The quote was signed by a [`DevelopmentKey`], and the policy does not allow that.
    #[error("the quote is from the development platform, a software key that proves nothing")]
    Development,
    /// A hardware quote came without the statements from Intel that are needed to check it.
    #[error("there is no collateral to check the quote with")]
    NoCollateral,
    /// The event log is malformed, or lacks a boot event or repeats one.
    #[error("the event log {0}")]
    EventLog(String),
    /// The compose file is missing or malformed, or its hash does not fix what runs.
    #[error("the compose file {0}")]
    Compose(String),
    /// A value differs from the one that is required.
    #[error("{what} is {found}, but must be {expected}")]
    Mismatch {
        /// Which value was compared.
        what: &'static str,
        /// The value that was seen, which may be cut short.
        found: String,
        /// The value that is required.
        expected: String,
    },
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

/// Joins two hashes into the 64 bytes that a quote carries.
pub fn report_data(first: [u8; 32], second: [u8; 32]) -> ReportData {
    std::array::from_fn(|at| [first, second][at / 32][at % 32])
}
