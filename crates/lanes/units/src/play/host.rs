//! The socket through which an evaluator plays an entry's code, which runs in the sandbox.
//!
//! The entry's clock and its failures are kept here, so that no evaluator has to be trusted to tell
//! a broken entry from its own fault.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dethrone_lane::Fault;
use dethrone_sandbox::{
    EntryFailure, HostFault, NoCalls, Raised, Reservation, Scratch, Server, Session, Stop,
    TaskStage,
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::CallError;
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
    relay: JoinSet<Result<Hosted, CallError>>,
}

#[derive(Default)]
pub(super) struct Hosted {
    /// The entry's first failure, with its message.
    pub failure: Option<(Failure, String)>,
    pub prints: String,
    /// What its processes computed between actions.
    pub background_time: Duration,
}

struct Relay<'a> {
    server: &'a Server,
    room: &'a Reservation,
    hosting: Hosting,
    /// The time that its earlier processes took.
    spent: Duration,
    session: Option<Session<'a, NoCalls>>,
    /// What the present process raised, if it did.
    raised: Option<Raised>,
    hosted: Hosted,
}

impl Hosted {
    /// Blames the entry for an evaluator that failed, if it used up its time by computing between actions.
    pub fn blame_for_crowding(&mut self, hosting: &Hosting) {
        if self.background_time.as_secs_f64() >= hosting.seconds {
            let reason = format!(
                "it computed for over {} s between actions, and the evaluator did not finish",
                hosting.seconds
            );
            self.failure.get_or_insert((Failure::Timeout, reason));
        }
    }
}

impl Host {
    /// Waits until there is room for the entry, so that the evaluator never has to.
    pub async fn listen(server: Arc<Server>, hosting: &Hosting) -> io::Result<Self> {
        let room = server.reserve(1).await;
        let ((stop, stopped), hosting) = (oneshot::channel(), hosting.clone());
        let mut host =
            Self { folder: Scratch::inside(&std::env::temp_dir())?, stop, relay: JoinSet::new() };
        let listener = UnixListener::bind(host.socket())?;
        // A task of its own, so that nothing else we do keeps the evaluator waiting.
        host.relay.spawn(async move {
            let mut relay = Relay {
                server: &server,
                hosting,
                room: &room,
                spent: Duration::ZERO,
                session: None,
                raised: None,
                hosted: Hosted::default(),
            };
            tokio::select! {
                biased;
                Err(error) = relay.serve(listener) => return Err(error),
                _ = stopped => {}
            }
            relay.end_process().await.map(|()| relay.hosted)
        });
        Ok(host)
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("policy")
    }

    pub async fn finish(mut self) -> Result<Hosted, CallError> {
        let _ = self.stop.send(());
        self.relay
            .join_next()
            .await
            .ok_or_else(|| Fault::infrastructure("the entry's host has gone"))?
            .map_err(Fault::infrastructure)?
    }
}

impl Relay<'_> {
    /// Each connection gets a fresh process. They come one at a time, and share the entry's time.
    async fn serve(&mut self, listener: UnixListener) -> Result<(), CallError> {
        loop {
            let (evaluator, _) = listener.accept().await?;
            self.end_process().await?;
            self.converse(evaluator).await?;
        }
    }

    async fn converse(&mut self, evaluator: UnixStream) -> Result<(), CallError> {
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
                return Err(CallError::Evaluator(format!(
                    "it sent the entry something other than one line of JSON, of up to {most} MiB"
                )));
            };
            let reply = match self.act(observation).await? {
                Ok(action) => json!({"action": action}),
                Err(failure) => json!({"error": failure.title_and_remedy().0}),
            };
            if evaluator.write_all(format!("{reply}\n").as_bytes()).await.is_err() {
                return Ok(());
            }
        }
    }

    async fn act(&mut self, observation: String) -> Result<Result<Value, Failure>, HostFault> {
        if let Some((failure, _)) = self.hosted.failure {
            return Ok(Err(failure));
        }
        if self.session.is_none() {
            self.session = Some(self.server.session(self.room, NoCalls, None).await?);
            if let Err(failure) =
                self.ask(json!(self.hosting.file).to_string(), self.hosting.seconds).await?
            {
                return Ok(Err(failure));
            }
        }
        self.ask(observation, self.hosting.act_seconds).await
    }

    /// The entry has `most_seconds` to answer, or what is left of its time if that is less.
    async fn ask(
        &mut self,
        task: String,
        most_seconds: f64,
    ) -> Result<Result<Value, Failure>, HostFault> {
        let Some(session) = &mut self.session else { return Ok(Err(Failure::Crash)) };
        let Hosting { act_seconds, seconds, .. } = self.hosting;
        let left = Duration::from_secs_f64(seconds).saturating_sub(self.spent + session.own_time());
        // It is parsed and written again, so the evaluator gets only plain JSON of bounded depth.
        let answer = session.ask(task, left.min(Duration::from_secs_f64(most_seconds))).await;
        let (failure, message) = match Stop::separate(answer)? {
            Ok(action) => return Ok(Ok(action)),
            Err(EntryFailure::Raised(raised)) => {
                let Raised { stage, reason, .. } = self.raised.insert(raised);
                let failure = match stage {
                    TaskStage::Load => Failure::Load,
                    TaskStage::Task => Failure::Exception,
                    TaskStage::Answer => Failure::BadAction,
                };
                (failure, reason.clone())
            }
            Err(EntryFailure::BadMessage(reason)) => (Failure::BadAction, reason),
            Err(EntryFailure::MessageTooLong) => (Failure::BadAction, "it is too long".into()),
            Err(EntryFailure::Timeout | EntryFailure::EndlessLoop(_)) => (
                Failure::Timeout,
                format!("it has {act_seconds} s for an action, and {seconds} s in all"),
            ),
            Err(EntryFailure::TooManyThreads) => {
                (Failure::Crash, "it started too many threads".into())
            }
            Err(EntryFailure::Ended | EntryFailure::TooManyCalls) => {
                (Failure::Crash, "it exited or was killed".into())
            }
        };
        self.hosted.failure = Some((failure, super::report::cut(&message, 2000)));
        Ok(Err(failure))
    }

    async fn end_process(&mut self) -> Result<(), CallError> {
        let Some(session) = self.session.take() else { return Ok(()) };
        self.spent += session.own_time();
        let exit = session.finish().await?;
        self.hosted.background_time += exit.background_time;
        if self.hosted.prints.len() < MAX_PRINT_BYTES {
            self.hosted.prints += &exit.prints;
        }
        if let Some(raised) = self.raised.take() {
            self.hosted.prints = raised.after_prints(std::mem::take(&mut self.hosted.prints));
        }
        Ok(())
    }
}
