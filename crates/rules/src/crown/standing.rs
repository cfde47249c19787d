//! A duel's rounds so far, and what a rule makes of them.

use serde::{Deserialize, Serialize};

use super::{CrownError, Decision, Pair, Reason, Rule, Ruling, fixed};
use crate::units::Count;

/// What one round came to, as far as a crown rule reads it.
#[derive(Debug, Clone, PartialEq)]
pub struct RoundScores {
    /// Both sides' scores.
    pub scores: Pair,
    /// The tally, in a lane whose rounds are made of units.
    pub count: Option<Count>,
    /// The lead on each unit in millionths, under a rule that [bets on them](Rule::bets_on_units).
    pub leads: Vec<i32>,
}

/// The results of a duel's rounds so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    /// Each round's scores, in dealt order. A round whose units were all void says nothing, and is
    /// left out.
    pub pairs: Vec<Pair>,
    /// The [leads](RoundScores::leads) of each of those rounds.
    leads: Vec<Vec<i32>>,
    /// How many rounds were played, void ones included.
    pub rounds: usize,
    /// The totals over all units, in a lane whose rounds are made of units.
    pub count: Option<Count>,
}

impl RoundScores {
    /// A round that is made of these units, which weigh equally. With none, it is a tie at zero.
    pub fn of_units(rule: &Rule, units: &[Pair]) -> Self {
        let scores = Pair::mean(units).unwrap_or(Pair { king: 0.0, challenger: 0.0 });
        if units.len() < 2 {
            return scores.into();
        }
        let is_counted = matches!(rule, Rule::Margin { .. } | Rule::Band(_));
        Self { scores, count: is_counted.then(|| Count::of(units)), leads: rule.leads(units) }
    }
}

/// A round that is scored as a whole.
impl From<Pair> for RoundScores {
    fn from(scores: Pair) -> Self {
        Self { scores, count: None, leads: Vec::new() }
    }
}

impl Standing {
    /// Records one round.
    pub fn add(&mut self, RoundScores { scores, count, leads }: RoundScores) {
        self.rounds += 1;
        if !count.as_ref().is_some_and(Count::is_all_void) {
            self.pairs.push(scores);
            self.leads.push(leads);
        }
        if let Some(count) = count {
            self.count.get_or_insert_default().add(&count);
        }
    }

    /// Applies `rule` to the rounds so far. `attempt` is the try number, from 1.
    ///
    /// The duel is void if over `max_void` of its units are when the rule stops, or as soon as they
    /// are that share of all the units that the rule could ask for.
    pub fn decide(
        &self,
        rule: &Rule,
        attempt: u32,
        max_void: Option<f64>,
    ) -> Result<Decision, CrownError> {
        rule.check()?;
        let decision = match rule.params() {
            Some(params) => {
                let rounds = self.pairs.iter().zip(&self.leads).zip(1..);
                let rounds = rounds.map(|((pair, leads), at)| Ok((pair.checked(at)?, leads)));
                rule.bet(params, attempt, rounds)?
            }
            None => self.compare_means(rule, attempt)?,
        };
        let Some((count, limit)) = self.count.as_ref().zip(max_void) else { return Ok(decision) };
        let most = match decision.verdict {
            Ruling::Continue => count.units() / self.rounds * rule.most_rounds(attempt) as usize,
            _ => count.units(),
        };
        Ok(match count.tally.void as f64 / most.max(1) as f64 > limit {
            true => Decision::new(Some(Reason::TooManyVoid), decision.units),
            false => decision,
        })
    }

    /// The most rounds that `rule` can still want on the try `attempt`, unless some are void.
    pub fn rounds_left(&self, rule: &Rule, attempt: u32) -> usize {
        (rule.most_rounds(attempt) as usize).saturating_sub(self.pairs.len())
    }

    /// The decision of a rule that does not bet.
    pub(super) fn compare_means(&self, rule: &Rule, attempt: u32) -> Result<Decision, CrownError> {
        let rounds = self.pairs.len() as u32;
        if rounds < rule.least_rounds() {
            return Ok(Decision::new(None, rounds));
        }
        self.pairs.iter().zip(1..).try_for_each(|(pair, at)| pair.checked(at).map(drop))?;
        let Some(means) = Pair::mean(&self.pairs) else { return Ok(Decision::new(None, 0)) };
        let of_rounds = || Count::of(&self.pairs);
        Ok(match *rule {
            Rule::Margin { margin, alpha, .. } => {
                let tally = || self.count.as_ref().map_or_else(|| of_rounds().tally, |it| it.tally);
                fixed::decide_margin(rounds, means, margin, alpha.map(|alpha| (tally(), alpha)))
            }
            Rule::Band(band) => {
                let own_units = self.count.clone().filter(|_| band.units == 1);
                band.decide(attempt, rounds, means, &own_units.unwrap_or_else(of_rounds))?
            }
            _ => fixed::decide_higher(rounds, means),
        })
    }
}
