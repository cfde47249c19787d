//! Plays any paired lane's jobs on worker machines, through NATS JetStream.
//!
//! Both ends open a [`Queue`] on the same [`Server`]. The arena hands out jobs with a
//! [`WorkerExecutor`], and stays the only writer of its ledger. Each [`Worker`] takes jobs, plays
//! them and stores their results.
//!
//! Delivery repeats, so a job has one subject for its result, and only the first result is stored
//! there. NATS may also lose things: the arena puts back whatever is missing for as long as it
//! waits.

mod connect;
mod executor;
mod objects;
mod presence;
mod protocol;
mod queue;
#[cfg(test)]
mod tests;
mod worker;

pub use connect::{ConnectError, Login, Server};
pub use executor::WorkerExecutor;
pub use queue::Queue;
pub use worker::Worker;
