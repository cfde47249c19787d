//! An entry as one gzip tar file.

use std::collections::BTreeMap;
use std::io::{self, Read};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{Archive, Builder, EntryType, Header};

use crate::{Bundle, is_plain};

/// A header, an extended header with a long name, and padding.
const OVERHEAD_BYTES: u64 = 8 << 10;

/// How much an archive may hold once it is unpacked.
#[derive(Debug, Clone, Copy)]
pub struct ArchiveLimits {
    /// The most files that it may hold.
    pub files: usize,
    /// The most bytes that all its files may hold together.
    pub bytes: u64,
}

/// Why an archive could not be unpacked.
#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    /// It could not be read as a gzip tar file.
    #[error("it is not a gzip tar within the limits: {0}")]
    Malformed(#[from] io::Error),
    /// It holds more than these limits allow.
    #[error("it holds more than {} files or {} bytes", .0.files, .0.bytes)]
    TooLarge(ArchiveLimits),
    /// It holds a link, a special file, a repeated name or a path that is not plain and relative.
    #[error(
        "it holds a link, a special file, a repeated name or a path that is not plain and relative"
    )]
    Irregular,
}

impl ArchiveLimits {
    /// The limits that screening enforces, which are also a room's defaults.
    pub const SCREENED: Self = Self { files: 16, bytes: 256 << 10 };

    /// The limits on any entry's folder, whether or not it would pass screening.
    pub const ANY_ENTRY: Self =
        Self { files: crate::folder::MAX_ENTRIES, bytes: crate::folder::MAX_BYTES };
}

impl Bundle {
    /// Packs the files into a gzip tar file. The same files always give the same archive.
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for (path, content) in self.files() {
            let mut header = Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, path, content)?;
        }
        archive.into_inner()?.finish()
    }

    /// Unpacks a gzip tar file in memory, without touching the disk.
    ///
    /// Folders are skipped, but count towards the bound on what is inflated.
    pub fn unpack(archive: &[u8], limits: ArchiveLimits) -> Result<Self, ArchiveError> {
        let inflated = GzDecoder::new(archive)
            .take(limits.bytes + 2 * OVERHEAD_BYTES * (limits.files as u64 + 1));
        let mut archive = Archive::new(inflated);
        let mut files = BTreeMap::new();
        let mut room = limits.bytes;
        for entry in archive.entries()? {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            let path = entry.path_bytes();
            let path = str::from_utf8(&path).map_err(|_| ArchiveError::Irregular)?;
            let path = path.strip_prefix("./").unwrap_or(path).to_owned();
            if kind == EntryType::Directory {
                continue;
            }
            let nests = |outer: &str, inner: &str| {
                inner
                    .strip_prefix(outer)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            if kind != EntryType::Regular
                || !is_plain(&path)
                || files.keys().any(|other: &String| nests(other, &path) || nests(&path, other))
            {
                return Err(ArchiveError::Irregular);
            }
            room = room
                .checked_sub(entry.size())
                .filter(|_| files.len() < limits.files)
                .ok_or(ArchiveError::TooLarge(limits))?;
            let mut content = vec![0; entry.size() as usize];
            entry.read_exact(&mut content)?;
            files.insert(path, content);
        }
        // The reader takes a stream that was cut at the bound for one that ended there.
        if archive.into_inner().limit() == 0 {
            Err(ArchiveError::TooLarge(limits))
        } else {
            Ok(Self { files })
        }
    }
}
