//! Playing one pool job: the agent answers, then the evaluator checks what the scorer will read.

mod admit;
mod broker;
mod evaluator;
mod log;
mod monitor;
mod player;
mod task;

use std::num::NonZeroUsize;

pub use admit::admit;
pub use broker::AgentRequest;
use broker::Broker;
pub(crate) use broker::{MAX_COUNT, MAX_MESSAGE_CHARACTERS};
use dethrone_lane::{Fault, Progress};
pub(crate) use evaluator::Evaluator;
use futures_util::future::try_join;
use futures_util::stream::{self, StreamExt, TryStreamExt};
pub use log::{Call, Failure, FailureKind, JobLog, Status, TaskLog};
use monitor::ProviderMonitor;
pub(crate) use monitor::{MEASUREMENTS, REQUESTS_PER_MEASUREMENT};
pub use player::{Player, SDK};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::epoch::PoolJob;
use crate::policy::RetryPolicy;
use crate::providers::Services;
use crate::upstream::Upstream;
use crate::{Report, Transcript};

/// What the policy of free providers states. Their calls never queue, so it limits nothing, but an
/// offline arena's dealt duels are bound to the hash that covers it.
const FREE_CALLS_AT_ONCE: usize = 8;

/// What a job is played with.
pub(crate) struct JobContext<'a> {
    pub services: &'a Services,
    pub upstream: Option<&'a Upstream>,
    pub evaluator_slots: &'a Semaphore,
    pub tasks_at_once: NonZeroUsize,
    pub retry_policy: RetryPolicy,
    pub policy_hash: String,
}

pub(crate) async fn job(
    table: JobContext<'_>,
    player: &Player,
    job: &PoolJob,
    progress: &dyn Progress,
) -> Result<(Report, JobLog), Fault> {
    let (monitor, control_requests) =
        ProviderMonitor::new(table.services, table.retry_policy, table.tasks_at_once);
    let broker = Broker::new(table.services, &monitor);
    let mut transcript = Transcript::of(job);
    let mut log = JobLog::default();
    let play = async {
        let mut attempts = stream::iter(&job.tasks)
            .map(async |task| {
                Ok::<_, Fault>((&task.task_id, task::run(player, &broker, job.pool, task).await?))
            })
            .buffer_unordered(table.tasks_at_once.get());
        while let Some((task_id, attempt)) = attempts.try_next().await? {
            transcript.answers.insert(task_id.clone(), attempt.answer);
            transcript.process_times.insert(task_id.clone(), attempt.seconds);
            log.tasks.insert(task_id.clone(), attempt.log);
            progress.finish_task();
        }
        // No agent process of this job is alive now, so none can watch which tasks are checked.
        let mut evaluator = Evaluator::new(&broker, table.evaluator_slots);
        let upstream = match table.upstream {
            Some(upstream) => Some(upstream.evaluate(&mut transcript, Some(&mut evaluator)).await?),
            None => evaluator.gather(&mut transcript).await.map(|()| None)?,
        };
        monitor.close();
        Ok(upstream)
    };
    // The job stands only once every doubt about its providers is resolved.
    let (upstream, ()) = try_join(play, monitor.resolve(control_requests)).await?;
    log.calls = broker.close();
    Ok((Report { policy_hash: table.policy_hash, transcript, pace: monitor.pace(), upstream }, log))
}

/// Every limit that an entry can meet, for the policy.
pub(crate) fn limits(tasks_at_once: NonZeroUsize, is_paid: bool) -> Value {
    json!({
        "load_seconds": task::LOAD_TIME.as_secs(),
        "memory_mib": player::LIMITS.memory_mib,
        "threads": player::LIMITS.threads,
        "calls_per_task": task::MAX_CALLS,
        "calls_at_once": if is_paid { monitor::calls_at_once(tasks_at_once) } else { FREE_CALLS_AT_ONCE },
        "query_characters": broker::MAX_QUERY_CHARACTERS,
        "count": MAX_COUNT,
        "messages": broker::MAX_MESSAGES,
        "message_characters": MAX_MESSAGE_CHARACTERS,
        "answer_bytes": player::MAX_ANSWER_BYTES,
        "answer_items": admit::MAX_ITEMS,
        "run_characters": admit::MAX_RUN_CHARACTERS,
        "brackets": admit::MAX_BRACKETS,
        "url_bytes": evaluator::MAX_URL_BYTES,
        "measurements": [MEASUREMENTS, REQUESTS_PER_MEASUREMENT],
    })
}
