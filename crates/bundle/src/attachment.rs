//! Files that may be too large to hold in memory. They are named by hash, and only ever streamed.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Bundle;

/// The file in a bundle that lists its attachments. It is hidden, so no folder can bring its own.
pub const ATTACHED: &str = ".attached.json";

const CHUNK_BYTES: usize = 64 << 10;

/// The name, hash and size of one of an entry's files, without its content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Attachment {
    /// Its path within the entry, which is plain and relative.
    pub name: String,
    /// The SHA-256 of its content, in lower-case hex.
    pub sha256: String,
    /// Its size in bytes.
    pub bytes: u64,
}

/// An attachment, and where its content is on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AttachedFile {
    /// The file's name, hash and size.
    pub attachment: Attachment,
    /// Where its content can be read.
    pub path: PathBuf,
}

/// A whole entry: its bundle, and the large files that the bundle lists.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EntryFiles {
    /// The files that are held in memory, including the list of attachments.
    pub bundle: Bundle,
    /// The large files, which stay on disk.
    pub attached: Vec<AttachedFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unchecked {
    name: String,
    sha256: String,
    bytes: u64,
}

impl Attachment {
    /// Hashes and measures `content`, while passing it on to `copy`.
    pub fn read(name: &str, mut content: impl Read, mut copy: impl Write) -> io::Result<Self> {
        let mut hash = Sha256::new();
        let mut bytes = 0;
        let mut chunk = vec![0; CHUNK_BYTES];
        while let count @ 1.. = content.read(&mut chunk)? {
            hash.update(&chunk[..count]);
            copy.write_all(&chunk[..count])?;
            bytes += count as u64;
        }
        Ok(Self { name: name.into(), sha256: hex::encode(hash.finalize()), bytes })
    }

    /// Passes `content` on to `copy`, and checks its size and hash.
    ///
    /// It fails with [`io::ErrorKind::InvalidData`] if `content` is not this file's.
    pub fn copy(&self, content: impl Read, copy: impl Write) -> io::Result<()> {
        if Self::read(&self.name, content.take(self.bytes.saturating_add(1)), copy)? == *self {
            return Ok(());
        }
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("{} does not match its hash", self.name),
        ))
    }

    /// Whether it is a video clip, judged by the extension `.mp4`.
    pub fn is_clip(&self) -> bool {
        self.name
            .rsplit_once('.')
            .is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("mp4"))
    }
}

impl AttachedFile {
    /// Passes its content on to `copy`, and fails if that no longer has its hash.
    pub fn copy(&self, copy: impl Write) -> io::Result<()> {
        let copied = File::open(&self.path).and_then(|content| self.attachment.copy(content, copy));
        copied.map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", self.path.display()))
        })
    }
}

impl EntryFiles {
    /// Makes `folder`, with the entry's files in it as their author had them.
    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir(folder)?;
        let create = |name: &str| {
            let path = Some(folder.join(name)).filter(|_| is_plain(name));
            let path =
                path.ok_or_else(|| io::Error::other(format!("{name:?} leaves its folder")))?;
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            File::create(path)
        };
        for (name, content) in self.bundle.files().filter(|(name, _)| *name != ATTACHED) {
            create(name)?.write_all(content)?;
        }
        self.attached.iter().try_for_each(|file| file.copy(create(&file.attachment.name)?))
    }
}

impl From<Bundle> for EntryFiles {
    /// Makes an entry of a bundle that lists no attachment.
    fn from(bundle: Bundle) -> Self {
        Self { bundle, attached: Vec::new() }
    }
}

impl TryFrom<Unchecked> for Attachment {
    type Error = &'static str;

    fn try_from(Unchecked { name, sha256, bytes }: Unchecked) -> Result<Self, Self::Error> {
        let is_hash = sha256.len() == 64
            && sha256.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        if is_hash && is_plain(&name) {
            Ok(Self { name, sha256, bytes })
        } else {
            Err("a file needs a plain, relative name and a SHA-256")
        }
    }
}

impl Bundle {
    /// Lists the entry's attached files. The bundle's digest covers their hashes.
    pub fn attachments(&self) -> Vec<Attachment> {
        self.get(ATTACHED).and_then(|list| serde_json::from_slice(list).ok()).unwrap_or_default()
    }

    /// The name, hash and size of each of the entry's files, inline or attached.
    pub fn listing(&self) -> Vec<Attachment> {
        let inline =
            self.files().filter(|(path, _)| *path != ATTACHED).map(|(path, content)| Attachment {
                name: path.into(),
                sha256: hex::encode(Sha256::digest(content)),
                bytes: content.len() as u64,
            });
        inline.chain(self.attachments()).collect()
    }
}

/// Whether `path` is relative, and stays inside its folder.
pub fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| !["", ".", ".."].contains(&part) && !part.contains('\0'))
}
