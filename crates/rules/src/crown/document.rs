//! A duel to decide, as a JSON document.

use serde::Deserialize;

use super::{CrownError, Decision, Pair, Params, Rule, RuleName, SCALE, Settings};

/// A duel's scores and its rule, as read from JSON.
///
/// The rule is a sequential rule's `params` in millionths, or any rule as a `crown` table.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    params: Option<Params>,
    crown: Option<Settings>,
    #[serde(rename = "try", default = "first")]
    attempt: i64,
    /// Each is `[challenger, king]` in millionths, or null while it is unfinished.
    pairs: Vec<Option<[i64; 2]>>,
}

impl Document {
    /// The document's rule. With none, the default `params` apply.
    pub fn rule(&self) -> Result<Rule, CrownError> {
        match (self.params, self.crown) {
            (Some(_), Some(_)) => Err(CrownError::Params("give params or crown, not both".into())),
            (None, Some(settings)) => settings.rule(RuleName::Sequential),
            (params, None) => Ok(Rule::Sequential(params.unwrap_or_default())),
        }
    }

    /// Applies that rule to its scores.
    pub fn decide(&self) -> Result<Decision, CrownError> {
        let rule = self.rule()?;
        let decision = rule.decide(self.attempt.try_into().unwrap_or(0), self.pairs())?;
        // A score that is out of range is refused even if the rule stopped before it.
        let bad = self.pairs().position(|pair| pair.is_some_and(|pair| !pair.is_in_range()));
        bad.map_or(Ok(decision), |at| Err(CrownError::Score(at + 1)))
    }

    /// The scores as fractions of one, in dealt order, with nothing for an unfinished unit.
    pub fn pairs(&self) -> impl Iterator<Item = Option<Pair>> {
        self.pairs.iter().map(|pair| {
            let [challenger, king] = (*pair)?.map(|score| score as f64 / SCALE as f64);
            Some(Pair { king, challenger })
        })
    }
}

fn first() -> i64 {
    1
}
