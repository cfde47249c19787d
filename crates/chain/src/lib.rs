//! The world outside an arena: public randomness, what miners commit to, and where they publish.

mod board;
mod entropy;
mod folder;
mod host;

pub use board::{BLOCK_SECONDS, Board, Miner, Said};
pub use entropy::{Drawn, Entropy, EntropyError, Local, Source};
pub use folder::{FolderBoard, FolderHost};
pub use host::{Got, Host};

/// A failure that is no miner's fault, and may pass.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Outage(pub String);

impl Outage {
    pub fn of(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}
