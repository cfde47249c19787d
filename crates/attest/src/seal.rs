//! A contestant's keys, encrypted to a room and bound to one bundle.
//!
//! The cipher is ECIES over secp256k1, with HKDF-SHA256 and AES-256-GCM under a 16-byte nonce.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use dethrone_rules::ids::is_hex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::{ReportData, report_data};

const MAX_KEY_CHARACTERS: usize = 8192;
const MAX_PROVIDER_CHARACTERS: usize = 64;

/// API keys, by the id of their provider. Each is wiped when it is dropped.
pub type Keys = BTreeMap<String, SecretString>;

/// What a room expects to find in a seal. The seal itself never chooses.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Profile {
    /// Version 1: one key, for any provider.
    Single,
    /// Version 2: exactly these providers' keys.
    Named {
        /// The profile's name, which the seal must repeat.
        name: String,
        /// The ids of the providers that each need a key.
        providers: BTreeSet<String>,
    },
}

/// The private key that opens seals. Only a room holds one.
pub struct SealingKey(Zeroizing<[u8; 32]>, RoomKey);

/// The public half of a [`SealingKey`], to which contestants seal. It is compressed, and written in
/// hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoomKey(#[serde(with = "hex")] [u8; 33]);

/// The content of a seal that has been decrypted and checked.
pub struct Opened {
    /// The contestant's API keys.
    pub keys: Keys,
    /// The digest of the only bundle that may use the keys.
    pub bundle_binding: String,
}

