//! Writing an upload's files as their bytes arrive, in pieces of any size.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use dethrone_bundle::Attachment;
use sha2::{Digest, Sha256};

use crate::wire::Refusal;

/// Splits the rest of a request's body into the files that its head lists, and checks each one's hash.
pub struct Receiver {
    folder: PathBuf,
    /// The files that are not yet begun, last first.
    remaining: Vec<Attachment>,
    current: Option<Partial>,
}

/// The file that is being written.
struct Partial {
    listed: Attachment,
    file: File,
    hash: Sha256,
    missing_bytes: u64,
}

impl Receiver {
    /// A receiver that makes `files` inside `folder`.
    pub fn new(folder: &Path, files: &[Attachment]) -> Self {
        Self {
            folder: folder.into(),
            remaining: files.iter().rev().cloned().collect(),
            current: None,
        }
    }

    /// Takes the next piece of the body.
    pub fn push(&mut self, mut piece: &[u8]) -> Result<(), Refusal> {
        while let Some(partial) = self.incomplete()? {
            if piece.is_empty() {
                return Ok(());
            }
            let (own, rest) =
                piece.split_at(partial.missing_bytes.min(piece.len() as u64) as usize);
            partial.file.write_all(own).map_err(Refusal::own_fault)?;
            partial.hash.update(own);
            partial.missing_bytes -= own.len() as u64;
            piece = rest;
        }
        if piece.is_empty() {
            Ok(())
        } else {
            Err(Refusal::malformed("it goes on past its last file"))
        }
    }

    /// Checks that every file has come.
    pub fn finish(mut self) -> Result<(), Refusal> {
        self.incomplete()?
            .map_or(Ok(()), |_| Err(Refusal::malformed("it ends before its files do")))
    }

    /// The first file that lacks any bytes. Those before it are checked and closed.
    fn incomplete(&mut self) -> Result<Option<&mut Partial>, Refusal> {
        while self.current.as_ref().is_none_or(|partial| partial.missing_bytes == 0) {
            if self
                .current
                .take()
                .is_some_and(|whole| hex::encode(whole.hash.finalize()) != whole.listed.sha256)
            {
                return Err(Refusal::new(
                    400,
                    "a file is not the one that was signed. Was it changed while it was sent?",
                ));
            }
            let Some(listed) = self.remaining.pop() else { break };
            let path = self.folder.join(&listed.name);
            let created = fs::create_dir_all(path.parent().unwrap_or(&self.folder))
                .and_then(|()| File::create_new(path));
            let file = created.map_err(Refusal::own_fault)?;
            self.current =
                Some(Partial { missing_bytes: listed.bytes, listed, file, hash: Sha256::new() });
        }
        Ok(self.current.as_mut())
    }
}
