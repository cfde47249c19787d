//! A crown rule as an operator writes it: a name, and any departures from that name's defaults.

use serde::Deserialize;

use super::sequential::millionths;
use super::{
    Adaptation, Band, CrownError, PAIRED_UNITS, Pair, Params, Rule, Ruling, SCALE, Spend, require,
};

/// Wide enough that the lead on a round is seldom cut off.
const SPAN_OF_ONE_UNIT: f64 = 1.5;

/// Enough to reach the bar at any try, for a fixed gain.
const LEAST_ROUNDS: usize = 60;

/// The most units on a first try. They prove a steady lead of a thousandth.
const USUAL_MOST_UNITS: usize = 5000;

/// The fewest rounds that those are spread over, so that the stakes can follow the noise.
const LEAST_ADAPTIVE_ROUNDS: usize = 5;

/// For units that may be passed or failed outright.
const SEQUENTIAL: Adaptation =
    Adaptation { deviation: 500_000, relative_gain: Some(180_000), lengthens: true };

/// For units that are each a mean of four graded tasks, and cost both sides money.
const PAIRED: Adaptation =
    Adaptation { deviation: 150_000, relative_gain: Some(500_000), lengthens: true };
const PAIRED_EPOCHS: usize = 16;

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
    /// `sequential`, on every task of search epochs. The combined score must be higher too.
    Paired,
}

/// A `crown` table, in which a setting that is left out takes the named rule's default.
///
/// Scores and risks are fractions of one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Which rule applies, if not the lane's own.
    pub rule: Option<RuleName>,
    /// How many rounds are played, or for a sequential rule the most.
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
    /// The smallest lead that a sequential rule should catch reliably. Without it, that follows the noise.
    pub gain: Option<f64>,
    /// The gap in score that a sequential rule counts as a full win.
    pub span: Option<f64>,
    /// Which tries share `alpha` under a band or a sequential rule.
    pub spend: Option<Spend>,
}

impl Settings {
    /// Builds and checks the rule that these settings describe.
    ///
    /// `usual` is the lane's own rule, which applies if they name none.
    pub fn rule(&self, usual: RuleName) -> Result<Rule, CrownError> {
        let is_paired = self.rule.unwrap_or(usual) == RuleName::Paired;
        self.build(usual, if is_paired { PAIRED_UNITS } else { 1 })
    }

