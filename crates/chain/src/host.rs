//! Where miners publish their files.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Outage;

/// A place that serves miners' files from repositories. Each `repo` is written `owner/name`.
#[async_trait(?Send)]
pub trait Host {
    /// Reads a file of at most `most` bytes, at `revision` or else at the latest one.
    async fn get(
        &self,
        repo: &str,
        revision: Option<&str>,
        path: &str,
        most: u64,
    ) -> Result<Lookup<Vec<u8>>, Outage>;

    /// Checks that the host works, with a request that no miner can influence.
    async fn control(&self) -> Result<(), Outage>;

    /// Adds or replaces `files`, and returns a revision at which they stay as they are.
    async fn publish(&self, repo: &str, files: &[(&str, &[u8])]) -> Result<String, Outage>;
}

/// What a working host says of a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup<T> {
    /// It is there, and this is what was asked for.
    Found(T),
    /// It is not there, or is hidden from the public.
    #[default]
    Absent,
    /// It is over the limit that the caller gave.
    TooLarge,
}

impl<T> Lookup<T> {
    /// Returns the content, if it was found.
    pub fn found(&self) -> Option<&T> {
        if let Self::Found(content) = self { Some(content) } else { None }
    }

    /// Converts what was found with `change`, which may fail. Any other answer stays the same.
    pub fn try_map<U, E>(&self, change: impl FnOnce(&T) -> Result<U, E>) -> Result<Lookup<U>, E> {
        Ok(match self {
            Self::Found(content) => Lookup::Found(change(content)?),
            Self::Absent => Lookup::Absent,
            Self::TooLarge => Lookup::TooLarge,
        })
    }
}
