//! The `[reign]` and `[queue]` tables of an arena's settings.

use std::num::NonZeroU32;
use std::time::Duration;

use dethrone_protocol::{InvalidContract, LINE_OF_SUCCESSION, check_shares};
use serde::Deserialize;

const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// How the reward is shared among champions.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReignSettings {
    /// How many champions are paid. Alone, it gives them equal shares.
    pub champions: Option<usize>,
    /// Each one's weight, newest first.
    pub shares: Option<Vec<f64>>,
    /// The part of a subnet's reward that they share.
    pub lane_share: Option<f64>,
    /// The most paid seats that one entrant holds, if that is more than one.
    pub seats_per_entrant: Option<NonZeroU32>,
}

/// How the queue treats duels that are deferred or over.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueSettings {
    /// How many deferrals in a row park an entry.
    pub tries: NonZeroU32,
    /// The first wait after a deferral. It doubles, up to an hour.
    pub retry_seconds: u32,
    /// How many finished duels keep their private folder of prints and tracebacks.
    pub keep_duels: usize,
    /// The most that those folders take together, in MiB.
    pub keep_mib: u64,
}

/// Why [`ReignSettings`] give no shares.
#[derive(Debug, thiserror::Error)]
pub enum SharesError {
    /// `champions` and `shares` are both given, and their counts differ.
    #[error("champions is {champions}, but there are {shares} shares. Remove one of the two")]
    Disagree {
        /// The number of champions that the settings give.
        champions: usize,
        /// The number of shares that they list.
        shares: usize,
    },
    /// The shares are not ones that a contract allows.
    #[error(transparent)]
    Invalid(#[from] InvalidContract),
}

impl ReignSettings {
    /// The champions' shares, unless the lane or the operator has others.
    pub const USUAL_SPLIT: &[f64] = &[0.4, 0.3, 0.2, 0.1];

    /// The contract's `split` and `lane_share`. `usual` is the split if these settings give none.
    pub fn shares(&self, usual: &[f64]) -> Result<(Vec<f64>, f64), SharesError> {
        let split = match (self.champions, &self.shares) {
            (Some(champions), Some(shares)) if champions != shares.len() => {
                return Err(SharesError::Disagree { champions, shares: shares.len() });
            }
            (_, Some(shares)) => shares.clone(),
            (Some(count), None) => vec![1.0 / count as f64; count.min(LINE_OF_SUCCESSION + 1)],
            (None, None) => usual.into(),
        };
        let lane_share = self.lane_share.unwrap_or(1.0);
        check_shares(&split, lane_share)?;
        Ok((split, lane_share))
    }
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            tries: NonZeroU32::new(8).expect("eight is not zero"),
            retry_seconds: 30,
            keep_duels: 100,
            keep_mib: 2048,
        }
    }
}

impl QueueSettings {
    /// How long to wait after this many deferrals in a row.
    pub(crate) fn wait(&self, deferrals: u32) -> Duration {
        let first = Duration::from_secs(self.retry_seconds.into());
        first
            .saturating_mul(2_u32.saturating_pow(deferrals.saturating_sub(1)))
            .min(LONGEST_WAIT.max(first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_an_hour() {
        let waits =
            [1, 2, 3, 8, 1000].map(|deferrals| QueueSettings::default().wait(deferrals).as_secs());
        assert_eq!(waits, [30, 60, 120, 3600, 3600]);
    }
}
