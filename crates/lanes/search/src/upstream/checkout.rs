//! The operator's copy of upstream, identified by its files' hashes alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sha2::{Digest, Sha256};

use crate::epoch::UPSTREAM_COMMIT;

/// Larger than any of them.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The SHA-256 of each file that scoring imports, by path.
pub(crate) static FILES: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("files.json")).expect("files.json maps paths to hashes")
});

/// The verified bytes of the upstream files that scoring imports.
///
/// Nothing else in the folder is ever read.
#[derive(Debug)]
pub struct Checkout(pub(super) Vec<(&'static str, Vec<u8>)>);

/// Why a folder is not a usable copy of upstream.
#[derive(Debug, thiserror::Error)]
pub enum CheckoutError {
    /// A file that scoring needs cannot be read.
    #[error(
        "cannot read {path}: {source}. Give a checkout of Desearch-ai/subnet-22 at {UPSTREAM_COMMIT}"
    )]
    Unreadable {
        /// The file that failed.
        path: PathBuf,
        /// Why it failed.
        source: io::Error,
    },
    /// A file differs from the one at the pinned commit.
    #[error(
        "{path} is not upstream's file: its SHA-256 is {found}, not {expected}. Check out \
         {UPSTREAM_COMMIT}, with no edits and no conversion of line endings"
    )]
    Different {
        /// The file that differs.
        path: PathBuf,
        /// The SHA-256 that it has.
        found: String,
        /// The SHA-256 of upstream's file.
        expected: &'static str,
    },
}

impl Checkout {
    /// Reads the files that scoring imports from `root`, and checks each against its known hash.
    pub fn verify(root: &Path) -> Result<Self, CheckoutError> {
        let verified = |(&name, &expected): (&&'static str, &&'static str)| {
            let path = root.join(name);
            let mut content = Vec::new();
            if let Err(source) = File::open(&path)
                .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut content))
            {
                return Err(CheckoutError::Unreadable { path, source });
            }
            let found = hex::encode(Sha256::digest(&content));
            if found == expected {
                Ok((name, content))
            } else {
                Err(CheckoutError::Different { path, found, expected })
            }
        };
        FILES.iter().map(verified).collect::<Result<_, _>>().map(Self)
    }
}
