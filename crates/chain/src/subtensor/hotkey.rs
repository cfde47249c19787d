//! A wallet's hotkey file. No error from here quotes any of it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use argon2::{Algorithm, Argon2, Params, Version};
use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead, KeyInit};
use dethrone_net::{ExposeSecret, SecretString};
use ed25519_dalek::Signer;
use serde::Deserialize;
use subxt::utils::MultiSignature;
use subxt_signer::sr25519;
use zeroize::Zeroizing;

use super::view::address;

const MAX_FILE_BYTES: u64 = 64 << 10;

/// Every wallet has this salt, and libsodium's "sensitive" limits for Argon2i.
const SALT: [u8; 16] = 0x137183dff15a09bc9c90b5518739e9b1_u128.to_be_bytes();
const MEMORY_KIB: u32 = 512 << 10;
const PASSES: u32 = 8;

/// A wallet's secret key, which signs transactions.
pub enum Hotkey {
    /// An sr25519 key, which is assumed when the file names no kind.
    Sr25519(sr25519::Keypair),
    /// An Ed25519 key, from a file whose `cryptoType` is 0.
    Ed25519(ed25519_dalek::SigningKey),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    secret_seed: Option<SecretString>,
    secret_phrase: Option<SecretString>,
    ss58_address: Option<String>,
    crypto_type: Option<u8>,
}

impl Hotkey {
    /// Reads a wallet's hotkey file. An encrypted one needs its `password`.
    pub fn read(path: &Path, password: Option<&SecretString>) -> Result<Self, String> {
        let mut bytes = Zeroizing::new(Vec::new());
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| error.to_string())?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(format!("it is over the limit of {} KiB", MAX_FILE_BYTES >> 10));
        }
        Self::parse(&bytes, password).map_err(Into::into)
    }

    /// Parses the content of a hotkey file, decrypting it with `password` if need be.
    ///
    /// It fails if the secret does not match the address that the file states.
    pub fn parse(bytes: &[u8], password: Option<&SecretString>) -> Result<Self, &'static str> {
        if let Some(sealed) = bytes.strip_prefix(b"$NACL") {
            let password = password.ok_or("it is encrypted. Set HOTKEY_PASSWORD")?;
            return Self::parse(
                &decrypt(sealed, password).ok_or("HOTKEY_PASSWORD does not open it")?,
                None,
            );
        } else if bytes.starts_with(b"$ANSIBLE_VAULT") || bytes.starts_with(b"gAAAAA") {
            return Err(
                "it has an old kind of encryption. Restore it from its mnemonic with btcli",
            );
        }
        let written: Written =
            serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).map_err(
                |_| "it is not a hotkey file, such as those in ~/.bittensor/wallets/NAME/hotkeys",
            )?;
        let seed = written.secret_seed.as_ref().and_then(|seed| {
            let mut bytes = Zeroizing::new([0; 32]);
            hex::decode_to_slice(seed.expose_secret().trim_start_matches("0x"), &mut *bytes)
                .ok()
                .map(|()| bytes)
        });
        let phrase = || {
            sr25519::Keypair::from_phrase(
                &written.secret_phrase.as_ref()?.expose_secret().parse().ok()?,
                None,
            )
            .ok()
        };
        let hotkey = match written.crypto_type {
            Some(0) => seed.map(|seed| Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(&seed))),
            Some(1) | None => seed
                .and_then(|seed| sr25519::Keypair::from_secret_key(*seed).ok())
                .or_else(phrase)
                .map(Self::Sr25519),
            Some(_) => return Err("its cryptoType is neither sr25519 nor ed25519"),
        };
        let hotkey = hotkey.ok_or("it has no usable secretSeed or secretPhrase. Give the hotkey's file, not the public one")?;
        let is_own = written.ss58_address.is_none_or(|stated| stated == hotkey.address());
        if is_own { Ok(hotkey) } else { Err("its secret is not that of its ss58Address") }
    }

    /// Returns the public key, which is the account's id on the chain.
    pub fn account(&self) -> [u8; 32] {
        match self {
            Self::Sr25519(pair) => pair.public_key().0,
            Self::Ed25519(key) => key.verifying_key().to_bytes(),
        }
    }

    /// Returns the public key as an SS58 address.
    pub fn address(&self) -> String {
        address(self.account())
    }

    /// Signs `message`, in the form that a transaction carries.
    pub fn sign(&self, message: &[u8]) -> MultiSignature {
        match self {
            Self::Sr25519(pair) => MultiSignature::Sr25519(pair.sign(message).0),
            Self::Ed25519(key) => MultiSignature::Ed25519(key.sign(message).to_bytes()),
        }
    }
}

fn decrypt(sealed: &[u8], password: &SecretString) -> Option<Zeroizing<Vec<u8>>> {
    let ((nonce, body), mut key) = (sealed.split_first_chunk::<24>()?, Zeroizing::new([0; 32]));
    let stretch = Argon2::new(
        Algorithm::Argon2i,
        Version::V0x13,
        Params::new(MEMORY_KIB, PASSES, 1, Some(32)).ok()?,
    );
    stretch.hash_password_into(password.expose_secret().as_bytes(), &SALT, &mut *key).ok()?;
    XSalsa20Poly1305::new((&*key).into()).decrypt(nonce.into(), body).ok().map(Zeroizing::new)
}
