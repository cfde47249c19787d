//! The conversation with one confined process. The other end is `python/dethrone_host.py`.
//!
//! The supervisor hands over a task, serves the process's calls, and takes its answer. Every wait goes
//! through one loop and one clock, so no lane keeps time or counts threads for itself.

use std::convert::Infallible;
use std::fmt::Display;
use std::future::{Pending, Ready, ready};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{Join, join};
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until};

use crate::process::{NoLine, Process};
use crate::watchdog::Excess;
use crate::{ExitReport, SandboxError};

/// The id of a message that is a task. Any other is the reply to a call.
const TASK_ID: u64 = 0;

/// The most of a failure's reason, and of its traceback, that is kept.
const MAX_DIAGNOSTIC_CHARACTERS: usize = 8000;

/// One confined process, and the calls of it that are being served. Dropping it kills the process.
pub struct Session<'a, S: Service> {
    /// Each with its id.
    pending: FuturesUnordered<Join<Ready<u64>, S::Call>>,
    process: Process<'a>,
    service: S,
    calls: usize,
    clock: Clock,
}

/// What serves a process's calls.
pub trait Service {
    /// A failure that is not the entry's, and ends the session.
    type Error;
    /// One call, while it is served.
    type Call: Future<Output = Result<Value, Self::Error>>;

    /// The most calls in one session.
    const MAX_CALLS: usize = usize::MAX;
    /// The most that are served at once. Later messages wait, unread.
    const MAX_CALLS_AT_ONCE: usize = usize::MAX;

    /// Begins to serve a request. It gives nothing if this process may not make such a call.
    fn call(&self, request: Box<RawValue>) -> Option<Self::Call>;

    /// How much of the session's time so far is not the entry's, and so puts off its deadline.
    fn excused(&self) -> Duration {
        Duration::ZERO
    }
}

/// The service of a process that makes no calls.
pub struct NoCalls;

/// Why no answer came, by whose doing that is.
#[derive(Debug, PartialEq)]
pub enum Stop<E> {
    /// The entry failed by its own fault.
    Entry(EntryFailure),
    /// Its siblings hold the memory that it needs. Run it again with
    /// [`Reservation::Full`](crate::Reservation::Full), which is never crowded.
    Crowded,
    /// The service failed.
    Service(E),
}

/// How an entry lost a task by its own fault.
#[derive(Debug, Clone, PartialEq)]
pub enum EntryFailure {
    /// Its code raised an exception.
    Raised(Raised),
    /// It ran out of time.
    Timeout,
    /// Its process exited, crashed or closed its channel.
    Ended,
    /// It sent something that was not expected then, for this reason.
    BadMessage(String),
    /// It sent more at once than its limit.
    MessageTooLong,
    /// It started more threads than its limit.
    TooManyThreads,
    /// It made more calls than its service takes.
    TooManyCalls,
}

/// An exception, as the process tells it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Raised {
    /// What the process was doing.
    pub stage: TaskStage,
    /// The exception's type and message.
    pub reason: String,
    /// Its traceback, unless that is among the prints.
    pub traceback: Option<String>,
}

/// What a process is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStage {
    /// Loading the entry.
    Load,
    /// Running it on a task.
    Task,
    /// Encoding what it returned.
    Answer,
}

/// The time of one task, or of loading. It is the supervisor's, so nothing in the process can shorten it.
struct Clock {
    started: Instant,
    limit: Duration,
}

/// A line from the process. The entry can write any, so none is taken on trust.
#[derive(Deserialize)]
struct Message {
    id: u64,
    kind: Kind,
    body: Box<RawValue>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Ready,
    Call,
    Answer,
    Failure,
}

impl<'a, S: Service> Session<'a, S> {
    pub(crate) fn new(process: Process<'a>, service: S) -> Self {
        Self {
            pending: FuturesUnordered::new(),
            process,
            service,
            calls: 0,
            clock: Clock::start(Duration::ZERO),
        }
    }

    /// Waits up to `limit` for a process that says when it has loaded its entry.
    pub async fn load(&mut self, limit: Duration) -> Result<(), Stop<S::Error>> {
        self.clock = Clock::start(limit);
        self.wait_for(Kind::Ready).await.map(drop)
    }

    /// Hands over a task, which is one line of JSON, and waits up to `limit` for its answer.
    pub async fn ask<A: DeserializeOwned>(
        &mut self,
        task: impl Display,
        limit: Duration,
    ) -> Result<A, Stop<S::Error>> {
        let answer = self.ask_raw(task, limit).await?;
        Ok(serde_json::from_str(answer.get()).map_err(bad_message)?)
    }

