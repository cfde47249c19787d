//! The commands of the rank lane.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use dethrone_command::{Error, terminal};

use super::open::{read_qrels, read_run};
use crate::ir::{Qrels, Run, evaluate};

#[derive(Debug, Subcommand)]
pub enum Commands {
    #[command(subcommand)]
    Rank(RankCommand),
}

/// Measure a ranking against its judgments
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone rank eval --qrels test.tsv --run bm25.run")]
pub enum RankCommand {
    Eval(EvalArgs),
}

/// Measure a run as `trec_eval -c` does: over every judged query
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone rank eval --qrels qrels/test.tsv --run bm25.run")]
pub struct EvalArgs {
    /// Judgments, in TREC's four columns or BEIR's three
    #[arg(long, value_name = "FILE")]
    qrels: PathBuf,
    /// Results, in TREC's six columns
    #[arg(long, value_name = "FILE")]
    run: PathBuf,
    /// Print the means, and each query's measures, as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_rank(Commands::Rank(RankCommand::Eval(args)): &Commands) -> Result<(), Error> {
    let qrels = read_qrels(&args.qrels)?;
    let run = read_run(&args.run)?;
    let qrels = Qrels::parse(&qrels).map_err(|fault| Error::in_file(&args.qrels, fault))?;
    let run = Run::parse(&run).map_err(|fault| Error::in_file(&args.run, fault))?;
    if let Err(mismatch) = run.check_against(&qrels) {
        terminal::note(&format!("warning: {}: {mismatch}", args.run.display()));
    }
    let found = evaluate(&qrels, &run);
    if args.json {
        return terminal::print_json(&found);
    }
    let rows: String =
        found.mean.0.iter().map(|(name, mean)| format!("{name:14} {mean:.4}\n")).collect();
    terminal::print(&format!(
        "{rows}Over {} judged queries. The run lacks {}, which score zero.\n",
        found.per_query.len(),
        found.missing
    ))
}
