//! Several epochs between the same two entries, to tell a real lead from luck.

use std::collections::BTreeMap;

use dethrone_lane::{DuelResult, Labels, Loss, Part, Side, SideScore, Sides, UnitScore};
use dethrone_rules::crown::{Decision, Pair, Reason, Rule, Ruling, Standing, Verdict};
use dethrone_rules::lead::Lead;
use dethrone_rules::units::Count;
use serde::Serialize;
use serde_json::{Map, Value};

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
        };
        let epochs: Vec<_> = results.iter().map(epoch).collect();
        let lead = Lead::of(&Vec::from_iter(standing.pairs.iter().map(|pair| pair.lead())));
        let first = results.first()?;
        let count = epochs.len() as f64;
        let means = Pair::mean(&standing.pairs).map(Sides::from).unwrap_or_default();
        let won = epochs.iter().filter(|epoch| epoch.outcome == Verdict::Dethroned).count();
        Some(Self {
            lane: first.lane.clone(),
            seed: first.seed.clone(),
            outcome,
            crown,
            decision,
            labels: first.labels.clone(),
            lead,
            won,
            share_won: won as f64 / count,
            epochs,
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

    /// A unit's name in a whole duel of that many `rounds`.
    pub(crate) fn name_of(number: usize, rounds: usize, unit: &str) -> String {
        if rounds == 1 { unit.into() } else { format!("{number}/{unit}") }
    }

    /// All of the rounds as one result, if they are made of units.
    pub fn whole(&self, results: &[DuelResult]) -> Option<DuelResult> {
        let count = self.count.as_ref()?;
        let first = results.first()?;
        let cards = Sides::from_fn(|side| self.whole_card(side, count, results));
        Some(DuelResult {
            outcome: self.outcome,
            ruling: Some(self.verdict()),
            cards,
            ..first.clone()
        })
    }

    fn whole_card(&self, side: Side, count: &Count, results: &[DuelResult]) -> SideScore {
        let mut whole = SideScore {
            score: self.sides[side]["score"].as_f64().unwrap_or_default(),
            ..SideScore::default()
        };
        let mut losses = BTreeMap::<&str, Loss>::new();
        for (card, number) in results.iter().map(|result| &result.cards[side]).zip(1..) {
            let renamed = |unit: &UnitScore| UnitScore {
                id: Self::name_of(number, results.len(), &unit.id),
                ..unit.clone()
            };
            if whole.notes.is_empty() {
                whole.notes.clone_from(&card.notes);
            }
            whole.units.extend(card.units.iter().map(renamed));
            for loss in &card.losses {
                let sum = losses.entry(&loss.cause).or_insert_with(|| Loss {
                    cost: 0.0,
                    tasks: Vec::new(),
                    ..loss.clone()
                });
                sum.cost += loss.cost / results.len() as f64;
                sum.tasks.extend(
                    loss.tasks.iter().map(|unit| Self::name_of(number, results.len(), unit)),
                );
            }
        }
        whole.losses = losses.into_values().collect();
        whole.losses.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        let rated = count.tasks.values().filter(|sums| sums.units > 0).count();
        let part = |part: &Part| {
            if let Some(sums) = count.tasks.get(&part.name) {
                return Part::of_task(
                    &part.name,
                    sums.rates().map(|rates| Sides::from(rates)[side]),
                    rated,
                );
            }
            let alike = results
                .iter()
                .flat_map(|result| &result.cards[side].parts)
                .filter(|other| other.name == part.name);
            let quality = alike.map(|other| other.quality).sum::<f64>() / results.len() as f64;
            Part { quality, earned: part.share * quality, ..part.clone() }
        };
        whole.parts =
            results.iter().take(1).flat_map(|first| &first.cards[side].parts).map(part).collect();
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
