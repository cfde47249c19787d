//! Every write that must survive a crash. A file is whole or absent, and a log only grows.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// Replaces the file at `path`, creating its folder if need be. Writers of one path take turns.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, content, 0o666)
}

/// Replaces a file as [`write()`] does, with content of any size that `fill` writes.
pub fn write_from(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    replace_with(path, 0o666, |file| fill(file).and_then(|()| file.sync_all()))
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
    fill(path, &mut OpenOptions::new().append(true).create(true).open(path)?, content)?;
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
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    create_folder(parent(path), 0o777)?;
    let partial = path.with_added_extension("partial");
    step(path)?;
    let mut file = claim(&partial, mode)?;
    let renamed =
        fill(&mut file).and_then(|()| step(path)).and_then(|()| fs::rename(&partial, path));
    renamed.inspect_err(|_| drop(remove(&partial)))?;
    drop(file);
    sync_parent(path)
}

/// Creates the file `partial` and locks it, once any other writer has finished with that name.
///
/// A leftover is never used again, since it would keep its own permissions, or be a link to
/// somewhere else.
fn claim(partial: &Path, mode: u32) -> io::Result<File> {
    loop {
        match OpenOptions::new().write(true).create_new(true).mode(mode).open(partial) {
            Ok(file) if lock_as(&file, partial)? => return Ok(file),
            Ok(_taken_for_a_leftover) => {}
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => clear(partial)?,
            Err(error) => return Err(error),
        }
    }
}

/// Waits for the writer of `partial`, and removes the file if that writer has left it behind.
fn clear(partial: &Path) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::open(partial, flags, Mode::empty()).map(File::from) {
        Ok(file) if lock_as(&file, partial)? => remove(partial),
        Ok(_) | Err(Errno::NOENT) => Ok(()),
        // No writer makes a file that cannot be written.
        Err(Errno::LOOP | Errno::ACCESS | Errno::NXIO) => remove(partial),
        Err(error) => Err(error.into()),
    }
}

/// Locks `file`, and returns whether it is then still the one at `path`.
fn lock_as(file: &File, path: &Path) -> io::Result<bool> {
    file.lock()?;
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        named => Ok(named?.ino() == file.metadata()?.ino()),
    }
}

fn fill(path: &Path, file: &mut File, content: &[u8]) -> io::Result<()> {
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::thread;

    use super::*;

    #[test]
    fn writers_of_one_file_all_succeed_and_it_is_always_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("reply");
        thread::scope(|threads| {
            for writer in 0..8 {
                threads.spawn(move || {
                    for _ in 0..20 {
                        write(path, &[writer; 50_000]).unwrap();
                        let found = fs::read(path).unwrap();
                        assert!(found.len() == 50_000 && found.iter().all(|at| *at == found[0]));
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_leftover_lends_neither_its_permissions_nor_its_target() {
        let folder = tempfile::tempdir().unwrap();
        let [key, partial, other] =
            ["key", "key.partial", "other"].map(|name| folder.path().join(name));
        fs::write(&partial, "half of an older key").unwrap();
        write_private(&key, b"first").unwrap();
        assert_eq!(fs::metadata(&key).unwrap().mode() & 0o777, 0o600);
        assert_eq!(fs::read(&key).unwrap(), b"first");

        fs::write(&other, "untouched").unwrap();
        symlink(&other, &partial).unwrap();
        write_private(&key, b"second").unwrap();
        assert_eq!(
            [&key, &other].map(|at| fs::read_to_string(at).unwrap()),
            ["second", "untouched"]
        );
    }
}
