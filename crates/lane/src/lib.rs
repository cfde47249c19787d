//! What a lane implements, and the results that it gives.

mod any_runner;
mod arena;
mod blame;
mod contest;
mod epochs;
mod explanation;
mod files;
mod game;
mod options;
mod plugin;
mod preflight;
mod referee;
mod registry;
mod result;
mod runner;
mod terms;

pub use any_runner::{AnyPlayer, AnyRunner};
pub use arena::{ArenaFolder, ArenaSettings, ArenaView, Arenas, OwnArena};
pub use blame::{Credential, CredentialFailure, Fault, RUNS_TO_BLAME_A_KEY};
pub use contest::{AnyContest, DuelContest, EpochContest, OfferedEntry, Role};
pub use dethrone_command::Error;
pub use dethrone_command::terminal::escape_control;
pub use dethrone_rules::epoch::{PreviousEpoch, Settlement};
pub use dethrone_rules::outcome::{Cause, Delay, Labels, Mode, Part};
pub use dethrone_rules::sides::{Side, Sides};
pub use epochs::{EpochLane, EpochReferee, Keep};
pub use explanation::{Clip, Line, Section, TaskExplanation, Tone};
pub use files::{FILES, Files};
pub use game::{Claims, Deal, Evidence, Game, Job, Played, PlayedBy, PublishedRound, Unfair};
pub use options::{Options, Rehearsal, SharedCommand, arguments};
pub use plugin::{
    AuditSupplement, DuelPlugin, EpochDemo, EpochGuide, EpochPlugin, LanePlugin, RoomCredentials,
    RoomLane, Starter,
};
pub use preflight::{Level, Preflight, PreflightFinding};
pub use referee::{
    AnyJob, AnyPlayed, Audited, ErasedJob, ErasedPlayed, Reader, Referee, Submitted,
};
pub use registry::{AnyReferee, Lane, Registry};
pub use result::{
    Deferral, DuelResult, Ending, Loss, RoundShape, SideScore, UnitScore, count_units,
};
pub use runner::{Contestant, JobOf, Progress, Runner, Seat};
pub use terms::Terms;
