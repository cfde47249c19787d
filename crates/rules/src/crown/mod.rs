//! Who holds the crown after a duel.
//!
//! A unit is whatever both sides are scored on as a pair: one round of a duel, such as a search epoch.

pub mod calibrate;
mod document;
mod fixed;
mod sequential;
mod settings;
mod standing;

use std::fmt;

pub use document::Document;
pub(crate) use fixed::{by_margin, sign_test};
pub use sequential::{Bet, Params, SCALE, Spend};
use serde::{Deserialize, Serialize};
pub use settings::{RuleName, Settings};
pub use standing::Standing;

use crate::units::Outcome;

/// Floats that differ by no more than this are the same.
pub const TOLERANCE: f64 = 1e-9;
/// The most units that a rule can ask for.
pub const MAX_UNITS: u32 = 100_000;

/// The result of a decided duel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The challenger takes the crown.
    Dethroned,
    /// The King keeps the crown.
    Held,
}

/// Both sides' scores on one unit, each from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    /// The King's score.
    pub king: f64,
    /// The challenger's score.
    pub challenger: f64,
}

/// A rule that decides whether a challenger takes the crown.
///
/// The first three compare mean scores over a fixed number of units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "rule", rename_all = "snake_case")]
pub enum Rule {
    /// The strictly higher mean score wins.
    Higher {
        /// How many units are played.
        units: u32,
    },
    /// The lead must reach `margin`. With `alpha`, a one-sided sign test must pass too.
    Margin {
        /// How many units are played.
        units: u32,
        /// The least mean lead that takes the crown.
        margin: f64,
        /// The level of the sign test, if there is one.
        alpha: Option<f64>,
    },
    /// The lead must reach `margin`, and pass a one-sided Student's t test at `alpha`. Over a
    /// single round, the test is on that round's own units.
    Band {
        /// How many units are played.
        units: u32,
        /// The least mean lead that takes the crown, however little the scores vary.
        margin: f64,
        /// The level of the t test.
        alpha: f64,
        /// A fixed number of standard errors, in place of Student's t.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        z: Option<f64>,
    },
    /// A betting test, which stops as soon as the evidence suffices either way.
    Sequential(Params),
}

/// Why a rule cannot decide. Each message starts with its code.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CrownError {
    /// A setting or the try number is not allowed. The text says why.
    #[error("bad_params: {0}")]
    Params(String),
    /// The unit with this number, counted from 1, has a score that is not from 0 to 1.
    #[error("bad_score: unit {0} has a score that is out of range")]
    Score(usize),
}

/// What a rule says should happen to a duel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// The challenger takes the crown.
    Crown,
    /// The King keeps the crown.
    Hold,
    /// More units are needed.
    Continue,
    /// The duel ends with no verdict, since too many units were void.
    Void,
}

/// Why a rule ended a duel as it did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The challenger scored higher, and takes the crown.
    Higher,
    /// The challenger did not score higher.
    NotHigher,
    /// No unit was played.
    NoUnits,
    /// A side has no score.
    Unscored,
    /// The lead is less than the margin.
    ShortOfMargin,
    /// The lead meets the margin, but fails the sign test.
    NotSignificant,
    /// The lead meets the margin and passes any sign test, so it takes the crown.
    MarginMet,
    /// The lead is short of the margin, or too small to tell from noise.
    WithinBand,
    /// The lead clears both the margin and the noise, so it takes the crown.
    BandCleared,
    /// The sequential rule's bet on the challenger reached its bar, which takes the crown.
    Evidence,
    /// The sequential rule has ruled out a worthwhile gain.
    Futility,
    /// The sequential rule reached its last unit without enough evidence.
    #[serde(rename = "max_units")]
    MaxUnits,
    /// The share of void units is over the limit.
    TooManyVoid,
}

/// A rule's answer, with whichever figures that rule rests on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Decision {
    /// What should happen to the duel.
    pub verdict: Ruling,
    /// Why the duel ended, or nothing while it goes on.
    pub reason: Option<Reason>,
    /// How many units counted.
    pub units: u32,
    /// The challenger's mean lead, once a rule with a fixed number of units has decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead: Option<f64>,
    /// The sign test's p-value, if that test was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p_value: Option<f64>,
    /// The lead that was needed, under the band rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub band: Option<f64>,
    /// Where the bets stand, under the sequential rule.
    #[serde(flatten)]
    pub bet: Option<Bet>,
}

/// Compares two scores. Only a strictly greater score takes the crown.
pub fn higher(king: f64, challenger: f64) -> Verdict {
    if challenger > king { Verdict::Dethroned } else { Verdict::Held }
}

impl Rule {
    /// Decides a duel from its scores so far, or says that it must continue.
    ///
    /// `pairs` are in dealt order, with nothing for an unfinished unit, and are taken only until
    /// the rule stops. `attempt` is the try number, from 1.
    pub fn decide(
        &self,
        attempt: u32,
        pairs: impl IntoIterator<Item = Option<Pair>>,
    ) -> Result<Decision, CrownError> {
        self.check()?;
        let finished =
            pairs.into_iter().map_while(|pair| pair).zip(1..).map(|(pair, unit)| {
                pair.is_in_range().then_some(pair).ok_or(CrownError::Score(unit))
            });
        if let Self::Sequential(params) = self {
            return params.decide(attempt, finished);
        }
        let pairs = finished.take(self.most_units() as usize).collect::<Result<Vec<_>, _>>()?;
        Ok(fixed::decide(self, &pairs))
    }

    /// The most units that a duel can take under this rule.
    pub fn most_units(&self) -> u32 {
        match *self {
            Self::Higher { units } | Self::Margin { units, .. } | Self::Band { units, .. } => units,
            Self::Sequential(params) => params.max_units.try_into().unwrap_or(0),
        }
    }

