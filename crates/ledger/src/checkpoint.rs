//! Signed statements of the index's length and root: <https://c2sp.org/tlog-checkpoint>.

use signed_note::{Note, VerifierList};

use crate::{PublicKey, SigningKey, Tree};

/// The name of the file that holds a store's latest checkpoint.
pub const CHECKPOINT: &str = "checkpoint";

/// A statement of the index's length and Merkle root, whose signature has been checked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    size: u64,
    root: String,
}

/// Why a checkpoint was not accepted.
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    /// It does not have the form of a signed checkpoint.
    #[error("it is not a signed checkpoint")]
    Malformed,
    /// It lacks a valid signature by this public key, or names another ledger.
    #[error("it has no valid signature by {0}")]
    Unsigned(String),
}

impl Checkpoint {
    /// Parses a checkpoint, and checks that `key` signed it for its own ledger.
    pub fn verify(note: &[u8], key: &PublicKey) -> Result<Self, CheckpointError> {
        let note = Note::from_bytes(note).map_err(|_| CheckpointError::Malformed)?;
        let body = tlog_tiles::Checkpoint::from_bytes(note.text())
            .map_err(|_| CheckpointError::Malformed)?;
        let signed = note.verify(&VerifierList::new(vec![Box::new(key.verifier.clone())])).is_ok();
        if !signed || body.origin() != key.origin() {
            return Err(CheckpointError::Unsigned(key.to_string()));
        }
        Ok(Self { size: body.size(), root: hex::encode(body.hash().0) })
    }

    /// How many records a checkpoint says that it covers. That tells which key must have signed it.
    pub fn claimed_size(note: &[u8]) -> Result<u64, CheckpointError> {
        let note = Note::from_bytes(note).map_err(|_| CheckpointError::Malformed)?;
        Ok(tlog_tiles::Checkpoint::from_bytes(note.text())
            .map_err(|_| CheckpointError::Malformed)?
            .size())
    }

    /// How many records it covers.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Returns the Merkle root of the records that it covers, in hex.
    pub fn root(&self) -> &str {
        &self.root
    }
}

impl SigningKey {
    /// Signs the size and root of `tree`, and returns the content of a checkpoint file.
    pub fn sign_checkpoint(&self, tree: &Tree) -> Vec<u8> {
        let signed = || {
            let body =
                tlog_tiles::Checkpoint::new(self.public().origin(), tree.size(), tree.hash(), "")
                    .ok()?;
            let mut note = Note::new(&body.to_bytes(), &[]).ok()?;
            note.add_sigs(&[&self.signer]).ok()?;
            Some(note.to_bytes())
        };
        signed().expect("a key's name is a valid origin, and Ed25519 signs any message")
    }
}
