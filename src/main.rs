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
mod seal_note;
mod setup;
mod terminal;
mod user_folders;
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

    fn check_examples(command: &Command, path: &str, faults: &mut Vec<String>) {
        let help = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default()
            .replace("\\\n", " ");
        let example =
            help.lines().find_map(|line| line.strip_prefix("Example: ")).unwrap_or_default();
        let command_line = example.find(path).map_or("", |at| &example[at..]);
        let pieces = command_line.split(['\'', '"']).enumerate();
        let unquoted = String::from_iter(pieces.map(|(at, piece)| [piece, "QUOTED"][at % 2]));
        let words = unquoted.split([')', '>']).next().unwrap_or_default().split_whitespace();
        if let Err(error) = Cli::command().try_get_matches_from(words) {
            faults.push(format!("{path}: {example:?}: {}", error.kind()));
        }
        for inner in command.get_subcommands() {
            check_examples(inner, &format!("{path} {}", inner.get_name()), faults);
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut faults = Vec::new();
        check_examples(&Cli::command(), "dethrone", &mut faults);
        assert_eq!(faults, [""; 0]);
    }
}
