//! What every paired lane shares: the lane trait, blame, the runner and the result.
//!
//! Only [`Lane::play`] touches contestants and providers, and all that it returns is evidence.
//! The score and the verdict are pure functions of that evidence.

mod ahead;
mod blame;
mod files;
mod lane;
mod output;
mod referee;
mod result;
mod runner;
mod saved;
mod series;
mod sides;
mod story;

pub use ahead::Ahead;
pub use blame::{Cause, Credential, CredentialFailure, Delay, Fault};
pub use files::Files;
pub use lane::{Contestant, Deal, Evidence, Job, Lane, Played, PlayedBy, Progress, Seat, Unfair};
pub use output::{Output, OutputError};
pub use referee::{Referee, Submitted, Terms};
pub use result::{Card, Deferral, DuelResult, Ending, Labels, Loss, Part, UnitScore};
pub use runner::{DuelError, Finished, RUNS_TO_BLAME_A_KEY, run};
pub use saved::{Saved, SavedError};
pub use series::{Epoch, Series};
pub use sides::{Side, Sides};
pub use story::{Clip, Line, Section, Story, Tone, inert};
