//! An Ed25519 key, in the text forms of <https://c2sp.org/signed-note>.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use dethrone_rules::ids;
use secrecy::{ExposeSecret, SecretString};
use signed_note::{Signer, StandardSigner, StandardVerifier, Verifier, new_ed25519_verifier_key};

const ED25519: u8 = 1;

/// The secret key that signs a ledger's records and checkpoints.
pub struct SigningKey {
    text: SecretString,
    pub(crate) signer: StandardSigner,
    public: PublicKey,
}

/// The key that checks a ledger's signatures, written `NAME+ID+BASE64`.
///
/// The name is also the ledger's origin.
#[derive(Clone)]
pub struct PublicKey {
    text: String,
    pub(crate) verifier: StandardVerifier,
}

/// Why a key could not be parsed or generated.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    /// The text is not a signing key.
    #[error("this is not a signing key, which starts with PRIVATE+KEY+")]
    Private,
    /// The text is not a public key.
    #[error("this is not a public key, which looks like NAME+1a2b3c4d+BASE64")]
    Public,
    /// The operating system gave no random bytes.
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
}

impl SigningKey {
    /// Makes a random key under a name of its own, so that no two ledgers share an origin.
    pub fn generate() -> Result<Self, KeyError> {
        Self::generate_as(None)
    }

    /// Makes a random key under this key's name, to sign its ledger from now on.
    pub fn successor(&self) -> Result<Self, KeyError> {
        Self::generate_as(Some(self.public.origin()))
    }

    fn generate_as(name: Option<&str>) -> Result<Self, KeyError> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(KeyError::Random)?;
        let public = ed25519_dalek::SigningKey::from_bytes(&seed).verifying_key();
        let name = name.map_or_else(
            || format!("dethrone/{}", &crate::sha256(public.as_bytes())[..16]),
            Into::into,
        );
        let id = signed_note::key_id(&name, &[&[ED25519], &public.as_bytes()[..]].concat());
        format!(
            "PRIVATE+KEY+{name}+{id:08x}+{}",
            BASE64_STANDARD.encode([&[ED25519], &seed[..]].concat())
        )
        .parse()
    }

    /// Returns the key that checks this key's signatures.
    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    /// Signs `text` as the kind of message that `domain` names, and returns the signature in
    /// base64.
    ///
    /// A zero byte follows `domain`. No checkpoint holds one, so no signature passes for another
    /// kind.
    pub fn sign(&self, domain: &str, text: &str) -> String {
        BASE64_STANDARD.encode(
            self.signer
                .sign(format!("{domain}\0{text}").as_bytes())
                .expect("Ed25519 signs any message"),
        )
    }

    /// Returns the secret key as text, as the key's file holds it.
    pub fn expose(&self) -> &str {
        self.text.expose_secret()
    }

    /// One of an endless series of secrets that only this key's holder can work out. Revealing one
    /// says nothing about the key or the others.
    pub fn secret(&self, number: u64) -> String {
        ids::hash(&["dethrone/secret/1", &number.to_string(), &ids::hash(&[self.expose()])])
    }
}

impl FromStr for SigningKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let read = || {
            let signer = StandardSigner::new(text).ok()?;
            let [_, _, name, _, encoded] = text.splitn(5, '+').collect::<Vec<_>>()[..] else {
                return None;
            };
            let key = ed25519_dalek::SigningKey::try_from(
                BASE64_STANDARD.decode(encoded).ok()?.get(1..)?,
            )
            .ok()?;
            let public = new_ed25519_verifier_key(name, &key.verifying_key()).parse().ok()?;
            Some(Self { text: text.into(), signer, public })
        };
        read().ok_or(KeyError::Private)
    }
}

impl PublicKey {
    /// Whether `signature` is what [`SigningKey::sign`] gives for this key, `domain` and `text`.
    pub fn has_signed(&self, domain: &str, text: &str, signature: &str) -> bool {
        BASE64_STANDARD.decode(signature).is_ok_and(|signature| {
            self.verifier.verify(format!("{domain}\0{text}").as_bytes(), &signature)
        })
    }

    /// Returns the key's name, which identifies the ledger in its checkpoints.
    pub fn origin(&self) -> &str {
        self.verifier.name()
    }
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let text = text.trim();
        // Keys are compared as text, so each has one spelling.
        text.split('+').nth(1).filter(|id| ids::is_hex(id, 8)).ok_or(KeyError::Public)?;
        Ok(Self {
            verifier: StandardVerifier::new(text).map_err(|_| KeyError::Public)?,
            text: text.into(),
        })
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
