use std::path::PathBuf;

use clap::Args;
use dethrone_bundle::Bundle;
use dethrone_bundle::screen::{Finding, Severity};
use dethrone_duel::Sides;
use dethrone_search::SearchLane;
use dethrone_search::providers::offline::DEFAULT_LATENCY;
use dethrone_search::questions::{self, QuestionPool};
use dethrone_search::screen::{self, Screen};
use serde_json::json;

use crate::error::Error;
use crate::lanes::LaneName;
use crate::rehearsal::ConfinementArgs;
use crate::setup::rank::RankArgs;
use crate::setup::units::OpenSuite;
use crate::terminal::{self, one_line};
use crate::{runtime, seal_note, setup};

/// Screen an entry as an operator would, then try it briefly. Exits with 1 on a rejection
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone check my-agent --king examples/search/king")]
pub struct CheckArgs {
    dir: PathBuf,
    /// The kind of contest
    #[arg(long, value_enum, default_value = "search")]
    lane: LaneName,
    /// The reigning entry, to rule out a copy
    #[arg(long, value_name = "DIR")]
    king: Option<PathBuf>,
    /// A corpus to try it on, whose questions it must not hold; for units, the suite [default: built in]
    #[arg(long, visible_alias = "suite", value_name = "PATH")]
    corpus: Option<PathBuf>,
    /// A question pool whose questions it must not hold [default: built in]
    #[arg(long, value_name = "POOL")]
    questions: Option<PathBuf>,
    /// Require a seal that is for these very files, as an official duel does
    #[arg(long)]
    official: bool,
    /// Reject an embedded question instead of holding it for review
    #[arg(long)]
    strict: bool,
    /// Only read the entry; do not run it
    #[arg(long)]
    no_run: bool,
    /// Print the findings as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confinement: ConfinementArgs,
    #[command(flatten)]
    rank: RankArgs,
}

pub fn cmd_check(args: &CheckArgs) -> Result<(), Error> {
    args.rank.refuse_outside(args.lane)?;
    if args.lane != LaneName::Search && (args.questions.is_some() || args.official || args.strict) {
        return Err(Error::Input(
            "--questions, --official and --strict are for the search lane".into(),
        ));
    }
    match args.lane {
        LaneName::Search => check_search(args),
        LaneName::Rank => check_rank(args),
        LaneName::Units => check_units(args),
        LaneName::Bench => Err(crate::lanes::not_for_bench()),
    }
}

fn check_rank(args: &CheckArgs) -> Result<(), Error> {
    use dethrone_rank::entry::{is_kit, read};
    let rank = args.rank.open(args.corpus.as_deref(), &Default::default())?;
    let entry = read(&args.dir, rank.contest.max_mib())?;
    let king = args.king.as_deref().map(|king| read(king, rank.contest.max_mib())).transpose()?;
    let king = king.as_ref().map(|king| &king.bundle);
    let findings = dethrone_rank::screen::findings(&entry.bundle, king, rank.collection.as_deref());
    conclude(args, findings, || {
        let lane =
            rank.lane((!is_kit(&entry.bundle)).then(|| args.confinement.open()).transpose()?)?;
        runtime::until_interrupted(async { Ok(lane.trial((&entry).into()).await?) })
    })
}

fn check_units(args: &CheckArgs) -> Result<(), Error> {
    let suite = OpenSuite::at(args.corpus.as_deref(), &Default::default())?;
    let (entry, king) =
        (suite.entry(&args.dir)?, args.king.as_deref().map(|king| suite.entry(king)).transpose()?);
    conclude(
        args,
        entry.findings(&suite.contest, king.as_ref().map(|king| &king.files.bundle)),
        || {
            let lane = suite
                .lane(&Default::default(), std::env::temp_dir(), || args.confinement.open())?;
            runtime::until_interrupted(async { Ok(lane.trial(Some((&entry.files).into())).await?) })
        },
    )
}

fn check_search(args: &CheckArgs) -> Result<(), Error> {
    let (entry, king) =
        (screen::read(&args.dir)?, args.king.as_deref().map(screen::read).transpose()?);
    let (services, offline) = setup::open_corpus(args.corpus.as_deref(), DEFAULT_LATENCY)?;
    let pool = args.questions.as_deref().map(QuestionPool::load).transpose()?;
    let questions = [offline.clone(), pool.map_or_else(questions::built_in, |pool| pool.questions)];
    let screen = Screen {
        king: king.as_ref(),
        questions: &questions,
        official: args.official,
        strict: args.strict,
    };
    let mut findings = screen.findings(&entry, &args.dir.canonicalize()?);
    if args.official {
        findings.extend(seal_note::check(&args.dir)?);
        findings.sort();
    }
    conclude(args, findings, || {
        let runnable: Bundle =
            entry.bundle.files().filter(|(path, _)| *path != dethrone_bundle::SEAL).collect();
        let lane = SearchLane::new(
            args.confinement.open()?,
            offline,
            Sides::from_fn(|_| services.clone()),
        );
        runtime::until_interrupted(async { Ok(lane.trial(&runnable).await?) })
    })
}

/// Adds what a trial run finds, unless the entry is rejected already, and prints the result.
fn conclude(
    args: &CheckArgs,
    mut findings: Vec<Finding>,
    trial: impl FnOnce() -> Result<Vec<Finding>, Error>,
) -> Result<(), Error> {
    let worst = |findings: &[Finding]| findings.iter().map(|finding| finding.severity).min();
    let ran = !args.no_run && worst(&findings) != Some(Severity::Reject);
    if ran {
        match trial() {
            Ok(found) => findings.extend(found),
            Err(Error::Input(cause)) => {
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
        None => "pass",
        Some(Severity::Review) => "review",
        Some(Severity::Reject) => "reject",
    };
    if args.json {
        terminal::print_json(&json!({"status": status, "findings": findings, "ran": ran}))?;
    } else {
        let how =
            if ran { "after screening and a trial run" } else { "after screening; it was not run" };
        let listed: String = findings.iter().map(describe).collect();
        terminal::print(&format!(
            "{listed}{}: {} finding(s) {how}.\n",
            status.to_uppercase(),
            findings.len()
        ))?;
    }
    if worst(&findings) == Some(Severity::Reject) { Err(Error::SaidNo) } else { Ok(()) }
}

pub(super) fn describe(finding: &Finding) -> String {
    let severity = if finding.severity == Severity::Reject { "reject" } else { "review" };
    let line = finding.line.map_or(String::new(), |line| format!(":{line}"));
    let place = if finding.path.is_empty() {
        "the entry".into()
    } else {
        one_line(&finding.path, 200) + &line
    };
    format!(
        "{severity} [{}] {place}: {}\n  {}\n\n",
        finding.rule,
        one_line(&finding.reason, 400),
        one_line(&finding.remedy, 400)
    )
}
