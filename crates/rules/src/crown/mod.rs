//! Who holds the crown after a duel.
//!
//! A duel is played in rounds, such as search epochs. A unit is whatever both sides are scored on as
//! a pair: a whole round, or one of the pieces that it is made of.

mod adaptive;
mod band;
pub mod calibrate;
mod decision;
mod document;
mod fixed;
mod sequential;
mod settings;
mod standing;
mod words;

use std::fmt;

pub use adaptive::Adaptation;
pub use band::Band;
pub use decision::{Decision, Reason, Ruling};
pub use document::Document;
pub(crate) use fixed::{by_margin, sign_test};
use sequential::millionths;
pub use sequential::{Bet, Params, SCALE, Spend};
use serde::{Deserialize, Serialize};
pub use settings::{RuleName, Settings};
pub use standing::{RoundScores, Standing};
pub use words::Figures;

use crate::units::Outcome;

/// How many units an epoch has under the paired rule.
pub const PAIRED_UNITS: usize = 15;
/// Floats that differ by no more than this are the same.
pub const TOLERANCE: f64 = 1e-9;
/// The most rounds that a rule can ask for.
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
/// The first three compare mean scores over a fixed number of rounds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "rule", rename_all = "snake_case")]
pub enum Rule {
    /// The strictly higher mean score wins.
    Higher {
        /// How many rounds are played.
        units: u32,
    },
    /// The lead must reach `margin`. With `alpha`, a one-sided sign test must pass too.
    Margin {
        /// How many rounds are played.
        units: u32,
        /// The least mean lead that takes the crown.
        margin: f64,
        /// The level of the sign test, if there is one.
        alpha: Option<f64>,
    },
    /// The lead must reach a margin, and pass a one-sided Student's t test.
    Band(Band),
    /// A betting test, which stops as soon as the evidence suffices either way.
    Sequential(Params),
    /// That test, on epochs in which every task is judged. The challenger must also lead on their scores.
    Paired(Params),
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

/// Compares two scores. Only a strictly greater score takes the crown.
pub fn higher(king: f64, challenger: f64) -> Verdict {
    if challenger > king { Verdict::Dethroned } else { Verdict::Held }
}

impl Rule {
    /// Decides a duel from its units so far, or says that it must continue.
    ///
    /// `pairs` are in dealt order, with nothing for an unfinished unit, and are taken only until
    /// the rule stops. `attempt` is the try number, from 1. Each is a round, but under the paired
    /// rule [`PAIRED_UNITS`] make an epoch, whose score is taken to be their mean.
    pub fn decide(
        &self,
        attempt: u32,
        pairs: impl IntoIterator<Item = Option<Pair>>,
    ) -> Result<Decision, CrownError> {
        let size = if let Self::Paired(_) = self { PAIRED_UNITS } else { 1 };
        self.decide_in_rounds_of(size, attempt, pairs.into_iter().map_while(|pair| pair))
    }

    /// As [`decide`](Self::decide), where each round has `size` of the `units`.
    fn decide_in_rounds_of(
        &self,
        size: usize,
        attempt: u32,
        units: impl Iterator<Item = Pair>,
    ) -> Result<Decision, CrownError> {
        self.check()?;
        let mut units = units.zip(1..).map(|(pair, at)| pair.checked(at));
        let rounds = std::iter::from_fn(|| {
            let round = units.by_ref().take(size).collect::<Result<Vec<_>, _>>();
            let whole = round.map(|round| Some(round).filter(|round| round.len() == size));
            Some(whole.transpose()?.map(|round| RoundScores::of_units(self, &round)))
        });
        if let Some(params) = self.params() {
            let rounds = rounds.map(|round| round.map(|round| (round.scores, round.leads)));
            return self.bet(params, attempt, rounds);
        }
        let mut standing = Standing::default();
        let mut decision = Decision::new(None, 0);
        for round in rounds {
            standing.add(round?);
            decision = standing.compare_means(self, attempt)?;
            if decision.verdict != Ruling::Continue {
                break;
            }
        }
        Ok(decision)
    }

    /// Its parameters, if it bets.
    fn params(&self) -> Option<&Params> {
        if let Self::Sequential(params) | Self::Paired(params) = self { Some(params) } else { None }
    }

