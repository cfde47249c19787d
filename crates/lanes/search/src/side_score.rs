//! Each side's scorecard: what it earned in each pool, and what cost it most.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use dethrone_lane::{FailedTasks, Loss, Part, Played, Side, SideScore, Sides};
use dethrone_rules::crown::PAIRED_UNITS;
use serde_json::json;

use crate::advice::Conduct;
use crate::play::JobLog;
use crate::score::{self, Cause, PoolScore, Standings, TaskScore};
use crate::{Pool, Report, Transcript, unmeasured};

/// Both sides' jobs, scored.
pub(crate) struct Scored<'a> {
    jobs: Sides<Vec<ScoredJob<'a>>>,
    pub standings: Standings,
}

struct ScoredJob<'a> {
    /// Always worked out, since it alone gives reasons.
    native: PoolScore,
    upstream: Option<&'a PoolScore>,
    /// In a rehearsal that could not measure some tasks, the score with those counted as ties.
    tied: Option<PoolScore>,
    transcript: &'a Transcript,
    log: &'a JobLog,
}

impl<'a> Scored<'a> {
    pub fn of(played: Sides<&[&'a Played<Report, JobLog>]>) -> Self {
        let score = |Played { evidence, log, .. }: &'a Played<Report, JobLog>| ScoredJob {
            native: score::score(&evidence.transcript),
            upstream: evidence.upstream.as_ref(),
            tied: None,
            transcript: &evidence.transcript,
            log,
        };
        let mut jobs = played.map(|jobs| Vec::from_iter(jobs.iter().copied().map(score)));
        for (at, (king, challenger)) in jobs.king.iter_mut().zip(&mut jobs.challenger).enumerate() {
            let scores = Sides { king: king.standing(), challenger: challenger.standing() };
            if let Some(tied) = unmeasured::tied_scores(played.map(|jobs| jobs[at]), scores) {
                (king.tied, challenger.tied) = (Some(tied.king), Some(tied.challenger));
            }
        }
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
            let logs = Vec::from_iter(jobs.iter().map(|job| job.log));
            SideScore {
                units: Vec::new(),
                paired_units: paired_units(&pools),
                score: totals[side],
                credential_failure: None,
                notes: differences
                    .map(|text| format!("The scorers differ, and upstream's number stands: {text}"))
                    .chain(notes(&logs))
                    .collect(),
                parts: Pool::ALL.map(part).into(),
                losses: Loss::combine(
                    jobs.iter().flat_map(|job| losses(&job.native, job.transcript, job.log)),
                ),
                failed_tasks: failed_tasks(jobs.iter().map(|job| job.log)),
                details: [("pools".into(), json!(pools))].into_iter().collect(),
            }
        })
    }
}

impl ScoredJob<'_> {
    fn standing(&self) -> &PoolScore {
        self.tied.as_ref().or(self.upstream).unwrap_or(&self.native)
    }
}

/// The quality on each unit of the paired rule: one task of each pool, weighted by share.
/// There are none unless every task was judged.
fn paired_units(pools: &BTreeMap<Pool, &PoolScore>) -> Vec<f64> {
    let quality = |at: usize| {
        let weighted = |pool: Pool| Some(pool.share() * pools.get(&pool)?.tasks.get(at)?.reward?);
        Pool::ALL.into_iter().map(weighted).sum::<Option<f64>>()
    };
    (0..PAIRED_UNITS).map(quality).collect::<Option<_>>().unwrap_or_default()
}

/// What one job lost, by cause, with each cause's costliest task first.
pub(crate) fn losses(score: &PoolScore, transcript: &Transcript, log: &JobLog) -> Vec<Loss> {
    let conducts: HashMap<_, _> = transcript
        .tasks
        .iter()
        .map(|task| (&task.task_id, Conduct::of(task, transcript, log)))
        .collect();
    let own = |task: &TaskScore| log.tasks.get(&task.task_id);
    let is_void =
        |task| own(task).and_then(|log| log.unmeasured).is_some_and(|why| why.voids_task());
    let loss = |(task, cause, part): (&TaskScore, Cause, f64)| {
        // The scorer sees only that an answer is empty. The log knows why.
        let ((cause, remedy), example) = match own(task).and_then(|log| log.failure.as_ref()) {
            Some(failure) => (failure.title_and_remedy(), failure.reason.clone()),
            None => ((cause.title(), conducts[&task.task_id].remedy(cause)), example(task, cause)),
        };
        let tasks = vec![task.task_id.clone()];
        Loss::new(cause, remedy, part * score.pool.share(), tasks, example)
    };
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for part in score::losses(score).into_iter().filter(|(task, ..)| !is_void(task)) {
        by_task.entry(&part.0.task_id).or_default().push(loss(part));
    }
    let mut losses = Vec::from_iter(by_task.into_values().flat_map(Loss::combine));
    losses.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    Loss::combine(losses)
}

/// What these jobs did not measure, and then their [`kata_notes`].
pub(crate) fn notes(logs: &[&JobLog]) -> Vec<String> {
    let not_measured = unmeasured::descriptions(logs.iter().copied()).into_iter();
    not_measured.map(|what| format!("Not measured: {what}.")).chain(kata_notes(logs)).collect()
}

/// What would go wrong with these jobs' entry in Kata's room, and how to mend each thing.
pub(crate) fn kata_notes(logs: &[&JobLog]) -> Vec<String> {
    let faults = BTreeSet::from_iter(
        logs.iter().flat_map(|log| log.tasks.values()).flat_map(|task| &task.kata_faults),
    );
    let in_play = faults.into_iter().map(|fault| {
        let [rule, reason, remedy] = fault.describe();
        format!("In Kata's room, {reason} [{rule}]. {remedy}")
    });
    in_play.chain(logs.iter().take(1).flat_map(|log| log.kata_rejections.clone())).collect()
}

pub(crate) fn failed_tasks<'a>(logs: impl Iterator<Item = &'a JobLog>) -> Vec<FailedTasks> {
    FailedTasks::combine(logs.flat_map(|log| &log.tasks).filter_map(|(task_id, log)| {
        let failure = log.failure.as_ref()?;
        let output = format!("{}{}", log.prints, failure.traceback.as_deref().unwrap_or_default());
        Some(FailedTasks::one(failure.title_and_remedy().0, &failure.reason, &output, task_id))
    }))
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
