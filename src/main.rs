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
#[command(version, after_help = "Example: dethrone demo")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Audits and pages are mostly small allocations, which cost a third more from glibc.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    use super::Cli;

    fn check_examples(command: &Command, path: &str) {
        let help = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default()
            .replace("\\\n", " ");
        let example =
            help.lines().find_map(|line| line.strip_prefix("Example: ")).unwrap_or_default();
        let words =
            example.find(path).map(|at| example[at..].split([')', '>']).next().unwrap_or_default());
        let parsed =
            Cli::command().try_get_matches_from(words.unwrap_or_default().split_whitespace());
        assert!(parsed.is_ok() || example.contains('"'), "{path}: {example}: {parsed:?}");
        for inner in command.get_subcommands() {
            check_examples(inner, &format!("{path} {}", inner.get_name()));
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        check_examples(&Cli::command(), "dethrone");
    }
}
