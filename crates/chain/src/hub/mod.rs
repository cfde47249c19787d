//! The Hugging Face Hub: a host of entries, of bench bundles and of mirrors.

#[cfg(feature = "hub")]
mod client;
mod download;
#[cfg(feature = "hub")]
mod fault;
#[cfg(feature = "hub")]
mod reader;

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use async_trait::async_trait;
pub use download::{DownloadFolder, fetch};

use crate::{Host, Lookup, Outage, SetupError};

/// A public model that is always there. If it cannot be seen, nothing else is known to be absent.
pub const USUAL_CONTROL: &str = "openai-community/gpt2";

/// The files that the Hub itself puts in a repository.
pub const HUB_DEFAULT_FILES: [&str; 2] = [".gitattributes", "README.md"];

/// Reading and writing the Hub's repositories. As a [`Host`], it serves models.
///
/// Whatever is not there or is hidden is absent, once a control request has shown that the Hub
/// works.
#[async_trait(?Send)]
pub trait Hub: Host {
    /// Returns the 40 hex digits of the commit that `revision` now stands for, or `None` if absent.
    async fn pin(&self, repo: Repo<'_>, revision: &str) -> Result<Option<String>, Outage>;

    /// Lists every file at `revision`, unless there are over `most` files and folders.
    async fn list(
        &self,
        repo: Repo<'_>,
        revision: &str,
        most: usize,
    ) -> Result<Lookup<Vec<Listed>>, Outage>;

    /// Writes a file to `sink` from the byte at `bytes.start` on, unless it is longer than `bytes.end`.
    async fn download(
        &self,
        repo: Repo<'_>,
        revision: &str,
        path: &str,
        bytes: Range<u64>,
        sink: &mut dyn Write,
    ) -> Result<Lookup<()>, Outage>;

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

/// A repository on the Hub, named as `owner/name`.
#[derive(Debug, Clone, Copy)]
pub enum Repo<'a> {
    /// A repository of the kind that holds a model.
    Model(&'a str),
    /// A repository of the kind that holds a data set.
    Dataset(&'a str),
}

/// One file in a repository's listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// Its path as the Hub gave it. Check [`is_plain`](Self::is_plain) before writing to it.
    pub path: String,
    /// Its size in bytes.
    pub bytes: u64,
    /// Git's hash of it, or of its LFS pointer.
    pub oid: String,
}

/// Where the content of a file to upload comes from.
pub enum Upload {
    /// Content that is in memory.
    Bytes(Vec<u8>),
    /// Content that is read from this local file.
    File(PathBuf),
}

/// Makes a client of the Hub. `control` names a public model that shows whether the Hub works.
///
/// `HF_ENDPOINT` and `HF_TOKEN` are honoured, as is a token that `hf auth login` has stored. Large
/// pinned files are kept in `cache`.
#[cfg_attr(not(feature = "hub"), expect(unused_variables))]
pub fn open(control: &str, cache: Option<PathBuf>) -> Result<Box<dyn Hub>, SetupError> {
    #[cfg(feature = "hub")]
    return Ok(Box::new(client::Client::new(control, cache)?));
    #[cfg(not(feature = "hub"))]
    Err(SetupError::Lacks("hub"))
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