/// Why a seal could not be made or opened. No message holds any part of a key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SealError {
    /// The seal is not hex, is damaged, or was made for another room's key.
    #[error("it does not decrypt with this room's key")]
    Undecryptable,
    /// The content does not have the form or the providers that the [`Profile`] requires.
    #[error("it is not a credential of the version, profile and providers that this room takes")]
    Misshapen,
    /// A provider's id is not well formed.
    #[error(
        "a provider's id is a lowercase letter, then up to 63 lowercase letters, digits, `_` or `-`"
    )]
    Provider,
    /// An API key is too short or too long, or holds a control character.
    #[error(
        "the {provider} key must have {least} to {MAX_KEY_CHARACTERS} characters, and no control character"
    )]
    Key {
        /// The id of the provider whose key it is.
        provider: String,
        /// The fewest characters that the profile allows in a key.
        least: usize,
    },
    /// The bytes given as a room's public or private key are not a secp256k1 key.
    #[error("that is not a secp256k1 key")]
    NotAKey,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Single<K> {
    version: u8,
    provider: String,
    api_key: K,
    bundle_binding: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Named<K> {
    version: u8,
    credential_profile: String,
    credentials: BTreeMap<String, Credential<K>>,
    bundle_binding: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Credential<K> {
    api_key: K,
}

impl Profile {
    /// Checks that `keys` are the ones this profile takes, and that each id and key is well formed.
    pub fn check(&self, keys: &Keys) -> Result<(), SealError> {
        let (fits, least, banned) = match self {
            Self::Single => (keys.len() == 1, 1, '\0'),
            Self::Named { providers, .. } => (keys.keys().eq(providers), 16, '\u{7f}'),
        };
        fits.then_some(()).ok_or(SealError::Misshapen)?;
        keys.iter().try_for_each(|(provider, key)| {
            check_provider(provider)?;
            let key = key.expose_secret();
            let is_sound = (least..=MAX_KEY_CHARACTERS).contains(&key.chars().count())
                && !key.contains(|each| each < ' ' || each == banned);
            is_sound
                .then_some(())
                .ok_or_else(|| SealError::Key { provider: provider.clone(), least })
        })
    }

    fn read(&self, plaintext: &[u8]) -> Option<Opened> {
        // serde would also take an array for a struct.
        plaintext.trim_ascii_start().starts_with(b"{").then_some(())?;
        match self {
            Self::Single => {
                let Single { version, provider, api_key, bundle_binding } =
                    serde_json::from_slice(plaintext).ok()?;
                (version == 1)
                    .then(|| Opened { keys: [(provider, api_key)].into(), bundle_binding })
            }
            Self::Named { name, .. } => {
                let Named { version, credential_profile, credentials, bundle_binding } =
                    serde_json::from_slice(plaintext).ok()?;
                let keys = credentials
                    .into_iter()
                    .map(|(provider, Credential { api_key })| (provider, api_key))
                    .collect();
                (version == 2 && credential_profile == *name)
                    .then_some(Opened { keys, bundle_binding })
            }
        }
    }
}

/// Checks that a provider's id is a lowercase letter, then up to 63 lowercase letters, digits, `_`
/// or `-`.
pub fn check_provider(id: &str) -> Result<(), SealError> {
    let is_allowed =
        |each: char| each.is_ascii_lowercase() || each.is_ascii_digit() || "_-".contains(each);
    let is_id =
        id.starts_with(|first: char| first.is_ascii_lowercase()) && id.chars().all(is_allowed);
    (is_id && id.len() <= MAX_PROVIDER_CHARACTERS).then_some(()).ok_or(SealError::Provider)
}

impl SealingKey {
    /// Makes a key from its 32 secret bytes, which must be a valid secp256k1 private key.
    pub fn new(secret: Zeroizing<[u8; 32]>) -> Result<Self, SealError> {
        let key = ecies::SecretKey::parse_slice(&*secret).map_err(|_| SealError::NotAKey)?;
        Ok(Self(secret, RoomKey(ecies::PublicKey::from_secret_key(&key).serialize_compressed())))
    }

    /// Returns the public key to which contestants seal.
    pub fn public(&self) -> RoomKey {
        self.1
    }

    /// Decrypts a seal, given in hex, and checks its content against `profile`.
    ///
    /// The caller must still compare [`Opened::bundle_binding`] with the bundle's digest.
    pub fn open(&self, profile: &Profile, sealed: &str) -> Result<Opened, SealError> {
        let plaintext = hex::decode(sealed.trim())
            .ok()
            .and_then(|message| ecies::decrypt(&*self.0, &message).ok());
        let plaintext = Zeroizing::new(plaintext.ok_or(SealError::Undecryptable)?);
        let opened = profile
            .read(&plaintext)
            .filter(|opened| is_hex(&opened.bundle_binding, 64))
            .ok_or(SealError::Misshapen)?;
        profile.check(&opened.keys).map(|()| opened)
    }
}

impl RoomKey {
    /// Encrypts `keys` to this room, for use by the bundle with this digest only.
    ///
    /// The result is in hex, and is the content of a `sealed_inference_key` file.
    pub fn seal(
        &self,
        profile: &Profile,
        keys: &Keys,
        bundle_digest: &str,
    ) -> Result<String, SealError> {
        profile.check(keys)?;
        let mut keys = keys.iter().map(|(provider, key)| (provider.clone(), key.expose_secret()));
        // Large enough never to move, which would leave a copy behind.
        let mut plaintext =
            Zeroizing::new(Vec::with_capacity(1024 + keys.len() * 8 * MAX_KEY_CHARACTERS));
        let bundle_binding = bundle_digest.into();
        let written = match profile {
            Profile::Single => {
                let (provider, api_key) = keys.next().ok_or(SealError::Misshapen)?;
                serde_json::to_writer(
                    &mut *plaintext,
                    &Single { version: 1, provider, api_key, bundle_binding },
                )
            }
            Profile::Named { name, .. } => {
                let credentials =
                    keys.map(|(provider, api_key)| (provider, Credential { api_key })).collect();
                serde_json::to_writer(
                    &mut *plaintext,
                    &Named {
                        version: 2,
                        credential_profile: name.clone(),
                        credentials,
                        bundle_binding,
                    },
                )
            }
        };
        written.map_err(|_| SealError::Misshapen)?;
        ecies::encrypt(&self.0, &plaintext).map(hex::encode).map_err(|_| SealError::NotAKey)
    }

    /// Returns what a room's quote carries when it shows this key. `challenge` is the asker's own
    /// random bytes, which prove that the quote is new, or else zeros.
    pub fn report_data(&self, challenge: [u8; 32]) -> ReportData {
        report_data(
            Sha256::new_with_prefix("kata-sealing-pubkey:").chain_update(self.0).finalize().into(),
            challenge,
        )
    }
}

impl FromStr for RoomKey {
    type Err = SealError;

    fn from_str(text: &str) -> Result<Self, SealError> {
        hex::FromHex::from_hex(text.trim()).map(Self).map_err(|_| SealError::NotAKey)
    }
}

impl fmt::Display for RoomKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}
