use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_command::{Error, input, terminal};
use dethrone_ledger::{LedgerError, Record, Store};
use dethrone_protocol::Action;
use dethrone_rules::crown::calibrate::{self, Calibration, Noise, TRIES};
use dethrone_rules::crown::{Document, Pair, Rule, RuleName, Settings, Spend};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::command_line::Context;
use crate::config::Config;

/// Simulate a rule: how often a copy wins, how often real gains do, and what a duel costs
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone crown calibrate --rule confirmed --scores duel-1/epochs.json"
)]
pub struct CalibrateArgs {
    /// Take the rule from this arena's settings
    #[arg(long, value_name = "DIR", conflicts_with = "RuleArgs")]
    arena: Option<PathBuf>,
    #[command(flatten)]
    rule: RuleArgs,
    /// Assume that the lead on one unit is normal, with this standard deviation
    #[arg(long, value_name = "D", default_value_t = 0.26, value_parser = fraction, help_heading = "Scores")]
    deviation: f64,
    /// Assume pass-or-fail units, on this share of which equal sides disagree
    #[arg(long, value_name = "SHARE", num_args = 0..=1, default_missing_value = "0.32", value_parser = fraction, conflicts_with = "deviation")]
    pass_fail: Option<f64>,
    /// Use recorded scores: a ledger's folder, the JSON of `duel --epochs`, or a file for `crown decide`
    #[arg(long, value_name = "PATH", conflicts_with_all = ["deviation", "pass_fail"])]
    scores: Option<PathBuf>,
    /// The mean leads to try
    #[arg(long, value_delimiter = ',', default_value = "0.02,0.05,0.1,0.2", value_parser = fraction)]
    gains: Vec<f64>,
    /// Trials behind each figure
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    reigns: u32,
    /// Of the simulation
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print the figures as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Args)]
struct RuleArgs {
    /// higher, confirmed, strict, margin, band or sequential [default: sequential]
    #[arg(long, value_parser = input::word::<RuleName>)]
    rule: Option<RuleName>,
    /// How many units are played; for a sequential rule, the most
    #[arg(long, value_name = "N")]
    units: Option<u32>,
    /// The lead that is needed
    #[arg(long)]
    margin: Option<f64>,
    /// The risk of a false crown
    #[arg(long)]
    alpha: Option<f64>,
    /// The risk of giving up on a real gain
    #[arg(long)]
    beta: Option<f64>,
    /// The smallest lead that is worth catching reliably
    #[arg(long)]
    gain: Option<f64>,
    /// The gap in score that counts as a full win
    #[arg(long)]
    span: Option<f64>,
    /// Who shares alpha: reign, entrant or none
    #[arg(long, value_parser = input::word::<Spend>)]
    spend: Option<Spend>,
}

pub fn cmd_calibrate(args: &CalibrateArgs, context: Context) -> Result<(), Error> {
    let RuleArgs { rule, units, margin, alpha, beta, gain, span, spend } = args.rule;
    let rule = match &args.arena {
        Some(root) => Config::read(context.lanes, root)?.duels()?.rule(),
        None => Settings { z: None, rule, units, margin, alpha, beta, gain, span, spend }
            .rule(RuleName::Sequential)?,
    };
    let (noise, scores) = match (&args.scores, args.pass_fail) {
        (Some(path), _) => {
            let pairs = recorded(path)?;
            (
                Noise::recorded(&pairs).map_err(|error| Error::in_file(path, error))?,
                format!("resampled from {} recorded units", pairs.len()),
            )
        }
        (_, Some(share)) => (
            Noise::PassFail(share),
            format!("assumed: pass or fail, and equal sides disagree on {share} of units"),
        ),
        _ => (
            Noise::Graded(args.deviation),
            format!("assumed: the lead on a unit is normal, with deviation {}", args.deviation),
        ),
    };
    let found = calibrate::calibrate(&rule, &noise, &args.gains, args.reigns, args.seed)?;
    if !args.json {
        return terminal::print(&render(&rule, &scores, &found));
    }
    let mut document = json!(found);
    (document["crown"], document["scores"]) = (json!(rule), scores.into());
    terminal::print_json(&document)
}

fn recorded(path: &Path) -> Result<Vec<Pair>, Error> {
    if path.is_dir() {
        let mut pairs = Vec::new();
        Store::at(path).lines(0, |line| {
            let act = serde_json::from_slice::<Record>(line.bytes)
                .ok()
                .and_then(|record| Action::deserialize(record.act?).ok());
            if let Some(Action::Round { scores, .. }) = act {
                pairs.push(scores);
            }
            Ok::<_, LedgerError>(())
        })?;
        return Ok(pairs);
    }
    let document: Value = input::read_json(path, 64)?;
    let pairs = match document.get("epochs") {
        Some(epochs) => Vec::deserialize(epochs),
        None => {
            Document::deserialize(&document).map(|document| document.pairs().flatten().collect())
        }
    };
    pairs.map_err(|error| Error::in_file(path, error))
}

fn render(rule: &Rule, scores: &str, found: &Calibration) -> String {
    let trials = [("a copy".into(), &found.copy)]
        .into_iter()
        .chain(found.gains.iter().map(|trial| (format!("better by {}", trial.gain), trial)));
    let rows: String = trials
        .map(|(who, trial): (String, _)| {
            format!(" {who:18} {:6.1}% {:11.1}\n", trial.crowned * 100.0, trial.mean_units)
        })
        .collect();
    format!(
        " first try by       crowned  mean units\n{rows}\nOne of {TRIES} copies takes the crown in {:.1}% \
         of reigns.\n  rule: {rule}\n  scores: {scores}\n  trials: {} for each figure\n",
        found.copy_in_twenty * 100.0,
        found.reigns,
    )
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number))
        .ok_or("give a number from 0 to 1")
}
