//! The units lane: both sides play the same dealt units under the operator's own evaluator.
//!
//! A round is a few runs of each task, and a job is one unit. [`Contest`] is the public half of a
//! suite, from which anyone can deal and score; [`Evaluator`] is the half that plays.

mod contest;
mod explanation;
mod game;
mod play;
mod plugin;
mod runner;
mod score;
pub mod screen;
mod suite;
mod unit;

pub use contest::{Contest, Shapes};
pub use play::Machine;
pub use plugin::UnitsLane;
pub use runner::UnitsRunner;
pub use suite::{Evaluator, Suite};
pub use unit::Attempt;
