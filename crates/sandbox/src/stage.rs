//! A private, temporary copy of a program's files. Processes never see the original folder.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::{Entry, Program, SandboxError, Scratch};

const HOST: (&str, &[u8]) = ("dethrone_host.py", include_bytes!("../python/dethrone_host.py"));

#[derive(Debug)]
pub(crate) struct Stage {
    root: Scratch,
    entry: PathBuf,
}

impl Stage {
    pub fn write(program: &Program) -> Result<Self, SandboxError> {
        let parent = std::env::temp_dir();
        Self::write_in(&parent, program)
            .map_err(|source| SandboxError::Stage { path: parent, source })
    }

    pub fn library(&self) -> PathBuf {
        self.root.path().join("lib")
    }

    pub fn entry(&self) -> PathBuf {
        self.entry.clone()
    }

    fn write_in(parent: &Path, program: &Program) -> io::Result<Self> {
        let root = Scratch::inside(parent)?;
        let entry = match &program.entry {
            Entry::Files(files) => {
                let folder = root.path().join("bundle");
                write_files(&folder, files).map(|()| folder)?
            }
            Entry::Staged(folder) => folder.into(),
        };
        let stage = Self { root, entry };
        write_files(&stage.library(), &[&program.library[..], &[HOST]].concat()).map(|()| stage)
    }
}

/// Makes `folder`, with these files in it.
pub fn write_files(folder: &Path, files: &[(&str, &[u8])]) -> io::Result<()> {
    fs::create_dir(folder)?;
    for (name, content) in files {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("{name:?} leaves its folder")));
        }
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, content)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_leave_the_stage() {
        let parent = tempfile::tempdir().unwrap();
        assert!(write_files(&parent.path().join("entry"), &[("../out.py", b"")]).is_err());
        assert!(!parent.path().join("out.py").exists());
    }
}
