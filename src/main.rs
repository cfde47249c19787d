//! The `dethrone` command line.

mod chores;
mod commands;
mod config;
mod epochs;
mod error;
mod examples;
mod input;
mod lanes;
mod rehearsal;
mod report;
mod runtime;
mod scoreboard;
mod scorecard;
mod setup;
mod terminal;
#[cfg_attr(not(feature = "nats"), path = "no_workers.rs")]
mod workers;

use std::process::ExitCode;

use clap::Parser;
use dethrone_sandbox::keeper;

/// King-of-the-hill competitions whose verdicts anyone can recompute.
#[derive(Debug, Parser)]
#[command(version, after_help = "Start with: dethrone demo")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == keeper::ARGUMENT) {
        return keeper::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    dethrone_net::install_tls();
    match Cli::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}
