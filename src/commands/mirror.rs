use clap::Args;
use dethrone_arena::{Mirror, MirrorError};
use dethrone_rules::ids::is_repo;

use crate::config::ArenaArgs;
use crate::error::Error;
use crate::{runtime, terminal};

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

pub fn cmd_mirror(args: &MirrorArgs) -> Result<(), Error> {
    let (arena, settings) = (args.arena.open()?, args.arena.config()?.hub);
    let hub = settings.open(None)?;
    let name = args
        .dataset
        .as_ref()
        .or(settings.mirror.as_ref())
        .map(|name| name.trim_start_matches("hf:"))
        .filter(|name| is_repo(name));
    let name = name.ok_or_else(|| {
        Error::Input("give a dataset, as owner/name, or set `mirror` in [hub]".into())
    })?;
    let revision = runtime::until_interrupted(async {
        Mirror::new(&*hub, name).push(&arena).await.map_err(|error| match error {
            MirrorError::Outage(outage) => Error::outage(outage),
            MirrorError::Refused(reason) => Error::Untrusted(reason),
        })
    })?;
    terminal::print(&format!(
        "Mirrored. Anyone can check it:\n  dethrone verify hf:{name}@{revision} --key {}\n",
        arena.public_key()
    ))
}
