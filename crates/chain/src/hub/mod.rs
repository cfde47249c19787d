//! The Hugging Face Hub: a host of entries, of bench bundles and of mirrors.

#[cfg(feature = "hub")]
mod client;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{Got, Host, Outage, SetupError};

/// A public model that is always there. If it cannot be seen, nothing else is known to be absent.
pub const USUAL_CONTROL: &str = "openai-community/gpt2";

/// What the Hub itself puts in a repository.
pub const FURNITURE: [&str; 2] = [".gitattributes", "README.md"];

const DOWNLOADS_AT_ONCE: usize = 8;

/// As a [`Host`], it serves models. Whatever is not there or is hidden is absent, once a control
/// request has shown that the Hub works.
#[async_trait(?Send)]
pub trait Hub: Host {
    /// The 40 hex digits that `revision` now stands for.
    async fn pin(&self, repo: Repo<'_>, revision: &str) -> Result<Option<String>, Outage>;

    /// Every file, unless there are over `most` files and folders.
    async fn list(
        &self,
        repo: Repo<'_>,
        revision: &str,
        most: usize,
    ) -> Result<Got<Vec<Listed>>, Outage>;

    async fn download(
        &self,
        repo: Repo<'_>,
        revision: &str,
        path: &str,
        most: u64,
        sink: &mut dyn Write,
    ) -> Result<Got<()>, Outage>;

    /// Makes a public repository, unless there is one.
    async fn create(&self, repo: Repo<'_>) -> Result<(), Outage>;

    /// Adds or replaces `files` in one commit, and returns that. It fails if the branch has moved on
    /// from `parent`.
    async fn commit(
        &self,
        repo: Repo<'_>,
        parent: Option<&str>,
        files: Vec<(String, Upload)>,
    ) -> Result<String, Outage>;
}

/// Each is `owner/name`.
#[derive(Debug, Clone, Copy)]
pub enum Repo<'a> {
    Model(&'a str),
    Dataset(&'a str),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    pub path: String,
    pub bytes: u64,
    /// Git's hash of it, or of its LFS pointer.
    pub oid: String,
}

pub enum Upload {
    Bytes(Vec<u8>),
    File(PathBuf),
}

/// `HF_ENDPOINT` and `HF_TOKEN` are honoured, as is a token that `hf auth login` has stored. Large
/// pinned files are kept in `cache`.
#[cfg_attr(not(feature = "hub"), expect(unused_variables))]
pub fn open(control: &str, cache: Option<PathBuf>) -> Result<Box<dyn Hub>, SetupError> {
    #[cfg(feature = "hub")]
    return Ok(Box::new(client::Client::new(control, cache)?));
    #[cfg(not(feature = "hub"))]
    Err(SetupError::Lacks("hub"))
}

/// Downloads `files` into `folder`. Each must be as it was listed.
pub async fn fetch(
    hub: &dyn Hub,
    repo: Repo<'_>,
    revision: &str,
    files: &[Listed],
    folder: &Path,
) -> Result<(), Outage> {
    let one = async |file: &Listed| {
        let (path, name) = (folder.join(&file.path), &file.path);
        let failed = |error| Outage(format!("cannot write {}: {error}", path.display()));
        let created =
            fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| File::create(&path));
        let mut sink = Checked {
            file: created.map_err(failed)?,
            blob: blob_hash(file.bytes),
            hash: Sha256::new(),
            bytes: 0,
        };
        let got = hub.download(repo, revision, name, file.bytes, &mut sink).await?;
        let (hash, bytes) = (hex::encode(sink.hash.finalize()), sink.bytes);
        let pointer = format!(
            "version https://git-lfs.github.com/spec/v1\noid sha256:{hash}\nsize {bytes}\n"
        );
        let oids = [sink.blob, blob_hash(pointer.len() as u64).chain_update(pointer)]
            .map(|blob| hex::encode(blob.finalize()));
        let is_whole = got == Got::Found(()) && bytes == file.bytes && oids.contains(&file.oid);
        if is_whole {
            Ok(())
        } else {
            Err(Outage(format!("the Hub did not serve {name} of {repo} as it had listed it")))
        }
    };
    if let Some(file) = files.iter().find(|file| !file.is_plain()) {
        return Err(Outage(format!("the Hub listed {:?}, which is no file's name", file.path)));
    }
    let mut downloads = stream::iter(files).map(one).buffer_unordered(DOWNLOADS_AT_ONCE);
    while let Some(done) = downloads.next().await {
        done?;
    }
    Ok(())
}

/// Git's hash of a file of this size, before any of its content.
fn blob_hash(bytes: u64) -> Sha1 {
    Sha1::new_with_prefix(format!("blob {bytes}\0"))
}

struct Checked {
    file: File,
    blob: Sha1,
    hash: Sha256,
    bytes: u64,
}

impl Write for Checked {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes)?;
        self.blob.update(bytes);
        self.hash.update(bytes);
        self.bytes += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Listed {
    /// Whether its path stays inside a folder, and fits any file system.
    pub fn is_plain(&self) -> bool {
        let is_name = |part: &str| {
            !["", ".", ".."].contains(&part) && part.len() <= 255 && !part.contains('\0')
        };
        self.path.len() <= 1024 && self.path.split('/').all(is_name)
    }
}

impl std::fmt::Display for Repo<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Model(name) | Self::Dataset(name)) = self;
        formatter.write_str(name)
    }
}
