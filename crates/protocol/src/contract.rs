//! The rules that an arena publishes.

use std::num::NonZeroU32;

use dethrone_attest::Policy;
use dethrone_attest::seal::RoomKey;
use dethrone_chain::subnet::{Network, SubnetTerms};
use dethrone_rules::canonical;
use dethrone_rules::crown::Rule;
use dethrone_rules::entropy::Source;
use dethrone_rules::ids::Sha256;
use dethrone_rules::outcome::{Labels, Mode};
use dethrone_rules::season::Promotion;
use dethrone_rules::seats::Seating;
use serde::{Deserialize, Serialize};

use crate::about::{About, InboxTerms};
use crate::season::SeasonTerms;

/// How many champions stay in line for the throne, and so the most that can be seated.
pub const LINE_OF_SUCCESSION: usize = 100;

/// Everything that an arena promises its entrants.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Contract {
    /// The lane's name.
    pub lane: String,
    /// How much its scores can be trusted.
    pub mode: Mode,
    /// Whether it has duels or epochs, and their terms.
    pub format: Format,
    /// Where its randomness comes from.
    pub entropy: Source,
    /// Where entries, blocks or weights are, if any of them is on a chain.
    pub subnet: Option<SubnetTerms>,
    /// Whether verdicts are published without moving the crown.
    pub canary: bool,
    /// The weight of each champion's seat, newest first.
    pub split: Vec<f64>,
    /// The part of a subnet's reward that the champions share.
    pub lane_share: f64,
    /// How many deferrals in a row park an entry.
    pub tries: NonZeroU32,
    /// What produces the lane's numbers.
    pub labels: Labels,
    /// The hash of the lane's rules, which every job's evidence carries.
    pub policy_hash: String,
    /// The hash of what the lane deals from.
    pub materials_sha256: Sha256,
    /// What it tells strangers about itself.
    pub about: About,
    /// The terms on which it takes uploads, if it takes any.
    pub inbox: Option<InboxTerms>,
    /// When its seasons close, and when sources are published.
    pub season: SeasonTerms,
}

/// How a competition finds its King.
#[derive(Debug, Clone, PartialEq)]
pub enum Format {
    /// Each entry challenges the King in turn.
    Duels(DuelTerms),
    /// Everyone is scored in each epoch, and a formula gives the seats.
    Epochs(Seating),
}

/// The terms of a lane of duels.
#[derive(Debug, Clone, PartialEq)]
pub struct DuelTerms {
    /// The rule that decides a duel.
    pub crown: Rule,
    /// The rooms that play it, in every mode but offline.
    pub rooms: Option<RoomTerms>,
    /// The share of void units past which a duel is void, in a lane that has such units.
    pub max_void: Option<f64>,
    /// How winners go into someone's product, if they do.
    pub promotion: Option<Promotion>,
    /// The most paid seats that one entrant holds, if there is a limit.
    pub seats_per_entrant: Option<NonZeroU32>,
}

/// The rooms that an arena trusts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoomTerms {
    /// What a room must prove.
    pub policy: Policy,
    /// What entrants seal their keys to.
    pub sealing_key: RoomKey,
    /// How long after that key changes the queue waits for an entry to be resealed.
    pub grace_seconds: u32,
}

/// Why a contract cannot come into force.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidContract(String);

/// A contract as a ledger stores it, with both formats' terms side by side.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    lane: String,
    mode: Mode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rooms: Option<RoomTerms>,
    entropy: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    subnet: Option<SubnetTerms>,
    canary: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    crown: Option<Rule>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seats: Option<Seating>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_void: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    promotion: Option<Promotion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seats_per_entrant: Option<NonZeroU32>,
    split: Vec<f64>,
    lane_share: f64,
    tries: NonZeroU32,
    labels: Labels,
    policy_hash: String,
    materials_sha256: Sha256,
    #[serde(default, skip_serializing_if = "About::is_empty")]
    about: About,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inbox: Option<InboxTerms>,
    #[serde(default, skip_serializing_if = "SeasonTerms::is_default")]
    season: SeasonTerms,
}

impl Contract {
    /// The hash that names it.
    pub fn sha256(&self) -> Sha256 {
        Sha256::new(canonical::digest(self).expect("a contract's keys are text"))
    }

    /// Its terms for duels, unless it has epochs.
    pub fn duels(&self) -> Option<&DuelTerms> {
        if let Format::Duels(terms) = &self.format { Some(terms) } else { None }
    }

    /// Its rules for seats, unless it has duels.
    pub fn seating(&self) -> Option<Seating> {
        if let Format::Epochs(seating) = self.format { Some(seating) } else { None }
    }

    /// The rooms that play its duels, if any do.
    pub fn rooms(&self) -> Option<&RoomTerms> {
        self.duels()?.rooms.as_ref()
    }

