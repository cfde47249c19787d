//! What a command line names on the Hub.

use std::path::Path;

use dethrone_chain::hub::{Hub, Repo};
use dethrone_rules::ids::is_repo;

use crate::Error;

/// `owner/name@revision`, whose revision may be a branch or a tag.
pub struct Hosted<'a> {
    /// The repository, as `owner/name`.
    pub repo: &'a str,
    /// A commit, a branch or a tag.
    pub revision: &'a str,
}

impl<'a> Hosted<'a> {
    /// What `path` names on the Hub, unless it exists here or has another form. After `hf:`, the revision
    /// may be left out.
    pub fn named_by(path: &'a Path) -> Option<Self> {
        let text = path.to_str().filter(|_| !path.exists())?;
        let marked = text.strip_prefix("hf:");
        let (repo, revision) =
            marked.unwrap_or(text).split_once('@').or(marked.map(|repo| (repo, "main")))?;
        (is_repo(repo) && !revision.is_empty()).then_some(Self { repo, revision })
    }

    /// The commit that its revision is now.
    pub async fn pin(&self, hub: &dyn Hub, repo: Repo<'_>) -> Result<String, Error> {
        hub.pin(repo, self.revision).await?.ok_or_else(|| self.unseen())
    }

    /// The error for one that the Hub does not show.
    pub fn unseen(&self) -> Error {
        Error::input(format!(
            "the Hub has no {}@{} that you can download. Check the name, and HF_TOKEN",
            self.repo, self.revision
        ))
    }
}
