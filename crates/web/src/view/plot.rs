//! The evidence of a rule that bets, round by round, against its bar.

use dethrone_rules::crown::{RoundScores, Rule, SCALE, Standing};

use super::RoundLine;
use crate::style::percent;

/// The most points in a plot. Each takes a replay of the rule.
const MAX_POINTS: usize = 60;

/// Its places are SVG lengths.
pub struct Plot {
    pub points: Vec<(String, String)>,
    pub even_y: String,
    pub bar_y: String,
    pub bar: String,
    pub last: String,
    /// How many rounds counted.
    pub rounds: usize,
}

impl Plot {
    /// Nothing if `rule` does not bet, or no round counted.
    pub fn of(rule: &Rule, attempt: u32, rounds: &[RoundLine]) -> Option<Self> {
        let rounds =
            Vec::from_iter(rounds.iter().filter_map(|round| Some((round.scores?, &round.leads))));
        let count = rounds.len();
        let bet = |played: usize| {
            let mut standing = Standing::default();
            for (scores, leads) in &rounds[..played] {
                standing.add(RoundScores { leads: leads.to_vec(), ..(*scores).into() });
            }
            standing.decide(rule, attempt, None).ok()?.bet
        };
        let times = |figure: i128| figure.max(1) as f64 / SCALE as f64;
        let steps = Some(count.min(MAX_POINTS)).filter(|steps| *steps > 0)?;
        let path = (0..=steps)
            .map(|step| step * count / steps)
            .map(|played| Some((played, times(bet(played)?.wealth))));
        let path = path.collect::<Option<Vec<_>>>()?;
        let bar = times(bet(0)?.bar);
        let (low, high) = path.iter().fold((1.0, bar), |(low, high): (f64, f64), (_, wealth)| {
            (low.min(*wealth), high.max(*wealth))
        });
        let y = |wealth: f64| percent(0.96 - 0.86 * (wealth / low).ln() / (high / low).ln());
        let shown = |times: f64| match times {
            ..1.0 => format!("×{times:.3}"),
            ..100.0 => format!("×{times:.1}"),
            ..1e7 => format!("×{times:.0}"),
            _ => format!("×{times:.1e}"),
        };
        Some(Self {
            points: path
                .iter()
                .map(|(played, wealth)| (percent(*played as f64 / count as f64), y(*wealth)))
                .collect(),
            even_y: y(1.0),
            bar_y: y(bar),
            bar: shown(bar),
            last: shown(path.last()?.1),
            rounds: count,
        })
    }
}
