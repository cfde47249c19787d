//! The native scorer: upstream's numbers, bit for bit, as a pure function of a transcript.
//!
//! Upstream's oddities are binding, and so is its arithmetic: a task is scored in `f32`, a pool in
//! `f64`. Each rule also says why it gave what it gave, which is where every explanation starts.

mod answer;
mod basic_x;
mod cause;
mod combine;
mod evidence;
mod keys;
mod losses;
mod needs;
mod normalised;
mod penalties;
mod performance;
mod streaming;
mod summary;
mod tokens;
mod tweets;
mod verdict;
mod web;
mod x_filters;

use std::collections::BTreeMap;

use answer::Answer;
pub use cause::{Cause, Check};
pub use combine::{PoolResult, Standings, combine, pool_earnings};
use evidence::Evidence;
pub use evidence::{BODY_CHARACTERS, CITED_IN_SAMPLE, SAMPLE_SIZE};
pub use keys::link_identity;
pub(crate) use keys::{tweet_id, tweet_key};
pub use losses::losses;
pub use needs::{JudgeCase, Shown, Source, judge_cases, pages_to_fetch, tweets_to_rescrape};
pub(crate) use normalised::normalised_cases;
pub use penalties::Penalty;
pub(crate) use performance::beyond_full_speed_credit;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use tokens::load_tokenizer;
pub(crate) use tokens::vocabulary;
pub use verdict::Grade;

use crate::python::Raises;
use crate::task::{Search, TWITTER_SEARCH, Task, WEB_SEARCH};
use crate::{Pool, Transcript};

const CONTENT_WEIGHT: f32 = 0.6;
const SUMMARY_WEIGHT: f32 = 0.4;

/// An AI task with a weighted component below this adds nothing to the pool's gate.
const COMPONENT_FLOOR: f32 = 0.3;

/// Upstream's weight for a deep sample. It cancels, but not before it has moved the last bit.
const DEEP_WEIGHT: f64 = 5.0;

/// One side's score in one pool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PoolScore {
    /// The pool that was scored.
    pub pool: Pool,
    /// The quality that is compared with the pool's threshold: the deep tasks' mean `gate`, times
    /// the cheap tasks' mean `multiplier`.
    pub q_gate: f64,
    /// The quality that sizes the side's earnings: the deep tasks' mean `reward`, times the cheap
    /// tasks' mean `multiplier`.
    pub q_weight: f64,
    /// How many tasks there were.
    pub volume: usize,
    /// How many of them were deep samples.
    pub deep_count: usize,
    /// The batches in which upstream's scorer raises an exception.
    pub faults: Vec<BatchFault>,
    /// Each task's score, in the transcript's order.
    pub tasks: Vec<TaskScore>,
}

/// A batch of tasks whose scoring raised an exception.
///
/// Upstream scores cheap tasks as one batch and deep ones as another, and swallows an exception
/// from either. A cheap fault erases every cheap penalty; a deep one zeroes every deep task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchFault {
    /// The cheap tasks' batch raised, so none of them is penalised.
    CheapBatch,
    /// The deep tasks' batch raised, so all of them score zero.
    DeepBatch,
}

/// The score of one task. A deep task is graded in full; any other is cheap, and is only checked
/// for penalties.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskScore {
    /// The id of the task that was scored.
    pub task_id: String,
    /// Whether the task is a deep sample.
    pub deep: bool,
    /// Whether the answer was absent or had a field of the wrong type, and so was scored as empty.
    pub malformed: bool,
    /// The part of its credit that a cheap task keeps after penalties, from 0 to 1.
    pub multiplier: Option<f64>,
    /// A deep task's quality, times its speed factor, after penalties.
    pub reward: Option<f64>,
    /// A deep task's quality after penalties, ignoring the speed factor.
    ///
    /// It is zero for an AI task with a weighted component below the floor.
    pub gate: Option<f64>,
    /// The parts of a deep task's score, unless its batch faulted.
    pub components: Option<Components>,
    /// The part that each penalty takes, from 0 to 1, unless the task's batch faulted.
    pub penalties: Option<BTreeMap<Penalty, f64>>,
    /// The reasons behind these numbers. They are not serialised.
    #[serde(skip)]
    pub why: Why,
}

/// The parts of a deep task's score, each from 0 to 1.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Components {
    /// The grade of the links or tweets that were checked.
    pub content: f64,
    /// The grade of the summary. An X task has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<f64>,
    /// The speed curve's value, before the pool's floor.
    pub performance: f64,
}

/// What the rules found, as they ran.
#[derive(Debug, Clone, Default)]
pub struct Why {
    /// Whether the answer holds nothing at all.
    pub empty: bool,
    /// The checks of the sampled links or tweets.
    pub content: Vec<Check>,
    /// The checks of the summary, if it counts towards the score.
    pub summary: Vec<Check>,
    /// The check of how long a deep task took.
    pub speed: Vec<Check>,
    /// One check for each penalty that took something, or for a faulted deep batch.
    pub penalties: Vec<Check>,
    /// The parts of a deep task's quality that content and summary each failed to earn.
    shortfalls: [f64; 2],
}

