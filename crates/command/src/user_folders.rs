//! Where dethrone keeps a user's own files, by the XDG base directory rules.

use std::path::PathBuf;

use dethrone_chain::hub::DownloadFolder;

use crate::Error;

/// The folder for what a later command needs, and cannot make again.
pub fn state() -> Result<PathBuf, Error> {
    folder("XDG_STATE_HOME", ".local/state")
}

/// The folder for what can be made again.
pub fn cache() -> Result<PathBuf, Error> {
    folder("XDG_CACHE_HOME", ".cache")
}

/// The folder in the user's cache that keeps the files of a dataset on the Hub.
pub fn download(dataset: &str) -> Result<DownloadFolder, Error> {
    let downloads = cache()?.join("downloads");
    DownloadFolder::open(&downloads, dataset).map_err(|outage| {
        Error::input(format!("{outage}. Set XDG_CACHE_HOME to a folder of yours"))
    })
}

fn folder(variable: &str, in_home: &str) -> Result<PathBuf, Error> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = named.or_else(|| Some(std::env::home_dir()?.join(in_home)));
    let base =
        base.ok_or_else(|| Error::input(format!("there is no home folder. Set {variable}")))?;
    Ok(base.join("dethrone"))
}
