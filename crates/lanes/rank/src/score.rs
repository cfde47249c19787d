//! From one side's results to its card.

use dethrone_lane::{FailedTasks, Loss, Part, SideScore, UnitScore};
use serde_json::{Map, Value, json};

use crate::evidence::{Log, Ranked, Results, Told};
use crate::ir::mean;
use crate::memory::{CATEGORIES, Category};

/// The one part of a collection's score.
pub(crate) const QUERIES: &str = "queries";

/// One query, or one category's case on one seed.
pub(crate) struct Task<'a> {
    pub id: String,
    pub category: Option<Category>,
    pub score: f64,
    /// Nothing in an audit, which has no log.
    pub told: Option<&'a Told>,
}

pub(crate) fn tasks<'a>(ranked: &Ranked, log: &'a Log) -> Vec<Task<'a>> {
    let bare: Vec<_> = match &ranked.results {
        Results::Queries(queries) => queries
            .iter()
            .zip(1..)
            .map(|(query, number)| (format!("private-{number:03}"), None, query.score))
            .collect(),
        Results::Seeds(seeds) => (seeds.iter().zip(1..))
            .flat_map(|(cases, number)| {
                cases.iter().map(move |(category, case)| {
                    (format!("{}-{number:02}", category.name()), Some(*category), case.score)
                })
            })
            .collect(),
    };
    let task = |(at, (id, category, score)): (usize, (String, _, _))| {
        let told = log.told.get(at);
        Task { id: told.and_then(|told| told.name.clone()).unwrap_or(id), category, score, told }
    };
    bare.into_iter().enumerate().map(task).collect()
}

/// One side's card. `rival` has the other side's score on each task, or none if it did not play.
pub(crate) fn side_score(ranked: &Ranked, log: &Log, rival: &[f64]) -> SideScore {
    let tasks = tasks(ranked, log);
    let of = |category| tasks.iter().filter(move |task| task.category == category);
    let unit = |id, task: &str, score| UnitScore { id, task: task.into(), score: Some(score) };
    let (units, groups): (Vec<_>, Vec<_>) = match &ranked.results {
        Results::Queries(_) => (
            tasks.iter().map(|task| unit(task.id.clone(), QUERIES, task.score)).collect(),
            vec![None],
        ),
        Results::Seeds(seeds) => {
            let composites = seeds
                .iter()
                .map(|cases| (mean(cases.values().map(|case| case.score)) * 1e4).round() / 1e4);
            (
                composites
                    .zip(1..)
                    .map(|(score, number)| unit(format!("seed-{number:02}"), "seeds", score))
                    .collect(),
                CATEGORIES.map(Some).into(),
            )
        }
    };
    let part = |category: &Option<Category>| {
        Part::of_task(
            &category.map_or(QUERIES.into(), Category::name),
            Some(mean(of(*category).map(|task| task.score))),
            groups.len(),
        )
    };
    let loss = |category: &Option<Category>| {
        let led = tasks
            .iter()
            .enumerate()
            .map(|(at, task)| (task.score - rival.get(at).unwrap_or(&task.score), task));
        let mut short =
            Vec::from_iter(led.filter(|(_, task)| task.category == *category && task.score < 1.0));
        // Where the rival did better, a better order is known to exist.
        short
            .sort_by(|(one, a), (other, b)| one.total_cmp(other).then(a.score.total_cmp(&b.score)));
        let short = Vec::from_iter(short.into_iter().map(|(_, task)| task));
        let usual = (
            "relevant documents were not at the top",
            "Read the queries that were lost. No order can add what the pool lacks.",
        );
        let (cause, remedy) = category.map_or(usual, Category::title_and_remedy);
        Some(Loss {
            cause: cause.into(),
            remedy: remedy.into(),
            remedies: Vec::new(),
            cost: short.iter().map(|task| 1.0 - task.score).sum::<f64>() / tasks.len() as f64,
            example: short
                .first()?
                .told
                .map_or(String::new(), |told| format!("{}, for: {}", told.wanted, told.question)),
            tasks: short.iter().map(|task| task.id.clone()).collect(),
        })
    };
    let mut losses: Vec<_> = groups.iter().filter_map(loss).collect();
    losses.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    let strays: Vec<_> = log.told.iter().filter_map(|told| told.stray.as_ref()).collect();
    let stray = strays.first().map(|first| {
        format!(
            "{} call(s) returned no candidate's id, and changed nothing. Return ids, not: {first}",
            strays.len()
        )
    });
    let failure = |task: &Task| {
        Some(FailedTasks::one(
            "failed calls",
            task.told?.error.as_ref()?,
            &task.told?.prints,
            &task.id,
        ))
    };
    SideScore {
        score: mean(units.iter().filter_map(|unit| unit.score)),
        credential_failure: None,
        paired_units: Vec::new(),
        notes: Vec::from_iter(stray),
        parts: groups.iter().map(part).collect(),
        details: details(ranked.bench_version, ranked.failures, log),
        losses,
        failed_tasks: FailedTasks::combine(tasks.iter().filter_map(failure)),
        units,
    }
}

/// The score of each task.
pub(crate) fn task_scores(ranked: &Ranked) -> Vec<f64> {
    match &ranked.results {
        Results::Queries(queries) => queries.iter().map(|query| query.score).collect(),
        Results::Seeds(seeds) => {
            seeds.iter().flat_map(|cases| cases.values()).map(|case| case.score).collect()
        }
    }
}

pub(crate) fn details(bench_version: u64, failures: usize, log: &Log) -> Map<String, Value> {
    let details = [
        ("bench_version", json!(bench_version)),
        ("failures", json!(failures)),
        ("first_error", json!(log.first_error)),
        ("metrics", json!(log.metrics)),
    ];
    details.into_iter().map(|(name, value)| (name.into(), value)).collect()
}
