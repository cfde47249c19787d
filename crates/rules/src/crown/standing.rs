//! A duel's rounds so far, and what a rule makes of them.

use serde::{Deserialize, Serialize};

use super::fixed::by_band;
use super::{CrownError, Decision, Pair, Reason, Rule, Ruling, by_margin, sign_test};
use crate::units::Count;

/// The results of a duel's rounds so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    /// Each round's scores, in dealt order. A round whose units were all void says nothing, and is
    /// left out.
    pub pairs: Vec<Pair>,
    /// How many rounds were played, void ones included.
    pub rounds: usize,
    /// The totals over all units, in a lane whose rounds are made of units.
    pub count: Option<Count>,
}

impl Standing {
    /// Records one round's scores, and its units if it is made of any.
    pub fn add(&mut self, scores: Pair, count: Option<&Count>) {
        self.rounds += 1;
        self.pairs.extend((!count.is_some_and(Count::is_all_void)).then_some(scores));
        if let Some(count) = count {
            self.count.get_or_insert_default().add(count);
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
        let decision = rule.decide(attempt, self.pairs.iter().copied().map(Some))?;
        let Some(count) = &self.count else { return Ok(decision) };
        let has_stopped = decision.verdict != Ruling::Continue;
        let most = match has_stopped {
            true => count.units(),
            false => count.units() / self.rounds * rule.most_units() as usize,
        };
        if max_void.is_some_and(|limit| count.tally.void as f64 / most.max(1) as f64 > limit) {
            return Ok(Decision::new(Some(Reason::TooManyVoid), decision.units));
        }
        Ok(match (*rule, Pair::mean(&self.pairs)) {
            (Rule::Margin { margin, alpha: Some(alpha), .. }, Some(means)) if has_stopped => {
                let p_value = sign_test(count.tally);
                let reason = by_margin(means, margin, Some((p_value, alpha)));
                let ruled = Decision::new(Some(reason), decision.units);
                Decision { lead: decision.lead, p_value: Some(p_value), ..ruled }
            }
            (Rule::Band { units: 1, margin, alpha, z }, Some(means)) => {
                let (reason, needed) = by_band(means, count, margin, alpha, z);
                Decision {
                    lead: decision.lead,
                    band: Some(needed),
                    ..Decision::new(Some(reason), 1)
                }
            }
            _ => decision,
        })
    }

    /// The most rounds that `rule` can still want, unless some are void.
    pub fn rounds_left(&self, rule: &Rule) -> usize {
        (rule.most_units() as usize).saturating_sub(self.pairs.len())
    }
}
