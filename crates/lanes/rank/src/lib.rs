//! The rank lane: an entry reorders the candidates that a first stage of retrieval has found.
//!
//! An entry is a Python strategy, or a kit, which holds only settings. A round is one job for each
//! side. Its units are the queries of a judged collection ([`ir`]), or the seeds of the generated
//! [`memory`] benchmark.
//!
//! A binary offers the lane by registering [`RankLane`]. [`Contest`] holds the published rules,
//! [`RankGame`] deals, scores and audits rounds, and [`RankRunner`] plays them.

mod contest;
pub mod entry;
mod evidence;
mod explanation;
mod game;
pub mod ir;
mod kit;
pub mod memory;
mod order;
mod play;
mod plugin;
mod revealed;
mod runner;
mod score;
pub mod screen;

pub use contest::{
    BENCH_VERSION, Benchmark, Budget, Contest, MAX_ENTRY_MIB, SEASON_SHARES, USUAL_MAX_MIB,
};
pub use evidence::Ranked;
pub use game::RankGame;
pub use order::{Candidate, LIMIT, POOL, bounded};
pub use play::{CallFailure, Sandboxed};
pub use plugin::RankLane;
pub use runner::RankRunner;
