use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueEnum};
use dethrone_command::{Error, input, terminal};
use dethrone_rules::canonical;

use crate::plugin::ModelArgs;
use crate::questions::{Kind, LANES, QuestionPool, Snapshot, manifest, meta_path};

const MAX_SOURCE_MIB: u64 = 1024;

/// Make and inspect the question pools that live duels are dealt from
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone search questions deal pool.jsonl --seed 7")]
pub enum QuestionsCommand {
    Snapshot(SnapshotArgs),
    Deal(DealArgs),
}

/// Gather rows from local files, or from upstream's datasets, into a pool, with its digest and kind
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone search questions snapshot news.jsonl x=posts.jsonl --out pool.jsonl"
)]
pub struct SnapshotArgs {
    /// JSON rows or SQuAD-format JSON. LANE (news, squad, nq or x) is for rows that name none
    #[arg(value_name = "[LANE=]FILE", required_unless_present = "hub")]
    files: Vec<String>,
    /// Download the datasets that upstream's validator uses, from the Hugging Face Hub
    #[arg(long)]
    hub: bool,
    /// The new pool, whose meta file is written beside it
    #[arg(long, value_name = "POOL")]
    out: PathBuf,
    /// [default: upstream-snapshot with --hub alone, or else development]
    #[arg(long, value_enum)]
    kind: Option<KindName>,
    /// Where the rows came from [default: the files' names]
    #[arg(long, value_name = "TEXT")]
    source: Option<String>,
}

/// Check a pool, and print the manifest of the epoch that a seed deals from it
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone search questions deal pool.jsonl --seed 7")]
pub struct DealArgs {
    pool: PathBuf,
    #[arg(long, allow_hyphen_values = true)]
    seed: String,
    /// Refuse a pool that an official duel would refuse
    #[arg(long)]
    official: bool,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum KindName {
    /// For rehearsals
    Development,
    /// Upstream's datasets, with at least 50 rows in each lane
    UpstreamSnapshot,
}

pub fn cmd_questions(command: &QuestionsCommand) -> Result<(), Error> {
    match command {
        QuestionsCommand::Snapshot(args) => cmd_snapshot(args),
        QuestionsCommand::Deal(args) => cmd_deal(args),
    }
}

fn cmd_snapshot(args: &SnapshotArgs) -> Result<(), Error> {
    let mut snapshot = Snapshot::default();
    let mut names = if args.hub { super::datasets::add_all(&mut snapshot)? } else { Vec::new() };
    for file in &args.files {
        let (lane, path) = match file.split_once('=') {
            Some((lane, path)) if LANES.contains(&lane) => (Some(lane), Path::new(path)),
            _ => (None, Path::new(file)),
        };
        snapshot
            .add(&input::read_text(path, MAX_SOURCE_MIB)?, lane)
            .map_err(|error| Error::in_file(path, error))?;
        names.push(path.file_name().unwrap_or_default().to_string_lossy().into());
    }
    if snapshot.repeats > 0 {
        terminal::note(&format!(
            "note: left out {} row(s) that were given twice",
            snapshot.repeats
        ));
    }
    let kind = match args.kind {
        Some(KindName::UpstreamSnapshot) => Kind::UpstreamSnapshot,
        None if args.files.is_empty() => Kind::UpstreamSnapshot,
        Some(KindName::Development) | None => Kind::Development,
    };
    let (rows, meta) =
        snapshot.finish(kind, args.source.clone().unwrap_or_else(|| names.join(", ")))?;
    write_new(&args.out, &rows)?;
    write_new(&meta_path(&args.out), &canonical::pretty(&meta).map_err(Error::bug)?)
        .inspect_err(|_| drop(fs::remove_file(&args.out)))?;
    terminal::print_json(&meta)
}

fn cmd_deal(args: &DealArgs) -> Result<(), Error> {
    let pool = QuestionPool::load(&args.pool)?;
    if args.official {
        pool.require_official()?;
    }
    terminal::print_json(&manifest(
        &pool,
        &args.seed,
        &super::policy::official(&args.models)?.scorer_policy_hash,
    ))
}

/// Past duels name a pool by its digest, so one is never overwritten.
fn write_new(path: &Path, content: &str) -> Result<(), Error> {
    let failed = |error| Error::unwritable(path, error, "Give --out a new name");
    let mut file = File::create_new(path).map_err(failed)?;
    let written = file.write_all(content.as_bytes()).and_then(|()| file.sync_all());
    written.inspect_err(|_| drop(fs::remove_file(path))).map_err(failed)
}
