//! Encrypting to a future round of drand, as the chain decrypts it.

use ark_serialize::{CanonicalDeserialize, CanonicalSerialize};
use rand_core::{OsRng, RngCore};
use sha2::{Digest, Sha256};
use subxt::ext::codec::Encode;
use timelock::curves::drand::TinyBLS381;
use timelock::ibe::fullident::Identity;
use timelock::stream_ciphers::AESGCMStreamCipherProvider as Cipher;
use timelock::tlock::{TLECiphertext, tld, tle};
use zeroize::Zeroizing;

use crate::{Outage, drand};

/// Encrypts `plaintext` so that drand's signature of `round` opens it.
pub fn lock(plaintext: &[u8], round: u64) -> Result<Vec<u8>, Outage> {
    let mut key = Zeroizing::new([0; 32]);
    let mut bytes = Vec::new();
    OsRng.try_fill_bytes(&mut *key).map_err(Outage::of)?;
    let identity = Identity::new(b"", vec![Sha256::digest(round.to_be_bytes()).to_vec()]);
    let public = hex::decode(drand::PUBLIC_KEY)
        .ok()
        .and_then(|bytes| CanonicalDeserialize::deserialize_compressed(&*bytes).ok());
    let locked = public.and_then(|public| {
        tle::<TinyBLS381, Cipher, _>(public, *key, plaintext, identity, OsRng).ok()
    });
    let written = locked.and_then(|locked| locked.serialize_compressed(&mut bytes).ok());
    written.map(|()| bytes).ok_or_else(|| Outage("the timelock could not be made".into()))
}

/// Decrypts what [`lock`] made. It returns `None` unless `signature` is that of its round.
pub fn unlock(ciphertext: &[u8], signature: &[u8]) -> Option<Vec<u8>> {
    let locked = TLECiphertext::<TinyBLS381>::deserialize_compressed(ciphertext).ok();
    let locked = locked.filter(|locked| {
        [&locked.header.v, &locked.header.w].iter().all(|part| part.len() == 32)
    })?;
    tld::<TinyBLS381, Cipher>(locked, CanonicalDeserialize::deserialize_compressed(signature).ok()?)
        .ok()
}

/// Encodes weights as the plaintext that a commit of weights locks.
pub fn weights(hotkey: [u8; 32], uids: &[u16], values: &[u16], version_key: u64) -> Vec<u8> {
    (&hotkey[..], uids, values, version_key).encode()
}
