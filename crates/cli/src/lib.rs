//! The commands that all lanes share.
//!
//! A binary calls [`main`] with its [`Registry`]. Nothing here names a lane: each adds its own options and
//! commands, and opens its own contests, through the traits of `dethrone-lane`.

mod announcer;
mod arenas;
mod background;
mod bill;
mod command_line;
mod commands;
mod comparison;
mod config;
mod difference;
mod intake;
mod log;
mod overview;
mod own_copy;
mod progress;
mod recorded_duel;
mod rehearsal;
mod remote;
mod rule_args;
mod scoreboard;
mod scorecard;
mod seal_note;
mod submission;
mod trust;
mod uploads;
#[cfg_attr(not(feature = "nats"), path = "no_workers.rs")]
mod workers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

pub use command_line::command;
use dethrone_command::{Error, runtime};
use dethrone_lane::Registry;
use dethrone_sandbox::keeper;
pub use overview::groups;

/// Runs the process's command line with these lanes, and returns its exit code.
pub fn main(lanes: Registry) -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == keeper::ARGUMENT) {
        return keeper::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    dethrone_net::install_tls();
    let matches = command(lanes).get_matches();
    match runtime::supervise(|| catch_bugs(|| command_line::run(lanes, &matches))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

/// Turns a panic in `work` into an error. The panic has printed its own message by then.
fn catch_bugs<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::bug("the command crashed")))
}
