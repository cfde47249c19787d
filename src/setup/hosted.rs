//! What a command line names on the Hub.

use std::path::Path;

use dethrone_arena::list_entry;
use dethrone_chain::hub::{Hub, Listed, Repo};
use dethrone_rules::ids::{Ref, is_repo};

use crate::error::Error;

/// `owner/name@revision`, whose revision may be a branch or a tag.
pub struct Hosted<'a> {
    pub repo: &'a str,
    pub revision: &'a str,
}

impl<'a> Hosted<'a> {
    /// Nothing for a path that exists, or that has not this form. After `hf:`, the revision may be left out.
    pub fn named_by(path: &'a Path) -> Option<Self> {
        let text = path.to_str().filter(|_| !path.exists())?;
        let marked = text.strip_prefix("hf:");
        let (repo, revision) =
            marked.unwrap_or(text).split_once('@').or(marked.map(|repo| (repo, "main")))?;
        (is_repo(repo) && !revision.is_empty()).then_some(Self { repo, revision })
    }

    pub async fn pin(&self, hub: &dyn Hub, repo: Repo<'_>) -> Result<String, Error> {
        hub.pin(repo, self.revision).await.map_err(Error::outage)?.ok_or_else(|| self.unseen())
    }

    /// As an entry: pinned, and with its files.
    pub async fn entry(&self, hub: &dyn Hub, most_mib: u64) -> Result<(Ref, Vec<Listed>), Error> {
        let place = Ref::new(self.repo, &self.pin(hub, Repo::Model(self.repo)).await?)?;
        let files = list_entry(hub, &place, most_mib)
            .await
            .map_err(Error::outage)?
            .ok_or_else(|| self.unseen())?;
        Ok((place, files.map_err(|problem| Error::in_file(Path::new(self.repo), problem))?))
    }

    pub fn unseen(&self) -> Error {
        Error::Input(format!(
            "the Hub has no {}@{} that you can download. Check the name, and HF_TOKEN",
            self.repo, self.revision
        ))
    }
}