    /// Builds and checks the rule for rounds that are each the mean of `units` scores.
    ///
    /// A bet for a fixed `gain` is on that mean, which varies less than one score. Unless a span is
    /// given, it shrinks as the mean's spread does, and `margin` and `gain` stay plain leads.
    pub fn rule_over(&self, usual: RuleName, units: usize) -> Result<Rule, CrownError> {
        let name = self.rule.unwrap_or(usual);
        require(name != RuleName::Paired, "paired is for search. Use sequential or band")?;
        let units = units.max(1);
        let mut fitted = *self;
        if let (RuleName::Sequential, Some(gain)) = (name, self.gain) {
            let most = (Params::default().max_units as usize).div_ceil(units);
            fitted.units = self.units.or(Some(most.max(LEAST_ROUNDS) as u32));
            if self.span.is_none() {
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
        let rule = self.with_defaults(self.rule.unwrap_or(usual), units_in_a_round);
        self.check_nothing_is_idle(&rule)?;
        require(
            !matches!(rule, Rule::Band(Band { units: 1, .. })) || units_in_a_round > 1,
            "a band needs at least 2 units",
        )?;
        rule.check()?;
        // What a shared band needs falls with the number of units, which a collection fixes. Its verdicts say so.
        let is_shared_band = matches!(rule, Rule::Band(Band { spend: Some(_), .. }));
        // A bet stakes less on leads that are far above its gain, so a sweep is not its quickest win.
        let crowns = |tenths: u8| {
            let won = std::iter::repeat(Pair { king: 0.0, challenger: f64::from(tenths) / 10.0 });
            let decision = rule.decide_in_rounds_of(units_in_a_round.min(USUAL_MOST_UNITS), 1, won);
            decision.is_ok_and(|decision| decision.verdict == Ruling::Crown)
        };
        require(
            is_shared_band || (1..=10).rev().any(crowns),
            "even winning every unit would not take the crown; allow more units, or rounds",
        )?;
        Ok(rule)
    }

    fn with_defaults(&self, name: RuleName, units_in_a_round: usize) -> Rule {
        let Self { margin, alpha, z, spend, .. } = *self;
        let units = |usual| self.units.unwrap_or(usual);
        let most_rounds = USUAL_MOST_UNITS.div_ceil(units_in_a_round);
        let confirmed = Params {
            span: 200_000,
            gain: 500_000,
            beta: 200_000,
            max_units: 12,
            spend: Spend::None,
            ..Params::default()
        };
        match name {
            RuleName::Higher => Rule::Higher { units: units(1) },
            RuleName::Margin => {
                Rule::Margin { units: units(1), margin: margin.unwrap_or(0.03), alpha }
            }
            RuleName::Band => Rule::Band(Band {
                units: units(8),
                margin: margin.unwrap_or(0.007),
                // A shared budget leaves half of itself to the first try.
                alpha: alpha.unwrap_or(match spend {
                    Some(Spend::Reign | Spend::Entrant) => 0.05,
                    Some(Spend::None) | None => 0.025,
                }),
                z,
                spend,
                max_units: spend.filter(|_| self.units == Some(1)).map(|_| most_rounds as u32),
            }),
            RuleName::Sequential if self.gain.is_some() => {
                Rule::Sequential(self.over(Params::default()))
            }
            RuleName::Sequential => {
                Rule::Sequential(self.adapted(SEQUENTIAL, most_rounds.max(LEAST_ADAPTIVE_ROUNDS)))
            }
            RuleName::Paired => {
                let beta = self.beta.map_or(confirmed.beta, millionths);
                Rule::Paired(Params { beta, ..self.adapted(PAIRED, PAIRED_EPOCHS) })
            }
            RuleName::Confirmed => Rule::Sequential(self.over(confirmed)),
            RuleName::Strict => Rule::Sequential(self.over(Params {
                max_units: 40,
                spend: Spend::Reign,
                ..confirmed
            })),
        }
    }

    fn check_nothing_is_idle(&self, rule: &Rule) -> Result<(), CrownError> {
        let given = [
            ("span", self.span.is_some()),
            ("gain", self.gain.is_some()),
            ("beta", self.beta.is_some()),
            ("spend", self.spend.is_some()),
            ("alpha", self.alpha.is_some()),
            ("margin", self.margin.is_some()),
        ];
        let idle = match rule {
            Rule::Higher { .. } => &given[..],
            Rule::Margin { .. } => &given[..4],
            Rule::Band(_) => &given[..3],
            Rule::Sequential(_) | Rule::Paired(_) => &[],
        };
        idle.iter().try_for_each(|(name, given)| {
            require(!given, format_args!("{name} does nothing under this rule; remove it"))
        })?;
        require(
            self.z.is_none() || (matches!(rule, Rule::Band(_)) && self.alpha.is_none()),
            "z is for a band, in place of alpha; remove one",
        )
    }

    /// A bet that follows the noise, except in what these settings fix.
    fn adapted(&self, usual: Adaptation, most_rounds: usize) -> Params {
        let adaptation = Adaptation {
            relative_gain: usual.relative_gain.filter(|_| self.gain.is_none()),
            lengthens: self.units.is_none() && self.spend != Some(Spend::None),
            ..usual
        };
        let plain = Params::default();
        self.over(Params {
            gain: plain.gain.saturating_add(self.margin.map_or(0, millionths)).min(SCALE),
            max_units: most_rounds as i64,
            adaptation: Some(adaptation),
            ..plain
        })
    }

    fn over(&self, preset: Params) -> Params {
        Params {
            alpha: self.alpha.map_or(preset.alpha, millionths),
            beta: self.beta.map_or(preset.beta, millionths),
            margin: self.margin.map_or(preset.margin, millionths),
            gain: self.gain.map_or(preset.gain, millionths),
            span: self.span.map_or(preset.span, millionths),
            max_units: self.units.map_or(preset.max_units, i64::from),
            spend: self.spend.unwrap_or(preset.spend),
            adaptation: preset.adaptation,
        }
    }
}
