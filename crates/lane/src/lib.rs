//! What a lane implements, and the results that it gives.
//!
//! A lane of duels has three parts. Its [`Game`] is pure: it deals, scores and explains, and an audit
//! runs that same code. Its [`Runner`] plays entries, and returns only evidence. Its [`DuelPlugin`] opens
//! a [`DuelContest`] for each command, and goes in a binary's [`Registry`]. A lane that scores everyone
//! each epoch implements [`EpochPlugin`] instead. `crates/lanes/example` is a whole lane to copy.
//!
//! A game is a [`Referee`] with no more code:
//!
//! ```
//! use dethrone_lane::*;
//! use dethrone_rules::compare::{Difference, same};
//! use dethrone_rules::deal::Dealer;
//! use serde::{Deserialize, Serialize};
//!
//! /// Each side guesses a dealt digit, and the nearer guess scores more.
//! struct Guessing;
//!
//! #[derive(Clone, Serialize, Deserialize)]
//! struct Digit(u64);
//!
//! #[derive(Serialize, Deserialize)]
//! struct Guess {
//!     digit: u64,
//!     guess: u64,
//! }
//!
//! impl Job for Digit {
//!     fn name(&self) -> String {
//!         "digit".into()
//!     }
//!     fn task_count(&self) -> usize {
//!         1
//!     }
//! }
//!
//! impl Evidence for Guess {
//!     fn policy_hash(&self) -> &str {
//!         "guessing/1"
//!     }
//! }
//!
//! impl Game for Guessing {
//!     type Job = Digit;
//!     type Evidence = Guess;
//!     type Log = ();
//!     const NAME: &'static str = "guessing";
//!
//!     fn deal(&self, seed: &str) -> Deal<Digit> {
//!         Deal { first: Side::King, jobs: vec![Digit(Dealer::new(&[seed]).below(10))] }
//!     }
//!
//!     fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
//!         let value = |Guess { digit, guess }: &Guess| 1.0 / (1.0 + digit.abs_diff(*guess) as f64);
//!         played.map(|jobs| SideScore {
//!             score: jobs.iter().map(|job| value(&job.evidence)).sum(),
//!             ..SideScore::default()
//!         })
//!     }
//!
//!     fn explain(_: &PlayedBy<Self>) -> Vec<TaskExplanation> {
//!         Vec::new()
//!     }
//!
//!     /// The evidence must be about the digit that was dealt.
//!     fn check(&self, round: PublishedRound<Self>) -> Result<(), Box<Difference>> {
//!         let mut all = round.evidence.king.iter().chain(&round.evidence.challenger);
//!         all.try_for_each(|evidence| same("digit", &evidence.digit, &round.jobs[0].0))
//!     }
//! }
//!
//! let digit = Guessing.deal("a seed").jobs[0].0;
//! let guesses = Sides { king: digit + 1, challenger: digit };
//! let files = guesses.map(|guess| serde_json::value::to_raw_value(&Guess { digit, guess }).unwrap());
//! let published = files.as_ref().map(|file| Submitted::Unattested(vec![file]));
//! let audited = Guessing.audit(&dethrone_lane::Dealing::alone("a seed"), "guessing/1", published).unwrap();
//! assert_eq!(audited.scores.map(|side| side.score), Sides { king: 0.5, challenger: 1.0 });
//! ```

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
mod published;
mod referee;
mod registry;
mod result;
mod runner;
mod spent;
mod terms;

pub use any_runner::{AnyPlayer, AnyRunner};
pub use arena::{ArenaFolder, ArenaSettings, ArenaView, Arenas, OwnArena, RemoteArena};
pub use blame::{Credential, CredentialFailure, Fault, RUNS_TO_BLAME_A_KEY};
pub use contest::{AnyContest, DuelContest, EpochContest, OfferedEntry, Role};
pub use dethrone_command::Error;
pub use dethrone_command::terminal::escape_control;
pub use dethrone_rules::dealing::{Dealing, Supply};
pub use dethrone_rules::epoch::{PreviousEpoch, Settlement};
pub use dethrone_rules::outcome::{Cause, Delay, Labels, Mode, Part};
pub use dethrone_rules::sides::{Side, Sides};
pub use epochs::{EpochLane, EpochReferee, Keep};
pub use explanation::{Clip, Explained, Gate, Line, RevealedTask, Section, TaskExplanation, Tone};
pub use files::{FILES, Files};
pub use game::{Claims, Deal, Evidence, Game, Job, Played, PlayedBy, PublishedRound, Unfair};
pub use options::{Options, Rehearsal, SharedCommand, arguments, subcommands};
pub use plugin::{
    AuditSupplement, DuelPlugin, EpochDemo, EpochGuide, EpochPlugin, LanePlugin, RoomCredentials,
    RoomLane, Starter,
};
pub use preflight::{Level, Preflight, PreflightFinding};
pub use published::{Disclosure, PracticeCopy, Published};
pub use referee::{
    AnyJob, AnyPlayed, Audited, ErasedJob, ErasedPlayed, Reader, Referee, Submitted,
};
pub use registry::{AnyReferee, Lane, Registry};
pub use result::{
    Deferral, DuelResult, Ending, Expectation, FailedTasks, Loss, RoundShape, SideScore, UnitScore,
    count_units, round_scores, unit_pairs,
};
pub use runner::{Contestant, JobOf, Progress, Runner, Seat};
pub use spent::{Charge, Spent};
pub use terms::Terms;
