//! The rules that an arena publishes, and the settings that they come from.

use std::num::NonZeroU32;
use std::time::Duration;

use dethrone_attest::Policy;
use dethrone_attest::seal::RoomKey;
use dethrone_chain::Source;
use dethrone_chain::subnet::Network;
use dethrone_duel::Labels;
use dethrone_rules::canonical;
use dethrone_rules::crown::Rule;
use dethrone_rules::seats::Seating;
use serde::{Deserialize, Serialize};

/// How many champions stay in line for the throne, and so the most that can be seated.
pub(crate) const LINE_OF_SUCCESSION: usize = 100;

const USUAL_SPLIT: [f64; 4] = [0.4, 0.3, 0.2, 0.1];
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub lane: String,
    pub mode: Mode,
    /// For duels, in every mode but offline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rooms: Option<RoomTerms>,
    pub entropy: Source,
    /// Where entries, blocks or weights are, if any of them is on a chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subnet: Option<SubnetTerms>,
    /// Verdicts are published, and the crown does not move.
    pub canary: bool,
    /// In a lane of duels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crown: Option<Rule>,
    /// In a lane that scores everyone each epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seats: Option<Seating>,
    /// The share of void units past which a duel is void, in a lane that has such units.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_void: Option<f64>,
    /// For a lane whose winners go into someone's product.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promotion: Option<Promotion>,
    /// The weight of each champion's seat, newest first.
    pub split: Vec<f64>,
    /// The part of a subnet's reward that the champions share.
    pub lane_share: f64,
    /// How many deferrals in a row park an entry.
    pub tries: NonZeroU32,
    pub labels: Labels,
    pub policy_hash: String,
    pub materials_sha256: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Entries play on the operator's machine, and nobody pays.
    #[default]
    Offline,
    /// Entries play in rooms, which may be development ones.
    Staging,
    Official,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubnetTerms {
    pub network: Network,
    pub netuid: u16,
    /// Whether its hotkeys' commitments are entries.
    pub entries: bool,
}

/// Code never ships without a recorded approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Promotion {
    /// Whether a winner that is only data ships with its verdict.
    pub data_ships_itself: bool,
    /// A season compares only scores of the highest.
    pub bench_version: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoomTerms {
    pub policy: Policy,
    /// What entrants seal their keys to.
    pub sealing_key: RoomKey,
    /// How long after that key changes the queue waits for an entry to be resealed.
    pub grace_seconds: u32,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReignSettings {
    /// Alone, it gives equal shares.
    pub champions: Option<usize>,
    pub shares: Option<Vec<f64>>,
    pub lane_share: Option<f64>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueSettings {
    pub tries: NonZeroU32,
    /// The first wait after a deferral. It doubles, up to an hour.
    pub retry_seconds: u32,
    /// How many finished duels keep their private folder of prints and tracebacks.
    pub keep_duels: usize,
}

impl Contract {
    pub fn sha256(&self) -> String {
        canonical::digest(self).expect("a contract's keys are text")
    }

    /// The crown rule, in a sentence.
    pub fn rule_in_words(&self) -> String {
        match (self.crown, self.seats) {
            (Some(rule), _) if self.max_void.is_some() || self.promotion.is_some() => {
                format!("{rule:#}")
            }
            (Some(rule), _) => rule.to_string(),
            (None, seats) => seats.unwrap_or_default().to_string(),
        }
    }

    /// Which chain and subnet its block numbers are of.
    pub(crate) fn chain(&self) -> Option<(Network, u16)> {
        self.subnet.map(|subnet| (subnet.network, subnet.netuid))
    }

    /// The part that a dealt duel cannot outlive a change to.
    pub fn terms(&self) -> String {
        format!("{:?} {} {}", self.mode, self.policy_hash, self.materials_sha256)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match (self.mode, &self.rooms) {
            (Mode::Official, Some(rooms)) if rooms.policy.development => {
                return Err("an official arena takes no development evidence".into());
            }
            (mode, rooms) if (mode == Mode::Offline || self.crown.is_none()) == rooms.is_some() => {
                return Err("an arena has rooms exactly when it is not offline".into());
            }
            _ => {}
        }
        if self.entropy == Source::Bittensor && self.subnet.is_none() {
            return Err("entropy from blocks needs a subnet".into());
        } else if self.entropy == Source::Drand && self.seats.is_some() {
            return Err("an epoch is dealt from a block, and not from drand".into());
        }
        if self.max_void.is_some_and(|share| !(0.0..1.0).contains(&share)) {
            return Err("max_void must be from 0 to under 1".into());
        }
        match (self.crown, self.seats) {
            (Some(rule), None) => rule.check().map_err(|error| error.to_string())?,
            (None, Some(seats)) => seats.check()?,
            _ => return Err("a contract has either a crown rule or seats".into()),
        }
        check_shares(&self.split, self.lane_share)
    }
}

impl ReignSettings {
    /// The contract's `split` and `lane_share`. `usual` is the lane's own split, if it has one.
    pub fn shares(&self, usual: Option<&[f64]>) -> Result<(Vec<f64>, f64), String> {
        let split = match (self.champions, &self.shares) {
            (Some(count), Some(shares)) if count != shares.len() => {
                return Err(format!(
                    "champions is {count}, but there are {} shares. Remove one of the two",
                    shares.len()
                ));
            }
            (_, Some(shares)) => shares.clone(),
            (Some(count), None) => vec![1.0 / count as f64; count.min(LINE_OF_SUCCESSION + 1)],
            (None, None) => usual.unwrap_or(&USUAL_SPLIT).into(),
        };
        let lane_share = self.lane_share.unwrap_or(1.0);
        check_shares(&split, lane_share).map(|()| (split, lane_share))
    }
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            tries: NonZeroU32::new(8).expect("eight is not zero"),
            retry_seconds: 30,
            keep_duels: 100,
        }
    }
}

impl QueueSettings {
    /// After this many deferrals in a row.
    pub(crate) fn wait(&self, deferrals: u32) -> Duration {
        let first = Duration::from_secs(self.retry_seconds.into());
        first
            .saturating_mul(2_u32.saturating_pow(deferrals.saturating_sub(1)))
            .min(LONGEST_WAIT.max(first))
    }
}

fn check_shares(split: &[f64], lane_share: f64) -> Result<(), String> {
    if !(1..=LINE_OF_SUCCESSION).contains(&split.len()) {
        Err(format!("there must be from 1 to {LINE_OF_SUCCESSION} champions"))
    } else if !split.iter().all(|share| (1e-6..=1e6).contains(share)) {
        Err("each share must be from 0.000001 to 1000000".into())
    } else if !(0.0..=1.0).contains(&lane_share) {
        Err("lane_share must be from 0 to 1".into())
    } else {
        Ok(())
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