/// One task with its normalised answer.
struct Case<'a> {
    pool: Pool,
    task: &'a Task,
    answer: Answer<'a>,
    seconds: f64,
    deep: bool,
}

/// A component's value and the checks behind it.
struct Graded {
    value: f64,
    checks: Vec<Check>,
}

/// Scores one side's pool from its transcript alone.
pub fn score(transcript: &Transcript) -> PoolScore {
    let cases = Case::all(transcript);
    let charges: Vec<_> = cases.iter().map(penalties::assess).collect();
    let raised = |deep| {
        let batch = cases.iter().zip(&charges).filter(move |(case, _)| case.deep == deep);
        batch.filter_map(|(_, charges)| charges.as_ref().err()).next()
    };
    let cheap_fault = raised(false);
    let deep_fault = raised(true);
    let evidence = Evidence::new(transcript, &cases);
    let tasks: Vec<_> = (cases.iter().zip(&charges))
        .map(|(case, charges)| match (if case.deep { deep_fault } else { cheap_fault }, charges) {
            (Some(raises), _) | (None, Err(raises)) => faulted(case, raises),
            (None, Ok(charges)) => score_task(case, charges, &evidence),
        })
        .collect();

    let faults = [(cheap_fault, BatchFault::CheapBatch), (deep_fault, BatchFault::DeepBatch)];
    let faults = faults.into_iter().filter_map(|(raised, fault)| raised.and(Some(fault))).collect();
    PoolScore { faults, ..PoolScore::of(transcript.pool, tasks) }
}

/// A pool's `q_gate` or `q_weight`, from its deep tasks' gates or rewards and its cheap tasks' multipliers.
pub(crate) fn pool_quality(deep: &[f64], multipliers: &[f64]) -> f64 {
    mean(deep, DEEP_WEIGHT).unwrap_or(0.0) * mean(multipliers, 1.0).unwrap_or(1.0)
}

/// The links that an answer's summary cites.
pub(crate) fn cited_links(task: &Task, answer: Option<&Value>) -> Vec<String> {
    keys::markdown_links(&Answer::read(task, answer).summary)
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// Why `answer` cannot be scored as it is: a scored field of the wrong type, or a value on which a
/// penalty would raise and so fault its whole batch.
pub fn unscorable(pool: Pool, task: &Task, answer: &Value) -> Option<String> {
    let answer = Answer::read(task, Some(answer));
    if answer.malformed {
        return Some("a field of the answer has the wrong type".into());
    }
    let case = Case { pool, task, answer, seconds: 0.0, deep: false };
    penalties::raises(&case).map(|Raises(reason)| reason)
}

/// The scorer's own numbers, for the policy.
pub(crate) fn constants() -> Value {
    json!({
        "weights": [CONTENT_WEIGHT, SUMMARY_WEIGHT],
        "component_floor": COMPONENT_FLOOR,
        "gate_ramp": combine::GATE_RAMP,
        "exponents": [combine::QUALITY_EXPONENT, combine::VOLUME_EXPONENT],
        "least_deep_samples": combine::MIN_DEEP_SAMPLES,
        "sample": [SAMPLE_SIZE, CITED_IN_SAMPLE],
        "body_characters": BODY_CHARACTERS,
    })
}

impl PoolScore {
    /// Sums up the scores of a pool's tasks.
    pub(crate) fn of(pool: Pool, tasks: Vec<TaskScore>) -> Self {
        let values =
            |value: fn(&TaskScore) -> Option<f64>| Vec::from_iter(tasks.iter().filter_map(value));
        let multipliers = values(|task| task.multiplier);
        Self {
            pool,
            q_gate: pool_quality(&values(|task| task.gate), &multipliers),
            q_weight: pool_quality(&values(|task| task.reward), &multipliers),
            volume: tasks.len(),
            deep_count: tasks.len() - multipliers.len(),
            faults: Vec::new(),
            tasks,
        }
    }

    /// The first place in which `upstream`'s numbers are not these.
    pub fn difference(&self, upstream: &Self) -> Option<String> {
        fn first(place: String, ours: &Value, theirs: &Value) -> Option<String> {
            let inner = match (ours, theirs) {
                _ if ours == theirs => return None,
                (Value::Object(members), Value::Object(_)) => members
                    .iter()
                    .find_map(|(key, ours)| first(format!("{place} {key}"), ours, &theirs[key])),
                _ => None,
            };
            inner.or_else(|| Some(format!("{place} is {ours} natively and {theirs} upstream")))
        }
        let mut tasks = self.tasks.iter().zip(&upstream.tasks);
        let in_a_task = tasks
            .find_map(|(ours, theirs)| first(ours.task_id.clone(), &json!(ours), &json!(theirs)));
        in_a_task.or_else(|| first(self.pool.to_string(), &json!(self), &json!(upstream)))
    }

    /// Returns the four numbers that [`combine`] needs from this score.
    pub fn result(&self) -> PoolResult {
        PoolResult(self.q_gate, self.q_weight, self.volume as f64, self.deep_count as f64)
    }
}

impl<'a> Case<'a> {
    fn all(transcript: &'a Transcript) -> Vec<Self> {
        let deep: std::collections::HashSet<_> = transcript.deep_task_ids.iter().collect();
        let case = |task: &'a Task| Self {
            pool: transcript.pool,
            task,
            answer: Answer::read(task, transcript.answers.get(&task.task_id)),
            seconds: transcript.process_times.get(&task.task_id).copied().unwrap_or(0.0),
            deep: deep.contains(&task.task_id),
        };
        transcript.tasks.iter().map(case).collect()
    }

    fn unscored(&self) -> TaskScore {
        TaskScore {
            task_id: self.task.task_id.clone(),
            deep: self.deep,
            malformed: self.answer.malformed,
            multiplier: None,
            reward: None,
            gate: None,
            components: None,
            penalties: None,
            why: Why { empty: self.answer.is_empty(), ..Why::default() },
        }
    }
}

