//! The SN22 (Desearch) search lane: sixty tasks in four pools, under upstream's scoring.
//!
//! Upstream is Desearch's own validator code. This crate deals the tasks ([`epoch`]), screens
//! entries ([`screen`]), runs them in the sandbox ([`play`]) against live or offline services
//! ([`providers`]), and computes each score from a recorded [`Transcript`] ([`score`]).
//!
//! A binary uses it by registering [`SearchLane`], which brings the lane's duels and commands.

mod advice;
mod commands;
pub mod dealing;
pub mod epoch;
mod examination;
mod expectation;
mod explanation;
mod game;
mod pace;
pub mod play;
mod plugin;
pub mod policy;
mod pool;
pub mod providers;
mod python;
pub mod questions;
mod report;
mod runner;
pub mod score;
pub mod screen;
mod side_score;
pub mod target;
pub mod task;
pub mod transcript;
mod trial;
mod tweet;
mod unmeasured;
pub mod upstream;

pub use game::{Disputed, SearchGame};
pub use plugin::SearchLane;
pub use pool::Pool;
pub use report::Report;
pub use runner::{ENTRYPOINT, SearchRunner};
pub use transcript::Transcript;

/// A package from this crate's `python` folder, as each file's path and content.
macro_rules! embedded {
    ($package:literal: $($name:literal),+) => {
        [$((
            concat!($package, "/", $name),
            include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/python/", $package, "/", $name)).as_slice(),
        )),+]
    };
}
pub(crate) use embedded;
