//! A whole file, within a limit on its size.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use file_format::FileFormat;
use flate2::read::MultiGzDecoder;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Why a file gave no content.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The file could not be opened or read.
    #[error("cannot read {path}: {source}. Check the path")]
    Unreadable {
        /// The file that was given.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// The file, or its content once unpacked, is over the limit.
    #[error("{path}: it is over the limit of {most_mib} MiB")]
    TooLarge {
        /// The file that was given.
        path: PathBuf,
        /// The limit, in MiB.
        most_mib: u64,
    },
    /// The file starts as gzip does, but cannot be unpacked.
    #[error("{path}: its gzip data is damaged: {source}. Download or compress it again")]
    BadGzip {
        /// The file that was given.
        path: PathBuf,
        /// The decoder's error.
        source: io::Error,
    },
    /// The file is in a known format that is not text, such as ZIP.
    #[error(
        "{path}: its format is {format}, which is not read here. Unpack it, or export it as text"
    )]
    OtherFormat {
        /// The file that was given.
        path: PathBuf,
        /// The name of the format that it appears to have.
        format: String,
    },
    /// The file is not valid text, and is in no known format.
    #[error("{path}: line {line} is not UTF-8. Save the file as UTF-8")]
    NotUtf8 {
        /// The file that was given.
        path: PathBuf,
        /// The first line with a bad byte, counted from 1.
        line: usize,
    },
}

/// Returns the bytes of a file of at most `most_mib`.
pub fn read_bytes(path: &Path, most_mib: u64) -> Result<Vec<u8>, FileError> {
    let unreadable = |source| FileError::Unreadable { path: path.into(), source };
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    // A pipe has no size to check beforehand, so the reading is bounded too.
    let bytes = if size > most_mib << 20 { Ok(None) } else { read_within(file, size, most_mib) };
    bytes.map_err(unreadable)?.ok_or_else(|| FileError::TooLarge { path: path.into(), most_mib })
}

/// Returns the text of a file, which may be gzipped, of at most `most_mib` once it is unpacked.
///
/// A byte order mark is honoured and removed. A file in another format is refused by its name.
pub fn read_text(path: &Path, most_mib: u64) -> Result<String, FileError> {
    let mut bytes = read_bytes(path, most_mib)?;
    if bytes.starts_with(&GZIP_MAGIC) {
        bytes = read_within(MultiGzDecoder::new(&*bytes), bytes.len() as u64, most_mib)
            .map_err(|source| FileError::BadGzip { path: path.into(), source })?
            .ok_or_else(|| FileError::TooLarge { path: path.into(), most_mib })?;
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    // No text holds a NUL, though a tar file may be valid UTF-8.
    let has_nul = text.contains('\0');
    if !is_malformed && !has_nul {
        return Ok(text.into_owned());
    }
    Err(match FileFormat::from_bytes(&bytes) {
        FileFormat::ArbitraryBinaryData => {
            let sound = text.split(['\u{fffd}', '\0']).next().unwrap_or_default();
            FileError::NotUtf8 { path: path.into(), line: 1 + sound.matches('\n').count() }
        }
        format => FileError::OtherFormat { path: path.into(), format: format.name().into() },
    })
}

/// Reads to the end, or returns nothing if that is past the limit.
fn read_within(source: impl Read, likely_size: u64, most_mib: u64) -> io::Result<Option<Vec<u8>>> {
    let most = most_mib << 20;
    let mut bytes = Vec::with_capacity(likely_size as usize + 1);
    let size = source.take(most + 1).read_to_end(&mut bytes)?;
    Ok((size as u64 <= most).then_some(bytes))
}
