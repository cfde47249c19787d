//! Files that may be too large to hold in memory. They are named by hash, and only ever streamed.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Bundle;

/// The file in a bundle that lists its attachments. It is hidden, so no folder can bring its own.
pub const ATTACHED: &str = ".attached.json";

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Attachment {
    /// A plain, relative path.
    pub name: String,
    pub sha256: String,
    pub bytes: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unchecked {
    name: String,
    sha256: String,
    bytes: u64,
}

impl Attachment {
    /// Describes `content`, while passing it on to `copy`.
    pub fn read(name: &str, mut content: impl Read, mut copy: impl Write) -> io::Result<Self> {
        let (mut hash, mut bytes, mut chunk) = (Sha256::new(), 0, vec![0; CHUNK_BYTES]);
        while let count @ 1.. = content.read(&mut chunk)? {
            hash.update(&chunk[..count]);
            copy.write_all(&chunk[..count])?;
            bytes += count as u64;
        }
        Ok(Self { name: name.into(), sha256: hex::encode(hash.finalize()), bytes })
    }

    /// Fails with [`io::ErrorKind::InvalidData`] if `content` is not this file's.
    pub fn copy(&self, content: impl Read, copy: impl Write) -> io::Result<()> {
        if Self::read(&self.name, content.take(self.bytes.saturating_add(1)), copy)? == *self {
            return Ok(());
        }
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("{} does not match its hash", self.name),
        ))
    }

    pub fn is_clip(&self) -> bool {
        self.name
            .rsplit_once('.')
            .is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("mp4"))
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
    /// The entry's other files. Its digest covers their hashes.
    pub fn attachments(&self) -> Vec<Attachment> {
        self.get(ATTACHED).and_then(|list| serde_json::from_slice(list).ok()).unwrap_or_default()
    }
}

/// Whether `path` is relative, and stays inside its folder.
pub fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| !["", ".", ".."].contains(&part) && !part.contains('\0'))
}
