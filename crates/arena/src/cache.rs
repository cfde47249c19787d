//! A recent state, so that a command replays a few records and not the whole index.
//!
//! It holds nothing that the ledger does not, and can be deleted at any time.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use dethrone_ledger::{CHECKPOINT, Record, Tree, durable};
use dethrone_protocol::{Claim, State};
use serde::{Deserialize, Serialize};

use crate::{Arena, ArenaError};

pub(crate) const RECORDS_BETWEEN_SAVES: u64 = 64;

/// Another version may read the same records into another state.
const VERSION: &str = concat!("9/", env!("CARGO_PKG_VERSION"));

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Snapshot<T = Tree, S = State> {
    version: String,
    pub tree: T,
    pub state: S,
}

/// What tells one saved state's file from another, without reading it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stamp {
    inode: u64,
    modified: SystemTime,
}

/// A reader that keeps an arena's whole state in memory, and reads only what the ledger has gained.
#[derive(Default)]
pub struct Follower {
    /// The checkpoint that was last read.
    checkpoint: Vec<u8>,
    tree: Tree,
    state: Arc<State>,
}

impl Follower {
    /// The latest state, with every claim in it. It needs nothing but the ledger.
    pub fn state(&mut self, arena: &Arena) -> Result<Arc<State>, ArenaError> {
        let checkpoint = arena.store.read(CHECKPOINT)?;
        if checkpoint != self.checkpoint {
            // After an error, it starts again from the first record.
            let Self { mut tree, state, .. } = std::mem::take(self);
            let records = arena.store.follow(&arena.public, &mut tree)?;
            *self = Self {
                checkpoint,
                tree,
                state: Arc::new(replay(Arc::unwrap_or_clone(state), &records)?),
            };
        }
        Ok(self.state.clone())
    }
}

impl Arena {
    /// The latest state, which is also saved. From then on, the ledger must continue it.
    pub fn catch_up(&self) -> Result<State, ArenaError> {
        let (tree, mut state) = self.latest()?;
        if tree.size() > self.saved_records() {
            self.save_snapshot(&tree, &mut state)?;
        }
        Ok(state)
    }

    /// How many records the saved state covers.
    pub fn saved_records(&self) -> u64 {
        self.snapshot().tree.size()
    }

    /// The latest state. It takes no lock and writes nothing.
    pub fn state(&self) -> Result<State, ArenaError> {
        Ok(self.latest()?.1)
    }

    fn latest(&self) -> Result<(Tree, State), ArenaError> {
        let Snapshot { mut tree, state, .. } = self.snapshot();
        let records = self
            .store
            .follow(&self.public, &mut tree)
            .map_err(|error| self.explain(error.into()))?;
        Ok((tree, replay(state, &records)?))
    }

    /// The empty state, if none is saved.
    pub(crate) fn snapshot(&self) -> Snapshot {
        let saved = fs::read(self.snapshot_path())
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Snapshot>(&bytes).ok());
        saved.filter(|saved| saved.version == VERSION).unwrap_or_default()
    }

    /// The stamp of the saved state, if there is one.
    pub(crate) fn snapshot_stamp(&self) -> Option<Stamp> {
        let file = self.snapshot_path().metadata().ok()?;
        Some(Stamp { inode: file.ino(), modified: file.modified().ok()? })
    }

    /// A ledger that is sound by itself, but does not continue the snapshot, is an older copy.
    pub(crate) fn explain(&self, error: ArenaError) -> ArenaError {
        let follows = |mut tree| self.store.follow(&self.public, &mut tree).is_ok();
        if !follows(self.snapshot().tree) && follows(Tree::default()) {
            ArenaError::RolledBack(self.cache())
        } else {
            error
        }
    }

    /// Moves the state's claims out to files, where one can be looked up without reading them all.
    pub(crate) fn save_snapshot(&self, tree: &Tree, state: &mut State) -> Result<(), ArenaError> {
        let mut shards = BTreeMap::<_, Vec<_>>::new();
        for (fingerprint, claim) in std::mem::take(&mut state.claims) {
            shards.entry(self.shard(&fingerprint)).or_default().push((fingerprint, claim));
        }
        for (path, recent) in shards {
            let mut claims = read_claims(&path)?;
            claims.extend(recent);
            write(&path, &claims)?;
        }
        write(&self.snapshot_path(), &Snapshot { version: VERSION.into(), tree, state })
    }

    /// Brings back a claim that [`save_snapshot`](Self::save_snapshot) moved out.
    pub(crate) fn recall(&self, state: &mut State, fingerprint: &str) -> Result<(), ArenaError> {
        if let Some(claim) = read_claims(&self.shard(fingerprint))?.remove(fingerprint) {
            state.claims.entry(fingerprint.into()).or_insert(claim);
        }
        Ok(())
    }

    fn cache(&self) -> PathBuf {
        self.private("cache")
    }

    fn snapshot_path(&self) -> PathBuf {
        self.cache().join("state.json")
    }

    fn shard(&self, fingerprint: &str) -> PathBuf {
        self.cache().join(format!("claims-{}.json", fingerprint.get(..2).unwrap_or_default()))
    }
}

pub(crate) fn replay(mut state: State, records: &[Record]) -> Result<State, ArenaError> {
    for record in records {
        state
            .replay(record)
            .map_err(|difference| ArenaError::Illegal { seq: record.seq, difference })?;
    }
    Ok(state)
}

fn read_claims(path: &Path) -> Result<BTreeMap<String, Claim>, ArenaError> {
    match fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
        other => other.map_err(|error| {
            ArenaError::Refused(format!(
                "cannot read {}: {error}. Delete its folder, which is only a cache",
                path.display()
            ))
        }),
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<(), ArenaError> {
    let written = serde_json::to_vec(value)
        .map_err(io::Error::from)
        .and_then(|bytes| durable::write_private(path, &bytes));
    written.map_err(ArenaError::file("write", path))
}
