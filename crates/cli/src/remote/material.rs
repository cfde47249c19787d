//! The folders that an arena's ledger names: its starter, its practice material and its King.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dethrone_bundle::{ATTACHED, ArchiveLimits, Attachment, Bundle};
use dethrone_command::{Error, user_folders};
use dethrone_lane::Files;
use dethrone_ledger::{Shelf, sha256};
use dethrone_protocol::{PublicFolder, Submission};
use serde_json::json;

use super::LedgerCopy;

impl LedgerCopy {
    /// Makes the files of `listed` inside `folder`.
    pub fn write_folder(&self, listed: &PublicFolder, folder: &Path) -> Result<(), Error> {
        for file in &listed.files {
            // A hidden file, such as a hook of git's, could run without being asked to.
            if file.name.split('/').any(|part| part.starts_with('.')) {
                return Err(Error::untrusted(format!(
                    "the arena lists the hidden file {}",
                    file.name
                )));
            }
            self.write_file(file, Shelf::Files, folder, listed.executable.contains(&file.name))?;
        }
        Ok(())
    }

    /// A folder in the user's cache with the files of `listed`, and the hash that names them.
    pub fn cached_folder(&self, listed: &PublicFolder) -> Result<(PathBuf, String), Error> {
        let hash = sha256(json!(listed).to_string().as_bytes());
        let folder = user_folders::download(&hash)?;
        self.write_folder(listed, folder.path())?;
        Ok((folder.path().into(), hash))
    }

    /// A folder in the user's cache with a champion's files.
    pub fn cached_entry(&self, champion: &Submission) -> Result<PathBuf, Error> {
        let folder = user_folders::download(&champion.bundle_sha256)?;
        self.write_entry(champion, folder.path())?;
        Ok(folder.path().into())
    }

    /// Makes a champion's files inside `folder`.
    pub fn write_entry(&self, champion: &Submission, folder: &Path) -> Result<(), Error> {
        let archive = self.fetch(Shelf::Bundles, &champion.bundle_sha256)?;
        let bundle = Bundle::unpack(&archive, ArchiveLimits::ANY_ENTRY).ok();
        let bundle = bundle
            .filter(|bundle| bundle.digest() == champion.party.digest)
            .ok_or_else(|| self.not_as_signed("the King's source"))?;
        for (name, content) in bundle.files().filter(|(name, _)| *name != ATTACHED) {
            let path = folder.join(name);
            if fs::read(&path).ok().as_deref() != Some(content) {
                let written = fs::create_dir_all(path.parent().unwrap_or(folder))
                    .and_then(|()| fs::write(&path, content));
                written.map_err(|error| Error::in_file(&path, error))?;
            }
        }
        bundle
            .attachments()
            .iter()
            .try_for_each(|file| self.write_file(file, Files::shelf(file), folder, false))
    }

    /// Streams one file from its shelf into `folder`, unless it is there. It appears only once its hash is checked.
    fn write_file(
        &self,
        file: &Attachment,
        shelf: Shelf,
        folder: &Path,
        is_program: bool,
    ) -> Result<(), Error> {
        let path = folder.join(&file.name);
        if File::open(&path).and_then(|content| file.copy(content, io::sink())).is_ok() {
            return Ok(());
        }
        let parent = path.parent().unwrap_or(folder);
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(if is_program { 0o777 } else { 0o666 }));
        let mut partial = fs::create_dir_all(parent)
            .and_then(|()| builder.tempfile_in(parent))
            .map_err(|error| Error::in_file(parent, error))?;
        let name = shelf.name(&file.sha256);
        match &self.origin {
            Some((site, _))
                if !site.download(&format!("/ledger/{name}"), file.bytes, &mut partial)? =>
            {
                return Err(site.lacks(&name));
            }
            Some(_) => {}
            None => drop(io::copy(&mut self.arena.store().open(&name)?.0, &mut partial)?),
        }
        partial.rewind()?;
        file.copy(&mut partial, io::sink()).map_err(|_| self.not_as_signed(&file.name))?;
        partial.persist(&path).map(drop).map_err(|error| Error::in_file(&path, error.error))
    }
}
