//! One confined process: its channel of lines, its prints and its end.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::Pid;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf, pipe};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::memory::Held;
use crate::watchdog::{Excess, Watchdog};
use crate::{SandboxError, Server};

/// Room for what surrounds a message's body.
const ENVELOPE_BYTES: usize = 64;

/// A running process. Dropping it kills it.
#[derive(Debug)]
pub(crate) struct Process<'a> {
    life: KillOnDrop<'a>,
    inbox: BufReader<OwnedReadHalf>,
    partial: Vec<u8>,
    outbox: mpsc::UnboundedSender<String>,
    prints: JoinHandle<(Vec<u8>, u64)>,
}

/// Why no line came.
#[derive(Debug, Clone, Copy)]
pub(crate) enum NoLine {
    /// The process exited, crashed or closed its channel.
    Closed,
    TooLong,
    Killed(Excess),
}

/// What a process leaves behind.
#[derive(Debug, Clone)]
pub struct ExitReport {
    /// How it ended.
    pub status: ExitStatus,
    /// The start of its standard output and error.
    pub prints: String,
    /// How much more it printed.
    pub dropped_print_bytes: u64,
}

#[derive(Debug)]
struct KillOnDrop<'a> {
    server: &'a Server,
    watchdog: Watchdog,
}

impl<'a> Process<'a> {
    pub fn supervise(
        server: &'a Server,
        pid: Pid,
        channel: UnixStream,
        prints: OwnedFd,
        memory: Held,
    ) -> io::Result<Self> {
        let life =
            KillOnDrop { server, watchdog: Watchdog::start(pid, server.limits.threads, memory) };
        life.watchdog.open_stat(pid)?;
        channel.set_nonblocking(true)?;
        let (reader, writer) = tokio::net::UnixStream::from_std(channel)?.into_split();
        let (outbox, queue) = mpsc::unbounded_channel();
        tokio::spawn(deliver(queue, writer));
        let prints = tokio::spawn(collect(
            pipe::Receiver::from_owned_fd(prints)?,
            server.limits.print_bytes,
        ));
        Ok(Self { life, inbox: BufReader::new(reader), partial: Vec::new(), outbox, prints })
    }

    /// Queues a line, without ever waiting for the process to read it.
    pub fn send(&self, line: String) {
        // A process that is gone is noticed by `receive`.
        let _ = self.outbox.send(line + "\n");
    }

    /// The next line that the process sends. Cancelling this loses nothing.
    pub async fn receive(&mut self) -> Result<Vec<u8>, NoLine> {
        let longest = self.life.server.limits.message_bytes + ENVELOPE_BYTES;
        let room = (longest + 1).saturating_sub(self.partial.len());
        let _ = (&mut self.inbox).take(room as u64).read_until(b'\n', &mut self.partial).await;
        self.life.watchdog.look().map_err(NoLine::Killed)?;
        if self.partial.pop_if(|byte| *byte == b'\n').is_some() {
            Ok(std::mem::take(&mut self.partial))
        } else if self.partial.len() > longest {
            Err(NoLine::TooLong)
        } else {
            Err(NoLine::Closed)
        }
    }

    /// Kills the process if it still runs, and waits until it is gone.
    pub async fn finish(mut self) -> Result<ExitReport, SandboxError> {
        let status = match self.life.end() {
            Some(status) => status.await?,
            None => ExitStatus::default(),
        };
        // An unconfined process may have left a child that holds the pipe open.
        let prints = timeout(Duration::from_secs(2), &mut self.prints).await;
        let (kept, dropped_print_bytes) = prints.ok().and_then(Result::ok).unwrap_or_default();
        Ok(ExitReport {
            status,
            prints: String::from_utf8_lossy(&kept).into_owned(),
            dropped_print_bytes,
        })
    }
}

impl KillOnDrop<'_> {
    fn end(&self) -> Option<impl Future<Output = io::Result<ExitStatus>> + use<>> {
        Some(self.server.reap(self.watchdog.kill()?))
    }
}

impl Drop for KillOnDrop<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

async fn deliver(mut queue: mpsc::UnboundedReceiver<String>, mut channel: OwnedWriteHalf) {
    while let Some(line) = queue.recv().await {
        if channel.write_all(line.as_bytes()).await.is_err() {
            break;
        }
    }
}

/// Keeps the first `most` bytes and counts the rest, so that printing never blocks the process.
async fn collect(mut pipe: pipe::Receiver, most: usize) -> (Vec<u8>, u64) {
    let mut kept = Vec::new();
    let _ = (&mut pipe).take(most as u64).read_to_end(&mut kept).await;
    let dropped = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    (kept, dropped.unwrap_or_default())
}
