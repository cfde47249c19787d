use std::path::PathBuf;

use clap::Args;
use dethrone_bundle::is_ignored_file;
use dethrone_command::{Error, terminal};
use dethrone_lane::SharedCommand;

use crate::command_line::{Context, LaneArg};

/// Print the digest that names an entry, and that its seal is bound to
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone digest my-agent")]
pub struct DigestArgs {
    dir: PathBuf,
    #[command(flatten)]
    lane: LaneArg,
}

pub fn cmd_digest(args: &DigestArgs, context: Context) -> Result<(), Error> {
    let lane = context.lane(&args.lane, SharedCommand::Digest)?.require_duels()?;
    let bundle = lane.read_to_digest(&args.dir, context.options(SharedCommand::Digest))?;
    if let Some((path, _)) = bundle.files().find(|(path, _)| path.split('/').any(is_ignored_file)) {
        terminal::note(&format!(
            "note: {path} counts in the digest. If it is not part of the entry, delete it before sealing"
        ));
    }
    terminal::print(&format!("{}\n", bundle.digest()))
}
