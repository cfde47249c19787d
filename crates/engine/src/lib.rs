//! Playing a duel: one round, the loop over rounds, and the folder that lets either be resumed.
//!
//! An [`Engine`] pairs a lane's runner with the [`Executor`] that says where its jobs are played.
//! [`Engine::play_round`] deals, plays and scores one round into an [`Output`] folder.
//! [`Engine::play_rounds`] plays one after another, for a rehearsal and for an arena alike.
//! [`Saved`] reads a folder back. [`Comparer`] plays several entries beside one King.

mod compare;
mod executor;
mod output;
mod packed;
mod prefetch;
mod round;
mod saved;
mod series;
mod summary;
mod trial;

pub use compare::{Comparer, Comparison, Estimate, PlayCache, SavedComparison, Stopping};
pub use executor::{Engine, Executor, Local, Player};
pub use output::{Output, OutputError, SERIES};
pub use packed::pack;
pub use round::{Finished, RoundError};
pub use saved::{Saved, SavedError};
pub use series::{RoundSummary, Series};

impl From<OutputError> for dethrone_lane::Error {
    fn from(error: OutputError) -> Self {
        Self::input(error)
    }
}

impl From<SavedError> for dethrone_lane::Error {
    fn from(error: SavedError) -> Self {
        Self::input(error)
    }
}

impl From<RoundError> for dethrone_lane::Error {
    fn from(error: RoundError) -> Self {
        match error {
            RoundError::Lane(fault) => fault.into(),
            RoundError::Output(error) => error.into(),
        }
    }
}
