//! What a miner commits to: `koth1|REPO|REVISION|DIGEST`, and with a window, `EPOCH|REPORT_DATA`.

use dethrone_rules::{canonical, ids};
use serde::Serialize;

const PREFIX: &str = "koth1";

/// A miner's public claim to one artifact: where it is published, and what it hashes to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Commit {
    /// The repository that holds the artifact.
    pub repo: String,
    /// The revision of the repository at which the artifact is read.
    pub revision: String,
    /// The artifact's digest, from [`Commit::digest_of`].
    pub digest: String,
}

impl Commit {
    /// Parses the text of a commit. It returns `None` for a commitment of any other kind.
    pub fn parse(text: &str) -> Option<Self> {
        let [PREFIX, repo, revision, digest] = text.split('|').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self { repo: repo.into(), revision: revision.into(), digest: digest.into() })
    }

    /// Hashes an artifact for a commit. The hotkey salts it, so nobody else can use the same text.
    pub fn digest_of(source_hash: &str, weights_hash: &str, hotkey: &str) -> String {
        hash_text(&format!("{source_hash}|{weights_hash}|{hotkey}"))
    }

    /// Whether the revision is 40 hex digits. Fewer digits could be the name of a branch.
    pub fn is_pinned(&self) -> bool {
        ids::is_hex(&self.revision.to_ascii_lowercase(), 40)
    }

    /// The artifact's location, or `None` if the revision is unpinned or the repository name
    /// invalid.
    pub fn place(&self) -> Option<ids::Ref> {
        ids::Ref::new(&self.repo, &self.revision.to_ascii_lowercase()).ok()
    }
}

impl std::fmt::Display for Commit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{PREFIX}|{}|{}|{}", self.repo, self.revision, self.digest)
    }
}

/// The text with which a miner commits to its proof of `epoch`, whose hash is `report_data`.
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
