use clap::Args;
use dethrone_arena::Arena;
use dethrone_command::{ArenaArgs, Error, runtime, terminal};
use dethrone_rules::ids::is_repo;
use dethrone_subnet::{Mirror, MirrorError};

use crate::command_line::Context;
use crate::config::Config;

/// Copy the ledger to a public dataset on the Hugging Face Hub, with HF_TOKEN. Exits with 1 if that holds another history
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone mirror owner/ledger --arena my-arena")]
pub struct MirrorArgs {
    /// [default: the `mirror` of [hub]]
    #[arg(value_name = "OWNER/NAME")]
    dataset: Option<String>,
    #[command(flatten)]
    arena: ArenaArgs,
}

pub fn cmd_mirror(args: &MirrorArgs, context: Context) -> Result<(), Error> {
    let arena = Arena::open(&args.arena.root)?;
    let settings = Config::read(context.lanes, &args.arena.root)?.hub;
    let hub = settings.open(None)?;
    let name = args
        .dataset
        .as_ref()
        .or(settings.mirror.as_ref())
        .map(|name| name.trim_start_matches("hf:"))
        .filter(|name| is_repo(name));
    let name = name
        .ok_or_else(|| Error::input("give a dataset, as owner/name, or set `mirror` in [hub]"))?;
    let revision =
        runtime::until_interrupted(async { Ok(Mirror::new(&*hub, name).push(&arena).await?) })?;
    terminal::print(&format!(
        "Mirrored. Anyone can check it:\n  dethrone verify hf:{name}@{revision} --key {}\n",
        arena.public_key()
    ))
}

/// Refuses a ledger that is behind its mirror. An outage stops only an arena that was copied or restored.
pub(super) fn check_not_behind(arena: &Arena, config: &Config) -> Result<(), Error> {
    let Some(name) = &config.hub.mirror else { return Ok(arena.set_mirrored(false)?) };
    let hub = config.hub.open(None)?;
    match runtime::until_interrupted(async { Ok(Mirror::new(&*hub, name).inspect(arena).await) })? {
        Ok(()) => Ok(arena.set_mirrored(true)?),
        Err(MirrorError::Outage(_)) if !arena.is_unchecked_copy() => Ok(()),
        Err(error) => Err(error.into()),
    }
}
