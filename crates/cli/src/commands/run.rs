use std::path::PathBuf;

use clap::Args;
use dethrone_arena::{Arena, Drained, RunOptions};
use dethrone_command::{ArenaArgs, Error, runtime};
use dethrone_engine::{Engine, Executor, Local};
use dethrone_lane::{AnyContest, Registry, Role};
use dethrone_room::RoomExecutor;

use crate::background::BackgroundTask;
use crate::command_line::Context;
use crate::config::{Config, Prepared};
use crate::log::LogFormat;
use crate::workers;

/// As the main thread has, since a background task screens entries.
const STACK_BYTES: usize = 8 << 20;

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
    let config = Config::read(lanes, &args.arena.root)?;
    let Prepared { contract, materials } = config.prepare()?;
    let entropy = config.chain.entropy()?;
    let rooms = config.connect(&contract)?;
    let has_workers = config.workers.url.is_some();
    let tasks = BackgroundTask::of(&config);

    // What could never be played is refused before a contract is recorded for it.
    has_workers.then(workers::require).transpose()?;
    tasks.iter().try_for_each(|task| task.check(&config))?;
    match &config.contest {
        AnyContest::Duels(contest) => contest.check_playable()?,
        AnyContest::Epochs(contest) => contest.begin(&arena.previous_epoch()?)?,
    }
    let running = arena.begin(&contract, &materials, args.void_dealt)?;
    let mut went_well = true;
    for &task in &tasks {
        if !args.drain {
            spawn(task, lanes, args.arena.root.clone())?;
        } else if task == BackgroundTask::Entries {
            went_well &= task.work(&arena, &config, true)?;
        }
    }
    let options = RunOptions {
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
    drop(running);
    super::status::show(&arena, &config.folder, lanes, args.json)?;
    match (stuck, went_well) {
        (0, true) => Ok(()),
        (0, false) => {
            Err(Error::deferred("the chain or the Hub failed. `dethrone status` says how"))
        }
        _ => Err(Error::deferred(format!(
            "{stuck} in the queue cannot play yet. `dethrone status` says why"
        ))),
    }
}

/// Starts a task on a thread of its own. One that cannot go on ends the run, which must not look healthy without it.
fn spawn(task: BackgroundTask, lanes: Registry, root: PathBuf) -> Result<(), Error> {
    let work = move || match crate::catch_bugs(|| {
        task.work(&Arena::open(&root)?, &Config::read(lanes, &root)?, false)
    }) {
        Ok(_) | Err(Error::Interrupted) => {}
        Err(error) => runtime::shut_down(error),
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
    Ok(())
}
