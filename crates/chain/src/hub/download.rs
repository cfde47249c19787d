//! Downloading a repository's files into a folder, so that an interrupted download can be resumed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dethrone_rules::ids;
use futures_util::{StreamExt, stream};
use sha1::Sha1;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{Hub, Listed, Repo};
use crate::{Lookup, Outage};

const DOWNLOADS_AT_ONCE: usize = 8;

/// A download that nobody has asked for in this long is removed.
const KEEP_TIME: Duration = Duration::from_secs(14 * 24 * 3600);

/// A private folder that outlasts a failed download. One process has it at a time.
pub struct DownloadFolder {
    path: PathBuf,
    _lock: File,
}

impl DownloadFolder {
    /// The folder under `parent` for whatever `subject` names. It waits for any other user of it.
    pub fn open(parent: &Path, subject: &str) -> Result<Self, Outage> {
        remove_stale(parent);
        let path = parent.join(&ids::hash(&[subject])[..32]);
        let lock = || {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            let folder = File::open(&path)?;
            folder.lock()?;
            folder.set_modified(SystemTime::now()).map(|()| folder)
        };
        let _lock = lock().map_err(unwritable(&path))?;
        Ok(Self { path, _lock })
    }

    /// Returns where the folder is, for [`fetch`] to fill.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes it, once its files are no longer wanted.
    pub fn discard(self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Makes `folder` hold exactly `files`, each as it was listed. What is there already is not asked for.
pub async fn fetch(
    hub: &dyn Hub,
    repo: Repo<'_>,
    revision: &str,
    files: &[Listed],
    folder: &Path,
) -> Result<(), Outage> {
    if let Some(file) = files.iter().find(|file| !file.is_plain()) {
        return Err(Outage(format!("the Hub listed {:?}, which is no file's name", file.path)));
    }
    remove_unlisted(folder, files).map_err(unwritable(folder))?;
    let downloads = stream::iter(files).map(|file| fetch_file(hub, repo, revision, file, folder));
    let mut downloads = downloads.buffer_unordered(DOWNLOADS_AT_ONCE);
    while let Some(done) = downloads.next().await {
        done?;
    }
    Ok(())
}

async fn fetch_file(
    hub: &dyn Hub,
    repo: Repo<'_>,
    revision: &str,
    file: &Listed,
    folder: &Path,
) -> Result<(), Outage> {
    let path = folder.join(&file.path);
    let name = &file.path;
    let open = || {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let sink = File::options().append(true).create(true).open(&path)?;
        sink.metadata().map(|metadata| (sink, metadata.len()))
    };
    let (mut sink, mut kept) = open().map_err(unwritable(&path))?;
    loop {
        let is_served = kept >= file.bytes
            || hub.download(repo, revision, name, kept..file.bytes, &mut sink).await?
                == Lookup::Found(());
        if is_served && has_listed_hash(&path, file).map_err(unwritable(&path))? {
            return Ok(());
        }
        sink.set_len(0).map_err(unwritable(&path))?;
        // What was kept may have been part of another revision's file.
        if std::mem::take(&mut kept) == 0 {
            return Err(Outage(format!(
                "the Hub did not serve {name} of {repo} as it had listed it"
            )));
        }
    }
}

/// Whether the file at `path`, or else its LFS pointer, has the Git hash that the Hub listed.
fn has_listed_hash(path: &Path, file: &Listed) -> io::Result<bool> {
    let git_hash = |bytes: u64| Sha1::new_with_prefix(format!("blob {bytes}\0"));
    let mut blob = git_hash(file.bytes);
    let mut content = Sha256::new();
    let mut source = File::open(path)?;
    let mut chunk = vec![0; 64 << 10];
    let mut bytes = 0;
    while let count @ 1.. = source.read(&mut chunk)? {
        blob.update(&chunk[..count]);
        content.update(&chunk[..count]);
        bytes += count as u64;
    }
    let content = hex::encode(content.finalize());
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{content}\nsize {bytes}\n");
    let hashes = [blob, git_hash(pointer.len() as u64).chain_update(pointer)];
    Ok(bytes == file.bytes
        && hashes.into_iter().any(|hash| hex::encode(hash.finalize()) == file.oid))
}

fn remove_unlisted(folder: &Path, files: &[Listed]) -> io::Result<()> {
    let listed = HashSet::<PathBuf>::from_iter(files.iter().map(|file| folder.join(&file.path)));
    fs::create_dir_all(folder)?;
    for entry in WalkDir::new(folder).min_depth(1).contents_first(true) {
        let entry = entry?;
        if entry.file_type().is_dir() {
            // This fails unless the folder is empty.
            let _ = fs::remove_dir(entry.path());
        } else if !listed.contains(entry.path()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// A failure only postpones this to the next download.
fn remove_stale(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        let is_stale = matches!(age, Ok(Ok(age)) if age > KEEP_TIME);
        if is_stale && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Outage {
    move |error| Outage(format!("cannot write {}: {error}", path.display()))
}
