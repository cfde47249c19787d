//! Confined Python: one warm fork server for each contestant, and one process for each task.
//!
//! [`Sandbox::open`] finds the interpreter, [`Sandbox::start`] launches a [`Server`] under
//! Landlock, seccomp and resource limits, and [`Server::session`] forks a process. A [`Session`]
//! hands that process its tasks and serves its calls. Every limit is enforced from outside it.

pub mod keeper;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
mod memory;
mod probe;
mod process;
mod scratch;
mod server;
mod session;
mod stage;
mod watchdog;

use std::io;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use memory::Reservation;
pub use probe::Packages;
use probe::Python;
pub use process::ExitReport;
pub use scratch::Scratch;
pub use server::Server;
pub use session::{EntryFailure, NoCalls, Raised, Service, Session, Stop, TaskStage};
pub use stage::write_files;

/// An interpreter that is known to work, and how entries are to be held in it.
#[derive(Debug, Clone)]
pub struct Sandbox {
    python: Python,
    confinement: Confinement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    Confined,
    /// No restriction but deadlines and output caps. For one's own code only.
    Unconfined,
}

/// What a server's processes run.
#[derive(Debug, Clone)]
pub struct Program<'a> {
    /// Trusted Python files, by relative path. Their folder is on `sys.path`.
    pub library: Vec<(&'a str, &'a [u8])>,
    /// The library module that the server imports. The server calls its `warm_up()`, if it has
    /// one, and each process calls its `serve(channel)`, as `python/dethrone_host.py` describes.
    pub host: &'a str,
    pub entry: Entry<'a>,
    pub packages: Packages,
    pub limits: Limits,
    pub share: Share,
}

/// Untrusted files. Their folder is each process's working directory.
#[derive(Debug, Clone)]
pub enum Entry<'a> {
    /// By relative path.
    Files(Vec<(&'a str, &'a [u8])>),
    /// The absolute path of a private copy.
    Staged(&'a Path),
}

/// What one process may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Address space, in MiB.
    pub memory_mib: u32,
    pub cpu_seconds: u64,
    pub threads: u64,
    /// The longest answer or call that it may send, as JSON.
    pub message_bytes: usize,
    /// How much of its standard output and error is kept. The rest is dropped.
    pub print_bytes: usize,
}

/// Which equal part of the machine's processors and memory a server gets, so that one contestant
/// cannot slow or starve another.
#[derive(Debug, Clone, Copy)]
pub struct Share {
    pub index: usize,
    pub of: usize,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("cannot run python3: {0}. Install Python 3.9 or later and put it on PATH")]
    NoPython(String),
    #[error("the sandbox is unavailable: {0}. {UNAVAILABLE_REMEDY}")]
    Unavailable(String),
    #[error(
        "python3 cannot import {name} ({cause}). Install it with: python3 -m pip install {name}"
    )]
    NoPackage { name: String, cause: String },
    /// The host module raised before any process was forked.
    #[error("{0}")]
    Host(String),
    #[error("cannot stage files in {path}: {source}. Set TMPDIR to a writable folder")]
    Stage { path: PathBuf, source: io::Error },
    #[error("the sandbox's fork server failed: {0}")]
    Server(#[from] io::Error),
}

const UNAVAILABLE_REMEDY: &str = "It needs Linux 5.13 or later with Landlock and seccomp. \
    To rehearse code that you trust without it, add --unconfined";

impl Sandbox {
    /// Probes the `python3` on `PATH`.
    pub fn open(confinement: Confinement) -> Result<Self, SandboxError> {
        allow_many_descriptors();
        Ok(Self { python: Python::probe()?, confinement })
    }

    pub fn confinement(&self) -> Confinement {
        self.confinement
    }

    /// The real interpreter, behind any shim or virtual environment.
    pub fn python(&self) -> &Path {
        &self.python.executable
    }

    /// Launches a fork server and proves that it can confine a process. No entry code has run yet.
    pub async fn start(&self, program: &Program<'_>) -> Result<Server, SandboxError> {
        Server::start(&self.python, self.confinement, program).await
    }
}

/// The supervisor holds three descriptors for each process, which passes some systems' default.
fn allow_many_descriptors() {
    const WANTED: u64 = 4096;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED) {
        let current = Some(maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
        // If this fails, spawning reports the shortage when it matters.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}
