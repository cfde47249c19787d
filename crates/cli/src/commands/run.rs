use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use dethrone_arena::{Arena, Drained, RunOptions};
use dethrone_command::{ArenaArgs, Error, input, runtime};
use dethrone_engine::{Engine, Executor, Local};
use dethrone_inbox::Inbox;
use dethrone_lane::{AnyContest, Registry, Role};
use dethrone_room::RoomExecutor;

use crate::announcer::Announcer;
use crate::background::BackgroundTask;
use crate::command_line::Context;
use crate::config::{Config, Parsed};
use crate::log::LogFormat;
use crate::uploads::{self, Postponed};
use crate::workers;

/// As the main thread has, since a background task screens entries.
const STACK_BYTES: usize = 8 << 20;

/// How often the inbox is looked at.
const INBOX_POLL: Duration = Duration::from_millis(100);

/// Play the queue, oldest first, and record everything. It can be stopped at any moment
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone run --arena my-arena --drain")]
pub struct RunArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// Stop when nothing is left to play, and print the status. A local arena of epochs ends its open
    /// one. Exits with 3 if an entry is parked or awaits a reseal
    #[arg(long)]
    drain: bool,
    /// With --drain, print the status as one JSON document
    #[arg(long, requires = "drain")]
    json: bool,
    /// Go on even if changed settings void a duel that rooms have begun to play
    #[arg(long)]
    void_dealt: bool,
    /// A checkpoint that the arena has published. Give it after a restore, and a ledger that is behind it is refused
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// The form of each line of the log, which goes to standard error
    #[arg(long, value_enum, default_value = "text")]
    pub log_format: LogFormat,
}

pub fn cmd_run(args: &RunArgs, context: Context) -> Result<(), Error> {
    match run(args, context.lanes) {
        // That is how a service is stopped.
        Err(Error::Interrupted) if !args.drain => Ok(()),
        other => other,
    }
}

fn run(args: &RunArgs, lanes: Registry) -> Result<(), Error> {
    let arena = Arena::open(&args.arena.root)?;
    let settings = input::read_text(&arena.folder().settings(), 1)?;
    let config = Parsed::of(lanes, arena.folder(), &settings, None).whole()?;
    let prepared = config.prepare()?;
    let contract = &prepared.contract;
    let entropy = config.chain.entropy()?;
    let rooms = config.connect(contract)?;
    let has_workers = config.workers.url.is_some();
    let tasks = BackgroundTask::of(&config);

    // What could never be played is refused before a contract is recorded for it.
    has_workers.then(workers::require).transpose()?;
    tasks.iter().try_for_each(|task| task.check(&config))?;
    match &config.contest {
        AnyContest::Duels(contest) => contest.check_playable()?,
        AnyContest::Epochs(contest) => contest.begin(&arena.previous_epoch()?)?,
    }
    if let Some(path) = &args.checkpoint {
        arena.check_continues(&super::verify::read_checkpoint(path)?)?;
    }
    super::mirror::check_not_behind(&arena, &config)?;
    let running = prepared.begin(&arena, args.void_dealt)?;
    let mut went_well = true;
    for &task in &tasks {
        if !args.drain {
            spawn(&args.arena.root, move |arena| {
                task.work(arena, &Config::read(lanes, arena.folder().root())?, false).map(drop)
            })?;
        } else if task == BackgroundTask::Entries {
            went_well &= task.work(&arena, &config, true)?;
        }
    }
    // A proof that came while nothing ran must be on the board before its epoch is ended.
    // And an entry that met a season's deadline must be queued before any that did not.
    if args.drain || config.lane.duels().is_none() || contract.season.ends.is_some() {
        went_well &= uploads::answer_all(&arena, &config, &mut Postponed::default())?;
    }
    if !args.drain {
        let has_board = config.lane.duels().is_none();
        spawn(&args.arena.root, move |arena| answer_uploads(arena, lanes, &settings, has_board))?;
        if let Some(url) = config.public.webhook() {
            spawn(&args.arena.root, move |arena| Announcer::new(arena, lanes, url)?.work())?;
        }
    }
    // An upload that a drain has not answered by now is held up by a fault.
    let oldest_upload = || {
        Some(
            Inbox::of(arena.folder()).all_waiting().ok().filter(|_| !args.drain)?.first()?.received,
        )
    };
    let options = RunOptions {
        oldest_upload: &oldest_upload,
        queue: config.queue,
        drain: args.drain,
        tries_entries: config.tries_entries_on_workers(),
    };
    let Drained { stuck } = runtime::until_interrupted(async {
        let contest = match &config.contest {
            AnyContest::Duels(contest) => contest,
            AnyContest::Epochs(contest) => {
                arena.run_epochs(&running, &*contest.settler(args.drain).await?, options).await?;
                return Ok(Drained { stuck: 0 });
            }
        };
        let runner = &*contest.runner(if has_workers { Role::Score } else { Role::Play }).await?;
        let executor: Box<dyn Executor> = match rooms {
            Some(rooms) => {
                Box::new(RoomExecutor { runner, rooms, labels: contract.labels.clone() })
            }
            None if has_workers => Box::new(workers::executor(&config, &arena, runner).await?),
            None => Box::new(Local(runner)),
        };
        Ok(arena.run(&running, Engine { runner, executor: &*executor }, &*entropy, options).await?)
    })?;
    for task in tasks.into_iter().filter(|task| *task != BackgroundTask::Entries) {
        went_well &= task.work(&arena, &config, true)?;
    }
    uploads::publish_board(&config)?;
    if let Some(url) = config.public.webhook() {
        went_well &= Announcer::new(&arena, lanes, url)?.catch_up(Duration::ZERO)?;
    }
    drop(running);
    super::status::show(&arena, lanes, args.json)?;
    match (stuck, went_well) {
        (0, true) => Ok(()),
        (0, false) => Err(Error::deferred(
            "the chain, the Hub, the webhook or an upload failed. `dethrone status` says how",
        )),
        _ => Err(Error::deferred(format!(
            "{stuck} in the queue cannot play yet. `dethrone status` says why"
        ))),
    }
}

/// Answers uploads until the process ends, under the `settings` that the run began with.
fn answer_uploads(
    arena: &Arena,
    lanes: Registry,
    settings: &str,
    has_board: bool,
) -> Result<(), Error> {
    let runtime = runtime::Foreground::new()?;
    let inbox = Inbox::of(arena.folder());
    // A second copy of a large collection is loaded only once it is needed.
    let config = loop {
        if has_board || inbox.count() > 0 {
            let opened = Parsed::of(lanes, arena.folder(), settings, None).whole();
            arena.set_health("inbox", opened.as_ref().err());
            if let Ok(config) = opened {
                break config;
            }
            runtime.sleep(100 * INBOX_POLL)?;
        }
        runtime.sleep(INBOX_POLL)?;
    };
    let mut postponed = Postponed::default();
    loop {
        uploads::answer_all(arena, &config, &mut postponed)?;
        arena.set_health("board", uploads::publish_board(&config).err());
        runtime.sleep(if has_board { 5 * INBOX_POLL } else { INBOX_POLL })?;
    }
}

/// Starts `work` on a thread of its own. If it cannot go on it ends the run, which must not look healthy without it.
fn spawn(
    root: &Path,
    work: impl FnOnce(&Arena) -> Result<(), Error> + Send + 'static,
) -> Result<(), Error> {
    let arena = Arena::open(root)?;
    let work = move || match crate::catch_bugs(|| work(&arena)) {
        Ok(()) | Err(Error::Interrupted) => {}
        Err(error) => runtime::shut_down(error),
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
    Ok(())
}
