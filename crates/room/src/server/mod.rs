//! The room. Requests are checked on any thread, and jobs are played on one, one at a time, so that
//! no job has to share the machine.

mod host;
mod platform;
mod routes;
mod runs;
mod worker;

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use dethrone_bundle::ArchiveLimits;
pub use host::{Host, LaneHost, Terms, Work};
pub use platform::Platform;
use runs::Runs;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc};

use crate::Secret;

/// Jobs that may wait for their turn.
const QUEUE: usize = 16;

/// Of all the request bodies that are being read at once.
const BODY_BYTES_IN_FLIGHT: usize = 32 << 20;

/// Quotes of the key that may be in the making at once, so that strangers cannot crowd out a job's.
const INTRODUCTIONS_AT_ONCE: usize = 2;

/// A room's secret, its limits on requests, and its clock.
pub struct Settings {
    /// The secret that requests must be signed with. Without one, no job is taken.
    pub secret: Option<Secret>,
    /// The most bytes that a request's body may have.
    pub request_bytes: usize,
    /// The longest that a request may be valid for, from its `issued_at` to its `expires_at`.
    pub request_lifetime_seconds: u64,
    /// How far a sender's clock may differ from the room's.
    pub clock_skew_seconds: u64,
    /// The most bytes that a bundle's compressed archive may have.
    pub archive_bytes: usize,
    /// The limits on a bundle as it is unpacked.
    pub archive: ArchiveLimits,
    /// The most jobs that one bundle's keys can be made to pay for in a day.
    pub jobs_per_day: u32,
    /// Returns the current time, in Unix seconds.
    pub clock: Box<dyn Fn() -> u64 + Send + Sync>,
}

/// What the routes share.
struct Room {
    settings: Settings,
    platform: Platform,
    terms: Terms,
    runs: Mutex<Runs>,
    queue: mpsc::Sender<worker::Job>,
    body_bytes: Semaphore,
    introductions: Semaphore,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            secret: None,
            request_bytes: 1 << 20,
            request_lifetime_seconds: 1200,
            clock_skew_seconds: 30,
            archive_bytes: 512 << 10,
            archive: ArchiveLimits::SCREENED,
            jobs_per_day: 500,
            clock: Box::new(crate::now),
        }
    }
}

/// Runs a room on `listener` for ever, with `host` playing its jobs one at a time.
///
/// The log is told of each job, and never of a key or of what an entry wrote.
pub async fn serve(
    listener: TcpListener,
    host: impl Host,
    platform: Platform,
    settings: Settings,
) -> Result<Infallible, getrandom::Error> {
    let (queue, jobs) = mpsc::channel(QUEUE);
    let room = Arc::new(Room {
        body_bytes: Semaphore::new(
            BODY_BYTES_IN_FLIGHT.max(settings.request_bytes).min(Semaphore::MAX_PERMITS),
        ),
        introductions: Semaphore::new(INTRODUCTIONS_AT_ONCE),
        terms: host.terms(),
        runs: Mutex::default(),
        settings,
        platform,
        queue,
    });
    let worker = worker::Worker::new(&room, &host, hex::encode(&crate::random()?[..16]));
    // Dropping the set stops the accept loop, which runs apart from the thread that keeps the clocks.
    let mut accepting = tokio::task::JoinSet::new();
    accepting.spawn(dethrone_net::serve(listener, routes::router(room.clone())));
    Ok(worker.run(jobs).await)
}
