//! Entering over HTTP.
//!
//! An entrant signs a [`Request`]. The [`routes`] that `serve` adds check it, and keep its files in the [`Inbox`]
//! before they answer. `run` takes each upload from there, and leaves a [`Receipt`] in its place.
//!
//! Nothing here holds the arena's signing key, writes to its ledger or runs an entry.

mod admission;
mod challenge;
mod folder;
mod receive;
mod server;
mod traffic;
mod wire;

pub use folder::{Held, Inbox, Waiting};
pub use receive::Receiver;
pub use server::routes;
pub use wire::{
    Answer, Ask, BOARD_PATH, Greeting, Order, Outcome, PATH, Receipt, Refusal, Report, Request,
    Upload,
};

fn now() -> dethrone_protocol::Time {
    jiff::Timestamp::now().into()
}
