//! Entries: reading a contestant's files, digesting them, and the screening that every lane shares.
//!
//! [`Folder`] reads an entry's folder into a [`Bundle`], which can be digested or packed as an
//! archive. A file too large for memory becomes an [`Attachment`]. The module [`screen`] checks a
//! Python entry before it may play.
//!
//! A file's bytes are never changed, and nothing here runs them.

mod archive;
mod attachment;
mod folder;
pub mod screen;

use std::collections::BTreeMap;

pub use archive::{ArchiveError, ArchiveLimits};
pub use attachment::{ATTACHED, AttachedFile, Attachment, EntryFiles, is_plain};
pub use folder::{BundleError, Folder, OUTPUT_MARK, SEAL, is_ignored_file, is_uncounted};
use sha2::{Digest, Sha256};

/// An entry's files in memory, each under its `/`-separated relative path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bundle {
    files: BTreeMap<String, Vec<u8>>,
}

impl Bundle {
    /// Returns the SHA-256 of all paths and contents, in hex. A seal is bound to this digest.
    pub fn digest(&self) -> String {
        let mut files: Vec<_> = self.files().collect();
        // By component: `lib/a.py` comes before `lib-x.py`.
        files.sort_by(|(a, _), (b, _)| a.split('/').cmp(b.split('/')));
        let mut hash = Sha256::new_with_prefix(b"kata-miner-credential-bundle-v1\0");
        for (path, content) in files {
            hash.update((path.len() as u32).to_be_bytes());
            hash.update(path);
            hash.update((content.len() as u64).to_be_bytes());
            hash.update(content);
        }
        hex::encode(hash.finalize())
    }

    /// Each file's path and content, in path order.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, content)| (path.as_str(), content.as_slice()))
    }

    /// Adds a file, in place of any other at its path.
    pub fn insert(&mut self, path: &str, content: Vec<u8>) {
        self.files.insert(path.into(), content);
    }

    /// Takes out the file at `path`, and returns its content if there was one.
    pub fn remove(&mut self, path: &str) -> Option<Vec<u8>> {
        self.files.remove(path)
    }

    /// Returns the content of the file at `path`, if there is one.
    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(Vec::as_slice)
    }
}

impl<P: Into<String>, C: Into<Vec<u8>>> FromIterator<(P, C)> for Bundle {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        let files = files.into_iter().map(|(path, content)| (path.into(), content.into()));
        Self { files: files.collect() }
    }
}

/// A [`Bundle`] of text files that are built into the binary, from a folder of the calling crate.
#[macro_export]
macro_rules! include_bundle {
    ($folder:literal: $($name:literal),+) => {
        $crate::Bundle::from_iter([$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name)))),+])
    };
}
