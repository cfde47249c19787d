//! The rank lane: an entry reorders a first stage's candidates, as code or by coefficients.
//!
//! A round is one job for each side. Its units are a collection's queries, or the seeds of the
//! memory benchmark.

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
