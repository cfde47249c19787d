use clap::Args;
use dethrone_command::{ArenaArgs, Error, runtime};
use dethrone_lane::{Role, SharedCommand};
use dethrone_rules::ids;

use crate::command_line::Context;
use crate::config::Parsed;
use crate::workers;

/// Play an arena's jobs from its NATS queue. --arena needs only a copy of dethrone.toml and the files that it names
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone worker --arena my-arena")]
pub struct WorkerArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// What results and logs call it. No two workers may share one [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
}

impl WorkerArgs {
    pub fn name(&self) -> String {
        let own = || {
            format!(
                "{}-{}",
                rustix::system::uname().nodename().to_string_lossy(),
                std::process::id()
            )
        };
        self.name.clone().unwrap_or_else(own)
    }
}

pub fn cmd_worker(args: &WorkerArgs, context: Context) -> Result<(), Error> {
    let config = Parsed::read(
        context.lanes,
        &args.arena.root,
        Some(context.options(SharedCommand::Worker)),
    )?
    .whole()?;
    if let Some((option, owner)) = context.foreign_option(config.lane, SharedCommand::Worker) {
        return Err(Error::input(format!(
            "--{option} is for the {owner} lane. Start more workers instead"
        )));
    } else if args.name.as_deref().is_some_and(|name| !ids::is_name(name)) {
        return Err(Error::input("--name: use ASCII letters, digits, `.`, `_` and `-`"));
    }
    // A worker refuses the settings that its arena would.
    config.duels()?.terms()?;
    runtime::stopped(runtime::until_interrupted(async {
        let runner = config.duels()?.runner(Role::Play).await?;
        workers::work(&config, &*runner, args.name()).await
    }))
}
