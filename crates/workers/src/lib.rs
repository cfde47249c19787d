//! Playing any paired lane's jobs on workers, through NATS JetStream.
//!
//! The arena hands out jobs and stays the only writer of its ledger. Delivery repeats, so a job has
//! one subject for its result, and only the first result is stored there. NATS may also lose things:
//! the arena puts back whatever is missing for as long as it waits.

mod connect;
mod executor;
mod objects;
mod presence;
mod protocol;
mod queue;
mod worker;

pub use connect::{ConnectError, Login, Server};
pub use executor::WorkerExecutor;
pub use queue::Queue;
pub use worker::Worker;
