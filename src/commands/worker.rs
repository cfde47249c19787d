use std::convert::Infallible;

use clap::Args;
use dethrone_duel::Lane;
use dethrone_rules::ids;

use crate::config::{ArenaArgs, Config, Setup};
use crate::error::Error;
use crate::lanes::WithLane;
use crate::setup::units::MachineArgs;
use crate::{runtime, terminal, workers};

/// Play an arena's jobs from its NATS queue. --arena needs only a copy of dethrone.toml and the files that it names
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone worker --arena my-arena --devices 0,1")]
pub struct WorkerArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// What results and logs call it. No two workers may share one [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    machine: MachineArgs,
}

struct Work<'a> {
    config: &'a Config,
    name: String,
}

pub fn cmd_worker(args: &WorkerArgs) -> Result<(), Error> {
    let mut config = args.arena.config()?;
    if args.machine.parallel.is_some() || !args.machine.devices.is_empty() {
        if !matches!(config.setup, Setup::Units(_)) {
            return Err(Error::Input(
                "--parallel and --devices are for the units lane. Start more workers instead"
                    .into(),
            ));
        }
        config.machine = args.machine.clone();
    }
    if args.name.as_deref().is_some_and(|name| !ids::is_name(name)) {
        return Err(Error::Input("--name: use ASCII letters, digits, `.`, `_` and `-`".into()));
    }
    let own_name = || {
        format!("{}-{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id())
    };
    let (prepared, work) = (
        config.prepare()?,
        Work { config: &config, name: args.name.clone().unwrap_or_else(own_name) },
    );
    runtime::stopped(runtime::until_interrupted(config.with_lane(&prepared, true, work)))
}

impl WithLane for Work<'_> {
    type Output = Infallible;

    async fn call(self, lane: impl Lane) -> Result<Infallible, Error> {
        let log = |message: &str| {
            let message = serde_json::Value::from(message);
            terminal::note(&format!(
                "time={:.0} worker={} message={message}",
                jiff::Timestamp::now(),
                self.name
            ));
        };
        workers::work(self.config, &lane, self.name.clone(), &log).await
    }
}
