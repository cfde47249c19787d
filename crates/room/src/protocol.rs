//! What a room and its client say to each other.

use dethrone_attest::Quoted;
use dethrone_attest::seal::{Profile, RoomKey};
use dethrone_lane::{Credential, CredentialFailure, Fault};
use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

/// The environment variable that holds the text of the [`Secret`].
pub const SECRET_VARIABLE: &str = "KATA_ROOM_AUTH_SECRET";

pub(crate) const SIGNATURE: &str = "x-kata-signature";

/// 32 bytes in hex, for a room to put in the quote of its key.
pub(crate) const CHALLENGE: &str = "x-dethrone-challenge";

/// What a failure names as its provider when the seal itself is at fault.
pub(crate) const SEALED: &str = "sealed";

/// The key that signs requests to a room. It is shared by the room and whoever may send it jobs.
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

/// The body of `POST /run`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunRequest {
    #[serde(with = "hex")]
    pub nonce: Vec<u8>,
    pub issued_at: u64,
    pub expires_at: u64,
    pub project_key: Option<String>,
    pub sealed_key: Option<String>,
    /// A gzip tar, in base64.
    pub bundle: Option<String>,
    pub bundle_sha256: String,
}

/// The body of `POST /result`. It has no `nonce`, so that it can never be replayed as a job.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ResultRequest {
    #[serde(with = "hex")]
    pub result_of: Vec<u8>,
    pub issued_at: u64,
    pub expires_at: u64,
}

/// What a room says of itself, in reply to `GET /pubkey`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Introduction {
    /// The key to which contestants seal.
    pub pubkey: RoomKey,
    /// The quote that vouches for the key.
    #[serde(flatten)]
    pub quoted: Quoted,
    /// The hash of the lane's rules that the room plays under. It is not attested here, but lets a
    /// client notice a mismatch before paying for a job.
    pub policy_hash: Option<String>,
    /// What the room takes in a seal. This is not attested either.
    pub credentials: Option<Profile>,
}

/// A `project_key`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task<J> {
    Play(J),
    /// Whether this service works with the sealed keys.
    Control(String),
}

/// A `report`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum Report<E> {
    Ok {
        evidence: E,
    },
    CredentialFailure {
        reason: Credential,
        provider: String,
        detail: String,
    },
    Outage {
        provider: String,
        service: String,
        reason: String,
    },
    /// Its cause stays in the room's own log.
    Infrastructure,
    Control {
        works: bool,
    },
}

impl Secret {
    /// Makes a secret from `text` without its surrounding whitespace, or returns `None` if it is
    /// blank.
    pub fn new(text: &str) -> Option<Self> {
        Hmac::new_from_slice(Some(text.trim()).filter(|text| !text.is_empty())?.as_bytes())
            .ok()
            .map(Self)
    }

    /// Reads the secret from [`SECRET_VARIABLE`], or returns `None` if that is unset or blank.
    pub fn from_environment() -> Option<Self> {
        Self::new(&std::env::var(SECRET_VARIABLE).ok()?)
    }

    /// Returns the signature of a request's body: its HMAC-SHA256, in hex.
    pub fn sign(&self, body: &[u8]) -> String {
        hex::encode(self.0.clone().chain_update(body).finalize().into_bytes())
    }

    pub(crate) fn has_signed(&self, body: &[u8], signature: &[u8]) -> bool {
        self.0.clone().chain_update(body).verify_slice(signature).is_ok()
    }
}

impl<E> From<Fault> for Report<E> {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Credential(failure) => Self::CredentialFailure {
                detail: failure.to_string(),
                reason: failure.cause,
                provider: failure.provider,
            },
            Fault::Outage { provider, service, reason } => {
                Self::Outage { provider, service, reason }
            }
            Fault::Infrastructure(_) | Fault::Setup(_) => Self::Infrastructure,
        }
    }
}

impl<E> Report<E> {
    pub fn into_evidence(self) -> Result<E, Fault> {
        Err(match self {
            Self::Ok { evidence } => return Ok(evidence),
            Self::CredentialFailure { reason, provider, .. } => {
                Fault::Credential(CredentialFailure { provider, cause: reason })
            }
            Self::Outage { provider, service, reason } => {
                Fault::Outage { provider, service, reason }
            }
            Self::Infrastructure | Self::Control { .. } => {
                Fault::Infrastructure("the room could not play the job; its log says why".into())
            }
        })
    }
}
