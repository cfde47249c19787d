//! The bench lane: each miner runs the owner's suite of benchmarks in its own confidential VM, and
//! publishes a proof of its answers and their cost.
//!
//! This crate owns the lane's rules ([`Contest`]), its proof format, its scoring and its commands.
//! A binary adds the lane by registering [`BenchLane`].
//!
//! [`prove`] is the miner's runtime. A [`Validator`] gathers an epoch's evidence, and everything in
//! [`score`] is a pure function of that evidence, which [`audit`] computes again.

pub mod audit;
pub mod benchmark;
mod commands;
pub mod commit;
pub mod contest;
mod epoch;
mod evidence;
mod miner;
pub mod play;
mod plugin;
pub mod proof;
pub mod prove;
pub mod quote;
pub mod read;
pub mod score;
mod validator;
mod withheld;

pub use contest::Contest;
pub use epoch::{Epoch, Slice};
pub use evidence::{Artifact, Download, Entrant, Evidence, Probed, Trials};
pub use miner::Miner;
pub use plugin::BenchLane;
pub use validator::{Prober, Validator};
pub use withheld::EvidenceKey;

/// The lane's name, in settings and on the command line.
pub const NAME: &str = "bench";
