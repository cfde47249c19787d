//! A board and a host in one local folder, which everyone who can write to it is trusted with.

mod board;
mod host;

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use board::{BoardView, FolderBoard};
pub use host::FolderHost;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::{Lookup, Outage};

/// What a miner can bring about in its own folder.
const HIDDEN: [Errno; 7] = [
    Errno::NOENT,
    Errno::NOTDIR,
    Errno::LOOP,
    Errno::ACCESS,
    Errno::NAMETOOLONG,
    Errno::NXIO,
    Errno::ISDIR,
];

fn failed(action: &str, path: &Path, error: impl std::fmt::Display) -> Outage {
    Outage(format!("cannot {action} {}: {error}", path.display()))
}

/// It follows no link below `root`, since what it reads is published, and a link could name a key.
fn read(root: &Path, name: &str, most: u64) -> Result<Lookup<Vec<u8>>, Outage> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let top = rustix::fs::open(root, flags, Mode::empty());
    let step = |folder: OwnedFd, part| match part {
        ".." => Err(Errno::NOENT),
        _ => rustix::fs::openat(folder, part, flags | OFlags::NOFOLLOW, Mode::empty()),
    };
    let content = |file: File| {
        let metadata = file.metadata()?;
        let mut bytes = Vec::new();
        if !metadata.is_file() {
            return Ok(Lookup::Absent);
        } else if metadata.len() > most {
            return Ok(Lookup::TooLarge);
        }
        bytes.reserve_exact(metadata.len() as usize);
        file.take(metadata.len()).read_to_end(&mut bytes).map(|_| Lookup::Found(bytes))
    };
    match name.split('/').try_fold(top.map_err(|errno| failed("read", root, errno))?, step) {
        Err(errno) if HIDDEN.contains(&errno) => Ok(Lookup::Absent),
        opened => (opened.map_err(io::Error::from).and_then(|file| content(file.into())))
            .map_err(|error| failed("read", &root.join(name), error)),
    }
}

/// A reader sees the old file or the new one.
fn write(path: &Path, content: &[u8]) -> Result<(), Outage> {
    let replace = |folder: &Path| {
        fs::create_dir_all(folder)?;
        let readable = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    replace(path.parent().unwrap_or(path)).map_err(|error| failed("write", path, error))
}
