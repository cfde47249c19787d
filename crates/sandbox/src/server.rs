//! The supervisor's end of a fork server. The other end is `python/fork_server.py`.

use std::io::{self, IoSlice, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::sync::oneshot;

use crate::memory::{Budget, Reservation};
use crate::probe::{Python, last_line};
use crate::process::Process;
use crate::stage::Stage;
use crate::{Confinement, Limits, Program, SandboxError, Service, Session, launch};

/// Far longer than a start, fork or wait takes on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(60);

/// Asks for a fork. Any other request is the id of a process to reap.
const FORK: i32 = 0;

/// The server's first word, if it is ready. With any other, its host module has failed.
const READY: i32 = 0;

/// A warm interpreter that has never run entry code. Dropping it ends all of its processes.
#[derive(Debug)]
pub struct Server {
    pub(crate) limits: Limits,
    memory: Budget,
    requests: Option<mpsc::Sender<Request>>,
    keeper: Option<JoinHandle<()>>,
    _stage: Stage,
}

#[derive(Debug)]
struct Request {
    word: i32,
    descriptors: Vec<OwnedFd>,
    reply: oneshot::Sender<io::Result<i32>>,
}

impl Server {
    pub(crate) async fn start(
        python: &Python,
        confinement: Confinement,
        program: &Program<'_>,
    ) -> Result<Self, SandboxError> {
        let stage = Stage::write(program)?;
        let (control, theirs) = UnixStream::pair()?;
        control.set_read_timeout(Some(PATIENCE))?;
        let command = launch::command(python, confinement, program, &stage, theirs.into())?;
        let (requests, inbox) = mpsc::channel();
        let (started, start) = oneshot::channel();
        // The parent-death signal follows the spawning thread, so that thread must last.
        let keeper = std::thread::Builder::new()
            .name("fork-server".into())
            .spawn(move || keep(command, confinement, &control, started, &inbox))?;
        let server = Self {
            limits: program.limits,
            memory: Budget::of_machine(program.share, program.limits.memory_mib),
            requests: Some(requests),
            keeper: Some(keeper),
            _stage: stage,
        };
        start.await.map_err(io::Error::other)??;
        Ok(server)
    }

    /// Whether the server is still running. It turns false once a request has found it gone.
    pub fn is_alive(&self) -> bool {
        self.keeper.as_ref().is_some_and(|keeper| !keeper.is_finished())
    }

    /// Forks a process once there is memory for it. `service` serves its calls.
    pub async fn session<S: Service>(
        &self,
        reservation: Reservation,
        service: S,
    ) -> Result<Session<'_, S>, SandboxError> {
        let memory = self.memory.reserve(reservation).await?;
        let (channel, their_channel) = UnixStream::pair()?;
        let (prints, their_prints) = io::pipe()?;
        let pid = self.ask(FORK, vec![their_channel.into(), their_prints.into()]).await?;
        // The server answers a failed fork with the negated error number.
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(|| io::Error::from_raw_os_error(-pid))?;
        Ok(Session::new(Process::supervise(self, pid, channel, prints.into(), memory)?, service))
    }

    /// Has the server wait for `pid`. Until then the id cannot be reused, so it is safe to signal.
    pub(crate) fn reap(&self, pid: Pid) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let status = self.ask(pid.as_raw_nonzero().get(), Vec::new());
        async { status.await.map(ExitStatus::from_raw) }
    }

    /// The request is sent at once, whether or not its reply is awaited.
    fn ask(
        &self,
        word: i32,
        descriptors: Vec<OwnedFd>,
    ) -> impl Future<Output = io::Result<i32>> + use<> {
        let (reply, answer) = oneshot::channel();
        if let Some(requests) = &self.requests {
            let _ = requests.send(Request { word, descriptors, reply });
        }
        async { answer.await.map_err(io::Error::other)? }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.requests = None;
        if let Some(keeper) = self.keeper.take() {
            let _ = keeper.join();
        }
    }
}

/// Starts the server, relays requests until there can be no more, then ends its whole group.
fn keep(
    mut command: Command,
    confinement: Confinement,
    control: &UnixStream,
    started: oneshot::Sender<Result<(), SandboxError>>,
    inbox: &mpsc::Receiver<Request>,
) {
    let unstarted = match confinement {
        Confinement::Confined => SandboxError::Unavailable,
        Confinement::Unconfined => SandboxError::NoPython,
    };
    let child = command.spawn();
    // The command holds the server's end of `control`, which would hide the server's exit.
    drop(command);
    let child = match child {
        Ok(child) => child,
        Err(error) => {
            return drop(started.send(Err(unstarted(format!("Python did not start: {error}")))));
        }
    };
    let stop = move || {
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait_with_output().ok().and_then(|output| last_line(&output.stderr))
    };
    let _ = match read_word(control) {
        Ok(READY) => started.send(Ok(())),
        Ok(_) => return drop(started.send(Err(SandboxError::Host(stop().unwrap_or_default())))),
        Err(error) => {
            return drop(started.send(Err(unstarted(stop().unwrap_or_else(|| error.to_string())))));
        }
    };
    for Request { word, descriptors, reply } in inbox {
        let answer = send_word(control, word, descriptors).and_then(|()| read_word(control));
        let broken = answer.is_err();
        let _ = reply.send(answer);
        if broken {
            break;
        }
    }
    stop();
}

fn send_word(control: &UnixStream, word: i32, descriptors: Vec<OwnedFd>) -> io::Result<()> {
    let borrowed: Vec<BorrowedFd> = descriptors.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    if !borrowed.is_empty() {
        rights.push(SendAncillaryMessage::ScmRights(&borrowed));
    }
    sendmsg(control, &[IoSlice::new(&word.to_le_bytes())], &mut rights, SendFlags::empty())?;
    Ok(())
}

fn read_word(mut control: &UnixStream) -> io::Result<i32> {
    let mut word = [0; 4];
    control.read_exact(&mut word)?;
    Ok(i32::from_le_bytes(word))
}
