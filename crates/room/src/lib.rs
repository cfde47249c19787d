//! Playing a lane's jobs elsewhere: in a room that opens the contestant's sealed keys, runs the
//! contestant's files, and has the hardware vouch for the result.
//!
//! [`server`] is the room. [`RoomExecutor`] sends any lane's jobs there.

mod client;
mod executor;
mod journal;
mod protocol;
pub mod server;

use std::time::{SystemTime, UNIX_EPOCH};

pub use client::{Identity, RoomError, Rooms, Verifier, introduce};
pub use executor::RoomExecutor;
pub use protocol::{Introduction, SECRET_VARIABLE, Secret};

/// In Unix seconds.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

fn random() -> Result<[u8; 32], getrandom::Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map(|()| bytes)
}
