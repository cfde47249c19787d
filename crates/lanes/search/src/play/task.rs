//! One task in one process: load, hand over the task, serve its calls, take its answer.

use std::time::Duration;

use dethrone_lane::Fault;
use dethrone_sandbox::{Process, Reservation, Stop};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::admit::admit;
use super::broker::{Broker, seconds_since};
use super::log::{Failure, FailureKind, TaskLog};
use super::player::{LIMITS, MAX_ANSWER_BYTES, Player, sandbox_fault};
use crate::Pool;
use crate::python::text::head;
use crate::task::Task;

/// For importing `agent.py` and constructing the agent, before the task's own clock starts.
pub(super) const LOAD_TIME: Duration = Duration::from_secs(15);

/// Refused calls and `quota()` are free, but not endless.
pub(super) const MAX_CALLS: usize = 1000;

const MAX_DIAGNOSTIC_CHARACTERS: usize = 8000;

pub(super) struct Attempt {
    pub answer: Value,
    pub seconds: f64,
    pub log: TaskLog,
}

/// A line from the process. The agent can write any, so none is taken on trust.
#[derive(Deserialize)]
struct Line {
    id: u64,
    kind: Kind,
    body: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Ready,
    Call,
    Answer,
    Failure,
}

#[derive(Deserialize)]
struct Raised {
    reason: String,
    traceback: String,
}

enum Ending {
    Answer(Box<RawValue>),
    Failure(Failure),
    Stopped(Stop),
}

pub(super) async fn run(
    player: &Player,
    broker: &Broker<'_>,
    pool: Pool,
    task: &Task,
) -> Result<Attempt, Fault> {
    let mut reservation = Reservation::Small;
    loop {
        let mut process = player.server.spawn(reservation).await.map_err(sandbox_fault)?;
        let mut started = None;
        let ending = converse(&mut process, broker, task, &mut started).await?;
        let elapsed = started.map_or(0.0, seconds_since);
        // An excuse never takes an answer under the second that would zero it.
        let seconds = (elapsed - broker.excused(&task.task_id).as_secs_f64()).max(elapsed.min(1.0));
        let remains = process.finish().await.map_err(sandbox_fault)?;
        let limit = |reason: String| Err(Failure::new(FailureKind::Limit, reason));
        let answer = match ending {
            Ending::Answer(json) => {
                let task = task.clone();
                // Off this thread, which keeps the other tasks' clocks.
                let admitted = tokio::task::spawn_blocking(move || admit(pool, &task, json.get()));
                admitted.await.map_err(|error| Fault::Infrastructure(error.to_string()))?
            }
            Ending::Failure(failure) => Err(failure),
            Ending::Stopped(Stop::Crowded) => {
                broker.refund(&task.task_id);
                reservation = Reservation::Full;
                continue;
            }
            Ending::Stopped(Stop::Deadline) => Err(Failure::new(
                FailureKind::Timeout,
                match started {
                    Some(_) => format!("no answer within {} s", task.limits.max_execution_time),
                    None => format!("agent.py did not load within {} s", LOAD_TIME.as_secs()),
                },
            )),
            Ending::Stopped(Stop::Closed) => {
                let reason = format!("the process ended with no answer ({})", remains.status);
                Err(Failure::new(FailureKind::Crash, reason))
            }
            Ending::Stopped(Stop::MessageTooLong) => {
                limit(format!("the answer is over {} KiB", MAX_ANSWER_BYTES >> 10))
            }
            Ending::Stopped(Stop::TooManyThreads) => {
                limit(format!("over {} threads", LIMITS.threads))
            }
        };
        let (answer, failure) = match answer {
            Ok(answer) => (answer, None),
            Err(failure) => (task.empty_answer(), Some(failure)),
        };
        let log = TaskLog {
            failure,
            prints: remains.prints,
            dropped_print_bytes: remains.dropped_print_bytes,
        };
        return Ok(Attempt { answer, seconds, log });
    }
}

/// Sets `started` when the process is handed its task.
async fn converse(
    process: &mut Process<'_>,
    broker: &Broker<'_>,
    task: &Task,
    started: &mut Option<Instant>,
) -> Result<Ending, Fault> {
    let outbox = process.outbox();
    let reply = |id: u64, body: Value| outbox.send(format!(r#"{{"id":{id},"body":{body}}}"#));
    let fail = |kind, reason: &str| Ok(Ending::Failure(Failure::new(kind, reason)));
    let (mut deadline, mut pending, mut calls) =
        (Instant::now() + LOAD_TIME, FuturesUnordered::new(), 0);
    loop {
        let line = tokio::select! {
            line = process.receive(deadline + broker.excused(&task.task_id)) => line,
            Some(served) = pending.next() => {
                served?;
                continue;
            }
        };
        let line = match line {
            Ok(line) => serde_json::from_slice::<Line>(&line).ok(),
            // More time was excused while this waited.
            Err(Stop::Deadline) if Instant::now() < deadline + broker.excused(&task.task_id) => {
                continue;
            }
            Err(stop) => return Ok(Ending::Stopped(stop)),
        };
        match (line, &started) {
            (Some(Line { kind: Kind::Ready, id, .. }), None) => {
                reply(id, json!(task));
                broker.start_clock(&task.task_id);
                let budget = Duration::from_secs(task.limits.max_execution_time);
                deadline = *started.insert(Instant::now()) + budget;
            }
            (Some(Line { kind: Kind::Call, .. }), _) if calls == MAX_CALLS => {
                return fail(FailureKind::Limit, &format!("over {MAX_CALLS} broker calls"));
            }
            (Some(Line { kind: Kind::Call, id, body }), _) => {
                calls += 1;
                pending.push(async move {
                    broker.serve(&task.task_id, body.get()).await.map(|body| reply(id, body))
                });
            }
            (Some(Line { kind: Kind::Answer, body, .. }), Some(_)) => {
                return Ok(Ending::Answer(body));
            }
            (Some(Line { kind: Kind::Failure, body, .. }), _) => {
                return Ok(Ending::Failure(raised(&body)));
            }
            _ => return fail(FailureKind::Crash, "the agent wrote to the harness's channel"),
        }
    }
}

fn raised(body: &RawValue) -> Failure {
    let bounded = |text: &str| head(text, MAX_DIAGNOSTIC_CHARACTERS).to_owned();
    let raised = serde_json::from_str::<Raised>(body.get()).ok();
    Failure {
        kind: FailureKind::Exception,
        reason: raised
            .as_ref()
            .map_or("an unreadable error".into(), |raised| bounded(&raised.reason)),
        traceback: raised.map(|raised| bounded(&raised.traceback)),
    }
}
