//! The note that `seal` leaves outside a bundle, of which files it sealed.
//!
//! Only a room can open a seal, so without the note nobody else could tell that an edit has voided it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dethrone_bundle::screen::Finding;
use dethrone_bundle::{Bundle, Folder, SEAL};
use dethrone_command::{Error, input, terminal, user_folders};
use dethrone_ledger::{durable, sha256};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct SealNote {
    digest: String,
    /// Each file's SHA-256.
    files: BTreeMap<String, String>,
}

/// Notes that `seal` is for exactly the files of `bundle`.
pub fn write(bundle: &Bundle, seal: &[u8]) -> Result<(), Error> {
    let path = path_of(seal)?;
    durable::write_private(&path, &serde_json::to_vec(&SealNote::of(bundle)).map_err(Error::bug)?)
        .map_err(|error| Error::in_file(&path, error))
}

/// A rejection, if the entry in `folder` has changed since its seal was made.
pub fn check(folder: &Path) -> Result<Option<Finding>, Error> {
    // Screening reports a missing seal, and a folder that cannot be sealed.
    let Ok((bundle, Some(seal))) = Folder::to_seal(folder) else { return Ok(None) };
    let Some(path) = path_of(&seal).ok().filter(|path| path.exists()) else {
        terminal::note(
            "note: this seal was not made here, so only a room can tell whether it is for these files",
        );
        return Ok(None);
    };
    let (sealed, present): (SealNote, _) = (input::read_json(&path, 1)?, SealNote::of(&bundle));
    let names: BTreeSet<_> = sealed.files.keys().chain(present.files.keys()).collect();
    let changed =
        names.into_iter().filter(|name| sealed.files.get(*name) != present.files.get(*name));
    let changed = Vec::from_iter(changed.map(String::as_str)).join(", ");
    Ok((sealed.digest != present.digest).then(|| {
        let reason = format!("the entry has changed since it was sealed, so it would score zero. These files differ: {changed}");
        Finding::reject("seal", SEAL, reason, "Run `dethrone seal` again.")
    }))
}

impl SealNote {
    fn of(bundle: &Bundle) -> Self {
        let files = bundle.listing().into_iter().map(|file| (file.name, file.sha256));
        Self { digest: bundle.digest(), files: files.collect() }
    }
}

/// A note is found by its seal, so the entry's folder can be moved or copied.
fn path_of(seal: &[u8]) -> Result<PathBuf, Error> {
    Ok(user_folders::state()?.join("seals").join(sha256(seal.trim_ascii())).with_extension("json"))
}
