//! The arena's signing key, and replacing it.
//!
//! The next key is written beside the present one, then named in a record, and then takes the present one's place.
//! Whoever writes next finishes a rotation that a crash cut short.

use std::fs;
use std::path::{Path, PathBuf};

use dethrone_ledger::{PublicKey, SigningKey, durable};
use dethrone_protocol::{Entry, State};

use crate::{Arena, ArenaError};

/// The name of the file that holds the operator's key.
pub const SIGNING_KEY: &str = "signing.key";

impl Arena {
    /// Hands the ledger to a new key, on record, and returns that key's public half.
    pub fn rotate_key(&self) -> Result<PublicKey, ArenaError> {
        let next = self
            .signing_key()?
            .successor()
            .map_err(|source| ArenaError::Key { path: self.next_key_path(), source })?;
        let public = next.public().clone();
        self.write(|transaction| {
            // Open entries' duels are still dealt from its secrets.
            write_key(&self.retired_key_path(transaction.state.seq + 1), transaction.key)?;
            write_key(&self.next_key_path(), &next)?;
            transaction.hand_to(&next)?;
            self.finish_rotation()
        })?;
        Ok(public)
    }

    /// The key that the folder holds as its present one.
    pub(crate) fn signing_key(&self) -> Result<SigningKey, ArenaError> {
        read_key(&self.key_path())
    }

    /// Checks that the folder holds the key that signs the ledger now, or is about to.
    pub(crate) fn check_key(&self, state: &State) -> Result<(), ArenaError> {
        let is_signer = |key: SigningKey| key.public().to_string() == self.signer(state);
        let has_it =
            is_signer(self.signing_key()?) || read_key(&self.next_key_path()).is_ok_and(is_signer);
        if has_it { Ok(()) } else { Err(ArenaError::WrongKey(self.key_path())) }
    }

    /// Puts the next key in its place, if the ledger has been handed to it. The caller holds the ledger's lock.
    pub(crate) fn finish_rotation(&self) -> Result<(), ArenaError> {
        let path = self.next_key_path();
        if path.exists() && read_key(&path)?.public().to_string() == self.signer(&self.state()?) {
            durable::rename(&path, &self.key_path())
                .map_err(ArenaError::file("write", self.key_path()))?;
        }
        Ok(())
    }

    /// The secret that an entry's duel is dealt from. It comes from the key that was in force when it was committed to.
    pub(crate) fn secret_of(
        &self,
        state: &State,
        present: &SigningKey,
        entry: &Entry,
    ) -> Result<String, ArenaError> {
        let number = entry.secret_number();
        match state.rotations.iter().find(|(seq, _)| number < *seq) {
            Some((seq, _)) => Ok(read_key(&self.retired_key_path(*seq))?.secret(number)),
            None => Ok(present.secret(number)),
        }
    }

    pub(crate) fn key_path(&self) -> PathBuf {
        self.folder.root().join(SIGNING_KEY)
    }

    fn signer(&self, state: &State) -> String {
        state.rotations.last().map_or_else(|| self.public.to_string(), |(_, key)| key.clone())
    }

    fn next_key_path(&self) -> PathBuf {
        self.private("keys/next.key")
    }

    /// Where the key is kept that record `seq` replaced.
    fn retired_key_path(&self, seq: u64) -> PathBuf {
        self.private(&format!("keys/until-{seq}.key"))
    }
}

pub(crate) fn read_key(path: &Path) -> Result<SigningKey, ArenaError> {
    let text = fs::read_to_string(path).map_err(ArenaError::file("read", path))?;
    text.parse().map_err(|source| ArenaError::Key { path: path.into(), source })
}

pub(crate) fn write_key(path: &Path, key: &SigningKey) -> Result<(), ArenaError> {
    durable::write_private(path, format!("{}\n", key.expose()).as_bytes())
        .map_err(ArenaError::file("write", path))
}