    /// Whose earlier tries count against a challenger.
    pub fn spend(&self) -> Spend {
        if let Self::Sequential(params) = self { params.spend } else { Spend::None }
    }

    /// Checks that every parameter is in range.
    pub fn check(&self) -> Result<(), CrownError> {
        let units = self.most_units();
        require(
            (1..=MAX_UNITS).contains(&units),
            format_args!("units must be from 1 to {MAX_UNITS}"),
        )?;
        let (margin, alpha) = match *self {
            Self::Higher { .. } => return Ok(()),
            Self::Sequential(params) => return params.check(),
            Self::Margin { margin, alpha, .. } => (margin, alpha),
            Self::Band { margin, alpha, z, .. } => {
                require(z.is_none_or(|z| (0.0..=100.0).contains(&z)), "z must be from 0 to 100")?;
                (margin, Some(alpha))
            }
        };
        // With no margin, a tie would take the crown.
        require(
            (1e-6..=1.0).contains(&margin),
            "margin must be from 0.000001 to 1; three points is 0.03",
        )?;
        require(
            alpha.is_none_or(|alpha| (1e-6..=0.5).contains(&alpha)),
            "alpha must be from 0.000001 to 0.5",
        )
    }
}

/// In a sentence. With `#`, it speaks of rounds, for a lane that has units of its own.
impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let unit = if formatter.alternate() { "round" } else { "unit" };
        let over = match self.most_units() {
            1 => format!("on one {unit}"),
            units => format!("over {units} {unit}s"),
        };
        match *self {
            Self::Higher { .. } => {
                write!(formatter, "higher, in which the strictly higher score {over} wins")
            }
            Self::Margin { margin, alpha, .. } => {
                write!(formatter, "margin, in which a lead of {margin} {over} wins")?;
                alpha.map_or(Ok(()), |alpha| {
                    write!(formatter, ", if it passes a sign test at {alpha}")
                })
            }
            Self::Band { units, margin, alpha, z } => {
                let over = if units == 1 { "over the paired scores" } else { &over };
                write!(formatter, "band, in which a lead of {margin} {over} wins, if it ")?;
                match z {
                    Some(z) => write!(formatter, "reaches {z} standard errors"),
                    None => write!(formatter, "passes a t test at {alpha}"),
                }
            }
            Self::Sequential(params) => write!(
                formatter,
                "sequential, for up to {} {unit}s, stopping once the evidence suffices; a copy wins at most {}% {}",
                params.max_units,
                params.alpha as f64 * 100.0 / SCALE as f64,
                match params.spend {
                    Spend::Reign => "of reigns",
                    Spend::Entrant => "of reigns for each entrant",
                    Spend::None => "of tries",
                }
            ),
        }
    }
}

impl Pair {
    /// The challenger's score less the King's.
    pub fn lead(self) -> f64 {
        self.challenger - self.king
    }

    /// Who scored higher.
    pub fn outcome(self) -> Outcome {
        match self.lead() {
            lead if lead > 0.0 => Outcome::Challenger,
            lead if lead < 0.0 => Outcome::King,
            _ => Outcome::Tie,
        }
    }

    /// Each side's mean score, or nothing if there are no pairs.
    pub fn mean(pairs: &[Self]) -> Option<Self> {
        let mean =
            |score: fn(&Self) -> f64| pairs.iter().map(score).sum::<f64>() / pairs.len() as f64;
        (!pairs.is_empty()).then(|| Self {
            king: mean(|pair| pair.king),
            challenger: mean(|pair| pair.challenger),
        })
    }

    /// Whether both scores are from 0 to 1. [`TOLERANCE`] is allowed above 1, since shares that sum
    /// to one can come to a hair more.
    pub fn is_in_range(self) -> bool {
        [self.king, self.challenger].iter().all(|score| (0.0..=1.0 + TOLERANCE).contains(score))
    }
}

impl Reason {
    /// Whether the challenger has won.
    pub fn crowns(self) -> bool {
        matches!(self, Self::Higher | Self::MarginMet | Self::BandCleared | Self::Evidence)
    }

    /// The reason in words, for people to read.
    pub fn description(self) -> &'static str {
        match self {
            Self::Higher => "the challenger scored higher",
            Self::NotHigher => "the challenger did not score higher",
            Self::NoUnits => "no unit was played",
            Self::Unscored => "a side has no score",
            Self::ShortOfMargin => "the lead is short of the margin",
            Self::NotSignificant => "the lead could be luck",
            Self::MarginMet => "the lead meets the margin",
            Self::WithinBand => "the challenger does not lead by more than the band of noise",
            Self::BandCleared => "the lead clears the band of noise",
            Self::Evidence => "the evidence reached the bar",
            Self::Futility => "a worthwhile gain is ruled out",
            Self::MaxUnits => "the evidence was short of the bar at the last unit",
            Self::TooManyVoid => "too many units had no scene that the expert could solve",
        }
    }
}

impl Decision {
    fn new(reason: Option<Reason>, units: u32) -> Self {
        let verdict = match reason {
            None => Ruling::Continue,
            Some(Reason::TooManyVoid) => Ruling::Void,
            Some(reason) if reason.crowns() => Ruling::Crown,
            Some(_) => Ruling::Hold,
        };
        Self { verdict, reason, units, lead: None, p_value: None, band: None, bet: None }
    }
}

fn require(holds: bool, otherwise: impl fmt::Display) -> Result<(), CrownError> {
    if holds { Ok(()) } else { Err(CrownError::Params(otherwise.to_string())) }
}
