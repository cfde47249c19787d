//! The socket through which an evaluator plays an entry's code, which runs in the sandbox.
//!
//! The entry's clock and its failures are kept here, so that no evaluator has to be trusted to tell
//! a broken entry from its own fault.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dethrone_lane::Fault;
use dethrone_sandbox::{Process, Reservation, Scratch, Server, Stop};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::{Miss, ours};
use crate::contest::Hosting;
use crate::unit::Failure;

pub(super) const MAX_ACTION_BYTES: usize = 1 << 20;
const MAX_OBSERVATION_BYTES: u64 = 64 << 20;
const MAX_PRINT_BYTES: usize = 32 << 10;

/// Dropping it kills the entry's process.
pub(super) struct Host {
    /// Apart from the workspace, since a socket's path must be short.
    folder: Scratch,
    stop: oneshot::Sender<()>,
    relay: JoinSet<Result<Hosted, Miss>>,
}

#[derive(Default)]
pub(super) struct Hosted {
    /// The first, with its message.
    pub failure: Option<(Failure, String)>,
    pub prints: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Ready(IgnoredAny),
    Action(Value),
    Error(String),
    Unsendable(String),
}

struct Relay<'a> {
    server: &'a Server,
    hosting: Hosting,
    time_left: Duration,
    process: Option<Process<'a>>,
    hosted: Hosted,
}

impl Host {
    pub fn listen(server: Arc<Server>, hosting: &Hosting) -> io::Result<Self> {
        let ((stop, stopped), hosting) = (oneshot::channel(), hosting.clone());
        let mut host =
            Self { folder: Scratch::inside(&std::env::temp_dir())?, stop, relay: JoinSet::new() };
        let listener = UnixListener::bind(host.socket())?;
        // A task of its own, so that nothing else we do runs down the entry's clock.
        host.relay.spawn(async move {
            let time_left = Duration::from_secs_f64(hosting.seconds);
            let mut relay = Relay {
                server: &server,
                hosting,
                time_left,
                process: None,
                hosted: Hosted::default(),
            };
            tokio::select! {
                biased;
                Err(miss) = relay.serve(listener) => return Err(miss),
                _ = stopped => {}
            }
            relay.end_process().await.map(|()| relay.hosted)
        });
        Ok(host)
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("policy")
    }

    pub async fn finish(mut self) -> Result<Hosted, Miss> {
        let _ = self.stop.send(());
        self.relay
            .join_next()
            .await
            .ok_or_else(|| ours("the entry's host has gone"))?
            .map_err(ours)?
    }
}

impl Relay<'_> {
    /// Each connection gets a fresh process. They come one at a time, and share the entry's time.
    async fn serve(&mut self, listener: UnixListener) -> Result<(), Miss> {
        loop {
            let (evaluator, _) = listener.accept().await?;
            self.end_process().await?;
            self.converse(evaluator).await?;
        }
    }

    async fn converse(&mut self, evaluator: UnixStream) -> Result<(), Miss> {
        let mut evaluator = BufReader::new(evaluator);
        loop {
            let mut line = Vec::new();
            let read =
                (&mut evaluator).take(MAX_OBSERVATION_BYTES).read_until(b'\n', &mut line).await;
            if read.is_err() || line.is_empty() {
                return Ok(());
            }
            let is_whole = line.pop() == Some(b'\n');
            let Some(observation) = String::from_utf8(line)
                .ok()
                .filter(|line| is_whole && serde_json::from_str::<IgnoredAny>(line).is_ok())
            else {
                let most = MAX_OBSERVATION_BYTES >> 20;
                return Err(Miss::Evaluator(format!(
                    "it sent the entry something other than one line of JSON, of up to {most} MiB"
                )));
            };
            let reply = match self.act(observation).await? {
                Ok(action) => json!({"action": action}),
                Err(failure) => json!({"error": failure.words().0}),
            };
            if evaluator.write_all(format!("{reply}\n").as_bytes()).await.is_err() {
                return Ok(());
            }
        }
    }

    async fn act(&mut self, observation: String) -> Result<Result<Value, Failure>, Fault> {
        if let Some((failure, _)) = self.hosted.failure {
            return Ok(Err(failure));
        }
        if self.process.is_none() {
            self.process = Some(self.server.spawn(Reservation::Full).await.map_err(ours)?);
            if let Err(failure) =
                self.ask(json!(self.hosting.file).to_string(), self.time_left, Failure::Load).await
            {
                return Ok(Err(failure));
            }
        }
        let limit = Duration::from_secs_f64(self.hosting.act_seconds).min(self.time_left);
        Ok(self.ask(observation, limit, Failure::Exception).await)
    }

    async fn ask(
        &mut self,
        line: String,
        limit: Duration,
        raised: Failure,
    ) -> Result<Value, Failure> {
        let (process, start) = (self.process.as_mut().ok_or(Failure::Crash)?, Instant::now());
        process.outbox().send(line);
        let reply = process.receive(start + limit).await;
        self.time_left = self.time_left.saturating_sub(start.elapsed());
        // It is parsed and written again, so the evaluator gets only plain JSON of bounded depth.
        let failure = match reply.map(|line| serde_json::from_slice(&line)) {
            Ok(Ok(Reply::Ready(_))) => return Ok(Value::Null),
            Ok(Ok(Reply::Action(action))) => return Ok(action),
            Ok(Ok(Reply::Error(message))) => (raised, message),
            Ok(Ok(Reply::Unsendable(message))) => (Failure::BadAction, message),
            Ok(Err(error)) => (Failure::BadAction, error.to_string()),
            Err(Stop::MessageTooLong) => (Failure::BadAction, "it is too long".into()),
            Err(Stop::Deadline) => {
                let Hosting { act_seconds, seconds, .. } = self.hosting;
                (
                    Failure::Timeout,
                    format!("it has {act_seconds} s for an action, and {seconds} s in all"),
                )
            }
            Err(Stop::TooManyThreads) => (Failure::Crash, "it started too many threads".into()),
            Err(Stop::Closed | Stop::Crowded) => (Failure::Crash, "it exited or was killed".into()),
        };
        Err(self.hosted.failure.insert((failure.0, super::report::cut(&failure.1, 2000))).0)
    }

    async fn end_process(&mut self) -> Result<(), Miss> {
        let Some(process) = self.process.take() else { return Ok(()) };
        let remains = process.finish().await.map_err(ours)?;
        if self.hosted.prints.len() < MAX_PRINT_BYTES {
            self.hosted.prints += &remains.prints;
        }
        Ok(())
    }
}
