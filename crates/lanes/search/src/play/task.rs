//! One task in one process: load, hand over the task, serve its calls, take its answer.

use std::time::Duration;

use dethrone_lane::Fault;
use dethrone_sandbox::{EntryFailure, ExitReport, Raised, Reservation, Service, Stop};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::admit::admit;
use super::broker::{Broker, to_millisecond};
use super::log::{Failure, FailureKind, TaskLog};
use super::player::{LIMITS, MAX_ANSWER_BYTES, Player};
use crate::Pool;
use crate::task::Task;

/// For importing `agent.py` and constructing the agent, before the task's own clock starts.
pub(super) const LOAD_TIME: Duration = Duration::from_secs(15);

/// Refused calls and `quota()` are free, but not endless.
pub(super) const MAX_CALLS: usize = 1000;

pub(super) struct Attempt {
    pub answer: Value,
    pub seconds: f64,
    pub log: TaskLog,
}

/// The broker, as one task's process reaches it.
struct TaskCalls<'a, 'b> {
    broker: &'a Broker<'b>,
    task_id: &'a str,
}

impl<'a> Service for TaskCalls<'a, '_> {
    type Error = Fault;
    type Call = LocalBoxFuture<'a, Result<Value, Fault>>;

    const MAX_CALLS: usize = MAX_CALLS;

    fn call(&self, request: Box<RawValue>) -> Option<Self::Call> {
        let Self { broker, task_id } = *self;
        Some(async move { broker.serve(task_id, request.get()).await }.boxed_local())
    }

    fn excused(&self) -> Duration {
        self.broker.excused(self.task_id)
    }
}

pub(super) async fn run(
    player: &Player,
    broker: &Broker<'_>,
    pool: Pool,
    task: &Task,
) -> Result<Attempt, Fault> {
    let task_id = &task.task_id;
    let mut reservation = Reservation::Small;
    loop {
        let mut session = player.server.session(reservation, TaskCalls { broker, task_id }).await?;
        let loaded = session.load(LOAD_TIME).await;
        let has_loaded = loaded.is_ok();
        let ending = match loaded {
            Ok(()) => {
                broker.start_clock(task_id);
                session
                    .ask_raw(json!(task), Duration::from_secs(task.limits.max_execution_time))
                    .await
            }
            Err(stop) => Err(stop),
        };
        let elapsed = if has_loaded { to_millisecond(session.elapsed()) } else { 0.0 };
        let exit = session.finish().await?;
        // An excuse never takes an answer under the second that would zero it.
        let seconds = (elapsed - broker.excused(task_id).as_secs_f64()).max(elapsed.min(1.0));
        let answer = match ending {
            Ok(json) => {
                let task = task.clone();
                // Off this thread, which keeps the other tasks' clocks.
                let admitted = tokio::task::spawn_blocking(move || admit(pool, &task, json.get()));
                admitted.await.map_err(Fault::infrastructure)?
            }
            Err(Stop::Entry(failure)) => Err(describe(failure, has_loaded.then_some(task), &exit)),
            Err(Stop::Service(fault)) => return Err(fault),
            Err(Stop::Crowded) => {
                broker.refund(task_id);
                reservation = Reservation::Full;
                continue;
            }
        };
        let (answer, failure) = match answer {
            Ok(answer) => (answer, None),
            Err(failure) => (task.empty_answer(), Some(failure)),
        };
        let log =
            TaskLog { failure, prints: exit.prints, dropped_print_bytes: exit.dropped_print_bytes };
        return Ok(Attempt { answer, seconds, log });
    }
}

/// A failure as the agent's author is told it. `begun` is the task, if the agent got as far as that.
fn describe(failure: EntryFailure, begun: Option<&Task>, exit: &ExitReport) -> Failure {
    let (kind, reason) = match (failure, begun) {
        (EntryFailure::Raised(Raised { reason, traceback, .. }), _) => {
            return Failure { kind: FailureKind::Exception, reason, traceback };
        }
        (EntryFailure::Timeout, Some(task)) => {
            (FailureKind::Timeout, format!("no answer within {} s", task.limits.max_execution_time))
        }
        (EntryFailure::Timeout, None) => (
            FailureKind::Timeout,
            format!("agent.py did not load within {} s", LOAD_TIME.as_secs()),
        ),
        (EntryFailure::Ended, _) => {
            (FailureKind::Crash, format!("the process ended with no answer ({})", exit.status))
        }
        (EntryFailure::BadMessage(_), _) => {
            (FailureKind::Crash, "the agent wrote to the harness's channel".into())
        }
        (EntryFailure::MessageTooLong, _) => {
            (FailureKind::Limit, format!("the answer is over {} KiB", MAX_ANSWER_BYTES >> 10))
        }
        (EntryFailure::TooManyThreads, _) => {
            (FailureKind::Limit, format!("over {} threads", LIMITS.threads))
        }
        (EntryFailure::TooManyCalls, _) => {
            (FailureKind::Limit, format!("over {MAX_CALLS} broker calls"))
        }
    };
    Failure::new(kind, reason)
}
