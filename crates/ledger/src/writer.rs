//! Appending to a store.
//!
//! The order is files, event, index line, checkpoint. A record exists once its line does, and a
//! crash before that leaves only files that nothing names.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use dethrone_rules::canonical;
use serde::Serialize;
use serde_json::Value;

use crate::index::{RECORDS_PER_PART, Torn, part_name};
use crate::{
    CHECKPOINT, FORMAT, LedgerError, MANIFEST, Manifest, Record, SCHEMA, Shelf, Signing,
    SigningKey, Store, Tree, durable, sha256,
};

/// The right to write to a store. Anyone else who wants it waits until this is dropped.
pub struct Lock<'a> {
    store: &'a Store,
    _held: File,
}

/// Appends signed records to a locked store.
///
/// After an error it must be dropped: the next one to be opened mends what was left.
pub struct Writer<'a> {
    /// The lock on the store, through which files other than records are written.
    pub files: Lock<'a>,
    key: &'a SigningKey,
    tree: Tree,
}

impl Store {
    /// Makes an empty store, unless there is one.
    pub fn create(&self, key: &SigningKey) -> Result<(), LedgerError> {
        self.change("", |root| durable::create_folder(root, 0o777))?;
        let files = self.lock()?;
        if self.read_if_present(MANIFEST)?.is_none()
            && self.read_if_present(&part_name(0))?.is_none()
        {
            files.write(CHECKPOINT, &key.sign_checkpoint(&Tree::default()))?;
            let signed = Some(Signing { format: FORMAT, key: key.public().to_string() });
            files.publish(MANIFEST, &Manifest { schema: SCHEMA, signed })?;
        }
        Ok(())
    }

    /// Takes the right to write, unless someone else has it.
    pub fn try_lock(&self) -> Result<Option<Lock<'_>>, LedgerError> {
        self.change("", |root| {
            let folder = File::open(root)?;
            match folder.try_lock() {
                Ok(()) => Ok(Some(Lock { store: self, _held: folder })),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(error)) => Err(error),
            }
        })
    }

    /// Takes the right to write, and blocks for as long as someone else has it.
    pub fn lock(&self) -> Result<Lock<'_>, LedgerError> {
        let held = self.change("", |root| {
            File::open(root).and_then(|folder| folder.lock().map(|()| folder))
        })?;
        Ok(Lock { store: self, _held: held })
    }

    fn change<T>(
        &self,
        name: &str,
        how: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, LedgerError> {
        let path = self.root().join(name);
        how(&path).map_err(|source| LedgerError::Write { path, source })
    }
}

impl<'a> Lock<'a> {
    /// Makes a writer, after checking the index and mending any write that was cut short.
    ///
    /// It also returns the records after those in `tree`.
    pub fn into_writer(
        self,
        key: &'a SigningKey,
        mut tree: Tree,
    ) -> Result<(Writer<'a>, Vec<Record>), LedgerError> {
        let (store, known) = (self.store, tree.clone());
        let first = store.first_key()?;
        let mut followed = store.follow_to_end(&first, &mut tree)?;
        if let Some(Torn { part, bytes, is_whole }) = followed.torn {
            store.change(&part_name(part), |path| match is_whole {
                true => durable::append(path, b"\n"),
                false => {
                    durable::truncate(path, path.metadata()?.len().saturating_sub(bytes as u64))
                }
            })?;
            tree = known;
            followed = store.follow_to_end(&first, &mut tree)?;
        }
        if followed.signer.to_string() != key.public().to_string() {
            return Err(LedgerError::WrongKey);
        }
        let writer = Writer { files: self, key, tree };
        if followed.checkpointed < writer.tree.size() {
            writer.extend_index(b"", key)?;
        }
        Ok((writer, followed.records))
    }

    /// Stores `content` under its hash, and returns that.
    pub fn put(&self, shelf: Shelf, content: &[u8]) -> Result<String, LedgerError> {
        let hash = sha256(content);
        self.write(&shelf.name(&hash), content).map(|()| hash)
    }

    /// Stores the file at `source` under `hash`, by a hard link if it can.
    ///
    /// The caller must know that the file has this hash.
    pub fn link(&self, shelf: Shelf, hash: &str, source: &Path) -> Result<(), LedgerError> {
        self.store.change(&shelf.name(hash), |path| durable::link(source, path))
    }

    /// Writes a file that is derived from the index, unless it is up to date.
    pub fn publish(&self, name: &str, value: &impl Serialize) -> Result<(), LedgerError> {
        self.publish_text(name, &self.store.change(name, |_| Ok(canonical::pretty(value)?))?)
    }

    /// As [`publish`](Self::publish), for content that is canonical JSON already.
    pub fn publish_text(&self, name: &str, content: &str) -> Result<(), LedgerError> {
        if self.store.read(name).is_ok_and(|old| old == content.as_bytes()) {
            return Ok(());
        }
        self.write(name, content.as_bytes())
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<(), LedgerError> {
        self.store.change(name, |path| durable::write(path, content))
    }
}

impl Writer<'_> {
    /// Returns the Merkle tree over every record so far.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Binds `record` to its place, its event and the history before it, and makes it permanent.
    pub fn append(&mut self, record: &mut Record, event: &Value) -> Result<(), LedgerError> {
        self.hand_to(self.key, record, event)
    }

    /// As [`append`](Self::append), for a record that hands the ledger to `next`. The writer is of no use after that.
    pub fn hand_to(
        &mut self,
        next: &SigningKey,
        record: &mut Record,
        event: &Value,
    ) -> Result<(), LedgerError> {
        let event = canonical::pretty(event).expect("a JSON value always serialises");
        self.files.write(&Store::event_name(&record.event_id), event.as_bytes())?;
        record.seq = self.tree.size() + 1;
        record.event_sha256 = Some(sha256(event.as_bytes()));
        record.history = Some(self.tree.root());
        record.sign(self.key);
        let line = record.line();
        self.tree.push(line.as_bytes());
        if record.is_rotation() {
            self.tree.signer = Some(next.public().to_string());
        }
        self.extend_index((line + "\n").as_bytes(), next)
    }

    fn extend_index(&self, bytes: &[u8], signer: &SigningKey) -> Result<(), LedgerError> {
        let part = part_name((self.tree.size() - 1) / RECORDS_PER_PART);
        // Sync before signing: a checkpoint must never cover a record that the disk can still lose.
        self.files.store.change(&part, |path| durable::append(path, bytes))?;
        self.files.write(CHECKPOINT, &signer.sign_checkpoint(&self.tree))
    }
}
