use clap::{Args, ValueEnum};
use dethrone_arena::{Arena, Contract, Drained, LEDGER, Note, RunOptions, Running};
use dethrone_chain::Entropy;
use dethrone_duel::Lane;
use dethrone_ledger::Store;
use dethrone_room::{InRooms, Rooms};
use dethrone_rules::canonical;
use serde_json::json;

use crate::chores::Chore;
use crate::config::{ArenaArgs, Config, Setup};
use crate::epochs::BenchStep;
use crate::error::Error;
use crate::lanes::WithLane;
use crate::setup::bench::OpenBench;
use crate::{runtime, terminal, workers};

/// As the main thread has, since a chore screens entries.
const STACK_BYTES: usize = 8 << 20;

/// Play the queue, oldest first, and record everything. It can be stopped at any moment
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone run --arena my-arena --drain")]
pub struct RunArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// Stop when nothing is left to play, and print the status. A local bench arena ends its open epoch. Exits with 3 if an entry is parked or awaits a reseal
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
    log_format: LogFormat,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum LogFormat {
    /// name=value pairs
    Text,
    Json,
}

pub fn cmd_run(args: &RunArgs) -> Result<(), Error> {
    match run(args) {
        // That is how a service is stopped.
        Err(Error::Interrupted) if !args.drain => Ok(()),
        other => other,
    }
}

fn run(args: &RunArgs) -> Result<(), Error> {
    let (arena, config) = open(&args.arena, args.log_format)?;
    let (prepared, chores) = (config.prepare()?, Chore::of(&config));
    let (entropy, rooms) = (config.chain.entropy()?, config.connect(&prepared.contract)?);
    config.check_playable()?;
    chores.iter().try_for_each(|chore| chore.check(&config))?;
    if let Setup::Bench(bench) = &config.setup {
        bench.begin(&arena.before()?)?;
    }
    let running = arena.begin(&prepared.contract, &prepared.materials, args.void_dealt)?;
    let mut went_well = true;
    for &chore in &chores {
        if !args.drain {
            spawn(chore, args)?;
        } else if chore == Chore::Entries {
            went_well &= chore.work(&arena, &config, true)?;
        }
    }
    let options = RunOptions { queue: config.queue, drain: args.drain };
    let run = Run {
        arena: &arena,
        config: &config,
        running: &running,
        contract: &prepared.contract,
        entropy: &*entropy,
        rooms,
        options,
    };
    let Drained { stuck } = runtime::until_interrupted(async {
        match &config.setup {
            Setup::Bench(bench) => run.epochs(bench).await,
            _ => config.with_lane(&prepared, config.workers.url.is_none(), run).await,
        }
    })?;
    for chore in chores.into_iter().filter(|chore| *chore != Chore::Entries) {
        went_well &= chore.work(&arena, &config, true)?;
    }
    drop(running);
    super::status::show(&arena, args.json)?;
    match (stuck, went_well) {
        (0, true) => Ok(()),
        (0, false) => Err(Error::Deferred(
            "DEFERRED: the chain or the Hub failed. `dethrone status` says how.".into(),
        )),
        _ => Err(Error::Deferred(format!(
            "DEFERRED: {stuck} in the queue cannot play yet. `dethrone status` says why."
        ))),
    }
}

fn open(args: &ArenaArgs, format: LogFormat) -> Result<(Arena, Config), Error> {
    let mut arena = args.open()?;
    arena.log = Box::new(move |note| terminal::note(&format.line(note)));
    Ok((arena, args.config()?))
}

/// A chore that cannot go on ends the run, which must not look healthy without it.
fn spawn(chore: Chore, args: &RunArgs) -> Result<(), Error> {
    let (place, format) = (ArenaArgs { root: args.arena.root.clone() }, args.log_format);
    let work = move || {
        let worked = std::panic::catch_unwind(|| {
            open(&place, format).and_then(|(arena, config)| chore.work(&arena, &config, false))
        });
        match worked {
            Ok(Err(Error::Interrupted)) => return,
            Ok(Err(error)) => _ = error.report(),
            _ => {}
        }
        std::process::exit(2);
    };
    Ok(std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)?)
}

struct Run<'a> {
    arena: &'a Arena,
    config: &'a Config,
    running: &'a Running,
    contract: &'a Contract,
    entropy: &'a dyn Entropy,
    rooms: Option<Rooms>,
    options: RunOptions,
}

impl Run<'_> {
    async fn epochs(self, bench: &OpenBench) -> Result<Drained, Error> {
        let (Self { arena, config, running, options, .. }, workspace) =
            (&self, Arena::workspace(&self.config.root)?);
        let step = BenchStep {
            equipped: &bench.equip(Some(&workspace)).await?,
            ledger: Store::at(config.root.join(LEDGER)),
            notebooks: workspace.join("epochs"),
            closes: options.drain.into(),
        };
        arena.run_epochs(running, &step, *options).await.map_err(Error::outage)?;
        Ok(Drained { stuck: 0 })
    }
}

impl WithLane for Run<'_> {
    type Output = Drained;

    async fn call(self, lane: impl Lane) -> Result<Drained, Error> {
        let Self { arena, config, running, contract, entropy, rooms, options } = self;
        Ok(if let Some(rooms) = rooms {
            arena
                .run(
                    running,
                    &InRooms { lane, rooms, labels: contract.labels.clone() },
                    entropy,
                    options,
                )
                .await?
        } else if config.workers.url.is_some() {
            arena
                .run(running, &workers::hand_over(config, arena, lane).await?, entropy, options)
                .await?
        } else {
            arena.run(running, &lane, entropy, options).await?
        })
    }
}

impl LogFormat {
    fn line(self, note: &Note) -> String {
        if let Self::Json = self {
            return canonical::compact(note).unwrap_or_default();
        }
        let fields = json!(note);
        let pairs = ["time", "level", "event", "seq", "entrant", "message"].into_iter().filter_map(
            |name| {
                let value = fields.get(name)?;
                Some(format!(
                    "{name}={}",
                    value
                        .as_str()
                        .filter(|_| name != "message")
                        .map_or_else(|| value.to_string(), str::to_owned)
                ))
            },
        );
        Vec::from_iter(pairs).join(" ")
    }
}
