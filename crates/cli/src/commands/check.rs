use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_bundle::screen::{Finding, NEAR_COPY, Severity};
use dethrone_command::{ConfinementArgs, Error, input, runtime, terminal};
use dethrone_lane::{DuelContest, Rehearsal, SharedCommand};
use dethrone_rules::crown::{RuleName, Settings};
use serde_json::json;

use crate::command_line::{Context, LaneArg};
use crate::remote::RehearsalArena;
use crate::seal_note;

/// Screen an entry as an operator would, then try it briefly. Exits with 1 on a rejection
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone check my-agent --king king")]
pub struct CheckArgs {
    dir: PathBuf,
    #[command(flatten)]
    lane: LaneArg,
    /// The reigning entry, to rule out a copy
    #[arg(long, value_name = "DIR")]
    king: Option<PathBuf>,
    #[arg(long, visible_alias = "suite", value_name = "PATH")]
    corpus: Option<PathBuf>,
    /// The arena's crown rule. Under one that bounds luck, a near copy of the King is not held for review
    #[arg(long, value_parser = input::word::<RuleName>, conflicts_with = "arena")]
    rule: Option<RuleName>,
    #[command(flatten)]
    arena: RehearsalArena,

    /// Only read the entry; do not run it
    #[arg(long)]
    no_run: bool,
    /// Print the findings as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confinement: ConfinementArgs,
}

pub fn cmd_check(args: &CheckArgs, context: Context) -> Result<(), Error> {
    if let Some(arena) =
        args.arena.open(context, SharedCommand::Check, args.confinement, !args.no_run)?
    {
        if !arena.has_practice && !args.no_run {
            terminal::note(&format!("note: {}", arena.lacks_practice()));
        }
        let king = if args.king.is_some() {
            args.king.clone()
        } else {
            arena.king()?.map(|(folder, _)| folder)
        };
        return check(args, &*arena.contest, king.as_deref(), arena.has_practice);
    }
    let lane = context.lane(&args.lane, SharedCommand::Check)?.require_duels()?;
    let contest = lane.open_rehearsal(Rehearsal {
        options: context.options(SharedCommand::Check),
        corpus: args.corpus.as_deref(),
        crown: Settings { rule: args.rule, ..Settings::default() },
        confinement: args.confinement,
        is_in_room: false,
        materials: None,
    })?;
    check(args, &*contest, args.king.as_deref(), !args.no_run)
}

/// Screens the entry, and tries it if it `may_run`.
fn check(
    args: &CheckArgs,
    contest: &dyn DuelContest,
    king: Option<&Path>,
    may_run: bool,
) -> Result<(), Error> {
    let entry = contest.read_entry(&args.dir)?;
    let king = king.map(|king| contest.read_entry(king)).transpose()?;
    let mut findings = (entry.screen)();
    findings.extend(king.iter().flat_map(|king| (entry.compare)(&king.files.bundle, "the King's")));
    if (args.rule.is_some() || args.arena.arena.is_some()) && contest.rule().bounds_luck() {
        findings.retain(|finding| finding.rule != NEAR_COPY);
    }
    if contest.requires_seal() {
        findings.extend(seal_note::check(&args.dir)?);
    }
    findings.sort();
    let bars_running = |finding: &Finding| finding.rejects() && !contest.runs_despite(finding);
    let ran = may_run && !findings.iter().any(bars_running);
    conclude(args, findings, ran, || runtime::until_interrupted(contest.trial(&entry.files)))
}

/// Adds what a trial run finds, if there is to be one, and prints the result.
fn conclude(
    args: &CheckArgs,
    mut findings: Vec<Finding>,
    ran: bool,
    trial: impl FnOnce() -> Result<Vec<Finding>, Error>,
) -> Result<(), Error> {
    let worst = |findings: &[Finding]| findings.iter().map(|finding| finding.severity).min();
    if ran {
        match trial() {
            Ok(found) => findings.extend(found),
            Err(Error::Input(cause) | Error::Host(cause)) => {
                findings.push(
                    Finding::reject(
                        "screener",
                        "",
                        format!("the trial run could not start: {cause}"),
                        "Check again once it can.",
                    )
                    .for_review(),
                );
            }
            Err(other) => return Err(other),
        }
        findings.sort();
    }

    let status = match worst(&findings) {
        None | Some(Severity::Note) => "pass",
        Some(Severity::Review) => "review",
        Some(Severity::Reject) => "reject",
    };
    if args.json {
        terminal::print_json(&json!({"status": status, "findings": findings, "ran": ran}))?;
    } else {
        let how =
            if ran { "after screening and a trial run" } else { "after screening; it was not run" };
        let listed: String = findings.iter().map(terminal::describe_finding).collect();
        terminal::print(&format!(
            "{listed}{}: {} finding(s) {how}.\n",
            status.to_uppercase(),
            findings.len()
        ))?;
    }
    if worst(&findings) == Some(Severity::Reject) { Err(Error::SaidNo) } else { Ok(()) }
}