impl Graded {
    fn zero(cause: Cause, subject: &str, detail: impl Into<String>) -> Self {
        Check::failed(cause, subject, detail).into()
    }
}

impl From<Check> for Graded {
    fn from(check: Check) -> Self {
        Self { value: check.credit, checks: vec![check] }
    }
}

fn faulted(case: &Case, Raises(reason): &Raises) -> TaskScore {
    let mut score = case.unscored();
    if case.deep {
        (score.reward, score.gate) = (Some(0.0), Some(0.0));
        score.why.penalties.push(Check::failed(Cause::BatchFault, "deep batch", reason));
    } else {
        score.multiplier = Some(1.0);
    }
    score
}

fn score_task(case: &Case, charges: &[penalties::Charge], evidence: &Evidence) -> TaskScore {
    let mut score = case.unscored();
    let penalised = |start: f32| {
        Some(charges.iter().fold(start, |value, charge| value * (1.0 - charge.amount)).into())
    };
    score.penalties = Some(charges.iter().map(|c| (c.penalty, c.amount.into())).collect());
    score.why.penalties = charges.iter().filter_map(penalties::Charge::check).collect();
    if !case.deep {
        score.multiplier = penalised(1.0);
        return score;
    }

    let (content, summary) = grade(case, evidence);
    let weights = match &summary {
        Some(_) if !case.task.only_links() => [CONTENT_WEIGHT, SUMMARY_WEIGHT],
        _ => [1.0, 0.0],
    };
    let values = [content.value as f32, summary.as_ref().map_or(0.0, |s| s.value as f32)];
    let quality = weights[0] * values[0] + weights[1] * values[1];
    let below_floor = |at: usize| weights[at] > 0.0 && values[at] < COMPONENT_FLOOR;
    let gated = case.pool != Pool::X && (below_floor(0) || below_floor(1));
    let speed = performance::measure(case);
    score.gate = penalised(if gated { 0.0 } else { quality });
    score.reward = penalised(quality * speed.factor);
    score.components = Some(Components {
        content: values[0].into(),
        summary: summary.as_ref().map(|_| values[1].into()),
        performance: speed.curve.into(),
    });
    score.why.shortfalls = [0, 1].map(|at| (weights[at] * (1.0 - values[at])).into());
    score.why.content = content.checks;
    score.why.summary = summary.filter(|_| weights[1] > 0.0).map_or(Vec::new(), |s| s.checks);
    score.why.speed = vec![speed.check];
    score
}

/// A deep task's content, and its summary if it is an AI task.
fn grade(case: &Case, evidence: &Evidence) -> (Graded, Option<Graded>) {
    if let Search::X(search) = &case.task.search {
        return (basic_x::content(case, search, evidence), None);
    }
    let links = evidence.links(case);
    let references = evidence.references(case);
    let content = if case.task.has_tool(TWITTER_SEARCH) {
        tweets::content(case, &references, evidence)
    } else if case.task.has_tool(WEB_SEARCH) {
        web::content(case, &links, evidence)
    } else {
        Graded::zero(Cause::TooFewSources, "tools", "the task names no tool that is scored")
    };
    (content, Some(summary::grade(case, &links, &references, evidence)))
}

/// The mean of equally weighted values, summed in order.
fn mean(values: &[f64], weight: f64) -> Option<f64> {
    let sum = values.iter().fold(0.0, |sum, value| sum + weight * value);
    (!values.is_empty()).then(|| sum / (weight * values.len() as f64))
}
