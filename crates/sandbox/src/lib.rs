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

pub use memory::Reservation;
pub use probe::Packages;
use probe::Python;
pub use process::ExitReport;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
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

/// Whether an entry's processes are cut off from the rest of the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    /// They run under Landlock, seccomp and resource limits, which needs Linux.
    Confined,
    /// They have no restriction but deadlines and output caps. Use it for your own code only.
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
    /// The contestant's files.
    pub entry: Entry<'a>,
    /// The third-party packages that it may import.
    pub packages: Packages,
    /// What each process may use.
    pub limits: Limits,
    /// The part of the machine that the server and its processes get.
    pub share: Share,
}

/// Untrusted files. Their folder is each process's working directory.
#[derive(Debug, Clone)]
pub enum Entry<'a> {
    /// Each file's relative path and content, which the sandbox copies to a private folder.
    Files(Vec<(&'a str, &'a [u8])>),
    /// The absolute path of a private copy.
    Staged(&'a Path),
}

/// What one process may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most address space that it may map, in MiB.
    pub memory_mib: u32,
    /// The most processor time that it may use, in seconds.
    pub cpu_seconds: u64,
    /// The most threads that it may have at once.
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
    /// Which part this is, counting from 0.
    pub index: usize,
    /// How many equal parts there are.
    pub of: usize,
}

impl Share {
    /// All of the machine, for a server that has no rival.
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

/// Why the sandbox itself failed. An entry's own failure is an [`EntryFailure`] instead.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// `python3` could not be run, for this reason.
    #[error("cannot run python3: {0}. Install Python 3.9 or later and put it on PATH")]
    NoPython(String),
    /// This machine cannot confine a process, for this reason.
    #[error("the sandbox is unavailable: {0}. {UNAVAILABLE_REMEDY}")]
    Unavailable(String),
    /// A package that the program needs could not be imported.
    #[error(
        "python3 cannot import {name} ({cause}). Install it with: python3 -m pip install {name}"
    )]
    NoPackage {
        /// The package's name.
        name: String,
        /// Python's account of the failure.
        cause: String,
    },
    /// The host module raised before any process was forked.
    #[error("{0}")]
    Host(String),
    /// The private copy of the program's files could not be written.
    #[error("cannot stage files in {path}: {source}. Set TMPDIR to a writable folder")]
    Stage {
        /// The temporary folder in which the copy was to be made.
        path: PathBuf,
        /// Why writing failed.
        source: io::Error,
    },
    /// The fork server could not be set up, or failed to serve a request.
    #[error("the sandbox's fork server failed: {0}")]
    Server(#[from] io::Error),
}

const UNAVAILABLE_REMEDY: &str = "It needs Linux 5.13 or later with Landlock and seccomp. \
    To rehearse code that you trust without it, add --unconfined";

impl SandboxError {
    /// Whether the user must install or choose something first. Any other error may pass by itself.
    pub fn needs_setting_up(&self) -> bool {
        !matches!(self, Self::Stage { .. } | Self::Server(_))
    }
}

impl Sandbox {
    /// Probes the `python3` on `PATH`.
    pub fn open(confinement: Confinement) -> Result<Self, SandboxError> {
        allow_many_descriptors();
        Ok(Self { python: Python::probe()?, confinement })
    }

    /// Whether this sandbox confines the processes that it starts.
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
