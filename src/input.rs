//! Reading the files that users give.

use std::path::Path;

pub use dethrone_input::{read_bytes, read_text};
use serde::de::DeserializeOwned;

use crate::error::Error;

pub fn read_json<T: DeserializeOwned>(path: &Path, most_mib: u64) -> Result<T, Error> {
    serde_json::from_str(&read_text(path, most_mib)?).map_err(|error| Error::in_file(path, error))
}

/// A command-line word for one of the values that a settings file takes.
pub fn word<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    T::deserialize(serde_json::Value::from(text.to_lowercase()))
}
