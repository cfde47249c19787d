//! The four pools of an epoch, and the numbers that set them apart.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One of the four groups of tasks in an epoch. Each is scored on its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Pool {
    /// AI search on the web, with speed measured against 5 seconds.
    #[serde(rename = "ai_search:fast")]
    Fast,
    /// AI search on the web or X, with speed measured against 15 seconds.
    #[serde(rename = "ai_search:balanced")]
    Balanced,
    /// AI search on the web or X, with speed measured against 30 seconds.
    #[serde(rename = "ai_search:deep")]
    Deep,
    /// Plain search for tweets, with no summary.
    #[serde(rename = "x_search")]
    X,
}

impl Pool {
    /// Every pool, in the order in which they run and are summed.
    pub const ALL: [Self; 4] = [Self::Fast, Self::Balanced, Self::Deep, Self::X];

    /// Returns the name that transcripts and results use, such as `ai_search:fast`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "ai_search:fast",
            Self::Balanced => "ai_search:balanced",
            Self::Deep => "ai_search:deep",
            Self::X => "x_search",
        }
    }

    /// The start of its task ids, which is also an AI task's `mode`.
    pub fn short_name(self) -> &'static str {
        self.name().trim_start_matches("ai_search:")
    }

    /// Its part of the combined score. The products differ from their decimals in the last bit.
    pub fn share(self) -> f64 {
        match self {
            Self::Fast => 0.9 * 0.6,
            Self::Balanced | Self::Deep => 0.9 * 0.2,
            Self::X => 0.1,
        }
    }

    /// The `q_gate` from which a side is paid in full.
    pub fn quality_threshold(self) -> f64 {
        if self == Self::X { 0.6 } else { 0.5 }
    }

    /// The seconds after which an unfinished task is lost.
    pub fn max_execution_time(self) -> u64 {
        if self == Self::Deep { 30 } else { 15 }
    }

    /// The seconds that speed is measured against.
    pub fn speed_budget(self, max_execution_time: u64) -> f64 {
        match self {
            Self::Fast => 5.0,
            Self::Balanced => 15.0,
            Self::Deep => 30.0,
            Self::X => max_execution_time as f64,
        }
    }

    /// The part of its reward that the slowest answer keeps.
    pub fn speed_floor(self) -> f32 {
        match self {
            Self::Fast => 0.40,
            Self::Balanced => 0.50,
            Self::Deep => 0.85,
            Self::X => 0.70,
        }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
