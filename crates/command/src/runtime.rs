//! Running asynchronous work in the foreground, until the process's one shutdown signal.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::{Error, terminal};

/// How long a command has to stop by itself after Ctrl-C or SIGTERM.
const GRACE: Duration = Duration::from_secs(5);

/// Whether the process is shutting down. All work in the foreground watches it.
static SHUTDOWN: LazyLock<watch::Sender<bool>> = LazyLock::new(watch::Sender::default);

/// Whether the command may have processes to stop and files to remove, and so needs time to end.
static HAS_BEGUN_WORK: AtomicBool = AtomicBool::new(false);

/// The failure that began the shutdown, if no signal did.
static FAILURE: Mutex<Option<Error>> = Mutex::new(None);

/// Runs a whole command, which Ctrl-C, SIGTERM or [`shut_down`] can stop. Only `main` calls it.
pub fn supervise(command: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let (mut interrupt, mut terminate) = {
        let _context = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        });
        // Work that blocks its thread, such as a wait for a lock, never sees the signal. Every write
        // is safe to cut short.

        SHUTDOWN.send_replace(true);
        if HAS_BEGUN_WORK.load(Ordering::Relaxed) {
            std::thread::sleep(GRACE);
        }
        std::process::exit(130)
    })?;
    let ended = command();
    FAILURE.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(ended, Err)
}

/// Stops all work in the foreground, and has the command end with `failure`.
pub fn shut_down(failure: Error) {
    FAILURE.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(failure);
    SHUTDOWN.send_replace(true);
}

/// A runtime for work that keeps its connections from one step to the next.
pub struct Foreground(Option<Runtime>);

impl Foreground {
    /// Starts its threads.
    pub fn new() -> Result<Self, Error> {
        HAS_BEGUN_WORK.store(true, Ordering::Relaxed);
        let processors = std::thread::available_parallelism().map_or(2, NonZeroUsize::get);
        Ok(Self(Some(
            Builder::new_multi_thread()
                .max_blocking_threads(4 * processors)
                .enable_all()
                .build()?,
        )))
    }

    /// Runs `work` to its end. At a shutdown it drops the work, and with it every process that it started.
    pub fn run<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut shutdown = SHUTDOWN.subscribe();
        self.0.as_ref().ok_or(Error::Interrupted)?.block_on(async {
            tokio::select! {
                biased;
                _ = shutdown.wait_for(|is_stopping| *is_stopping) => Err(Error::Interrupted),
                done = work => done,
            }
        })
    }

    /// Waits that long, unless a shutdown comes first.
    pub fn sleep(&self, time: Duration) -> Result<(), Error> {
        self.run(async {
            tokio::time::sleep(time).await;
            Ok(())
        })
    }
}

impl Drop for Foreground {
    /// A name lookup that hangs must not hold up the exit.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Runs `work` on a [`Foreground`] of its own.
pub fn until_interrupted<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    Foreground::new()?.run(work)
}

/// Listens on `address` and prints it, since the system chooses the port if that is 0.
pub async fn listen(address: SocketAddr) -> Result<TcpListener, Error> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.map_err(|error| {
        Error::input(format!("cannot listen on {address}: {error}. Give another --listen"))
    })?;
    terminal::print(&format!("listening on http://{}\n", listener.local_addr()?)).map(|()| listener)
}

/// How a server ended. A signal is the usual way to stop one, and so is no error.
pub fn stopped(served: Result<Infallible, Error>) -> Result<(), Error> {
    match served {
        Err(Error::Interrupted) => Ok(()),
        Err(error) => Err(error),
    }
}
