use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Subcommand;
use dethrone_command::terminal::{self, one_line};
use dethrone_command::{Error, input};
use dethrone_rules::seats::{Attendance, Candidate, Seating, Seats};
use serde::Deserialize;
use serde_json::json;

/// Work out the bench lane's seats
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone reign replay season.json --json")]
pub enum ReignCommand {
    /// Give the King, the seats and the weights after each epoch of final scores
    #[command(after_help = "Example: dethrone reign replay season.json --json")]
    Replay {
        /// JSON, with `params` and a list of `epochs`
        file: PathBuf,
        /// Print the result as one JSON document
        #[arg(long)]
        json: bool,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Season {
    #[serde(default)]
    params: Seating,
    epochs: Vec<Scored>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scored {
    candidates: Vec<Candidate>,
    #[serde(default)]
    deregistered: BTreeSet<String>,
}

pub fn cmd_reign(ReignCommand::Replay { file, json }: &ReignCommand) -> Result<(), Error> {
    let Season { params, epochs } = input::read_json(file, 256)?;
    params.check().map_err(|fault| Error::in_file(file, format!("params: {fault}")))?;
    let mut seats = Seats::default();
    let mut documents = Vec::new();
    let mut text = String::new();
    for (Scored { mut candidates, deregistered }, number) in epochs.into_iter().zip(1..) {
        let mut seen = BTreeSet::new();
        if let Some(twice) = candidates.iter().find(|each| !seen.insert(&each.hotkey)) {
            return Err(Error::in_file(
                file,
                format!("epoch {number} has {:?} twice", twice.hotkey),
            ));
        }
        candidates.retain(|each| !deregistered.contains(&each.hotkey));
        let settled = seats.settle(&params, &Attendance { candidates, ..Attendance::default() });
        let shares = settled.slots.iter().map(|holder| {
            format!(
                "{} {:.0}%",
                one_line(holder, 64),
                settled.weights.get(holder).unwrap_or(&0.0) * 100.0
            )
        });
        let shares: Vec<_> =
            shares.chain((settled.burn > 0.0).then(|| "all is burned".into())).collect();
        let king = one_line(settled.king.as_deref().unwrap_or("nobody"), 64);
        let verb = if settled.coronation { "is crowned" } else { "reigns" };
        text += &format!("epoch {number}: {king} {verb}; {}\n", shares.join(", "));
        let mut document = json!(settled);
        document["epoch"] = json!(number);
        documents.push(document);
    }
    if *json { terminal::print_json(&json!({"epochs": documents})) } else { terminal::print(&text) }
}
