//! Playing one pool job: the agent answers, then the evaluator checks what the scorer will read.

mod admit;
mod broker;
mod evaluator;
mod log;
mod monitor;
mod player;
mod request;
mod schedule;
mod supply;
mod task;

use std::num::NonZeroUsize;

pub use admit::{Admitted, admit};
use dethrone_lane::{Fault, Progress};
use dethrone_sandbox::{COMPUTING_LIMITS, COMPUTING_STEP, Time};
pub(crate) use evaluator::Evaluator;
use futures_util::future::try_join;
pub use log::{Call, Expected, Failure, FailureKind, JobLog, Status, TaskLog};
use monitor::ProviderMonitor;
pub(crate) use monitor::{MEASUREMENTS, REQUESTS_PER_MEASUREMENT};
pub use player::{Player, SDK};
pub use request::AgentRequest;
pub(crate) use request::{MAX_COUNT, MAX_MESSAGE_CHARACTERS};
use schedule::{Answered, Schedule};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::epoch::PoolJob;
use crate::examination::Examination;
use crate::policy::RetryPolicy;
use crate::providers::Services;
use crate::task::Search;
use crate::upstream::Upstream;
use crate::{Report, Transcript, unmeasured};

/// What a job is played with.
pub(crate) struct JobContext<'a> {
    pub services: &'a Services,
    pub upstream: Option<&'a Upstream>,
    pub evaluator_slots: &'a Semaphore,
    pub tasks_at_once: NonZeroUsize,
    pub retry_policy: RetryPolicy,
    pub policy_hash: String,
    /// Whether every task is judged, in place of the deep ones alone.
    pub examines: bool,
    /// Whether the log is for the agent's author, and so gives answers and advice.
    pub is_rehearsal: bool,
    pub call_watcher: Option<fn(&Call)>,
}

pub(crate) async fn job(
    context: JobContext<'_>,
    player: &Player,
    job: &PoolJob,
    progress: &dyn Progress,
) -> Result<(Report, JobLog), Fault> {
    let (monitor, control_requests) =
        ProviderMonitor::new(context.services, context.retry_policy, context.tasks_at_once);
    let schedule = Schedule { context: &context, monitor: &monitor, player, job, progress };
    let mut transcript = Transcript::of(job);
    let mut log = JobLog::default();
    let play = async {
        let Answered { broker, attempts, replays } = match player.time {
            Time::Real => schedule.in_real_time().await?,
            Time::Simulated => schedule.in_simulated_time().await?,
        };
        for (task_id, attempt) in attempts {
            transcript.answers.insert(task_id.into(), attempt.answer);
            transcript.process_times.insert(task_id.into(), attempt.seconds);
            log.tasks.insert(task_id.into(), attempt.log);
        }
        // No agent process of this job is alive now, so none can watch which tasks are checked.
        let mut evaluator = Evaluator::new(&broker, context.evaluator_slots);
        log.calls = broker.take_calls();
        for task in job
            .tasks
            .iter()
            .filter(|task| context.is_rehearsal && matches!(task.search, Search::Ai(_)))
        {
            if let Some(solution) = context.services.providers.solution(task.question()) {
                log.note_solution(task, solution);
            }
        }
        let upstream = match context.upstream {
            _ if context.examines => {
                log.examination =
                    Some(Examination::of(&mut transcript, &log, &mut evaluator).await?);
                None
            }
            Some(upstream) => Some(upstream.evaluate(&mut transcript, Some(&mut evaluator)).await?),
            None => evaluator.gather(&mut transcript).await.map(|()| None)?,
        };
        monitor.close();
        // An examination makes far more calls than a real epoch would.
        log.calls.extend(broker.take_calls().into_iter().filter(|_| !context.examines));
        if context.is_rehearsal {
            unmeasured::note_lacking(&mut log, &transcript);
            log.kata_rejections = player.kata_rejections.clone();
        } else {
            for task in log.tasks.values_mut() {
                (task.kata_faults, task.unmeasured) = Default::default();
            }
        }
        Ok((upstream, replays))
    };
    // The job stands only once every doubt about its providers is resolved.
    let ((upstream, replays), ()) = try_join(play, monitor.resolve(control_requests)).await?;
    let policy_hash = context.policy_hash.clone();
    let failures = log
        .tasks
        .iter()
        .filter_map(|(id, task)| Some((id.clone(), task.failure.as_ref()?.kind)))
        .collect();
    Ok((Report { policy_hash, transcript, pace: monitor.pace(), upstream, replays, failures }, log))
}

/// Every limit that an entry can meet, for the policy.
pub(crate) fn limits(tasks_at_once: NonZeroUsize, is_simulated: bool) -> Value {
    let mut limits = json!({
        "load_seconds": task::LOAD_TIME.as_secs(),
        "memory_mib": player::LIMITS.memory_mib,
        "threads": player::LIMITS.threads,
        "calls_per_task": task::MAX_CALLS,
        "query_characters": request::MAX_QUERY_CHARACTERS,
        "count": MAX_COUNT,
        "messages": request::MAX_MESSAGES,
        "message_characters": MAX_MESSAGE_CHARACTERS,
        "answer_bytes": player::MAX_ANSWER_BYTES,
        "answer_items": admit::MAX_ITEMS,
        "run_characters": admit::MAX_RUN_CHARACTERS,
        "brackets": admit::MAX_BRACKETS,
        "url_bytes": evaluator::MAX_URL_BYTES,
        "measurements": [MEASUREMENTS, REQUESTS_PER_MEASUREMENT],
    });
    if is_simulated {
        limits["simulated_clock"] = json!({
            "computing_step_seconds": COMPUTING_STEP.as_secs_f64(),
            "computing_limit_seconds": COMPUTING_LIMITS.map(|limit| limit.as_secs_f64()),
        });
    } else {
        limits["calls_at_once"] = monitor::calls_at_once(tasks_at_once).into();
    }
    limits
}
