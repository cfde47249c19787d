//! Running an agent on a slice, with the metered pool as its only outlet.

mod gateway;
mod meter;
mod patches;
mod simulated;

use std::time::Duration;

use dethrone_sandbox::{
    Entry, Limits, Packages, Process, Program, Reservation, Sandbox, SandboxError, Server, Share,
    Stop,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

pub use gateway::{ModelGateway, PoolFault};
pub use meter::Meter;
pub use patches::PatchGrader;
pub use simulated::{SIMULATED, SIMULATED_MODELS, Simulated};

use crate::benchmark::Task;
use crate::proof::{Call, MAX_PROOF_BYTES, MAX_TRACE_BYTES};
use crate::{Artifact, Slice};
use meter::{Tab, size};

const HOST: &[u8] = include_bytes!("../../python/bench_host.py");

pub const TASKS_AT_ONCE: usize = 8;

const MAX_ANSWER_BYTES: usize = 64 << 10;
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_ERROR_CHARACTERS: usize = 300;
const MAX_THREADS: u64 = 64;

/// One task, once it is over.
#[derive(Debug)]
pub struct Played {
    /// Empty after a failure.
    pub answer: String,
    pub calls: Vec<Call>,
    pub failure: Option<Failure>,
    pub prints: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// `build_agent` gave no agent.
    Unloaded(String),
    Failed(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    Call(Value),
    Answer(String),
    Raised(String),
    Unloaded(String),
}

/// Each task has a fresh process, so the runtime knows whose each call is.
pub async fn run(
    sandbox: &Sandbox,
    artifact: &Artifact,
    slice: &Slice<'_>,
    meter: &Meter<'_>,
) -> Result<Vec<Played>, SandboxError> {
    let suite = meter.suite;
    let (names, listed) = (
        Vec::from_iter(suite.packages.iter().map(String::as_str)),
        json!(suite.packages).to_string(),
    );
    let program = Program {
        library: vec![("bench_host.py", HOST), ("packages.json", listed.as_bytes())],
        host: "bench_host",
        entry: Entry::Files(vec![
            (Artifact::SOURCE, &artifact.source),
            (Artifact::WEIGHTS, &artifact.weights),
        ]),
        packages: if names.is_empty() { Packages::default() } else { Packages::probe(&names)? },
        limits: Limits {
            memory_mib: 1024,
            // A backstop: the clock ends a task long before this.
            cpu_seconds: suite.task_seconds.ceil() as u64 * MAX_THREADS,
            threads: MAX_THREADS,
            message_bytes: MAX_MESSAGE_BYTES,
            print_bytes: 2 << 10,
        },
        share: Share::WHOLE,
    };
    let (server, count) = (sandbox.start(&program).await?, slice.tasks().count());
    let tasks = stream::iter(slice.tasks()).map(|(_, task)| play(&server, task, count, meter));
    // Not `buffered`, under which one slow task would keep the finished ones' places.
    let numbered =
        tasks.enumerate().map(async |(at, played)| played.await.map(|played| (at, played)));
    let mut played: Vec<_> = numbered.buffer_unordered(TASKS_AT_ONCE).try_collect().await?;
    played.sort_by_key(|(at, _)| *at);
    Ok(played.into_iter().map(|(_, played)| played).collect())
}

/// One of `count` tasks, which share the room in a proof and a trace equally.
async fn play(
    server: &Server,
    task: &Task,
    count: usize,
    meter: &Meter<'_>,
) -> Result<Played, SandboxError> {
    let mut process = server.spawn(Reservation::Full).await?;
    let mut tab = Tab::new(&task.id, (MAX_TRACE_BYTES as usize - 1024) / count);
    let (seconds, longest) =
        (meter.suite.task_seconds, MAX_ANSWER_BYTES.min(MAX_PROOF_BYTES as usize * 3 / 4 / count));
    process.outbox().send(json!(task.prompt).to_string());
    let ended =
        converse(&mut process, &mut tab, meter, Instant::now() + Duration::from_secs_f64(seconds))
            .await;
    let remains = process.finish().await?;
    let (short, failed) = (
        |error: String| error.chars().take(MAX_ERROR_CHARACTERS).collect(),
        |words| Err(Failure::Failed(words)),
    );
    let answer = match ended {
        Ok(Some(Message::Answer(answer))) if size(&answer) <= longest => Ok(answer),
        Ok(Some(Message::Answer(_))) => failed(format!("its answer is over {longest} bytes")),
        Ok(Some(Message::Unloaded(error))) => Err(Failure::Unloaded(short(error))),
        Ok(Some(Message::Raised(error))) => failed(short(error)),
        Ok(_) => failed("it wrote to the runtime's channel".into()),
        Err(Stop::Deadline) => failed(format!("it ran out of time, at {seconds} s for a task")),
        Err(Stop::MessageTooLong) => {
            failed(format!("it sent over {} MiB at once", MAX_MESSAGE_BYTES >> 20))
        }
        Err(Stop::TooManyThreads) => failed(format!("it started over {MAX_THREADS} threads")),
        Err(Stop::Closed | Stop::Crowded) => {
            failed(format!("it ended with no answer, and {}", remains.status))
        }
    };
    let (failure, prints) = (answer.as_ref().err().cloned(), remains.prints);
    Ok(Played { answer: answer.unwrap_or_default(), calls: tab.calls, failure, prints })
}

/// Serves calls, and returns the first message that is not one. The deadline covers retries.
async fn converse(
    process: &mut Process<'_>,
    tab: &mut Tab<'_>,
    meter: &Meter<'_>,
    deadline: Instant,
) -> Result<Option<Message>, Stop> {
    loop {
        let request = match serde_json::from_slice(&process.receive(deadline).await?) {
            Ok(Message::Call(request)) => request,
            other => return Ok(other.ok()),
        };
        let sent = Instant::now();
        let Ok(reply) = timeout_at(deadline, meter.call(tab, request)).await else {
            // An agent that makes many quick calls has only run out of its own time.
            if sent.elapsed().as_secs_f64() > meter.suite.task_seconds / 2.0 {
                meter.note(&tab.model, &PoolFault::Slow);
            }
            return Err(Stop::Deadline);
        };
        let reply =
            reply.map_or_else(|error| json!({"error": error}), |text| json!({"text": text}));
        process.outbox().send(reply.to_string());
    }
}

impl Failure {
    pub fn words(&self) -> &str {
        let (Self::Unloaded(words) | Self::Failed(words)) = self;
        words
    }
}
