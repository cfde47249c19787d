//! Where dethrone keeps a user's own files, by the XDG base directory rules.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dethrone_chain::hub::DownloadFolder;

use crate::Error;

/// The folder for the user's own key, and for whom the user trusts.
pub fn config() -> Result<PathBuf, Error> {
    folder("XDG_CONFIG_HOME", ".config")
}

/// The folder for what a later command needs, and cannot make again.
pub fn state() -> Result<PathBuf, Error> {
    folder("XDG_STATE_HOME", ".local/state")
}

/// The folder for what can be made again.
pub fn cache() -> Result<PathBuf, Error> {
    folder("XDG_CACHE_HOME", ".cache")
}

/// Opens a file of a cache, and notes that it has been used now.
pub fn open_cached(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    // A folder that is not ours to change can still be read.
    let _ = file.set_modified(SystemTime::now());
    Ok(file)
}

/// Removes from one folder of the cache the files that were used longest ago, until it holds `most_bytes`.
pub fn trim(folder: &Path, most_bytes: u64) {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files =
        Vec::from_iter(listed.filter_map(|file| Some((file.path(), file.metadata().ok()?))));
    files.sort_by_key(|(_, file)| std::cmp::Reverse(file.modified().ok()));
    let mut total = 0;
    for (path, file) in files {
        total += file.len();
        if total > most_bytes {
            // Another run may have removed it already.
            let _ = fs::remove_file(path);
        }
    }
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_files_that_were_used_longest_ago_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["reread", "old", "new"].map(|name| folder.path().join(name));
        for (path, age) in paths.iter().zip([30, 20, 10]) {
            fs::write(path, "12345").unwrap();
            File::open(path)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        open_cached(&paths[0]).unwrap();
        trim(folder.path(), 10);
        assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
    }
}
