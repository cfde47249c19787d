//! The published identifiers. Each is a hash of fields joined by `|`.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::deal::hash_fields;

const MAX_REPO_CHARACTERS: usize = 200;

/// One submission, as records name it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ref {
    /// The short name that its repo and revision hash to.
    pub key: EntryKey,
    /// Its repository, as `owner/name`.
    pub repo: String,
    /// Its version in that repository, as 40 lowercase hex digits.
    pub revision: String,
}

/// An entry and its owner.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Party {
    /// Which submission it is.
    #[serde(flatten)]
    pub id: Ref,
    /// Who entered it. It is empty in a published-format store.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub entrant: String,
    /// The hash of its files. It is empty in a published-format store.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
}

/// The short name of a submission: 16 hex digits of the hash of its repo and revision.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntryKey(String);

/// A SHA-256, in 64 lowercase hex digits. Reading one from a file checks that form.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Sha256(String);

impl Sha256 {
    /// Wraps the hex output of a hash function.
    pub fn new(digits: String) -> Self {
        debug_assert!(is_hex(&digits, 64), "{digits} is no hash");
        Self(digits)
    }
}

impl TryFrom<String> for Sha256 {
    type Error = IdError;

    fn try_from(text: String) -> Result<Self, IdError> {
        if is_hex(&text, 64) { Ok(Self(text)) } else { Err(IdError::Sha256) }
    }
}

/// Lets each of these types be read and shown as its text.
macro_rules! as_text {
    ($($name:ty),+) => {$(
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(self)
            }
        }
    )+};
}
as_text!(EntryKey, Sha256);

/// Why a text is not an identifier. Each message starts with its published code.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum IdError {
    /// A repo is not `owner/name`, or is too long.
    #[error("bad-repo: a repo is owner/name, of letters, digits, `.`, `_` and `-`")]
    Repo,
    /// A revision is not 40 lowercase hex digits.
    #[error("bad-revision: a revision is 40 lowercase hex digits")]
    Revision,
    /// A block's hash is not 64 hex digits.
    #[error("bad-hash: a block hash is 64 hex digits")]
    Hash,
    /// A SHA-256 is not 64 lowercase hex digits.
    #[error("bad-hash: a SHA-256 is 64 lowercase hex digits")]
    Sha256,
    /// A duel's id is not 64 lowercase hex digits.
    #[error("bad-duel-id: a duel id is 64 lowercase hex digits")]
    DuelId,
    /// The entropy is not spelled as [`entropy`] spells it.
    #[error("bad-entropy: entropy is HEIGHT:0x and 64 lowercase hex digits")]
    Entropy,
    /// This task's name is empty, is repeated or holds a `|`.
    #[error("bad-task: {0:?} is empty, repeated or holds a `|`")]
    Task(String),
    /// There are no runs, or too many units in all.
    #[error("bad-runs: give at least 1 run, and at most {} units in all", crate::units::MAX_UNITS)]
    Runs,
}

impl Ref {
    /// Checks the form of a repo and a revision, and derives their key.
    pub fn new(repo: &str, revision: &str) -> Result<Self, IdError> {
        if !is_repo(repo) {
            return Err(IdError::Repo);
        }
        if !is_hex(revision, 40) {
            return Err(IdError::Revision);
        }
        let key = EntryKey(hash(&[&format!("{repo}@{revision}")])[..16].into());
        Ok(Self { key, repo: repo.into(), revision: revision.into() })
    }
}

/// The hash that names a duel between these entries under one contract. A genesis has no king.
pub fn duel_id(spec_version: u64, challenger: &Ref, king: Option<&Ref>) -> String {
    let (key, revision) = king.map_or(("none", "none"), |king| (&*king.key, &king.revision));
    hash(&[&spec_version.to_string(), &challenger.key, &challenger.revision, key, revision])
}

/// The hash that names an event, from its kind, its block and what it is about.
pub fn event_id(kind: &str, block: u64, subject: &str) -> String {
    hash(&["event", kind, &block.to_string(), subject])
}

/// A block's height and hash, as the dealer takes them.
pub fn entropy(height: u64, block_hash: &str) -> Result<String, IdError> {
    let lower = block_hash.to_ascii_lowercase();
    let digits = lower.strip_prefix("0x").unwrap_or(&lower);
    is_hex(digits, 64).then(|| format!("{height}:0x{digits}")).ok_or(IdError::Hash)
}

/// The name of one run of a task, like `task-03`.
pub fn unit_id(task: &str, run: usize) -> String {
    format!("{task}-{run:02}")
}

/// The hex SHA-256 of `fields` joined by `|`.
pub fn hash(fields: &[&str]) -> String {
    hex::encode(hash_fields(fields))
}

/// Whether `text` is exactly `digits` lowercase hex digits.
pub fn is_hex(text: &str, digits: usize) -> bool {
    // Without a branch, so that it takes many bytes at a time.
    text.len() == digits
        && text
            .bytes()
            .fold(true, |is_hex, byte| is_hex & matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether `text` can be one half of a repo.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// Whether `text` is `owner/name`.
pub fn is_repo(text: &str) -> bool {
    text.len() <= MAX_REPO_CHARACTERS
        && text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

/// The seed that `compare` and `try` deal from unless they are given another.
pub const PRACTICE_SEED: &str = "practice";

/// The seed of a duel's round `number`, counted from 1. The first round is dealt from `seed` itself.
pub fn round_seed(seed: &str, number: usize) -> String {
    if number == 1 { seed.into() } else { format!("{seed}/{number}") }
}
