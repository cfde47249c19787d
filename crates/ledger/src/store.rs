//! Reading a store's files. The store may be anyone's, so every read is bounded.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use dethrone_rules::ids::is_hex;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::LedgerError;

/// The name of the file that holds a store's [`Manifest`].
pub const MANIFEST: &str = "manifest.json";

/// The published layout's number.
pub const SCHEMA: u32 = 6;

/// The version of dethrone's additions to the published layout.
pub const FORMAT: u32 = 1;

/// Of an index part, an event, a derived file, a bundle, or evidence once it is inflated.
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_MATERIALS_BYTES: u64 = 2 << 30;

/// A ledger's folder. Anyone may read it, and writing takes a [`Lock`](crate::Lock).
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    follows_links: bool,
}

/// What a store says about its own format.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The number of its layout. This crate writes [`SCHEMA`].
    pub schema: u32,
    /// How it is signed. A store in the published format alone has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signing>,
}

/// The part of a manifest that marks a store as signed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signing {
    /// The version of the additions to the layout. This crate writes [`FORMAT`].
    pub format: u32,
    /// The ledger's public key, as text.
    pub key: String,
}

/// The kinds of file that are named by the SHA-256 of their bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    /// Entries, each packed as a gzip tar file.
    Bundles,
    /// The gzipped JSON from which results are recomputed.
    Evidence,
    /// The data that a lane deals its tasks from.
    Materials,
    /// Video clips, in MP4.
    Media,
    /// Weights, demonstrations and any other file that is only streamed.
    Files,
}

impl Shelf {
    /// Every shelf that a store can have.
    pub const ALL: [Self; 5] =
        [Self::Bundles, Self::Evidence, Self::Materials, Self::Media, Self::Files];

    /// Returns the path, within a store, of this shelf's file with this hash.
    ///
    /// A `hash` that is not one names no file.
    pub fn name(self, hash: &str) -> String {
        let (folder, extension) = match self {
            Self::Bundles => ("bundles", "tar.gz"),
            Self::Evidence => ("evidence", "json.gz"),
            Self::Materials => ("materials", "json"),
            Self::Media => ("media", "mp4"),
            Self::Files => ("files", "bin"),
        };
        let hash = file_stem(hash);
        format!("{folder}/{}/{hash}.{extension}", &hash[..2])
    }
}

