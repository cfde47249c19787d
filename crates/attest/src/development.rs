//! The platform of a machine without TDX: a software key, which anyone can make.
//!
//! Its quotes exercise the protocol. They show nothing about what ran.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use crate::{AttestError, ReportData};

/// No hardware quote starts like this, since its first two bytes are a small version number.
const MARK: &[u8] = b"dethrone-development-quote/1";

/// A software key that signs stand-in quotes on a machine without TDX. They prove nothing.
pub struct DevelopmentKey(SigningKey);

impl DevelopmentKey {
    /// Makes the Ed25519 key whose secret is `seed`.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// Returns a signed stand-in quote that carries `report_data`.
    pub fn quote(&self, report_data: &ReportData) -> Vec<u8> {
        let signed = [MARK, self.0.verifying_key().as_bytes(), report_data].concat();
        [&signed[..], &self.0.sign(&signed).to_bytes()].concat()
    }
}

pub(crate) fn is_development(quote: &[u8]) -> bool {
    quote.starts_with(MARK)
}

pub(crate) fn open(quote: &[u8]) -> Result<ReportData, AttestError> {
    let opened = || {
        let (signed, signature) = quote.split_last_chunk()?;
        let (key, report_data) = signed.strip_prefix(MARK)?.split_first_chunk()?;
        VerifyingKey::from_bytes(key)
            .ok()?
            .verify_strict(signed, &Signature::from_bytes(signature))
            .ok()?;
        report_data.try_into().ok()
    };
    opened().ok_or_else(|| AttestError::NotGenuine("its development signature is wrong".into()))
}
