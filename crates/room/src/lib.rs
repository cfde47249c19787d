//! Plays a lane's jobs in a room: a confidential virtual machine that opens the contestant's sealed
//! keys, runs the contestant's files, and has the hardware vouch for the result.
//!
//! This crate holds both ends. [`server::serve`] runs a room. An arena lists its rooms in
//! [`Rooms`], and [`RoomExecutor`] sends any lane's jobs there and verifies each reply. To learn
//! which key to seal to, call [`introduce`] and then [`Verifier::identify`].

mod client;
mod executor;
mod journal;
mod protocol;
pub mod server;

use std::time::{SystemTime, UNIX_EPOCH};

pub use client::{Identity, RoomError, Rooms, Verifier, introduce};
pub use executor::RoomExecutor;
pub use protocol::{Introduction, SECRET_VARIABLE, Secret};

/// Returns the current time, in Unix seconds.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

fn random() -> Result<[u8; 32], getrandom::Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map(|()| bytes)
}
