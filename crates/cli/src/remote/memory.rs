//! What an entrant's machine remembers: the entrant's own key, and each arena that it has met.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dethrone_command::{Error, input, terminal, user_folders};
use dethrone_ledger::{PublicKey, SigningKey, durable, sha256};
use dethrone_net::BaseUrl;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// An arena that has been met before.
#[derive(Serialize, Deserialize)]
pub struct KnownArena {
    url: String,
    /// The key that its ledger had then.
    key: String,
    /// The name that was last used there.
    pub entrant: Option<String>,
    #[serde(skip)]
    path: PathBuf,
}

impl KnownArena {
    /// What is remembered of the arena at `url`, which now shows `key`. On first use, that key is remembered.
    pub fn meet(url: &BaseUrl, key: &PublicKey) -> Result<Self, Error> {
        let path = Self::path(url)?;
        if !path.exists() {
            let known = Self { url: url.to_string(), key: key.to_string(), entrant: None, path };
            known.save()?;
            terminal::note(&format!(
                "This is the first use of {url}. From now on, its ledger must be signed by {key}"
            ));
            return Ok(known);
        }
        let known: Self = input::read_json(&path, 1)?;
        if known.key != key.to_string() {
            return Err(Error::untrusted(format!(
                "{url} now shows a ledger with the key {key}, and it had {}. If its operator really began a new one, delete {}",
                known.key,
                path.display()
            )));
        }
        Ok(Self { path, ..known })
    }

    /// Whether the arena at `url` has been met.
    pub fn exists(url: &BaseUrl) -> Result<bool, Error> {
        Ok(Self::path(url)?.exists())
    }

    pub fn remember_entrant(&self, entrant: &str) -> Result<(), Error> {
        Self {
            url: self.url.clone(),
            key: self.key.clone(),
            entrant: Some(entrant.into()),
            path: self.path.clone(),
        }
        .save()
    }

    fn path(url: &BaseUrl) -> Result<PathBuf, Error> {
        Ok(user_folders::config()?
            .join(format!("arenas/{}.json", &sha256(url.to_string().as_bytes())[..32])))
    }

    fn save(&self) -> Result<(), Error> {
        let saved = write_beside(&self.path, &json!(self).to_string())
            .and_then(|file| Ok(file.persist(&self.path)?));
        saved.map(drop).map_err(|error| unwritable(&self.path, error))
    }
}

/// The entrant's own key, which is made on first use.
pub fn own_key() -> Result<SigningKey, Error> {
    let path = key_path()?;
    if !path.exists() {
        let text = format!("{}\n", SigningKey::generate()?.expose());
        // Of two commands that begin at once, the first one's key stands.
        match write_beside(&path, &text).and_then(|file| Ok(file.persist_noclobber(&path)?)) {
            Ok(_) => terminal::note(&format!(
                "Made your key, in {}. Keep a copy: the names that you enter under belong to it.",
                path.display()
            )),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(unwritable(&path, error)),
        }
    }
    input::read_text(&path, 1)?.parse().map_err(|error| Error::in_file(&path, error))
}

/// Checks that the entrant has a key already.
pub fn require_key() -> Result<(), Error> {
    let path = key_path()?;
    let missing = || {
        Error::in_file(
            &path,
            "you have no key here. Copy it from the machine that you entered from",
        )
    };
    path.exists().then_some(()).ok_or_else(missing)
}

fn key_path() -> Result<PathBuf, Error> {
    Ok(user_folders::config()?.join("entrant.key"))
}

/// Whether the user has agreed to run the code with this hash. With `agrees`, the user does so now.
pub fn has_consent(hash: &str, agrees: bool) -> Result<bool, Error> {
    let path = user_folders::config()?.join("trusted").join(hash);
    if agrees {
        durable::write_private(&path, b"").map_err(|error| unwritable(&path, error))?;
    }
    Ok(path.exists())
}

/// A synced, private, temporary file in the folder of `path`.
fn write_beside(path: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    durable::create_folder(folder, 0o700)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all().map(|()| file)
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::unwritable(path, error, "Set XDG_CONFIG_HOME to a folder of yours")
}
