//! The world outside an arena: public randomness, what miners commit to, and where they publish.
//!
//! Each is a trait, with a local default. The real ones are drand, a subtensor node (the feature
//! `bittensor`) and the Hugging Face Hub (the feature `hub`).
//!
//! Callers draw randomness from an [`Entropy`], read commitments from a [`Board`] and fetch files
//! from a [`Host`]. A failure of any of them is an [`Outage`], which is no miner's fault.

pub mod address;
mod board;
pub mod drand;
mod entropy;
mod folder;
mod host;
pub mod hub;
pub mod subnet;
#[cfg(feature = "bittensor")]
pub mod subtensor;

pub use board::{BLOCK_SECONDS, Board, Commitment, Miner};
pub use dethrone_rules::entropy::{Drawn, Source};
pub use entropy::{Blocks, Entropy, Local};
pub use folder::{BoardView, FolderBoard, FolderHost};
pub use host::{Host, Lookup};

/// Why a real back end cannot be used at all.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// This build lacks the named cargo feature.
    #[error(
        "this needs the cargo feature `{0}`. Install dethrone with --features {0}, or from its wheel"
    )]
    Lacks(&'static str),
    /// A setting, such as a URL or a hotkey file, is unusable for this reason.
    #[error("{0}")]
    Refused(String),
}

/// A failure that is no miner's fault, and may pass.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Outage(pub String);

impl Outage {
    /// Makes an outage whose message is that of `cause`.
    pub fn of(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// Returns the current time, in Unix seconds.
pub fn now() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}