    /// The rule that moves the crown, in a sentence.
    pub fn rule_in_words(&self) -> String {
        match &self.format {
            Format::Duels(terms) => terms.crown.to_string(),
            Format::Epochs(seating) => seating.to_string(),
        }
    }

    /// The chain and subnet that its block numbers are of.
    pub fn chain(&self) -> Option<(Network, u16)> {
        self.subnet.map(|subnet| (subnet.network, subnet.netuid))
    }

    /// The mode, policy and materials, as one text. A duel under way is void if that text changes.
    pub fn terms(&self) -> String {
        format!("{:?} {} {}", self.mode, self.policy_hash, self.materials_sha256)
    }

    pub(crate) fn check(&self) -> Result<(), InvalidContract> {
        require(
            self.entropy != Source::Bittensor || self.subnet.is_some(),
            "entropy from blocks needs a subnet",
        )?;
        match &self.format {
            Format::Duels(DuelTerms { crown, rooms, max_void, .. }) => {
                let takes_development =
                    rooms.as_ref().is_some_and(|rooms| rooms.policy.development);
                require(
                    !takes_development || self.mode != Mode::Official,
                    "an official arena takes no development evidence",
                )?;
                require(
                    rooms.is_none() == (self.mode == Mode::Offline),
                    "an arena has rooms exactly when it is not offline",
                )?;
                require(
                    max_void.is_none_or(|share| (0.0..1.0).contains(&share)),
                    "max_void must be from 0 to under 1",
                )?;
                crown.check().map_err(|error| InvalidContract(error.to_string()))?;
            }
            Format::Epochs(seating) => {
                require(self.season.is_default(), "a contest of epochs has no seasons")?;
                require(
                    self.entropy != Source::Drand,
                    "an epoch is dealt from a block, and not from drand",
                )?;
                seating.check().map_err(|error| InvalidContract(error.to_string()))?;
            }
        }
        check_shares(&self.split, self.lane_share)
    }
}

/// Checks a contract's `split` and `lane_share`.
pub fn check_shares(split: &[f64], lane_share: f64) -> Result<(), InvalidContract> {
    require(
        (1..=LINE_OF_SUCCESSION).contains(&split.len()),
        &format!("there must be from 1 to {LINE_OF_SUCCESSION} champions"),
    )?;
    require(
        split.iter().all(|share| (1e-6..=1e6).contains(share)),
        "each share must be from 0.000001 to 1000000",
    )?;
    require((0.0..=1.0).contains(&lane_share), "lane_share must be from 0 to 1")
}

fn require(holds: bool, rule: &str) -> Result<(), InvalidContract> {
    if holds { Ok(()) } else { Err(InvalidContract(rule.into())) }
}

impl TryFrom<Stored> for Contract {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let seats_per_entrant = stored.seats_per_entrant;
        let format =
            match (stored.crown, stored.seats, stored.rooms, stored.max_void, stored.promotion) {
                (Some(crown), None, rooms, max_void, promotion) => Format::Duels(DuelTerms {
                    crown,
                    rooms,
                    max_void,
                    promotion,
                    seats_per_entrant,
                }),
                (None, Some(seating), None, None, None) if seats_per_entrant.is_none() => {
                    Format::Epochs(seating)
                }
                _ => return Err("a contract has the terms of either duels or epochs"),
            };
        let Stored {
            lane,
            mode,
            entropy,
            subnet,
            canary,
            split,
            lane_share,
            tries,
            labels,
            policy_hash,
            materials_sha256,
            about,
            inbox,
            season,
            ..
        } = stored;
        Ok(Self {
            lane,
            mode,
            format,
            entropy,
            subnet,
            canary,
            split,
            lane_share,
            tries,
            labels,
            policy_hash,
            materials_sha256,
            about,
            inbox,
            season,
        })
    }
}

impl From<Contract> for Stored {
    fn from(contract: Contract) -> Self {
        let duels = contract.duels();
        Self {
            rooms: contract.rooms().cloned(),
            crown: duels.map(|terms| terms.crown),
            max_void: duels.and_then(|terms| terms.max_void),
            promotion: duels.and_then(|terms| terms.promotion),
            seats_per_entrant: duels.and_then(|terms| terms.seats_per_entrant),
            seats: contract.seating(),
            lane: contract.lane,
            mode: contract.mode,
            entropy: contract.entropy,
            subnet: contract.subnet,
            canary: contract.canary,
            split: contract.split,
            lane_share: contract.lane_share,
            tries: contract.tries,
            labels: contract.labels,
            policy_hash: contract.policy_hash,
            materials_sha256: contract.materials_sha256,
            about: contract.about,
            inbox: contract.inbox,
            season: contract.season,
        }
    }
}
