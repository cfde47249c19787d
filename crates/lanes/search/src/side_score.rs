//! Each side's scorecard: what it earned in each pool, and what cost it most.

use std::collections::BTreeMap;

use dethrone_lane::{Loss, Part, Played, Side, SideScore, Sides};
use serde_json::json;

use crate::play::JobLog;
use crate::score::{self, Cause, PoolScore, Standings, TaskScore};
use crate::{Pool, Report};

/// Both sides' jobs, scored.
pub(crate) struct Scored<'a> {
    jobs: Sides<Vec<ScoredJob<'a>>>,
    pub standings: Standings,
}

struct ScoredJob<'a> {
    /// Always worked out, since it alone gives reasons.
    native: PoolScore,
    upstream: Option<&'a PoolScore>,
    log: &'a JobLog,
}

impl<'a> Scored<'a> {
    pub fn of(played: Sides<&[&'a Played<Report, JobLog>]>) -> Self {
        let score = |Played { evidence, log, .. }: &'a Played<Report, JobLog>| ScoredJob {
            native: score::score(&evidence.transcript),
            upstream: evidence.upstream.as_ref(),
            log,
        };
        let jobs = played.map(|jobs| Vec::from_iter(jobs.iter().copied().map(score)));
        let mut standings = Standings::from(Pool::ALL.map(|pool| (pool, Sides::default())));
        for side in Side::BOTH {
            for score in jobs[side].iter().map(ScoredJob::standing) {
                standings.entry(score.pool).or_default()[side] = Some(score.result());
            }
        }
        Self { jobs, standings }
    }

    /// Returns each side's score and its breakdown. `official` is upstream's own combination, if it
    /// ran.
    pub fn cards(&self, official: Option<Sides<f64>>) -> Sides<SideScore> {
        let totals = official.unwrap_or_else(|| score::combine(&self.standings));
        Sides::from_fn(|side| {
            let jobs = &self.jobs[side];
            let pools: BTreeMap<_, _> =
                jobs.iter().map(|job| (job.native.pool, job.standing())).collect();
            let part = |pool: Pool| Part {
                name: pool.name().into(),
                share: pool.share(),
                quality: pools.get(&pool).map_or(0.0, |score| score.q_weight),
                below_bar: pools
                    .get(&pool)
                    .is_some_and(|score| score.q_gate < pool.quality_threshold()),
                earned: score::pool_earnings(pool, self.standings[&pool])[side],
            };
            let differences = jobs.iter().filter_map(|job| job.native.difference(job.upstream?));
            SideScore {
                units: Vec::new(),
                score: totals[side],
                credential_failure: None,
                notes: differences
                    .map(|text| format!("The scorers differ, and upstream's number stands: {text}"))
                    .collect(),
                parts: Pool::ALL.map(part).into(),
                losses: losses(jobs),
                details: [("pools".into(), json!(pools))].into_iter().collect(),
            }
        })
    }
}

impl ScoredJob<'_> {
    fn standing(&self) -> &PoolScore {
        self.upstream.unwrap_or(&self.native)
    }
}

fn losses(jobs: &[ScoredJob]) -> Vec<Loss> {
    let mut by_cause = BTreeMap::<_, BTreeMap<_, (f64, String)>>::new();
    for ScoredJob { native: score, log, .. } in jobs {
        for (task, cause, part) in score::losses(score) {
            // The scorer sees only that an answer is empty. The log knows why.
            let failure = log.tasks.get(&task.task_id).and_then(|log| log.failure.as_ref());
            let (words, example) = match failure {
                Some(failure) => (failure.kind.title_and_remedy(), failure.reason.clone()),
                None => ((cause.title(), cause.remedy()), example(task, cause)),
            };
            let tasks = by_cause.entry(words).or_default();
            tasks.entry(&task.task_id).or_insert((0.0, example)).0 += part * score.pool.share();
        }
    }
    let mut losses = Vec::new();
    for ((cause, remedy), tasks) in by_cause {
        let mut tasks: Vec<_> = tasks.into_iter().collect();
        tasks.sort_by(|(_, (a, _)), (_, (b, _))| b.total_cmp(a));
        losses.push(Loss {
            cause: cause.into(),
            remedy: remedy.into(),
            cost: tasks.iter().map(|(_, (cost, _))| cost).sum(),
            example: tasks.first().map(|(_, (_, example))| example.clone()).unwrap_or_default(),
            tasks: tasks.into_iter().map(|(id, _)| id.clone()).collect(),
        });
    }
    losses.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    losses
}

fn example(task: &TaskScore, cause: Cause) -> String {
    let why = &task.why;
    let checks = [&why.penalties, &why.content, &why.summary, &why.speed].into_iter().flatten();
    let worst = checks
        .filter(|check| check.cause == Some(cause))
        .min_by(|a, b| a.credit.total_cmp(&b.credit));
    worst.map_or("the handler returned no results".into(), |check| match cause {
        Cause::Penalty(_) | Cause::Slow | Cause::Unsuccessful => check.detail.clone(),
        _ => format!("{}: {}", check.subject, check.detail),
    })
}
