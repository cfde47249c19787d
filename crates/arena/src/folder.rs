//! An arena's folder. Only `ledger/` in it is public.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dethrone_lane::ArenaFolder;
use dethrone_ledger::{
    Heartbeat, LedgerError, MANIFEST, Manifest, PublicKey, Signing, SigningKey, Store, durable,
};

use crate::ArenaError;
use crate::keys::{SIGNING_KEY, read_key, write_key};
use crate::recent::Recent;

/// Enough for many duels' evidence.
const LEAST_FREE_MIB: u64 = 256;

/// An arena's folder, opened. Any number of commands can hold one at once.
pub struct Arena {
    pub(crate) folder: ArenaFolder,
    pub(crate) store: Store,
    pub(crate) public: PublicKey,
    pub(crate) recent: Recent,
}

impl Arena {
    /// Refuses a folder that holds a competition already.
    pub fn require_new(root: &Path) -> Result<(), ArenaError> {
        if ArenaFolder::at(root).settings().exists()
            || Self::open(root).and_then(|arena| arena.state()).is_ok_and(|state| state.seq > 1)
        {
            return Err(ArenaError::Exists(root.into()));
        }
        Ok(())
    }

    /// Makes a signing key and an empty ledger. It can be repeated until the settings are written.
    pub fn create(root: &Path) -> Result<Self, ArenaError> {
        Self::require_new(root)?;
        let private = ArenaFolder::at(root).private();
        let path = root.join(SIGNING_KEY);
        for folder in [private, ArenaFolder::at(root).inbox()] {
            durable::create_folder(&folder, 0o700).map_err(ArenaError::file("create", folder))?;
        }
        if !path.exists() {
            let key = SigningKey::generate()
                .map_err(|source| ArenaError::Key { path: path.clone(), source })?;
            write_key(&path, &key)?;
        }
        Store::at(ArenaFolder::at(root).ledger()).create(&read_key(&path)?)?;
        Self::open(root)
    }

    /// Opens an arena. Reading it needs no signing key.
    pub fn open(root: &Path) -> Result<Self, ArenaError> {
        let store = Store::at(ArenaFolder::at(root).ledger());
        let path = store.root().join(MANIFEST);
        if !path.exists() {
            return Err(ArenaError::NotAnArena(root.into()));
        }
        let damaged = || LedgerError::Damaged {
            path: path.clone(),
            problem: "it names no public key".into(),
        };
        let Signing { format, key } =
            store.json::<Manifest>(MANIFEST)?.signed.ok_or_else(damaged)?;
        if format > dethrone_ledger::FORMAT {
            return Err(ArenaError::Newer { path, format });
        }
        Ok(Self {
            folder: ArenaFolder::at(root),
            public: key.parse().map_err(|_| damaged())?,
            store,
            recent: Recent::default(),
        })
    }

    /// The ledger's first key, which names the arena. Auditors follow any later one from it.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// Where its files are.
    pub fn folder(&self) -> &ArenaFolder {
        &self.folder
    }

    /// The public ledger.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Everything about the folder that would stop a competition.
    pub fn inspect(&self) -> Vec<String> {
        let key = self.folder.root().join(SIGNING_KEY);
        let probe = "probe";
        let mut faults = Vec::new();
        if fs::metadata(&key).is_ok_and(|metadata| metadata.permissions().mode() & 0o077 != 0) {
            faults.push(Err(ArenaError::Refused(format!(
                "others can read {0}. Run chmod 600 {0}",
                key.display()
            ))));
        }
        for folder in [self.store.root().into(), self.private("")] {
            let path = folder.join(probe);
            faults.push(
                durable::write_private(&path, b"")
                    .and_then(|()| durable::remove(&path))
                    .map_err(ArenaError::file("write to", &folder)),
            );
            let free = rustix::fs::statvfs(&folder)
                .map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize) >> 20);
            if free < LEAST_FREE_MIB {
                let shortage = format!(
                    "{} has only {free} MiB free. Make room for {LEAST_FREE_MIB}",
                    folder.display()
                );
                faults.push(Err(ArenaError::Refused(shortage)));
            }
        }
        match self.state() {
            Ok(state) => {
                faults.push(self.check_key(&state));
                let waiting = state.queue.iter().map(|entry| &entry.submission);
                faults.extend(
                    state
                        .king()
                        .into_iter()
                        .chain(waiting)
                        .map(|entry| self.bundle(entry).and_then(|_| self.seal(entry)).map(drop)),
                );
            }
            Err(error) => faults.push(Err(error)),
        }
        faults.into_iter().filter_map(|fault| Some(fault.err()?.to_string())).collect()
    }

    /// The path of a file in the private folder.
    pub fn private(&self, name: &str) -> PathBuf {
        self.folder.private().join(name)
    }

    /// Makes the private folder, since a copy of the arena may have come without it.
    pub fn ensure_private(&self) -> Result<(), ArenaError> {
        durable::create_folder(&self.private(""), 0o700)
            .map_err(ArenaError::file("create", self.private("")))
    }

    /// Held for as long as `run` goes on.
    pub(crate) fn claim_the_run(&self) -> Result<Heartbeat, ArenaError> {
        let heartbeat = self
            .store
            .begin_heartbeat()
            .map_err(ArenaError::file("write to", self.store.root()))?;
        heartbeat.ok_or_else(|| ArenaError::Busy(self.store.root().into()))
    }

    /// Whether a `run` has the arena, even if it is suspended.
    pub fn is_running(&self) -> bool {
        self.store.liveness().is_claimed
    }
}
