use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clap::Args;
use dethrone_command::{ConfinementArgs, Error, runtime, terminal, user_folders};
use dethrone_engine::{Comparer, Comparison, Output, PlayCache, Stopping};
use dethrone_lane::{
    AnyRunner, Contestant, DuelContest, Progress, Rehearsal, Role, SharedCommand, Side,
};
use dethrone_sandbox::Packages;
use dethrone_web::report;
use serde_json::json;
use walkdir::WalkDir;

use crate::command_line::{Context, LaneArg};
use crate::progress::TaskBar;
use crate::rehearsal::{check_out, folder_to_keep, point_to_report};
use crate::remote::RehearsalArena;
use crate::{bill, comparison};

const USUAL_PRECISION: f64 = 0.05;
const MAX_EPOCHS: u32 = 1000;

/// How often `--watch` looks at the entries.
const WATCH_PERIOD: Duration = Duration::from_millis(200);

/// Find out whether entries are better than the King, and by how much
#[derive(Debug, Clone, Args)]
#[command(after_help = "Example: dethrone compare starter my-agent --out result")]
pub struct CompareArgs {
    /// The entry to beat: its folder, or in some lanes one file. With --arena, leave it out: that arena's King is played
    king: PathBuf,
    /// The entries to measure against it
    #[arg(required_unless_present = "arena", value_name = "ENTRY")]
    entries: Vec<PathBuf>,
    #[command(flatten)]
    lane: LaneArg,
    /// Play until each lead is known to within this [default: 0.05, unless --epochs is given]
    #[arg(long, value_name = "P", value_parser = parse_precision)]
    precision: Option<f64>,
    /// Play this many epochs, or with --precision at most this many
    #[arg(long, visible_alias = "rounds", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_EPOCHS)))]
    epochs: Option<u32>,
    /// Any text; it decides the tasks. Under the same seed, an entry that has not changed is not played again
    #[arg(long, allow_hyphen_values = true, default_value = dethrone_rules::ids::PRACTICE_SEED)]
    seed: String,
    /// Keep the comparison in this folder, for `dethrone explain`, with a report for the browser. Another replaces it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run again whenever a file of an entry is saved
    #[arg(long)]
    watch: bool,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confinement: ConfinementArgs,
    #[arg(long, visible_alias = "suite", value_name = "PATH")]
    corpus: Option<PathBuf>,

    #[command(flatten)]
    arena: RehearsalArena,

    /// What to call the King, if not by its path.
    #[arg(skip)]
    kings_name: Option<String>,
}

pub fn cmd_compare(args: &CompareArgs, context: Context) -> Result<(), Error> {
    check_out(args.out.as_deref(), args.paths())?;
    if let Some(arena) = args.arena.open(context, SharedCommand::Compare, args.confinement, true)? {
        let arena = arena.playable()?;
        let (king, name) = arena.rival(&args.king)?;
        let entries = args.paths().cloned().collect();
        return CompareArgs { king, entries, kings_name: Some(name), ..args.clone() }
            .run(&*arena.contest);
    }
    let lane = context.lane(&args.lane, SharedCommand::Compare)?.require_duels()?;
    let contest = &*lane.open_rehearsal(Rehearsal {
        options: context.options(SharedCommand::Compare),
        corpus: args.corpus.as_deref(),
        crown: Default::default(),
        confinement: args.confinement,
        is_in_room: false,
        materials: None,
    })?;
    args.run(contest)
}

