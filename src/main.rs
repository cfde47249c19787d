//! The `dethrone` binary: the shared commands, with these lanes.

#[cfg(test)]
mod reference;

use std::process::ExitCode;

use dethrone_lane::{Lane, Registry};

const LANES: Registry = Registry(&[
    Lane::Duels(&dethrone_search::SearchLane),
    Lane::Duels(&dethrone_rank::RankLane),
    Lane::Duels(&dethrone_units::UnitsLane),
    Lane::Epochs(&dethrone_bench::BenchLane),
]);

fn main() -> ExitCode {
    dethrone_cli::main(LANES)
}

#[cfg(test)]
mod tests {
    use clap::Command;

    use super::LANES;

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
        if let Err(error) = dethrone_cli::command(LANES).try_get_matches_from(words) {
            faults.push(format!("{path}: {example:?}: {}", error.kind()));
        }
        for inner in command.get_subcommands() {
            check_examples(inner, &format!("{path} {}", inner.get_name()), faults);
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut faults = Vec::new();
        check_examples(&dethrone_cli::command(LANES), "dethrone", &mut faults);
        assert_eq!(faults, [""; 0]);
    }
}
