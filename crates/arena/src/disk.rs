//! Keeping an arena's private files within bounds, and measuring what it takes of the disk.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dethrone_protocol::State;
use serde::Serialize;
use walkdir::WalkDir;

use crate::{Arena, QueueSettings};

/// The file that marks a finished duel's folder as compressed, and holds its size in bytes.
const PACKED: &str = ".packed";

/// What an arena takes of its disk, in bytes.
#[derive(Debug, Serialize)]
pub struct DiskUse {
    /// The ledger, which only grows.
    pub ledger: u64,
    /// The private folders of duels.
    pub duels: u64,
    /// All else that is private: entries' files, uploads and caches.
    pub other: u64,
}

impl Arena {
    /// What the arena takes of its disk. A file that the ledger shares counts there alone.
    pub fn disk_use(&self) -> DiskUse {
        let duels = self.private("duels");
        let others =
            list(&self.private("")).filter(|path| *path != duels).chain([self.folder.inbox()]);
        DiskUse {
            ledger: files_under(self.store.root()).map(|file| file.len()).sum(),
            duels: list(&duels)
                .map(|folder| packed_size(&folder).unwrap_or_else(|| own_size(&folder)))
                .sum(),
            other: others.map(|folder| own_size(&folder)).sum(),
        }
    }

    /// The private folders of the duels that are over, newest first.
    pub(crate) fn finished_duels(&self, state: &State) -> Vec<PathBuf> {
        let is_open = |seq: u64| {
            state.queue.iter().filter_map(|entry| entry.duel.as_ref()).any(|duel| duel.seq == seq)
        };
        numbered(&self.private("duels"))
            .filter(|(seq, _)| !is_open(*seq))
            .map(|(_, folder)| folder)
            .collect()
    }

    /// Removes the reasons of deferrals whose entries have left the queue.
    pub(crate) fn remove_old_deferrals(&self, state: &State) {
        let gone = numbered(&self.private("deferrals"))
            .filter(|(seq, _)| !state.queue.iter().any(|entry| entry.seq == *seq));
        gone.for_each(|(_, path)| drop(fs::remove_file(path)));
    }
}

/// Compresses the newest of these folders, and removes those past the limits. Whatever fails is tried next time.
pub(crate) fn keep_within_limits(newest_first: &[PathBuf], limits: QueueSettings) {
    let mut room = Some(limits.keep_mib.saturating_mul(1 << 20));
    for (kept, folder) in newest_first.iter().enumerate() {
        room = room
            .filter(|_| kept < limits.keep_duels)
            .and_then(|room| room.checked_sub(pack(folder)));
        if room.is_none() {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

/// Compresses a folder unless that is done, and returns its size.
fn pack(folder: &Path) -> u64 {
    packed_size(folder).unwrap_or_else(|| {
        let is_packed = dethrone_engine::pack(folder).is_ok();
        let size = own_size(folder);
        let _ = is_packed.then(|| fs::write(folder.join(PACKED), size.to_string()));
        size
    })
}

fn packed_size(folder: &Path) -> Option<u64> {
    fs::read_to_string(folder.join(PACKED)).ok()?.parse().ok()
}

/// The bytes that removing `folder` would free.
fn own_size(folder: &Path) -> u64 {
    files_under(folder).filter(|file| file.nlink() == 1).map(|file| file.len()).sum()
}

fn files_under(folder: &Path) -> impl Iterator<Item = fs::Metadata> {
    WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(|file| file.metadata().ok())
        .filter(fs::Metadata::is_file)
}

fn list(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path())
}

/// What in `folder` is named by a number, highest first.
fn numbered(folder: &Path) -> impl Iterator<Item = (u64, PathBuf)> + use<> {
    let mut all = Vec::from_iter(
        list(folder).filter_map(|path| Some((path.file_name()?.to_str()?.parse().ok()?, path))),
    );
    all.sort_unstable();
    all.into_iter().rev()
}
