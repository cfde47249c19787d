//! A verdict's figures: the lead against what was needed, the evidence, and the void units.

use askama::Template;
use dethrone_rules::crown::{Pair, Rule, SCALE};
use dethrone_rules::lead::Lead;
use dethrone_rules::units::{Count, Tally};

use super::plot::Plot;
use crate::style::percent;

/// The least lead that fills half of a gauge, so that a tie is not drawn as a gap.
const LEAST_REACH: f64 = 0.001;

/// What was measured in one duel.
pub struct Measured<'a> {
    /// The rule that judged it, and its try number.
    pub rule: Option<(Rule, u32)>,
    /// The challenger's mean lead, unless the duel has no verdict.
    pub lead: Option<f64>,
    /// The lead that it needed.
    pub needed: Option<f64>,
    pub rounds: &'a [RoundLine],
    /// Its units, in a lane whose rounds are made of them.
    pub units: Option<UnitTotals>,
    /// The share of void units past which it is void.
    pub max_void: Option<f64>,
}

/// One round, as a crown rule reads it.
pub struct RoundLine {
    /// Nothing if all of its units were void.
    pub scores: Option<Pair>,
    /// The lead on each unit in millionths, under a rule that bets on them.
    pub leads: Vec<i32>,
}

/// What a duel's units came to.
#[derive(Debug, Clone, Copy)]
pub struct UnitTotals {
    tally: Tally,
    standard_error: Option<f64>,
}

#[derive(Default, Template)]
#[template(path = "view/verdict.html")]
pub struct Verdict {
    pub gauges: Vec<Gauge>,
    plot: Option<Plot>,
    /// How many units were void, in a sentence.
    voids: Option<String>,
}

/// A lead with its interval, on one axis with zero and with what was needed.
pub struct Gauge {
    pub title: &'static str,
    pub mean: f64,
    pub interval: Option<Lead>,
    pub needed: Option<f64>,
}

impl From<&Count> for UnitTotals {
    fn from(count: &Count) -> Self {
        Self { tally: count.tally, standard_error: count.standard_error() }
    }
}

impl UnitTotals {
    fn counted(self) -> usize {
        self.tally.wins.saturating_add(self.tally.losses).saturating_add(self.tally.ties)
    }

    fn describe_voids(self, limit: Option<f64>) -> Option<String> {
        let void = self.tally.void;
        let all = void.saturating_add(self.counted());
        let share = 100.0 * void as f64 / all as f64;
        let limit = limit.map_or(String::new(), |limit| {
            format!(" The duel itself is void past {}%.", (limit * 1e4).round() / 100.0)
        });
        (void > 0).then(|| format!("{void} of {all} units, or {share:.0}%, were void: they could not be set up, and count for neither side.{limit}"))
    }
}

impl Verdict {
    pub fn of(measured: &Measured) -> Self {
        Self {
            gauges: measured.lead.map_or(Vec::new(), |lead| measured.gauges(lead)),
            plot: measured
                .rule
                .and_then(|(rule, attempt)| Plot::of(&rule, attempt, measured.rounds)),
            voids: measured.units.and_then(|units| units.describe_voids(measured.max_void)),
        }
    }

    /// A verdict that has only these leads.
    pub fn of_leads(gauges: Vec<Gauge>) -> Self {
        Self { gauges, ..Self::default() }
    }
}

impl Measured<'_> {
    fn gauges(&self, lead: f64) -> Vec<Gauge> {
        let over_rounds = || {
            Lead::of(&Vec::from_iter(
                self.rounds.iter().filter_map(|round| Some(round.scores?.lead())),
            ))
        };
        let interval = match self.units {
            Some(units) => units
                .standard_error
                .and_then(|error| Lead::around(lead, error, units.counted() as f64)),
            None => over_rounds(),
        };
        let in_score = Gauge { title: "score", mean: lead, interval, needed: self.needed };
        let leads = self
            .rounds
            .iter()
            .flat_map(|round| &round.leads)
            .map(|lead| f64::from(*lead) / SCALE as f64);
        match self
            .rule
            .filter(|(rule, _)| rule.judges_all())
            .and_then(|_| Lead::of(&Vec::from_iter(leads)))
        {
            Some(quality) => vec![
                Gauge {
                    title: "quality",
                    mean: quality.mean,
                    interval: Some(quality),
                    needed: self.needed,
                },
                Gauge { needed: Some(0.0), ..in_score },
            ],
            None => vec![in_score],
        }
    }
}

impl Gauge {
    /// Where a lead lies on the axis, as an SVG length.
    fn place(&self, lead: impl std::borrow::Borrow<f64>) -> String {
        let ends = self.interval.iter().flat_map(|interval| [interval.low, interval.high]);
        let reach =
            ends.chain([self.mean]).chain(self.needed).map(f64::abs).fold(LEAST_REACH, f64::max);
        percent(0.5 + 0.47 * lead.borrow() / reach)
    }

    /// The side that is ahead, as a class.
    fn leader(&self) -> &'static str {
        if self.mean > 0.0 { "challenger" } else { "king" }
    }

    fn words(&self) -> String {
        let interval = self.interval.map_or(
            "There is too little play to give it an interval.".into(),
            |Lead { low, high, .. }| format!("Its 95% interval is {low:+.4} to {high:+.4}."),
        );
        let needed = match self.needed {
            Some(0.0) => " It needed to be above zero.".into(),
            Some(needed) => format!(" It needed {needed:+.4}."),
            None => String::new(),
        };
        interval + &needed
    }
}