impl CompareArgs {
    fn run(&self, contest: &dyn DuelContest) -> Result<(), Error> {
        if contest.is_paid() && (self.watch || self.epochs.is_none()) {
            return Err(Error::input(
                "every epoch of this comparison costs money. Give --epochs, and no --watch",
            ));
        }
        runtime::until_interrupted(async {
            if self.watch { self.watch(contest).await } else { self.compare(contest).await }
        })
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.king).chain(&self.entries)
    }

    async fn compare(&self, contest: &dyn DuelContest) -> Result<(), Error> {
        let sides = std::iter::once(Side::King).chain(std::iter::repeat(Side::Challenger));
        let files =
            self.paths().zip(sides).map(|(path, side)| contest.read_to_rehearse(side, path));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let runner = &*contest
            .runner(Role::Rehearse(&Vec::from_iter(files.iter().map(|files| &files.bundle))))
            .await?;
        let name = |path: &PathBuf| path.components().as_path().display().to_string();
        let names = [self.kings_name.clone().unwrap_or_else(|| name(&self.king))]
            .into_iter()
            .chain(self.entries.iter().map(name));
        let root = folder_to_keep(self.out.as_deref(), contest.is_paid())?;
        let output = root
            .clone()
            .or_else(|| contest.scratch_folder())
            .as_deref()
            .map_or(Ok(Output::nowhere()), Output::open)?;
        let bar = TaskBar::new();
        let comparer = Comparer {
            runner,
            shape: contest.shape(),
            contestants: &Vec::from_iter(names.zip(files.iter().map(Contestant::from))),
            seed: &self.seed,
            is_paid: contest.is_paid(),
            cache: contest.is_repeatable().then(|| cache(contest, runner)).flatten(),
            output: &output,
            progress: &bar,
        };
        let stopping = Stopping {
            precision: self.precision.or(self.epochs.is_none().then_some(USUAL_PRECISION)),
            most_epochs: (self.epochs.unwrap_or(MAX_EPOCHS) as usize)
                .min(contest.useful_rounds(&self.seed).unwrap_or(usize::MAX)),
        };
        let saved = comparer
            .run(stopping, |so_far: &Comparison| bar.note(&comparison::progress(so_far)))
            .await;
        drop(bar);
        if saved.is_err() && contest.spent().is_some() {
            terminal::note(
                &(bill::render(contest.spent())
                    + "To go on from here, run it again with the same --out."),
            );
        }
        let saved = saved?;
        if root.is_some() {
            let headlines = Vec::from_iter(
                saved
                    .comparison
                    .entries
                    .iter()
                    .map(|entry| comparison::verdict(&saved.comparison.king, entry)),
            );
            report::of_comparison(
                &saved,
                &headlines,
                runner.referee().reader(),
                contest.shape(),
                &output,
            )?;
        }
        if self.json {
            return bill::print_json(&saved.comparison, contest.spent());
        }
        match root {
            Some(root) => point_to_report(&root),
            None => terminal::note("To see why, add --out DIR, and then run: dethrone explain DIR"),
        }
        terminal::note("");
        terminal::print(&(bill::render(contest.spent()) + &comparison::render(&saved)))
    }

    /// Compares, and begins again whenever an entry changes. A half-saved entry is no reason to stop.
    async fn watch(&self, contest: &dyn DuelContest) -> Result<(), Error> {
        loop {
            let before = self.stamps();
            let changed = async || {
                while self.stamps() == before {
                    tokio::time::sleep(WATCH_PERIOD).await;
                }
            };
            tokio::select! {
                () = changed() => continue,
                compared = self.compare(contest) => match compared {
                    Err(error @ Error::Input(_)) => terminal::note(&format!("error: {error}")),
                    compared => compared?,
                },
            }
            terminal::note("\nWatching for changes. Ctrl-C stops it.");
            changed().await;
        }
    }

    /// The stamp of each file of the entries, apart from hidden ones, bytecode and our own output.
    fn stamps(&self) -> Vec<(PathBuf, Option<Stamp>)> {
        let out = self.out.as_ref().and_then(|out| out.canonicalize().ok());
        let is_watched = |file: &walkdir::DirEntry| {
            let name = file.file_name().to_string_lossy();
            let is_output = file.file_type().is_dir()
                && out.is_some()
                && file.path().canonicalize().ok() == out;
            file.depth() == 0 || !(name.starts_with('.') || name == "__pycache__" || is_output)
        };
        let walked = self.paths().flat_map(|path| {
            WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_watched)
        });
        let files = walked.flatten().filter(|file| !file.file_type().is_dir());
        files.map(|file| (file.path().into(), stamp(file.path()))).collect()
    }
}

/// A file's size, and when it was last written.
type Stamp = (u64, SystemTime);

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}

/// The user's cache of plays, for this binary, this Python and these packages. Without one, all is played.
fn cache(contest: &dyn DuelContest, runner: &dyn AnyRunner) -> Option<PlayCache> {
    let binary = stamp(&std::env::current_exe().ok()?)?;
    let python = runner
        .sandbox_any()
        .map(|sandbox| (sandbox.python().to_string_lossy(), stamp(sandbox.python())));
    let packages =
        Packages::probe(&Vec::from_iter(contest.packages().iter().map(String::as_str))).ok()?;
    let installation =
        json!([binary, python, packages.versions, packages.distributions]).to_string();
    Some(PlayCache::new(user_folders::cache().ok()?.join("plays"), installation))
}

fn parse_precision(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|precision| (0.001..=1.0).contains(precision))
        .ok_or("give a number from 0.001 to 1")
}
