//! Several epochs between the same two entries, to tell a real lead from luck.

use dethrone_lane::{DuelResult, FailedTasks, Labels, Part, Side, SideScore, Sides, unit_pairs};
use dethrone_rules::crown::{Decision, Figures, Pair, Reason, Rule, Ruling, Standing, Verdict};
use dethrone_rules::lead::Lead;
use dethrone_rules::units::Count;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::summary::{notes, summarise};

/// The result of all the rounds between two entries. Its JSON calls the rounds epochs.
#[derive(Debug, Clone, Serialize)]
pub struct Series {
    /// The lane's name.
    pub lane: String,
    /// The seed of the first round.
    pub seed: String,
    /// Whether the challenger took the crown.
    pub outcome: Verdict,
    /// The rule that judged the rounds.
    pub crown: Rule,
    /// That rule's answer, with the figures that it rests on.
    pub decision: Decision,
    /// The lead beside what was needed, in words.
    pub figures: String,
    /// What produced its numbers.
    pub labels: Labels,
    /// The challenger's mean lead, with its interval. A single epoch gives none.
    pub lead: Option<Lead>,
    /// How many rounds the challenger won.
    pub won: usize,
    /// The fraction of the rounds that the challenger won.
    pub share_won: f64,
    /// Each round's result, in order.
    pub epochs: Vec<RoundSummary>,
    /// The tally of paired units, in a lane whose rounds are made of them.
    #[serde(flatten)]
    pub count: Option<Count>,
    /// The standard error of the mean lead over those units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standard_error: Option<f64>,
    /// The tasks in which each side's code failed.
    #[serde(skip)]
    pub failed_tasks: Sides<Vec<FailedTasks>>,
    /// Anything else that a reader must know about each side.
    pub notes: Sides<Vec<String>>,
    /// Each side's mean `score`.
    #[serde(flatten)]
    pub sides: Sides<Map<String, Value>>,
}

/// One round of a [`Series`], without its details.
#[derive(Debug, Clone, Serialize)]
pub struct RoundSummary {
    /// The seed that the round was dealt from.
    pub seed: String,
    /// Whether the challenger won this round.
    pub outcome: Verdict,
    /// Each side's score in it.
    #[serde(flatten)]
    pub scores: Sides<f64>,
    /// The challenger's lead on each unit, where the round is made of any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leads: Vec<f64>,
}

impl Series {
    /// Sums up the rounds in `results`, or gives nothing if there are none.
    ///
    /// `blank` is the lane's details for a side that has no score.
    pub fn of(
        results: &[DuelResult],
        standing: Standing,
        crown: Rule,
        decision: Decision,
        blank: &Map<String, Value>,
    ) -> Option<Self> {
        let outcome =
            if decision.verdict == Ruling::Crown { Verdict::Dethroned } else { Verdict::Held };
        // A lone round of units is the whole duel, and has no other outcome.
        let is_whole = results.len() == 1 && standing.count.is_some();
        let epoch = |result: &DuelResult| RoundSummary {
            seed: result.seed.clone(),
            outcome: if is_whole { outcome } else { result.outcome },
            scores: result.cards.as_ref().map(|card| card.score),
            leads: unit_pairs(&result.cards).into_iter().map(Pair::lead).collect(),
        };
        let epochs: Vec<_> = results.iter().map(epoch).collect();
        let lead = Lead::of(&Vec::from_iter(standing.pairs.iter().map(|pair| pair.lead())));
        let first = results.first()?;
        let count = epochs.len() as f64;
        let means: Sides<f64> = Pair::mean(&standing.pairs).map(Sides::from).unwrap_or_default();
        let won = epochs.iter().filter(|epoch| epoch.outcome == Verdict::Dethroned).count();
        Some(Self {
            lane: first.lane.clone(),
            seed: first.seed.clone(),
            outcome,
            crown,
            decision,
            figures: Figures::from(decision).describe(&crown, means.challenger - means.king),
            labels: first.labels.clone(),
            lead,
            won,
            share_won: won as f64 / count,
            epochs,
            failed_tasks: Sides::from_fn(|side| {
                summarise(&Vec::from_iter(results.iter().map(|result| &result.cards[side])))
                    .failed_tasks
            }),
            notes: Sides::from_fn(|side| notes(results.iter().map(|result| &result.cards[side]))),
            sides: Sides::from_fn(|side| {
                let mut details = if standing.count.is_some() {
                    summed(results, side, blank)
                } else {
                    blank.clone()
                };
                details.insert("score".into(), means[side].into());
                if let Some(count) = &standing.count {
                    let rates = count.tasks.iter().map(|(task, sums)| {
                        (task.clone(), sums.rates().map(|rates| Sides::from(rates)[side]).into())
                    });
                    details.insert("tasks".into(), Value::Object(rates.collect()));
                }
                details
            }),
            standard_error: standing.count.as_ref().and_then(Count::standard_error),
            count: standing.count,
        })
    }

    /// The crown rule's verdict and its reason, in one sentence.
    pub fn verdict(&self) -> String {
        let verdict = match self.decision.verdict {
            Ruling::Crown => "DETHRONED",
            Ruling::Void => "VOID",
            Ruling::Hold | Ruling::Continue => "HELD",
        };
        format!("{verdict}: {}.", self.decision.reason.map_or("", Reason::description))
    }

    /// Where round `number` is kept, inside the series' own folder.
    pub fn folder_of(number: usize) -> String {
        format!("epoch-{number}")
    }

    /// All of the rounds as one result, if they are made of units.
    pub fn whole(&self, results: &[DuelResult]) -> Option<DuelResult> {
        let count = self.count.as_ref()?;
        let first = results.first()?;
        let cards = Sides::from_fn(|side| self.whole_card(side, count, results));
        Some(DuelResult {
            outcome: self.outcome,
            ruling: Some(format!("{} {}", self.verdict(), self.figures)),
            cards,
            ..first.clone()
        })
    }

    fn whole_card(&self, side: Side, count: &Count, results: &[DuelResult]) -> SideScore {
        let mut whole =
            summarise(&Vec::from_iter(results.iter().map(|result| &result.cards[side])));
        // Void units are left out, so these are not the means of the rounds' own figures.
        whole.score = self.sides[side]["score"].as_f64().unwrap_or_default();
        let rated = count.tasks.values().filter(|sums| sums.units > 0).count();
        for part in &mut whole.parts {
            if let Some(sums) = count.tasks.get(&part.name) {
                *part = Part::of_task(
                    &part.name,
                    sums.rates().map(|rates| Sides::from(rates)[side]),
                    rated,
                );
            }
        }
        whole
    }
}

/// A lane's details over all rounds: what is zero in `blank` is a count, and anything else is as
/// the first round to give it has it.
fn summed(results: &[DuelResult], side: Side, blank: &Map<String, Value>) -> Map<String, Value> {
    let whole = |(name, empty): (&String, &Value)| {
        let mut values = results.iter().filter_map(|result| result.cards[side].details.get(name));
        let value = match empty.as_u64() {
            Some(0) => values.filter_map(Value::as_u64).sum::<u64>().into(),
            _ => values.find(|value| *value != empty).unwrap_or(empty).clone(),
        };
        (name.clone(), value)
    };
    blank.iter().map(whole).collect()
}
