//! Keeping an arena that was restored from a backup from forking the ledger that it has published.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use dethrone_ledger::{Checkpoint, LedgerError, Tree, durable};

use crate::{Arena, ArenaError};

impl Arena {
    /// Checks that the ledger continues a checkpoint that it published before.
    pub fn check_continues(&self, note: &[u8]) -> Result<(), ArenaError> {
        let unsigned = |error| ArenaError::Refused(format!("the checkpoint: {error}"));
        let size = Checkpoint::claimed_size(note).map_err(unsigned)?;
        let mut tree = Tree::default();
        self.store.lines(0, |line| {
            if line.seq <= size && !line.torn {
                tree.push(line.bytes);
            }
            Ok::<_, LedgerError>(())
        })?;
        let signers = self.store.signers(self.public.clone());
        if tree.size() == size
            && Checkpoint::verify(note, signers.at(size)).map_err(unsigned)?.root() == tree.root()
        {
            return Ok(());
        }
        Err(ArenaError::Behind(format!("the {size} records of that checkpoint")))
    }

    /// Notes that this very folder is up to date with its mirror, or that it has none.
    ///
    /// The note holds its own file's identity, which a copy of it does not have.
    pub fn set_mirrored(&self, is_mirrored: bool) -> Result<(), ArenaError> {
        let path = self.mirrored_path();
        let write = || {
            let partial = path.with_extension("partial");
            let mut file = File::create(&partial)?;
            file.write_all(identity(&file)?.as_bytes())?;
            file.sync_all()?;
            durable::rename(&partial, &path)
        };
        let written = match is_mirrored {
            true if path.exists() && !self.is_unchecked_copy() => Ok(()),
            true => durable::create_folder(&self.private(""), 0o700).and_then(|()| write()),
            false => durable::remove(&path),
        };
        written.map_err(ArenaError::file("write", &path))
    }

    /// Whether this folder is a copy of one that had a mirror, and has not been compared with that mirror since.
    pub fn is_unchecked_copy(&self) -> bool {
        let path = self.mirrored_path();
        File::open(&path).is_ok_and(|file| identity(&file).ok() != fs::read_to_string(&path).ok())
    }

    fn mirrored_path(&self) -> PathBuf {
        self.private("mirrored")
    }
}

fn identity(file: &File) -> io::Result<String> {
    let metadata = file.metadata()?;
    let born =
        metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Ok(format!("{} {}", metadata.ino(), born.unwrap_or_default().as_nanos()))
}
