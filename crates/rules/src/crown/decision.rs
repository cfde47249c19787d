//! What a crown rule answers, and the figures that its answer rests on.

use serde::{Deserialize, Serialize};

use super::Bet;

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
    /// The evidence reached the paired rule's bar, but the challenger does not lead on the score.
    BehindOnScore,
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
    /// How many rounds counted, or under the paired rule how many of its own units.
    pub units: u32,
    /// How many rounds counted, under a rule that bets on each unit of a round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<u32>,
    /// How many units it bet on in those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bets: Option<u32>,
    /// The challenger's mean lead, once the rule has decided. A bet for a fixed gain gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead: Option<f64>,
    /// Its mean lead on the units, under the paired rule, whose `lead` is in the combined score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit_lead: Option<f64>,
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
            Self::BehindOnScore => "the challenger does not lead on the combined score",
            Self::TooManyVoid => "too many units had no scene that the expert could solve",
        }
    }
}

impl Decision {
    pub(super) fn new(reason: Option<Reason>, units: u32) -> Self {
        let verdict = match reason {
            None => Ruling::Continue,
            Some(Reason::TooManyVoid) => Ruling::Void,
            Some(reason) if reason.crowns() => Ruling::Crown,
            Some(_) => Ruling::Hold,
        };
        Self {
            verdict,
            reason,
            units,
            rounds: None,
            bets: None,
            lead: None,
            unit_lead: None,
            p_value: None,
            band: None,
            bet: None,
        }
    }
}