    /// As [`ask`](Self::ask), for an answer that is to be read later.
    pub async fn ask_raw(
        &mut self,
        task: impl Display,
        limit: Duration,
    ) -> Result<Box<RawValue>, Stop<S::Error>> {
        self.send(TASK_ID, task);
        self.clock = Clock::start(limit);
        self.wait_for(Kind::Answer).await
    }

    /// Waits, within the last task's limit, for the process to end without another word.
    pub async fn expect_end(&mut self) -> Result<(), Stop<S::Error>> {
        match self.wait_for(Kind::Answer).await {
            Err(Stop::Entry(EntryFailure::Ended)) => Ok(()),
            Ok(_) | Err(Stop::Entry(EntryFailure::Raised(_))) => {
                Err(bad_message("it answered twice").into())
            }
            Err(stop) => Err(stop),
        }
    }

    /// How long the last task, or the loading, has taken.
    pub fn elapsed(&self) -> Duration {
        self.clock.started.elapsed()
    }

    /// Abandons any calls, kills the process if it still runs, and waits until it is gone.
    pub async fn finish(self) -> Result<ExitReport, SandboxError> {
        drop(self.pending);
        self.process.finish().await
    }

    /// Serves calls until a message of the `wanted` kind comes, and returns its body.
    async fn wait_for(&mut self, wanted: Kind) -> Result<Box<RawValue>, Stop<S::Error>> {
        loop {
            // Checked before reading, so that a stream of messages cannot put it off.
            let deadline = self.clock.deadline(self.service.excused());
            if Instant::now() >= deadline {
                return Err(EntryFailure::Timeout.into());
            }
            let line = tokio::select! {
                line = self.process.receive(), if self.pending.len() < S::MAX_CALLS_AT_ONCE => line?,
                Some((id, reply)) = self.pending.next() => {
                    self.send(id, reply.map_err(Stop::Service)?);
                    continue;
                }
                () = sleep_until(deadline) => continue,
            };
            let Message { id, kind, body } = serde_json::from_slice(&line).map_err(bad_message)?;
            match kind {
                _ if kind == wanted => return Ok(body),
                Kind::Call if self.calls == S::MAX_CALLS => {
                    return Err(EntryFailure::TooManyCalls.into());
                }
                Kind::Call => {
                    self.calls += 1;
                    let call = self
                        .service
                        .call(body)
                        .ok_or_else(|| bad_message("it may make no such call"))?;
                    self.pending.push(join(ready(id), call));
                }
                Kind::Failure => return Err(Raised::read(&body).into()),
                Kind::Ready | Kind::Answer => {
                    return Err(bad_message("it spoke out of turn").into());
                }
            }
        }
    }

    fn send(&self, id: u64, body: impl Display) {
        self.process.send(format!(r#"{{"id":{id},"body":{body}}}"#));
    }
}

impl Clock {
    fn start(limit: Duration) -> Self {
        Self { started: Instant::now(), limit }
    }

    fn deadline(&self, excused: Duration) -> Instant {
        self.started + self.limit + excused
    }
}

impl Service for NoCalls {
    type Error = Infallible;
    type Call = Pending<Result<Value, Infallible>>;

    fn call(&self, _: Box<RawValue>) -> Option<Self::Call> {
        None
    }
}

impl Stop<Infallible> {
    /// The entry's failure, in a session with a full reservation and a service that cannot fail.
    pub fn into_failure(self) -> EntryFailure {
        match self {
            Self::Entry(failure) => failure,
            Self::Crowded => EntryFailure::Ended,
        }
    }
}

impl Raised {
    /// The first `most` characters of its reason.
    pub fn brief(&self, most: usize) -> String {
        head(&self.reason, most)
    }

    fn read(body: &RawValue) -> EntryFailure {
        let bounded = |raised: Self| Self {
            reason: raised.brief(MAX_DIAGNOSTIC_CHARACTERS),
            traceback: raised.traceback.map(|text| head(&text, MAX_DIAGNOSTIC_CHARACTERS)),
            ..raised
        };
        serde_json::from_str(body.get())
            .map_or_else(bad_message, |raised| EntryFailure::Raised(bounded(raised)))
    }
}

impl<E> From<EntryFailure> for Stop<E> {
    fn from(failure: EntryFailure) -> Self {
        Self::Entry(failure)
    }
}

impl<E> From<NoLine> for Stop<E> {
    fn from(why: NoLine) -> Self {
        match why {
            NoLine::Closed => EntryFailure::Ended.into(),
            NoLine::TooLong => EntryFailure::MessageTooLong.into(),
            NoLine::Killed(Excess::Threads) => EntryFailure::TooManyThreads.into(),
            NoLine::Killed(Excess::Memory) => Self::Crowded,
        }
    }
}

fn bad_message(reason: impl Display) -> EntryFailure {
    EntryFailure::BadMessage(reason.to_string())
}

fn head(text: &str, most: usize) -> String {
    text.chars().take(most).collect()
}
