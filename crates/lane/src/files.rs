//! A folder of attachments, each under its hash.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dethrone_bundle::{AttachedFile, Attachment, Bundle, EntryFiles};
use dethrone_ledger::{Shelf, durable};

use crate::Fault;

/// Where in a round's folder its clips and demonstrations are.
pub const FILES: &str = "files";

/// A folder that keeps attachments, each under its hash.
#[derive(Debug, Clone)]
pub struct Files(pub PathBuf);

impl Files {
    /// The attachments of the round that is kept in `folder`. It is a fault to have no folder.
    pub fn of_round(folder: Option<&Path>) -> Result<Self, Fault> {
        let folder = folder.ok_or_else(|| {
            Fault::Infrastructure("this duel needs a folder for its files".into())
        })?;
        Ok(Self::inside(folder))
    }

    /// The attachments in the [`FILES`] subfolder of `folder`, which need not exist yet.
    pub fn inside(folder: &Path) -> Self {
        Self(folder.join(FILES))
    }

    /// The shelf on which a ledger publishes `file`.
    pub fn shelf(file: &Attachment) -> Shelf {
        if file.is_clip() { Shelf::Media } else { Shelf::Files }
    }

    /// Where `file` is kept. A clip keeps its extension, so that a video player opens it.
    pub fn path(&self, file: &Attachment) -> PathBuf {
        self.0.join(&file.sha256).with_extension(if file.is_clip() { "mp4" } else { "" })
    }

    /// Pairs `file` with its path in this folder.
    pub fn locate(&self, file: &Attachment) -> AttachedFile {
        AttachedFile { attachment: file.clone(), path: self.path(file) }
    }

    /// The entry whose attachments are kept here.
    pub fn entry(&self, bundle: Bundle) -> EntryFiles {
        let attached = bundle.attachments().iter().map(|file| self.locate(file)).collect();
        EntryFiles { bundle, attached }
    }

    /// Stores `content` as an attachment called `name`. It is durable only after
    /// [`sync`](Self::sync).
    pub fn keep(&self, name: &str, content: impl Read) -> io::Result<Attachment> {
        self.write(|copy| Attachment::read(name, content, copy))
    }

    /// As [`keep`](Self::keep), but only if `content` is that of `file`.
    pub fn receive(&self, file: &Attachment, content: impl Read) -> io::Result<()> {
        self.write(|copy| file.copy(content, copy).map(|()| file.clone())).map(drop)
    }

    /// Flushes these files and their folder to disk, so that they survive a crash.
    pub fn sync(&self, files: &[Attachment]) -> io::Result<()> {
        let folder = files.first().map(|_| self.0.clone());
        files
            .iter()
            .map(|file| self.path(file))
            .chain(folder)
            .try_for_each(|path| File::open(path)?.sync_all())
    }

    /// Reads the whole file, to see that it has its hash.
    pub fn check(&self, file: &Attachment) -> io::Result<()> {
        file.copy(File::open(self.path(file))?, io::sink())
    }

    /// Copies `file` into `folder` under its own name, and checks it on the way.
    pub fn unpack(&self, file: &Attachment, folder: &Path) -> io::Result<()> {
        let target = folder.join(&file.name);
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        self.locate(file).copy(File::create(target)?)
    }

    fn write(&self, fill: impl FnOnce(&File) -> io::Result<Attachment>) -> io::Result<Attachment> {
        durable::create_folder(&self.0, 0o777)?;
        // A ledger will link to it, and so share its permissions.
        let partial = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&self.0)?;
        let file = fill(partial.as_file())?;
        partial.persist(self.path(&file))?;
        Ok(file)
    }
}
