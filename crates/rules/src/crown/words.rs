//! A rule and its verdict, in sentences.

use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Band, Decision, Params, Rule, SCALE};

/// The figures that a verdict rests on, named as a [`Decision`] and a ledger's verdict name them.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Figures {
    units: u32,
    rounds: Option<u32>,
    bets: Option<u32>,
    unit_lead: Option<f64>,
    p_value: Option<f64>,
    band: Option<f64>,
    wealth: f64,
    bar: f64,
}

impl From<Decision> for Figures {
    fn from(Decision { units, rounds, bets, unit_lead, p_value, band, bet, .. }: Decision) -> Self {
        let (wealth, bar) = bet.map_or((0.0, 0.0), |bet| (bet.wealth as f64, bet.bar as f64));
        Self { units, rounds, bets, unit_lead, p_value, band, wealth, bar }
    }
}

impl Figures {
    /// The lead that `rule` needed. Under a rule that bets, the evidence had to show a lead of more than this.
    pub fn needed(&self, rule: &Rule) -> f64 {
        match *rule {
            Rule::Higher { .. } => 0.0,
            Rule::Margin { margin, .. } => margin,
            Rule::Band(band) => self.band.unwrap_or(band.margin),
            Rule::Sequential(params) | Rule::Paired(params) => {
                fraction(params.margin) * fraction(params.span)
            }
        }
    }

    /// The challenger's mean `lead`, beside what `rule` needed of it.
    pub fn describe(&self, rule: &Rule, lead: f64) -> String {
        let rounds = counted(self.rounds.unwrap_or(self.units), "round");
        let over = match self.bets {
            Some(bets) if self.rounds != Some(bets) => {
                format!("{} in {rounds}", counted(bets, "unit"))
            }
            _ => rounds,
        };
        let led = match self.unit_lead {
            Some(on_units) => format!(
                "Over {over}, the challenger's lead is {on_units:+.4} in quality and {lead:+.4} in the combined score"
            ),
            None => format!("Over {over}, the challenger's lead is {lead:+.4}"),
        };
        match *rule {
            Rule::Higher { .. } => format!("{led}, and it needed more than zero."),
            Rule::Margin { margin, alpha, .. } => {
                let test = self.p_value.zip(alpha).map_or(String::new(), |(p_value, alpha)| {
                    format!(" Its sign test gives {p_value:.4}, and needed {alpha} or less.")
                });
                format!("{led}, and it needed {margin:+.4}.{test}")
            }
            Rule::Band(_) => format!("{led}, and it needed {:+.4}.", self.needed(rule)),
            Rule::Sequential(_) | Rule::Paired(_) => {
                let [odds, bar] = [self.wealth, self.bar].map(|it| short(it / SCALE as f64));
                let also = if rule.judges_all() { ", with a lead in that score" } else { "" };
                format!(
                    "{led}. The evidence that it is better is {odds}, and it needed {bar}{also}."
                )
            }
        }
    }
}

/// In a sentence.
impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let over = match self.least_rounds() {
            1 => "on one round".into(),
            rounds => format!("over {rounds} rounds"),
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
            Self::Band(Band { units, margin, alpha, z, spend, .. }) => {
                let over = if units == 1 { "over the paired scores" } else { &over };
                write!(
                    formatter,
                    "band, in which the lead {over} wins if it is at least {margin} and "
                )?;
                match (z, spend) {
                    (Some(z), _) => write!(formatter, "reaches {z} standard errors"),
                    (None, None) => write!(formatter, "passes a t test at {alpha}"),
                    (None, Some(spend)) => write!(
                        formatter,
                        "stands out from the noise; a copy wins about {}% of {} at most",
                        short(alpha * 100.0),
                        spend.bounded()
                    ),
                }
            }
            Self::Sequential(params) => write!(formatter, "sequential, {}", betting(&params)),
            Self::Paired(params) => {
                write!(formatter, "paired, which judges every task, {}", betting(&params))
            }
        }
    }
}

impl Rule {
    /// Its parameters as JSON, with each score and risk as the fraction that the settings use.
    pub fn in_fractions(&self) -> Value {
        let mut document = json!(self);
        let in_millionths = [
            "alpha",
            "beta",
            "margin",
            "gain",
            "span",
            "adaptation/deviation",
            "adaptation/relative_gain",
        ];
        for name in in_millionths.iter().filter(|_| self.params().is_some()) {
            if let Some(value) = document.pointer_mut(&format!("/{name}")) {
                *value = value.as_i64().map(fraction).into();
            }
        }
        document
    }
}

fn fraction(millionths: i64) -> f64 {
    millionths as f64 / SCALE as f64
}

fn betting(params: &Params) -> String {
    let lengthens = params.adaptation.is_some_and(|adaptation| adaptation.lengthens);
    format!(
        "for up to {}{}, stopping once the evidence suffices; a copy wins at most {}% of {}",
        counted(params.most_rounds(1), "round"),
        if lengthens { " on a first try" } else { "" },
        params.alpha as f64 * 100.0 / SCALE as f64,
        params.spend.bounded()
    )
}

fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number to two decimals, with no zeros at its end.
fn short(number: f64) -> String {
    match number {
        ..1e9 => ((number * 100.0).floor() / 100.0).to_string(),
        _ => format!("{number:.1e}"),
    }
}
