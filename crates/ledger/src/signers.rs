//! Which key signs a ledger, as records hand it from one key to the next.
//!
//! The manifest names the first key for good, and that is the ledger's identity. A record of the kind `rotate` names
//! the next key, and is itself signed by the one before. Every later record and checkpoint is signed by the next.

use crate::{LedgerError, MANIFEST, Manifest, PublicKey, Record, Store};

const ROTATE: &str = "rotate";

/// Each key that has signed a ledger, with the number of records from which it did.
#[derive(Clone)]
pub struct Signers(Vec<(u64, PublicKey)>);

impl Signers {
    /// The first key.
    pub fn first(&self) -> &PublicKey {
        &self.0[0].1
    }

    /// The key that signs a checkpoint of `size` records, and the record after them.
    pub fn at(&self, size: u64) -> &PublicKey {
        self.0.iter().rfind(|(from, _)| *from <= size).map_or(self.first(), |(_, key)| key)
    }

    /// Whether `key` was in force at any time up to `size` records.
    pub fn includes(&self, key: &PublicKey, size: u64) -> bool {
        self.0.iter().any(|(from, own)| *from <= size && own.to_string() == key.to_string())
    }
}

impl Record {
    /// Whether it claims to hand the ledger to another key.
    pub fn is_rotation(&self) -> bool {
        self.kind == ROTATE
    }

    /// The key that it hands the ledger to, if it does and `signer` has signed it.
    pub(crate) fn next_signer(&self, signer: &PublicKey) -> Option<PublicKey> {
        let key = self.act.as_ref().filter(|_| self.is_rotation())?["key"].as_str()?;
        key.parse().ok().filter(|_| self.is_signed_by(signer))
    }
}

impl Store {
    /// Follows the index from the `first` key through each rotation that is rightly signed.
    pub fn signers(&self, first: PublicKey) -> Signers {
        let mut signers = Signers(vec![(0, first)]);
        let mark = format!("\"kind\":\"{ROTATE}\"");
        // A part that cannot be read ends the index, and its reader finds that out.
        let _ = self.lines(0, |line| {
            let record = str::from_utf8(line.bytes)
                .ok()
                .filter(|text| text.contains(&mark))
                .and_then(|text| serde_json::from_str::<Record>(text).ok());
            let next = record.and_then(|record| record.next_signer(signers.at(line.seq)));
            signers.0.extend(next.map(|key| (line.seq, key)));
            Ok::<_, LedgerError>(())
        });
        signers
    }

    /// The key that the manifest names.
    pub(crate) fn first_key(&self) -> Result<PublicKey, LedgerError> {
        let key =
            self.json::<Manifest>(MANIFEST)?.signed.and_then(|signing| signing.key.parse().ok());
        key.ok_or_else(|| self.damaged(MANIFEST, "it names no public key"))
    }
}
