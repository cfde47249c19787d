use clap::{Args, ValueEnum};
use dethrone_arena::{Arena, Drained, LEDGER, Note, RunOptions};
use dethrone_duel::Lane;
use dethrone_ledger::Store;
use dethrone_room::{InRooms, Rooms};
use dethrone_rules::canonical;
use serde_json::json;

use crate::config::{ArenaArgs, Config, Setup};
use crate::epochs::BenchStep;
use crate::error::Error;
use crate::lanes::WithLane;
use crate::setup::bench::{OpenBench, deferred};
use crate::{runtime, terminal, workers};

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
    let (mut arena, config, format) = (args.arena.open()?, args.arena.config()?, args.log_format);
    arena.log = Box::new(move |note| terminal::note(&format.line(note)));
    let prepared = config.prepare()?;
    let contract = &prepared.contract;
    let options = RunOptions {
        contract,
        materials: &prepared.materials,
        queue: config.queue,
        drain: args.drain,
        void_dealt: args.void_dealt,
    };
    let run = async {
        if let Setup::Bench(bench) = &config.setup {
            return run_epochs(&arena, &config, bench, options).await;
        }
        let run = Run { arena: &arena, config: &config, rooms: config.connect(contract)?, options };
        config.with_lane(&prepared, config.workers.url.is_none(), run).await
    };
    let Drained { stuck, .. } = match runtime::until_interrupted(run) {
        // That is how a service is stopped.
        Err(Error::Interrupted) if !args.drain => return Ok(()),
        other => other?,
    };
    super::status::show(&arena, args.json)?;
    match stuck {
        0 => Ok(()),
        _ => Err(Error::Deferred(format!(
            "DEFERRED: {stuck} in the queue cannot play yet. `dethrone status` says why."
        ))),
    }
}

async fn run_epochs(
    arena: &Arena,
    config: &Config,
    bench: &OpenBench,
    options: RunOptions<'_>,
) -> Result<Drained, Error> {
    let workspace = Arena::workspace(&config.root)?;
    bench.begin(&arena.before()?).await?;
    let step = BenchStep {
        equipped: &bench.equip(Some(workspace.join("collateral"))).await?,
        ledger: Store::at(config.root.join(LEDGER)),
        notebooks: workspace.join("epochs"),
        closes: options.drain.into(),
    };
    arena.run_epochs(&step, options).await?.map_err(deferred)?;
    Ok(Drained { stuck: 0, in_review: 0 })
}

struct Run<'a> {
    arena: &'a Arena,
    config: &'a Config,
    rooms: Option<Rooms>,
    options: RunOptions<'a>,
}

impl WithLane for Run<'_> {
    type Output = Drained;

    async fn call(self, lane: impl Lane) -> Result<Drained, Error> {
        let (Self { arena, config, rooms, options }, entropy) = (self, &dethrone_chain::Local);
        Ok(if let Some(rooms) = rooms {
            let labels = options.contract.labels.clone();
            arena.run(&InRooms { lane, rooms, labels }, entropy, options).await?
        } else if config.workers.url.is_some() {
            arena.run(&workers::hand_over(config, arena, lane).await?, entropy, options).await?
        } else {
            arena.run(&lane, entropy, options).await?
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
