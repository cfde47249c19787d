//! What a miner commits to: `koth1|REPO|REVISION|DIGEST`, and with a window, `EPOCH|REPORT_DATA`.

use dethrone_rules::{canonical, ids};
use serde::Serialize;

const PREFIX: &str = "koth1";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Commit {
    pub repo: String,
    pub revision: String,
    pub digest: String,
}

impl Commit {
    /// Nothing for a commitment of any other kind.
    pub fn parse(text: &str) -> Option<Self> {
        let [PREFIX, repo, revision, digest] = text.split('|').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self { repo: repo.into(), revision: revision.into(), digest: digest.into() })
    }

    /// The hotkey salts it, so that nobody else can commit the same text.
    pub fn digest_of(source_hash: &str, weights_hash: &str, hotkey: &str) -> String {
        hash_text(&format!("{source_hash}|{weights_hash}|{hotkey}"))
    }

    /// Fewer digits could be the name of a branch.
    pub fn is_pinned(&self) -> bool {
        ids::is_hex(&self.revision.to_ascii_lowercase(), 40)
    }

    /// Nothing unless it is pinned, in a repository with a possible name.
    pub fn place(&self) -> Option<ids::Ref> {
        ids::Ref::new(&self.repo, &self.revision.to_ascii_lowercase()).ok()
    }
}

impl std::fmt::Display for Commit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{PREFIX}|{}|{}|{}", self.repo, self.revision, self.digest)
    }
}

pub fn of_proof(epoch: u64, report_data: &str) -> String {
    format!("{epoch}|{report_data}")
}

/// Text is hashed as a JSON string, with its quotes.
pub(crate) fn hash_text(text: &str) -> String {
    hash(&text)
}

pub(crate) fn hash(value: &impl Serialize) -> String {
    canonical::digest(value).expect("its keys are text")
}
