use std::path::PathBuf;

use clap::Args;
use dethrone_command::{Error, input, terminal};
use dethrone_rules::crown::{Document, Figures, Pair, Reason};
use dethrone_rules::units::{self, Crown, UnitResult};
use serde::Deserialize;
use serde_json::{Value, json};

/// Decide a duel from its paired scores
#[derive(Debug, Args)]
#[command(
    after_help = "Example: echo '{\"pairs\": [[900000, 400000]]}' | dethrone crown decide /dev/stdin"
)]
pub struct DecideArgs {
    /// JSON with `pairs`, `try` and `params` or `crown`; or a published duel's `tasks`, `crown` and `units`
    file: PathBuf,
    /// Print the decision as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
struct PublishedDuel {
    tasks: Vec<String>,
    crown: Crown,
    units: Vec<UnitResult>,
}

pub fn cmd_decide(args: &DecideArgs) -> Result<(), Error> {
    let text = input::read_text(&args.file, 64)?;
    let malformed = |error| Error::in_file(&args.file, error);
    if serde_json::from_str::<Value>(&text).map_err(malformed)?.get("units").is_some() {
        let PublishedDuel { tasks, crown, units } =
            serde_json::from_str(&text).map_err(malformed)?;
        let ruled = units::rule(&tasks, crown, &units);
        let result = if ruled.dethroned {
            "CROWN"
        } else if ruled.stands {
            "HOLD"
        } else {
            "VOID"
        };
        return if args.json {
            terminal::print_json(&ruled)
        } else {
            terminal::print(&format!("{result}: {}\n", ruled.verdict))
        };
    }
    let document: Document = serde_json::from_str(&text).map_err(malformed)?;
    let decision = match document.decide() {
        Ok(decision) => decision,
        Err(error) => {
            if args.json {
                terminal::print_json(&json!({"error": error.to_string().split(':').next()}))?;
            }
            return Err(Error::in_file(&args.file, error));
        }
    };
    if args.json {
        // Not through a JSON value, which would stop at 64 bits.
        return terminal::print(
            &(serde_json::to_string_pretty(&decision).map_err(Error::bug)? + "\n"),
        );
    }
    let why = decision.reason.map_or("the rule needs more units", Reason::description);
    let counted = Vec::from_iter(document.pairs().flatten().take(decision.units as usize));
    let figures = match Pair::mean(&counted)
        .filter(|_| decision.reason.is_some() || decision.bet.is_some())
    {
        Some(means) => {
            format!(" {}", Figures::from(decision).describe(&document.rule()?, means.lead()))
        }
        None => String::new(),
    };
    let verdict = format!("{:?}", decision.verdict).to_uppercase();
    terminal::print(&format!("{verdict} after {} unit(s): {why}.{figures}\n", decision.units))
}
