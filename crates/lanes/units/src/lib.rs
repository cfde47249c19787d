//! The units lane: both sides play the same dealt units under the operator's own evaluator.
//!
//! A unit is one task on one scene. A round is a few units of each task, and a job is one unit. The
//! operator writes a [`Suite`]. [`Contest`] is its public half, from which anyone can deal and
//! score; [`Evaluator`] is the private half, which [`UnitsRunner`] calls to play.
//!
//! A binary offers the lane by registering [`UnitsLane`].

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
