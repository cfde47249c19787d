//! The coins lane, which is small enough to copy as the start of your own.
//!
//! An entry is a currency: up to four values of coin, in `coins.txt`. Each task is an amount to pay, and
//! the fewer coins that takes, the higher it scores. `game.rs` deals and scores, `runner.rs` plays, and
//! `plugin.rs` ties both to the commands. `.binary/` registers it, so `cargo run -p dethrone-coins -- demo`
//! plays it.

mod game;
mod plugin;
mod runner;

pub use plugin::CoinsLane;
