//! Compressing the folder of a duel that is over. Whatever reads such a folder finds its files either way.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use dethrone_ledger::durable;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use walkdir::WalkDir;

/// The extension that a compressed file gains.
pub(crate) const EXTENSION: &str = "gz";

/// A smaller file is left as it is, for people to read.
const LEAST_BYTES: u64 = 1 << 20;

/// Compresses each large JSON file under `root`. After a crash, it can be repeated.
pub fn pack(root: &Path) -> io::Result<()> {
    let files = WalkDir::new(root).into_iter().collect::<Result<Vec<_>, _>>()?;
    for file in files
        .iter()
        .filter(|file| file.path().extension().is_some_and(|extension| extension == "json"))
    {
        if file.metadata()?.len() >= LEAST_BYTES {
            durable::write_from(&file.path().with_added_extension(EXTENSION), |packed| {
                let mut encoder = GzEncoder::new(BufWriter::new(packed), Compression::new(3));
                io::copy(&mut BufReader::new(File::open(file.path())?), &mut encoder)?;
                encoder.finish()?.flush()
            })?;
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}

/// The content of the file at `path`, whether or not it has been compressed.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let mut content = Vec::new();
            GzDecoder::new(File::open(path.with_added_extension(EXTENSION))?)
                .read_to_end(&mut content)
                .map(|_| content)
        }
        plain => plain,
    }
}