    /// Bets on `rounds`, each of which has its scores and its units' leads.
    fn bet(
        &self,
        params: &Params,
        attempt: u32,
        rounds: impl Iterator<Item = Result<(Pair, impl AsRef<[i32]>), CrownError>>,
    ) -> Result<Decision, CrownError> {
        match params.adaptation {
            Some(adaptation) => adaptation.decide(params, attempt, self.judges_all(), rounds),
            None => params.decide(attempt, rounds.map(|round| Ok(round?.0))),
        }
    }

    /// The most rounds that a duel can take under this rule, on the try with this number.
    pub fn most_rounds(&self, attempt: u32) -> u32 {
        match *self {
            Self::Higher { units } | Self::Margin { units, .. } => units,
            Self::Band(band) => band.max_units.unwrap_or(band.units),
            Self::Sequential(params) | Self::Paired(params) => params.most_rounds(attempt),
        }
    }

    /// The fewest rounds after which it can stop.
    fn least_rounds(&self) -> u32 {
        match *self {
            Self::Higher { units } | Self::Margin { units, .. } => units,
            Self::Band(band) => band.units,
            Self::Sequential(_) | Self::Paired(_) => 1,
        }
    }

    /// Whose earlier tries count against a challenger.
    pub fn spend(&self) -> Spend {
        match *self {
            Self::Band(band) => band.spend.unwrap_or(Spend::None),
            _ => self.params().map_or(Spend::None, |params| params.spend),
        }
    }

    /// Whether it bounds the chance that luck crowns an entry which is no better.
    pub fn bounds_luck(&self) -> bool {
        !matches!(self, Self::Higher { .. } | Self::Margin { alpha: None, .. })
    }

    /// Whether every task of a round must be judged, in a lane that otherwise judges a sample.
    pub fn judges_all(&self) -> bool {
        matches!(self, Self::Paired(_))
    }

    /// Whether it reads the lead on each unit of a round, and not only the round's scores.
    pub fn bets_on_units(&self) -> bool {
        self.params().is_some_and(|params| params.adaptation.is_some())
    }

    /// The leads on a round's `units` in millionths, if it reads them.
    pub fn leads(&self, units: &[Pair]) -> Vec<i32> {
        units.iter().filter(|_| self.bets_on_units()).map(|it| it.lead_in_millionths()).collect()
    }

    /// Checks that every parameter is in range.
    pub fn check(&self) -> Result<(), CrownError> {
        require(
            self.least_rounds() > 0 && (1..=MAX_UNITS).contains(&self.most_rounds(1)),
            format_args!("units must be from 1 to {MAX_UNITS}"),
        )?;
        let (margin, alpha) = match *self {
            Self::Higher { .. } => return Ok(()),
            Self::Sequential(params) => return params.check(),
            Self::Paired(params) => {
                require(params.adaptation.is_some(), "the paired rule needs an adaptation")?;
                return params.check();
            }
            Self::Margin { margin, alpha, .. } => (margin, alpha),
            Self::Band(band) => band.check().map(|()| (band.margin, Some(band.alpha)))?,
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

impl Pair {
    /// Two scores around a half, of which the challenger's is ahead by `lead`, up to a whole score.
    pub fn with_lead(lead: f64) -> Self {
        let half = lead.clamp(-1.0, 1.0) / 2.0;
        Self { king: 0.5 - half, challenger: 0.5 + half }
    }

    /// The challenger's score less the King's.
    pub fn lead(self) -> f64 {
        self.challenger - self.king
    }

    fn lead_in_millionths(self) -> i32 {
        millionths(self.challenger).saturating_sub(millionths(self.king)).clamp(-SCALE, SCALE)
            as i32
    }

    /// Itself, unless a score is out of range. `number` is its unit's, from 1.
    fn checked(self, number: usize) -> Result<Self, CrownError> {
        self.is_in_range().then_some(self).ok_or(CrownError::Score(number))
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

fn require(holds: bool, otherwise: impl fmt::Display) -> Result<(), CrownError> {
    if holds { Ok(()) } else { Err(CrownError::Params(otherwise.to_string())) }
}
