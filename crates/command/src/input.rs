//! Reading the files, words and keys that users give.

use std::path::Path;

pub use dethrone_input::{read_bytes, read_text};
use dethrone_net::SecretString;
use serde::de::DeserializeOwned;

use crate::Error;

/// Reads a JSON file of at most `most_mib`.
pub fn read_json<T: DeserializeOwned>(path: &Path, most_mib: u64) -> Result<T, Error> {
    serde_json::from_str(&read_text(path, most_mib)?).map_err(|error| Error::in_file(path, error))
}

/// A command-line word for one of the values that a settings file takes.
pub fn word<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    T::deserialize(serde_json::Value::from(text.to_lowercase()))
}

/// The key in an environment variable, if that is set. A key is never shown.
pub fn key(variable: &str) -> Result<Option<SecretString>, Error> {
    let value = std::env::var_os(variable).unwrap_or_default();
    match value.to_str().map(str::trim) {
        Some("") => Ok(None),
        Some(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Some(key.into())),
        _ => Err(Error::input(format!(
            "{variable} holds a space or a character that no key has. Set it again"
        ))),
    }
}
