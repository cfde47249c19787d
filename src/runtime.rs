//! Running asynchronous work in the foreground.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Once;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use crate::error::Error;
use crate::terminal;

/// How long a command has to stop by itself after Ctrl-C or SIGTERM.
const GRACE: Duration = Duration::from_secs(5);

/// A runtime for work that keeps its connections from one step to the next.
pub struct Foreground(Option<Runtime>);

impl Foreground {
    pub fn new() -> Result<Self, Error> {
        let processors = std::thread::available_parallelism().map_or(2, NonZeroUsize::get);
        Ok(Self(Some(
            Builder::new_multi_thread()
                .max_blocking_threads(4 * processors)
                .enable_all()
                .build()?,
        )))
    }

    /// Runs `work` to its end, or drops it, and with it every process it started, on Ctrl-C.
    pub fn run<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        static WATCHDOG: Once = Once::new();
        WATCHDOG.call_once(|| drop(std::thread::spawn(exit_after_grace)));
        self.0.as_ref().ok_or(Error::Interrupted)?.block_on(async {
            let stopped = stop_signal()?;
            tokio::select! {
                done = work => done,
                () = stopped => Err(Error::Interrupted),
            }
        })
    }
}

/// Starts to listen for Ctrl-C and SIGTERM. The future ends at the first of them.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Ends a process that has not stopped by itself after a signal.
///
/// Once a signal has been listened for, it no longer ends the process. Without this, work that blocks
/// its thread, such as a wait for a lock, could not be stopped. Every write is safe to cut short.
fn exit_after_grace() -> std::io::Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let _context = runtime.enter();
    runtime.block_on(stop_signal()?);
    std::thread::sleep(GRACE);
    std::process::exit(130)
}

impl Drop for Foreground {
    /// A name lookup that hangs must not hold up the exit.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

pub fn until_interrupted<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    Foreground::new()?.run(work)
}

/// Also prints the address, which the system chooses if the port is 0.
pub async fn listen(address: SocketAddr) -> Result<TcpListener, Error> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.map_err(|error| {
        Error::Input(format!("cannot listen on {address}: {error}. Give another --listen"))
    })?;
    terminal::print(&format!("listening on http://{}\n", listener.local_addr()?)).map(|()| listener)
}

/// A signal is how a server is stopped.
pub fn stopped(served: Result<Infallible, Error>) -> Result<(), Error> {
    match served {
        Err(Error::Interrupted) => Ok(()),
        Err(error) => Err(error),
    }
}
