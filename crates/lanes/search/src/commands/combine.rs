use std::path::PathBuf;

use clap::Args;
use dethrone_command::{Error, input, terminal};

use crate::score::{self, PoolResult, Standings};

/// Combine both sides' pool results into their two scores
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone search combine pools.json --json")]
pub struct CombineArgs {
    /// {"POOL": {"king": [q_gate, q_weight, volume, deep_count], "challenger": [...]}}
    file: PathBuf,
    /// Print the scores as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_combine(CombineArgs { file, json }: &CombineArgs) -> Result<(), Error> {
    let standings: Standings =
        serde_json::from_str(&input::read_text(file, 1)?).map_err(|error| {
            Error::in_file(
                file,
                format!("{error}. See `dethrone search combine --help` for the format"),
            )
        })?;
    let is_sound = |PoolResult(gate, weight, volume, deep): PoolResult| {
        [gate, weight, volume, deep].iter().all(|number| number.abs() <= 1e9)
    };
    for (pool, results) in &standings {
        if ![results.king, results.challenger].into_iter().flatten().all(is_sound) {
            return Err(Error::in_file(
                file,
                format!("{pool} has a number beyond the limit of 1e9"),
            ));
        }
    }
    let scores = score::combine(&standings);
    if *json {
        return terminal::print_json(&scores);
    }
    terminal::print(&format!("king        {}\nchallenger  {}\n", scores.king, scores.challenger))
}
