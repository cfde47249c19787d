//! Entries' frozen files, in `private/entries`: each archive, seal and attachment, under its hash.
//!
//! Entries may share a file. So a new file is added, and an unused one removed, only while the
//! ledger is locked, when the queue says exactly which are needed.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;

use dethrone_bundle::{ArchiveLimits, AttachedFile, Bundle, EntryFiles};
use dethrone_lane::Files;
use dethrone_ledger::{Shelf, durable, sha256};
use dethrone_protocol::{State, Submission};
use dethrone_rules::ids::Sha256;
use dethrone_sandbox::Scratch;

use crate::{Arena, ArenaError, Transaction};

/// Checked copies of an offer's attachments, which nobody else can see or remove.
pub(crate) struct Staged {
    paths: BTreeSet<PathBuf>,
    _folder: Scratch,
}

impl Arena {
    /// Copies an offer's attachments. That can take long, so it is done before the ledger is locked.
    pub(crate) fn stage(&self, attached: &[AttachedFile]) -> Result<Staged, ArenaError> {
        let workspace =
            self.folder.workspace().map_err(ArenaError::file("write to", self.private("")))?;
        let folder =
            Scratch::inside(&workspace).map_err(ArenaError::file("write to", workspace))?;
        let staged = Files(folder.path().into());
        for AttachedFile { attachment, path } in attached {
            // A file that is frozen already is shared, and takes no more room.
            let shared = fs::hard_link(self.attached().path(attachment), staged.path(attachment));
            if shared.and_then(|()| staged.check(attachment)).is_err() {
                File::open(path)
                    .and_then(|content| staged.receive(attachment, content))
                    .and_then(|()| staged.sync(std::slice::from_ref(attachment)))
                    .map_err(ArenaError::file("freeze", &attachment.name))?;
            }
        }
        let paths = attached.iter().map(|file| staged.path(&file.attachment)).collect();
        Ok(Staged { paths, _folder: folder })
    }

    /// Copies into the ledger the files that a contract is about to name, unless they are there.
    pub fn publish_files(&self, files: &[AttachedFile]) -> Result<(), ArenaError> {
        for file in files
            .iter()
            .filter(|file| self.store.check(Shelf::Files, &file.attachment.sha256).is_err())
        {
            let staged = self.stage(std::slice::from_ref(file))?;
            let published = self.store.root().join(Shelf::Files.name(&file.attachment.sha256));
            let moved = staged.paths.iter().try_for_each(|path| {
                durable::remove(&published).and_then(|()| durable::link(path, &published))
            });
            moved.map_err(ArenaError::file("write", published))?;
        }
        Ok(())
    }

    pub(crate) fn frozen(&self, hash: &str) -> PathBuf {
        self.attached().0.join(hash)
    }

    /// Where entries' attachments are frozen.
    pub(crate) fn attached(&self) -> Files {
        Files(self.private("entries"))
    }

    /// Keeps an entry's archive or seal under its hash, and returns that.
    pub(crate) fn freeze(&self, content: &[u8]) -> Result<Sha256, ArenaError> {
        let hash = sha256(content);
        let path = self.frozen(&hash);
        durable::write_private(&path, content)
            .map_err(ArenaError::file("write", path))
            .map(|()| Sha256::new(hash))
    }

    /// From the private folder, or once it is decided from where that put it.
    pub(crate) fn archive(&self, entrant: &str, hash: &Sha256) -> Result<Vec<u8>, ArenaError> {
        let path = self.frozen(hash);
        let frozen = fs::read(&path).ok().filter(|bytes| sha256(bytes) == **hash);
        frozen
            .or_else(|| {
                self.source_stores().iter().find_map(|store| store.get(Shelf::Bundles, hash).ok())
            })
            .ok_or_else(|| {
                ArenaError::Refused(format!(
                    "the entry by {entrant} is missing or changed. Restore {}",
                    path.display()
                ))
            })
    }

    /// The files in the archive with this hash, without their attachments.
    pub(crate) fn unpack(&self, entrant: &str, hash: &Sha256) -> Result<Bundle, ArenaError> {
        Bundle::unpack(&self.archive(entrant, hash)?, ArchiveLimits::ANY_ENTRY)
            .map_err(|error| ArenaError::Refused(format!("the entry by {entrant}: {error}")))
    }

