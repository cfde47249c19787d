//! The ledger's format, and the one state transition that its writer and its auditors share.
//!
//! Every change to an arena is an [`Action`]. [`State::apply`] turns one into its [`Event`], its index
//! record and the next state. The operator's commands call it to write, and the audit calls it to see
//! whether the same would have been written. [`files`] restate the state for readers who do not want to
//! replay it, and [`published`] reads the older format that ours extends.
//!
//! Nothing here reads a file, a socket or a clock.

mod about;
mod action;
mod admission;
mod apply;
mod contract;
mod derive;
mod event;
pub mod files;
mod leaderboard;
mod names;
pub mod published;
mod season;
mod state;
mod time;
mod waiting;

pub use about::{About, InboxTerms, Practice, PublicFolder, Registration};
pub use action::{Action, NewEntry, Origin, commitment_to, reseal_proof};
pub use admission::{BadName, Claim, MAX_OPEN_ENTRIES, NotAdmitted, check_entrant};
pub use apply::{Applied, ClosedDuel, MAX_REASON_CHARACTERS};
pub use contract::{
    Contract, DuelTerms, Format, InvalidContract, LINE_OF_SUCCESSION, RoomTerms, check_shares,
};
pub use dethrone_chain::subnet::SubnetTerms;
pub use dethrone_rules::outcome::Mode;
pub use dethrone_rules::season::Promotion;
pub use event::{Event, EventSide, EvidenceFile, RoundDetail, RoundRow, Verdict};
pub use leaderboard::{BestEntry, Leaderboard, LeaderboardRow};
pub use names::{EntrantSignature, Name, Sender, SignedRecord, Statement};
pub use season::{Release, SeasonTerms, Sources};
pub use state::{
    ActiveDuel, Champion, Crowned, Due, Entry, Hold, NotShippable, PlayedRound, Seated, State,
    Submission, VoidReason, duel_seed,
};
pub use time::Time;
pub use waiting::Circumstances;
