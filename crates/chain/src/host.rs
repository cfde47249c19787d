//! Where miners publish their files.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Outage;

/// A `repo` is `owner/name`.
#[async_trait(?Send)]
pub trait Host {
    /// With no `revision`, the latest. At most `most` bytes are read.
    async fn get(
        &self,
        repo: &str,
        revision: Option<&str>,
        path: &str,
        most: u64,
    ) -> Result<Lookup<Vec<u8>>, Outage>;

    /// A request in which no miner has a part.
    async fn control(&self) -> Result<(), Outage>;

    /// Adds or replaces `files`, and returns a revision at which they stay as they are.
    async fn publish(&self, repo: &str, files: &[(&str, &[u8])]) -> Result<String, Outage>;
}

/// What a working host says of a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup<T> {
    Found(T),
    /// Or hidden from the public.
    #[default]
    Absent,
    TooLarge,
}

impl<T> Lookup<T> {
    pub fn found(&self) -> Option<&T> {
        if let Self::Found(content) = self { Some(content) } else { None }
    }

    pub fn try_map<U, E>(&self, change: impl FnOnce(&T) -> Result<U, E>) -> Result<Lookup<U>, E> {
        Ok(match self {
            Self::Found(content) => Lookup::Found(change(content)?),
            Self::Absent => Lookup::Absent,
            Self::TooLarge => Lookup::TooLarge,
        })
    }
}
