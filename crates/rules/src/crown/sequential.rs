//! The sequential rule: a betting test (Waudby-Smith and Ramdas, arXiv:2010.09686), in integers so
//! that every auditor gets the same digits.
//!
//! One purse bets on the challenger, and another against a worthwhile gain. A purse cannot grow on
//! average while its bet is wrong, so reaching its bar is evidence, whenever that happens.

use serde::{Deserialize, Serialize};

use super::{Adaptation, CrownError, Decision, MAX_UNITS, Pair, Reason, require};

/// The integer that stands for one, since scores and parameters are in millionths.
pub const SCALE: i64 = 1_000_000;

pub(super) const S: i128 = SCALE as i128;

/// The most of a purse that one unit can lose.
pub(super) const MOST_AT_RISK: i128 = 900_000;

/// The parameters of the sequential rule. Risks and leads are in millionths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The budget for false crowns.
    pub alpha: i64,
    /// The risk of giving up on a real gain.
    pub beta: i64,
    /// The lead that must be exceeded.
    pub margin: i64,
    /// The smallest lead that is worth catching reliably, or with an adaptation the most that this can be.
    pub gain: i64,
    /// The gap in score that counts as a full win.
    pub span: i64,
    /// The most rounds that are played on a first try before the King holds.
    pub max_units: i64,
    /// Which tries share the budget for false crowns.
    pub spend: Spend,
    /// How it follows the noise, if it does. It then bets on each unit of a round, and not on their mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adaptation: Option<Adaptation>,
}

/// Who shares `alpha`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spend {
    /// All tries in a reign share it, so each faces a higher bar than the last.
    Reign,
    /// Each entrant has its own budget for the reign, which its tries share.
    Entrant,
    /// Each try has the whole budget.
    None,
}

/// The two purses. Each starts at [`SCALE`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Bet {
    /// The purse that bets on the challenger.
    pub wealth: i128,
    /// The purse that bets against a worthwhile gain. The King holds once it grows enough.
    pub doubt: i128,
    /// The wealth that takes the crown.
    pub bar: i128,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            alpha: 50_000,
            beta: 100_000,
            margin: 0,
            gain: 100_000,
            span: SCALE,
            max_units: 2000,
            spend: Spend::Reign,
            adaptation: None,
        }
    }
}

impl Spend {
    /// How many times less than the whole budget the try with this number may risk.
    ///
    /// The shares 1 / (k (k + 1)) sum to one, so all tries together spend no more than the budget.
    pub(super) fn divisor(self, attempt: u32) -> Result<i128, CrownError> {
        let k = i128::from(attempt);
        require((1..=S).contains(&k), format_args!("the try number must be from 1 to {S}"))?;
        Ok(if self == Self::None { 1 } else { k * (k + 1) })
    }

    /// What a rule's risk is a share of, in words.
    pub(super) fn bounded(self) -> &'static str {
        match self {
            Self::Reign => "reigns",
            Self::Entrant => "reigns for each entrant",
            Self::None => "tries",
        }
    }
}

impl Params {
    pub(super) fn check(&self) -> Result<(), CrownError> {
        self.adaptation.iter().try_for_each(Adaptation::check)?;
        let risks = 1..=SCALE / 2;
        require(risks.contains(&self.alpha), "alpha must be above zero and at most a half")?;
        require(risks.contains(&self.beta), "beta must be above zero and at most a half")?;
        require(
            (0..SCALE).contains(&self.margin),
            "margin must be from zero to under a whole score",
        )?;
        require(
            (self.margin + 1..=SCALE).contains(&self.gain),
            "gain must be above margin, and at most a whole score",
        )?;
        require(
            (1..=SCALE).contains(&self.span),
            "span must be above zero and at most a whole score",
        )
    }

    /// The wealth that takes the crown on the try with this number.
    pub(super) fn bar(&self, attempt: u32) -> Result<i128, CrownError> {
        let alpha = i128::from(self.alpha).max(1);
        Ok((S * S * self.spend.divisor(attempt)? + alpha - 1) / alpha)
    }

    /// The most rounds that the try with this number can take.
    pub(super) fn most_rounds(&self, attempt: u32) -> u32 {
        let first = u32::try_from(self.max_units).unwrap_or(0);
        if attempt == 1 || !self.adaptation.is_some_and(|adaptation| adaptation.lengthens) {
            return first;
        }
        let doublings = |attempt| self.bar(attempt).map_or(1, |bar| (bar / S).max(2).ilog2());
        (first.saturating_mul(doublings(attempt)) / doublings(1)).min(MAX_UNITS)
    }

    /// The highest stake at which a whole score's loss leaves something in the purse.
    pub(super) fn largest_stake(&self) -> i128 {
        MOST_AT_RISK * S / (S + i128::from(self.margin))
    }

    /// A gap in score as a share of the span, up to a full win or loss.
    pub(super) fn scaled(&self, gap: i128) -> i128 {
        (gap * S / i128::from(self.span)).clamp(-S, S)
    }

    /// Bets on each pair for the fixed `gain`.
    pub(super) fn decide(
        &self,
        attempt: u32,
        pairs: impl Iterator<Item = Result<Pair, CrownError>>,
    ) -> Result<Decision, CrownError> {
        let [beta, margin, gain] = [self.beta, self.margin, self.gain].map(i128::from);
        let mut bet = Bet { wealth: S, doubt: S, bar: self.bar(attempt)? };
        let cap = self.largest_stake();
        let (mut units, mut squares, mut reason) = (0, S * S, None);
        for pair in pairs {
            let lead = self.scaled(pair?.lead_in_millionths().into());
            let stake = cap.min((gain - margin) * S * S * (i128::from(units) + 4) / squares);
            bet.wealth = bet.wealth * (S * S + stake * (lead - margin)) / (S * S);
            bet.doubt = bet.doubt * (S * S + stake * (gain - lead)) / (S * S);
            squares += (lead - margin).pow(2);
            units += 1;
            reason = [
                (bet.wealth >= bet.bar, Reason::Evidence),
                (bet.doubt * beta >= S * S, Reason::Futility),
                (i64::from(units) == self.max_units, Reason::MaxUnits),
            ]
            .into_iter()
            .find_map(|(stops, reason)| stops.then_some(reason));
            if reason.is_some() {
                break;
            }
        }
        Ok(Decision { bet: Some(bet), ..Decision::new(reason, units) })
    }
}

pub(super) fn millionths(fraction: f64) -> i64 {
    (fraction * SCALE as f64).round() as i64
}
