//! The band rule: a lead must stand out from the noise of the scores that make it up.

use serde::{Deserialize, Serialize};

use super::{CrownError, Decision, MAX_UNITS, Pair, Reason, Spend, TOLERANCE, require};
use crate::lead;
use crate::units::Count;

/// The parameters of the band rule.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Band {
    /// How many rounds are played. Over a single one, the test is on that round's own units.
    pub units: u32,
    /// The least mean lead that takes the crown, however little the scores vary.
    pub margin: f64,
    /// The level of the t test, or with `spend` the budget for false crowns.
    pub alpha: f64,
    /// A fixed number of standard errors, in place of Student's t.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub z: Option<f64>,
    /// Which tries share `alpha`. With it, the band also allows for total losses that were too rare to be seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spend: Option<Spend>,
    /// The most rounds that are played while only that allowance stands in a challenger's way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_units: Option<u32>,
}

impl Band {
    pub(super) fn check(&self) -> Result<(), CrownError> {
        require(self.z.is_none_or(|z| (0.0..=100.0).contains(&z)), "z must be from 0 to 100")?;
        require(self.z.is_none() || self.spend.is_none(), "spend needs alpha, and not z")?;
        require(
            self.max_units.is_none_or(|most| (self.units..=MAX_UNITS).contains(&most)),
            "max_units must be at least units",
        )
    }

    /// Decides on the `means` of that many `rounds`, by the spread of the units in `count`.
    ///
    /// One unit shows no spread, so it can prove nothing short of a sweep.
    pub(super) fn decide(
        &self,
        attempt: u32,
        rounds: u32,
        means: Pair,
        count: &Count,
    ) -> Result<Decision, CrownError> {
        let (units, _) = count.mean_lead();
        let alpha = self.alpha / self.spend.map_or(Ok(1), |spend| spend.divisor(attempt))? as f64;
        let errors = self.z.or_else(|| lead::quantile(units, 1.0 - alpha));
        let noise =
            errors.zip(count.standard_error()).map_or(1.0, |(errors, error)| errors * error);
        // An equal rival can lead by this much on every unit, and pay it back in losses of a whole score,
        // none of which is among these units in `alpha` of its tries.
        let unseen = self.spend.map_or(0.0, |_| libm::pow(alpha, -1.0 / units.max(1.0)) - 1.0);
        // The two combine as in Wilson's interval.
        let needed = (unseen / 2.0 + libm::hypot(unseen / 2.0, noise)).max(self.margin);
        let clears = |band: f64| means.lead() >= band - TOLERANCE;
        let reason = if clears(needed) {
            Reason::BandCleared
        } else if clears(noise.max(self.margin)) && Some(rounds) < self.max_units {
            return Ok(Decision::new(None, rounds));
        } else {
            Reason::WithinBand
        };
        let decision = Decision::new(Some(reason), rounds);
        Ok(Decision { lead: Some(means.lead()), band: Some(needed), ..decision })
    }
}