impl Store {
    /// Refers to the store in the folder `root`, without reading it yet. Links in it are followed.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), follows_links: true }
    }

    /// Refers to the store in the folder `root`, and refuses to follow links in it.
    ///
    /// This is for a reader that passes files on to strangers: a link could lead out of the store.
    pub fn without_links(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), follows_links: false }
    }

    /// Returns the folder that holds the store.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// An event's path in the published layout.
    pub fn event_name(event_id: &str) -> String {
        format!("events/{}.json", file_stem(event_id))
    }

    /// Where a mirror keeps the event with this published path, or nothing for any other file.
    ///
    /// The Hub allows 10,000 files in a folder, so a mirror spreads events over 256 of them.
    pub fn sharded_name(name: &str) -> Option<String> {
        let id = name.strip_prefix("events/")?.strip_suffix(".json")?;
        is_hex(id, 64).then(|| format!("events/{}/{id}.json", &id[..2]))
    }

    /// The file that `name` stands for. In a copy of a mirror, an event is under its sharded name.
    pub fn stored_name(&self, name: &str) -> String {
        let sharded = Self::sharded_name(name)
            .filter(|sharded| !self.root.join(name).exists() && self.root.join(sharded).exists());
        sharded.unwrap_or_else(|| name.into())
    }

    /// Reads a file by its path within the store. It fails for one over 64 MiB.
    pub fn read(&self, name: &str) -> Result<Vec<u8>, LedgerError> {
        self.read_up_to(name, MAX_FILE_BYTES)
    }

    /// Reads a file as [`read`](Self::read) does, but returns `None` if there is no such file.
    pub fn read_if_present(&self, name: &str) -> Result<Option<Vec<u8>>, LedgerError> {
        match self.read(name) {
            Err(LedgerError::Read { source, .. }) if source.kind() == io::ErrorKind::NotFound => {
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Reads a file, and parses it as JSON.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, LedgerError> {
        serde_json::from_slice(&self.read(name)?)
            .map_err(|error| self.unreadable(name, error.into()))
    }

    /// Reads the file with this hash from `shelf`, and checks that it has that hash.
    pub fn get(&self, shelf: Shelf, hash: &str) -> Result<Vec<u8>, LedgerError> {
        let most = if shelf == Shelf::Materials { MAX_MATERIALS_BYTES } else { MAX_FILE_BYTES };
        let bytes = self.read_up_to(&shelf.name(hash), most)?;
        self.expect_hash(shelf, hash, &sha256(&bytes)).map(|()| bytes)
    }

    /// Reads, checks and inflates an evidence file, giving back what was passed to [`compress`].
    pub fn evidence(&self, hash: &str) -> Result<Vec<u8>, LedgerError> {
        let stored = self.get(Shelf::Evidence, hash)?;
        read_bounded(GzDecoder::new(&*stored), 8 * stored.len() as u64, MAX_FILE_BYTES)
            .map_err(|error| self.unreadable(&Shelf::Evidence.name(hash), error))
    }

    /// Checks that a file of any size on `shelf` has this hash, without keeping its content.
    pub fn check(&self, shelf: Shelf, hash: &str) -> Result<(), LedgerError> {
        let name = shelf.name(hash);
        let mut found = Sha256::new();
        let hashed =
            self.open(&name).and_then(|(file, size)| io::copy(&mut file.take(size), &mut found));
        hashed.map_err(|error| self.unreadable(&name, error))?;
        self.expect_hash(shelf, hash, &format!("{:x}", found.finalize()))
    }

    pub(crate) fn damaged(&self, name: &str, problem: impl ToString) -> LedgerError {
        LedgerError::Damaged { path: self.root.join(name), problem: problem.to_string() }
    }

    pub(crate) fn unreadable(&self, name: &str, source: io::Error) -> LedgerError {
        LedgerError::Read { path: self.root.join(name), source }
    }

    fn expect_hash(&self, shelf: Shelf, hash: &str, found: &str) -> Result<(), LedgerError> {
        if found == hash {
            return Ok(());
        }
        Err(LedgerError::Changed { path: self.root.join(shelf.name(hash)), found: found.into() })
    }

    fn read_up_to(&self, name: &str, most: u64) -> Result<Vec<u8>, LedgerError> {
        let read = self.open(name).and_then(|(file, size)| {
            if size > most { Err(too_large(most)) } else { read_bounded(file, size, most) }
        });
        read.map_err(|error| self.unreadable(name, error))
    }

    /// Opens a regular file, and returns it with its size. A pipe is refused without waiting on it.
    pub fn open(&self, name: &str) -> io::Result<(File, u64)> {
        let name = &self.stored_name(name);
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(if self.follows_links {
            rustix::fs::open(self.root.join(name), flags, Mode::empty())?
        } else {
            let mut parts = name.split('/').filter(|part| *part != "..");
            let root = rustix::fs::open(&self.root, flags, Mode::empty())?;
            parts.try_fold(root, |folder, part| {
                rustix::fs::openat(folder, part, flags | OFlags::NOFOLLOW, Mode::empty())
                    .map_err(|errno| if errno == Errno::LOOP { linked(name) } else { errno.into() })
            })?
        });
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok((file, metadata.len()))
    }
}

/// Returns the SHA-256 of `bytes`, in hex.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Compresses evidence with gzip, as it is stored.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}

/// Keeps a hostile record from naming a path.
fn file_stem(hash: &str) -> &str {
    if is_hex(hash, 64) { hash } else { "not-a-hash" }
}

fn read_bounded(source: impl Read, likely: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(likely.min(most) as usize + 1);
    if source.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        Err(too_large(most))
    } else {
        Ok(bytes)
    }
}

/// Its kind is `Unsupported`, and it names no path outside the store.
pub(crate) fn linked(name: &str) -> io::Error {
    let problem = format!(
        "{name} is behind a symbolic link, which is not followed. Copy the ledger with `cp -rL`"
    );
    io::Error::new(io::ErrorKind::Unsupported, problem)
}

fn too_large(most: u64) -> io::Error {
    io::Error::other(format!("it is over the limit of {} MiB", most >> 20))
}