    /// Its attachments are then in [`attached`](Self::attached), though not yet checked.
    pub(crate) fn bundle(&self, entry: &Submission) -> Result<Bundle, ArenaError> {
        let entrant = &entry.party.entrant;
        let bundle = self.unpack(entrant, &entry.bundle_sha256)?;
        for file in bundle.attachments() {
            let frozen = self.attached().path(&file);
            let published = Files::shelf(&file).name(&file.sha256);
            if !frozen.exists()
                && !self
                    .source_stores()
                    .iter()
                    .any(|store| durable::link(&store.root().join(&published), &frozen).is_ok())
            {
                return Err(ArenaError::Refused(format!(
                    "the entry by {entrant}: {} is missing. Restore {}",
                    file.name,
                    frozen.display()
                )));
            }
        }
        Ok(bundle)
    }

    /// The King's files, unless the throne is empty.
    pub fn king_files(&self) -> Result<Option<EntryFiles>, ArenaError> {
        self.state()?.king().map(|king| Ok(self.attached().entry(self.bundle(king)?))).transpose()
    }

    /// Nothing for an entry that came without one.
    pub(crate) fn seal(&self, entry: &Submission) -> Result<Option<String>, ArenaError> {
        let Some(hash) = &entry.seal_sha256 else { return Ok(None) };
        let seal = fs::read_to_string(self.frozen(hash))
            .ok()
            .filter(|seal| sha256(seal.as_bytes()) == **hash);
        let entrant = &entry.party.entrant;
        seal.map(Some).ok_or_else(|| {
            ArenaError::Refused(format!(
                "the seal of {entrant} is missing or changed. Restore {}",
                self.frozen(hash).display()
            ))
        })
    }

    /// The files of the open entries and the King, and the seal of each champion who could return.
    /// A past champion's other files are in the ledger.
    fn needed_files(&self, state: &State) -> Result<HashSet<PathBuf>, ArenaError> {
        let waiting = || state.queue.iter().map(|entry| &entry.submission);
        let champions = state.reign.line().iter().map(|champion| &champion.submission);
        let seals = waiting().chain(champions).filter_map(|entry| entry.seal_sha256.as_deref());
        let mut needed: HashSet<_> = seals.map(|hash| self.frozen(hash)).collect();
        let mut known = self.recent.frozen_files();
        let mut earlier = std::mem::take(&mut *known);
        for entry in waiting().chain(state.king()) {
            let hash = &entry.bundle_sha256;
            let files = earlier.remove(hash).map_or_else(|| self.files_of(entry), Ok)?;
            needed.extend(files.iter().cloned());
            known.insert(hash.clone(), files);
        }
        Ok(needed)
    }

    /// Where an entry's archive and its attachments are frozen.
    fn files_of(&self, entry: &Submission) -> Result<Vec<PathBuf>, ArenaError> {
        let attachments = self.bundle(entry)?.attachments();
        Ok(attachments
            .iter()
            .map(|file| self.attached().path(file))
            .chain([self.frozen(&entry.bundle_sha256)])
            .collect())
    }
}

impl Transaction<'_> {
    /// Moves staged attachments in among the frozen files.
    pub(crate) fn freeze_attachments(&self, staged: &Staged) -> Result<(), ArenaError> {
        staged.paths.iter().try_for_each(|path| {
            let frozen = self.arena.attached().0.join(path.file_name().unwrap_or_default());
            durable::rename(path, &frozen).map_err(ArenaError::file("write", frozen))
        })
    }

    /// Removes the frozen files that no entry needs. One that will not go is tried next time.
    ///
    /// While an entry cannot be read, nobody knows which files are its own, so all are kept.
    pub(crate) fn remove_unused_files(&self) {
        let Ok(needed) = self.arena.needed_files(&self.state) else { return };
        let files = fs::read_dir(self.arena.attached().0).into_iter().flatten().flatten();
        for path in files.map(|file| file.path()).filter(|path| !needed.contains(path)) {
            let _ = fs::remove_file(path);
        }
    }
}
