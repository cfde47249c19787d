//! Repositories as folders: `repos/OWNER/NAME`, with what is pinned under `revisions/`.

use std::path::PathBuf;

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use super::{failed, read, write};
use crate::{Host, Lookup, Outage};

/// A [`Host`] that keeps its repositories in this local folder.
pub struct FolderHost(pub PathBuf);

#[async_trait(?Send)]
impl Host for FolderHost {
    async fn get(
        &self,
        repo: &str,
        revision: Option<&str>,
        path: &str,
        most: u64,
    ) -> Result<Lookup<Vec<u8>>, Outage> {
        let pinned = revision.map_or(String::new(), |revision| format!("revisions/{revision}/"));
        read(&self.0, &format!("repos/{repo}/{pinned}{path}"), most)
    }

    async fn control(&self) -> Result<(), Outage> {
        self.0.read_dir().map(drop).map_err(|error| failed("read", &self.0, error))
    }

    /// Only the files at the top are pinned. The revision is their hash.
    async fn publish(&self, repo: &str, files: &[(&str, &[u8])]) -> Result<String, Outage> {
        let folder = self.0.join("repos").join(repo);
        let mut hash = Sha256::new();
        for (path, content) in files {
            hash.update([Sha256::digest(path), Sha256::digest(content)].concat());
        }
        let revision = hex::encode(&hash.finalize()[..20]);
        for (path, content) in files {
            let pinned = folder.join("revisions").join(&revision).join(path);
            let places = (!path.contains('/')).then_some(pinned).into_iter();
            for place in places.chain([folder.join(path)]) {
                if std::fs::read(&place).ok().as_deref() != Some(content) {
                    write(&place, content)?;
                }
            }
        }
        Ok(revision)
    }
}
