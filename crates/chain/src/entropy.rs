//! Where a duel's public randomness comes from.

use serde::{Deserialize, Serialize};

/// A source that is asked only once an entry is recorded, so that no entrant can know its value.
pub trait Entropy {
    fn source(&self) -> Source;

    fn draw(&self) -> impl Future<Output = Result<Drawn, EntropyError>>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Nothing shows that the operator did not choose the value.
    #[default]
    Local,
}

/// In the shape of a published event's `seed`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drawn {
    /// Zero for a source that has no heights.
    pub block: u64,
    /// `0x` and 64 hex digits.
    pub hash: String,
}

#[derive(Debug, thiserror::Error)]
#[error("no entropy could be drawn: {0}")]
pub struct EntropyError(pub String);

/// The operating system's generator.
#[derive(Debug, Clone, Copy)]
pub struct Local;

impl Source {
    pub fn label(self) -> &'static str {
        match self {
            Self::Local => "local (operator-trusted)",
        }
    }
}

impl Entropy for Local {
    fn source(&self) -> Source {
        Source::Local
    }

    async fn draw(&self) -> Result<Drawn, EntropyError> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| EntropyError(error.to_string()))?;
        Ok(Drawn { block: 0, hash: format!("0x{}", hex::encode(bytes)) })
    }
}
