//! A crown rule as an operator writes it: a name, and any departures from that name's defaults.

use serde::Deserialize;

use super::sequential::millionths;
use super::{CrownError, Pair, Params, Rule, Ruling, SCALE, Spend, Standing, require};
use crate::units::Count;

/// Wide enough that the lead on a round is seldom cut off.
const SPAN_OF_ONE_UNIT: f64 = 1.5;

/// Enough to reach the bar at any try.
const LEAST_ROUNDS: usize = 60;

/// The name by which an operator picks a crown rule and its defaults.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleName {
    /// The strictly higher mean score wins.
    Higher,
    /// The lead must reach a fixed margin.
    Margin,
    /// The lead must reach a margin, and stand out from the noise.
    Band,
    /// A betting test, which stops as soon as the evidence suffices.
    Sequential,
    /// `sequential`, set for search epochs, with a bound for each try.
    Confirmed,
    /// `confirmed`, with one bound for the whole reign.
    Strict,
}

/// A `crown` table, in which a setting that is left out takes the named rule's default.
///
/// Scores and risks are fractions of one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Which rule applies, if not the lane's own.
    pub rule: Option<RuleName>,
    /// How many units are played, or for a sequential rule the most.
    #[serde(alias = "max_units", alias = "rounds")]
    pub units: Option<u32>,
    /// The lead that a challenger needs. The `higher` rule takes none.
    pub margin: Option<f64>,
    /// The accepted risk of crowning a challenger who is no better.
    pub alpha: Option<f64>,
    /// How many standard errors the lead must reach under `band`, in place of `alpha`.
    pub z: Option<f64>,
    /// The risk that a sequential rule gives up on a real gain.
    pub beta: Option<f64>,
    /// The smallest lead that a sequential rule should catch reliably.
    pub gain: Option<f64>,
    /// The gap in score that a sequential rule counts as a full win.
    pub span: Option<f64>,
    /// Which tries share `alpha` under a sequential rule.
    pub spend: Option<Spend>,
}

impl Settings {
    /// Builds and checks the rule that these settings describe.
    ///
    /// `usual` is the lane's own rule, which applies if they name none.
    pub fn rule(&self, usual: RuleName) -> Result<Rule, CrownError> {
        self.build(usual, 1)
    }

    /// Builds and checks the rule for rounds that are each the mean of `units` scores.
    ///
    /// Such a mean varies less than one score, so a bet that allows for a gap of 1 stakes too
    /// little and wastes units. Unless a span is given, it shrinks as the mean's spread does, and
    /// `margin` and `gain` stay plain leads.
    pub fn rule_over(&self, usual: RuleName, units: usize) -> Result<Rule, CrownError> {
        let mut fitted = *self;
        if self.rule.unwrap_or(usual) == RuleName::Sequential {
            let most = (Params::default().max_units as usize).div_ceil(units.max(1));
            fitted.units = self.units.or(Some(most.max(LEAST_ROUNDS) as u32));
            if self.span.is_none() {
                let gain = self.gain.unwrap_or(Params::default().gain as f64 / SCALE as f64);
                let span = (SPAN_OF_ONE_UNIT / (units as f64).sqrt()).max(2.0 * gain).min(1.0);
                (fitted.span, fitted.gain) = (Some(span), Some(gain / span));
                fitted.margin = self.margin.map(|margin| margin / span);
            }
        }
        fitted.build(usual, units)
    }

    fn build(&self, usual: RuleName, units_in_a_round: usize) -> Result<Rule, CrownError> {
        let numbers = [self.margin, self.alpha, self.beta, self.gain, self.span];
        require(
            numbers.iter().flatten().all(|number| number.is_finite()),
            "every number must be finite",
        )?;
        let Self { margin, alpha, .. } = *self;
        let units = |usual| self.units.unwrap_or(usual);
        let confirmed = Params {
            span: 200_000,
            gain: 500_000,
            beta: 200_000,
            max_units: 12,
            spend: Spend::None,
            ..Params::default()
        };
        let rule = match self.rule.unwrap_or(usual) {
            RuleName::Higher => Rule::Higher { units: units(1) },
            RuleName::Margin => {
                Rule::Margin { units: units(1), margin: margin.unwrap_or(0.03), alpha }
            }
            RuleName::Band => Rule::Band {
                units: units(8),
                margin: margin.unwrap_or(0.007),
                alpha: alpha.unwrap_or(0.025),
                z: self.z,
            },
            RuleName::Sequential => self.over(Params::default()),
            RuleName::Confirmed => self.over(confirmed),
            RuleName::Strict => {
                self.over(Params { max_units: 40, spend: Spend::Reign, ..confirmed })
            }
        };
        let given = [
            ("spend", self.spend.is_some()),
            ("span", self.span.is_some()),
            ("gain", self.gain.is_some()),
            ("beta", self.beta.is_some()),
            ("alpha", alpha.is_some()),
            ("margin", margin.is_some()),
        ];
        let idle = match rule {
            Rule::Higher { .. } => &given[..],
            Rule::Margin { .. } | Rule::Band { .. } => &given[..4],
            Rule::Sequential(_) => &[],
        };
        idle.iter().try_for_each(|(name, given)| {
            require(!given, format_args!("{name} does nothing under this rule; remove it"))
        })?;
        let is_band = matches!(rule, Rule::Band { .. });
        require(
            self.z.is_none() || (is_band && alpha.is_none()),
            "z is for a band, in place of alpha; remove one",
        )?;
        require(
            !is_band || rule.most_units() > 1 || units_in_a_round > 1,
            "a band needs at least 2 units",
        )?;
        rule.check()?;
        let rounds = rule.most_units() as usize;
        let mut count = Count::default();
        count.tally.wins = rounds * units_in_a_round;
        // A sequential rule stakes less on leads that are far above its gain, so a sweep is not its quickest win.
        let crowns = |tenths: u8| {
            let pairs = vec![Pair { king: 0.0, challenger: f64::from(tenths) / 10.0 }; rounds];
            let standing = Standing { pairs, rounds, count: Some(count.clone()) };
            standing.decide(&rule, 1, None).is_ok_and(|decision| decision.verdict == Ruling::Crown)
        };
        require(
            (1..=10).rev().any(crowns),
            "even winning every unit would not take the crown; allow more units, or rounds",
        )?;
        Ok(rule)
    }

    fn over(&self, preset: Params) -> Rule {
        Rule::Sequential(Params {
            alpha: self.alpha.map_or(preset.alpha, millionths),
            beta: self.beta.map_or(preset.beta, millionths),
            margin: self.margin.map_or(preset.margin, millionths),
            gain: self.gain.map_or(preset.gain, millionths),
            span: self.span.map_or(preset.span, millionths),
            max_units: self.units.map_or(preset.max_units, i64::from),
            spend: self.spend.unwrap_or(preset.spend),
        })
    }
}
