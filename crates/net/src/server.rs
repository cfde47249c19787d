//! Serving HTTP to strangers, with a bound on what each can hold.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, Interval, interval_at};

const MAX_CONNECTIONS: usize = 512;

/// Bounds a request's head, and each read of its body.
const BUFFER_BYTES: usize = 64 << 10;

/// How long a connection may be idle, or take over a request's head.
const HEAD_TIME: Duration = Duration::from_secs(5);

/// How long a client may read nothing of a reply: usually, and while every slot is taken.
const STALL_TIME: Duration = Duration::from_secs(60);
const STALL_TIME_WHEN_FULL: Duration = Duration::from_secs(1);

/// Serves `router` for ever. Connections past the limit wait to be accepted.
pub async fn serve(listener: TcpListener, router: Router) -> Infallible {
    serve_at_most(MAX_CONNECTIONS, listener, router).await
}

/// Serves `router` as [`serve`] does, with at most this many connections at once.
pub async fn serve_at_most(
    connections: usize,
    listener: TcpListener,
    router: Router,
) -> Infallible {
    let slots = Arc::new(Semaphore::new(connections));
    loop {
        let slot = slots.clone().acquire_owned().await;
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely. Some will close.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let stream = Connection { stream, slots: slots.clone(), stall: None };
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIME)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move { (connection.await, slot) });
    }
}

/// A client's socket, whose writes fail once the client has stopped reading for too long.
struct Connection {
    stream: TcpStream,
    slots: Arc<Semaphore>,
    /// When the present stall began, and the timer that looks at it again.
    stall: Option<(Instant, Interval)>,
}

impl Connection {
    fn unless_stalled(
        &mut self,
        context: &mut Context,
        written: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        let (since, timer) = self.stall.get_or_insert_with(|| {
            let now = Instant::now();
            (now, interval_at(now + STALL_TIME_WHEN_FULL, STALL_TIME_WHEN_FULL))
        });
        while timer.poll_tick(context).is_ready() {
            if self.slots.available_permits() == 0 || since.elapsed() >= STALL_TIME {
                // Or the kernel would go on holding the unsent bytes.
                let _ = self.stream.set_zero_linger();
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
        }
        Poll::Pending
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.unless_stalled(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
