//! Running asynchronous work in the foreground.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::num::NonZeroUsize;

use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use crate::error::Error;
use crate::terminal;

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
        self.0.as_ref().ok_or(Error::Interrupted)?.block_on(async {
            let (mut interrupt, mut terminate) =
                (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            tokio::select! {
                done = work => done,
                _ = interrupt.recv() => Err(Error::Interrupted),
                _ = terminate.recv() => Err(Error::Interrupted),
            }
        })
    }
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
