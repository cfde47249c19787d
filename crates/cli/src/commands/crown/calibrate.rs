use std::path::PathBuf;

use clap::Args;
use dethrone_command::{Error, terminal};
use dethrone_rules::crown::calibrate::{self, Calibration, Noise, TRIES};
use dethrone_rules::crown::{PAIRED_UNITS, Rule, RuleName};
use serde_json::json;

use super::recorded::Recorded;
use crate::command_line::Context;
use crate::config::Config;
use crate::rule_args::RuleArgs;

/// The deviation of a search epoch's lead between equal sides, and of one unit's under the paired rule.
const USUAL_DEVIATION: f64 = 0.26;
const PAIRED_DEVIATION: f64 = 0.17;
/// Fewer scores than this give a deviation that may well be a third too small.
const FEW_SCORES: usize = 15;

/// Simulate a rule: how often a copy wins, how often real gains do, and what a duel costs
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone crown calibrate --rule paired --scores trial")]
pub struct CalibrateArgs {
    /// Take the rule from this arena's settings
    #[arg(long, value_name = "DIR", conflicts_with_all = ["RuleArgs", "units"])]
    arena: Option<PathBuf>,
    #[command(flatten)]
    rule: RuleArgs,
    /// How many rounds are played; for a sequential rule, the most
    #[arg(long, visible_alias = "rounds", value_name = "N", help_heading = "The crown rule")]
    units: Option<u32>,
    /// Assume that the lead on one unit is normal, with this standard deviation [default: 0.26, or 0.17 for paired]
    #[arg(long, value_name = "D", value_parser = fraction, help_heading = "Scores")]
    deviation: Option<f64>,
    /// Assume pass-or-fail units, on this share of which equal sides disagree
    #[arg(long, value_name = "SHARE", num_args = 0..=1, default_missing_value = "0.32", value_parser = fraction, conflicts_with = "deviation")]
    pass_fail: Option<f64>,
    /// Assume a rival that leads by 0.01 nearly always, and now and then loses a whole score
    #[arg(long, conflicts_with_all = ["deviation", "pass_fail"])]
    skewed: bool,
    /// Use a real trial: the --out or the JSON of a duel of several rounds or units, a ledger's folder, or a file for `crown decide`
    #[arg(long, value_name = "PATH", conflicts_with_all = ["deviation", "pass_fail", "skewed"])]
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

pub fn cmd_calibrate(args: &CalibrateArgs, context: Context) -> Result<(), Error> {
    let recorded = args.scores.as_deref().map(Recorded::read).transpose()?;
    let (rule, units_in_a_round) = args.rule(recorded.as_ref(), context)?;
    let (noise, units_in_a_round, scores) = match args.scores.as_deref().zip(recorded) {
        Some((path, recorded)) => resampled(recorded, &rule, units_in_a_round)
            .map_err(|problem| Error::in_file(path, problem))?,
        None => {
            let (noise, assumed) = args.assumed(&rule);
            (noise, units_in_a_round, format!("assumed: {assumed}"))
        }
    };
    let found =
        calibrate::calibrate(&rule, &noise, units_in_a_round, &args.gains, args.reigns, args.seed)?;
    if !args.json {
        return terminal::print(&render(&rule, &scores, &found));
    }
    let mut document = json!(found);
    (document["crown"], document["scores"]) = (json!(rule), scores.into());
    terminal::print_json(&document)
}

impl CalibrateArgs {
    /// The rule, and how many units a round has: as in the arena, or else as in the trial.
    fn rule(&self, recorded: Option<&Recorded>, context: Context) -> Result<(Rule, usize), Error> {
        if let Some(root) = &self.arena {
            let config = Config::read(context.lanes, root)?;
            return Ok((config.duels()?.rule(), config.duels()?.units_in_a_round()));
        }
        let mut settings = self.rule.settings(self.units);
        let Some(units) = recorded.and_then(Recorded::units_in_a_round) else {
            let rule = settings.rule(RuleName::Sequential)?;
            return Ok((rule, if rule.judges_all() { PAIRED_UNITS } else { 1 }));
        };
        if settings.rule == Some(RuleName::Band)
            && recorded.is_some_and(|trial| trial.rounds.len() == 1)
        {
            settings.units.get_or_insert(1);
        }
        Ok((settings.rule_over(RuleName::Sequential, units)?, units))
    }

    /// The noise that the options assume, and that in words.
    fn assumed(&self, rule: &Rule) -> (Noise, String) {
        let usual = if rule.judges_all() { PAIRED_DEVIATION } else { USUAL_DEVIATION };
        match (self.pass_fail, self.deviation.unwrap_or(usual)) {
            (Some(share), _) => (
                Noise::PassFail(share),
                format!("pass or fail, and equal sides disagree on {share} of units"),
            ),
            _ if self.skewed => {
                (Noise::Skewed, "a lead of 0.01 nearly always, and now and then of -1".into())
            }
            (None, deviation) => (
                Noise::Graded(deviation),
                format!("the lead on a unit is normal, with deviation {deviation}"),
            ),
        }
    }
}

/// A trial's noise, how many of its leads make a round, and where it comes from, in words.
fn resampled(
    recorded: Recorded,
    rule: &Rule,
    units_in_a_round: usize,
) -> Result<(Noise, usize, String), String> {
    let (pairs, size, noun) = match recorded.deviation() {
        _ if units_in_a_round == 1 => (recorded.rounds, 1, "rounds"),
        _ if !recorded.units.is_empty() => (recorded.units, units_in_a_round, "units"),
        Some(deviation) => {
            let words = format!("normal, with the recorded units' deviation of {deviation:.3}");
            return Ok((Noise::Graded(deviation), units_in_a_round, words));
        }
        None if rule.bets_on_units() || matches!(rule, Rule::Band(_)) => {
            return Err(
                "it has no scores of single units. Give the --out of a duel under this rule".into(),
            );
        }
        None => (recorded.rounds, 1, "rounds"),
    };
    let noise = Noise::recorded(&pairs).map_err(|error| error.to_string())?;
    if pairs.len() < FEW_SCORES {
        terminal::note(&format!(
            "warning: {} {noun} say little about the noise. Play a longer trial, with --epochs",
            pairs.len()
        ));
    }
    Ok((noise, size, format!("resampled from {} recorded {noun}", pairs.len())))
}

fn render(rule: &Rule, scores: &str, found: &Calibration) -> String {
    let trials = [("a copy".into(), &found.copy)]
        .into_iter()
        .chain(found.gains.iter().map(|trial| (format!("better by {}", trial.gain), trial)));
    let rows: String = trials
        .map(|(who, trial): (String, _)| {
            format!(
                " {who:18} {:6.1}% {:11.1} {:12.1}\n",
                trial.crowned * 100.0,
                trial.mean_units,
                trial.mean_rounds
            )
        })
        .collect();
    format!(
        " first try by       crowned  mean units  mean rounds\n{rows}\nOne of {TRIES} copies takes the crown in {:.1}% \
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
