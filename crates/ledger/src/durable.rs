//! Every write that must survive a crash. A file is whole or absent, and a log only grows.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// Replaces the file at `path`, creating its folder if need be.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, content, 0o666)
}

/// Replaces a file as [`write()`] does, with content of any size that `fill` writes.
pub fn write_from(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    replace_with(path, 0o666, |mut file| fill(&mut file).and_then(|()| file.sync_all()))
}

/// Replaces a file as [`write()`] does, so that only its owner may read it.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, content, 0o600)
}

/// Gives the synced file at `source` a second name, unless that is taken. Across file systems, that
/// takes a copy.
pub fn link(source: &Path, path: &Path) -> io::Result<()> {
    create_folder(parent(path), 0o777)?;
    step(path)?;
    match fs::hard_link(source, path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            write_from(path, |file| io::copy(&mut File::open(source)?, file).map(drop))
        }
        _ => sync_parent(path),
    }
}

/// Moves the synced file at `source` to `path`, in place of any file there.
pub fn rename(source: &Path, path: &Path) -> io::Result<()> {
    create_folder(parent(path), 0o777)?;
    step(path)?;
    fs::rename(source, path)?;
    sync_parent(path)
}

/// Adds `content` to the end of a file, creating the file if need be.
///
/// A failure can leave part of `content` behind.
pub fn append(path: &Path, content: &[u8]) -> io::Result<()> {
    step(path)?;
    fill(path, OpenOptions::new().append(true).create(true).open(path)?, content)?;
    sync_parent(path)
}

/// Cuts the file at `path` to `length` bytes, and syncs it.
pub fn truncate(path: &Path, length: u64) -> io::Result<()> {
    step(path)?;
    let file = OpenOptions::new().write(true).open(path)?;
    file.set_len(length)?;
    file.sync_all()
}

/// Creates `folder` with `mode`, and its parents, unless it exists.
pub fn create_folder(folder: &Path, mode: u32) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    create_folder(parent(folder), 0o777)?;
    step(folder)?;
    fs::DirBuilder::new().recursive(true).mode(mode).create(folder)?;
    sync_parent(folder)
}

/// Removes the file at `path`. It also succeeds if there is no such file.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    replace_with(path, mode, |file| fill(path, file, content))
}

fn replace_with(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(File) -> io::Result<()>,
) -> io::Result<()> {
    create_folder(parent(path), 0o777)?;
    let partial = path.with_added_extension("partial");
    // A leftover would keep its own permissions, or be a link to somewhere else.
    remove(&partial)?;
    step(path)?;
    let file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&partial)?;
    let renamed = fill(file).and_then(|()| step(path)).and_then(|()| fs::rename(&partial, path));
    renamed.inspect_err(|_| drop(remove(&partial)))?;
    sync_parent(path)
}

fn fill(path: &Path, mut file: File, content: &[u8]) -> io::Result<()> {
    #[cfg(feature = "faults")]
    for kept in [content.len() / 2, content.len().saturating_sub(1)] {
        step(path).or_else(|error| file.write_all(&content[..kept]).and(Err(error)))?;
    }
    file.write_all(content)?;
    step(path)?;
    file.sync_all()
}

/// A new name is durable only once the folder that holds it is synced.
fn sync_parent(path: &Path) -> io::Result<()> {
    step(path)?;
    File::open(parent(path))?.sync_all()
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(feature = "faults")]
use faults::step;

#[cfg(not(feature = "faults"))]
fn step(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Failures on demand, so that a test can stop a writer at each step of each write.
#[cfg(feature = "faults")]
pub mod faults {
    use std::collections::BTreeMap;
    use std::io;
    use std::path::{Path, PathBuf};
    use std::sync::{Mutex, MutexGuard, PoisonError};

    /// For each folder, how many more steps under it succeed.
    fn steps_left() -> MutexGuard<'static, BTreeMap<PathBuf, usize>> {
        static LEFT: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());
        LEFT.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After `steps` more, every step of every write under `folder` fails.
    pub fn fail_after(folder: &Path, steps: usize) {
        steps_left().insert(folder.into(), steps);
    }

    /// Undoes [`fail_after`], so that writes under `folder` succeed again.
    pub fn mend(folder: &Path) {
        steps_left().remove(folder);
    }

    pub(super) fn step(path: &Path) -> io::Result<()> {
        for (_, left) in steps_left().iter_mut().filter(|(folder, _)| path.starts_with(folder)) {
            *left = left.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        }
        Ok(())
    }
}
