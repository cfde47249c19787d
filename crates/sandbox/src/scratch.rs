//! A private, temporary folder that does not outlast its owner for long, even after `kill -9`.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

const PREFIX: &str = "dethrone-stage-";

/// A folder this young may belong to an owner that has yet to lock it.
const LOCKING_TIME: Duration = Duration::from_secs(10);

/// A private, temporary folder, which is removed when this is dropped.
#[derive(Debug)]
pub struct Scratch {
    root: TempDir,
    /// Released by the kernel however its owner ends, which marks the folder as abandoned.
    _lock: File,
}

impl Scratch {
    /// Makes one in `parent`, and first removes any that dead processes left there.
    pub fn inside(parent: &Path) -> io::Result<Self> {
        remove_abandoned(parent);
        let root = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let lock = File::open(root.path())?;
        lock.lock()?;
        Ok(Self { root, _lock: lock })
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        self.root.path()
    }
}

/// Clears away what `kill -9` left behind. A failure only postpones that to the next run.
fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let settled = || {
            let metadata = entry.metadata().ok().filter(fs::Metadata::is_dir)?;
            metadata.modified().ok()?.elapsed().ok().filter(|age| *age > LOCKING_TIME)
        };
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && settled().is_some()
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_abandoned_stages_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let old_folder = |name: &str| {
            fs::create_dir(parent.path().join(name)).unwrap();
            let folder = File::open(parent.path().join(name)).unwrap();
            folder.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            folder
        };
        let owned = old_folder("dethrone-stage-owned");
        owned.lock().unwrap();
        old_folder("dethrone-stage-abandoned");
        old_folder("unrelated");

        remove_abandoned(parent.path());

        let exists = |name| parent.path().join(name).exists();
        assert!(exists("dethrone-stage-owned") && exists("unrelated"));
        assert!(!exists("dethrone-stage-abandoned"));
    }
}
