//! A `dethrone` whose only lane is the example.

use dethrone_lane::{Lane, Registry};

fn main() -> std::process::ExitCode {
    dethrone_cli::main(Registry(&[Lane::Duels(&dethrone_example::CoinsLane)]))
}
