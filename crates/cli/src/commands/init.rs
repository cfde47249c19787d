use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_arena::Arena;
use dethrone_command::terminal::{self, shell_word};
use dethrone_command::{Error, input};
use dethrone_lane::{ArenaFolder, Lane};
use dethrone_protocol::Registration;

use crate::command_line::{Context, LaneArg};
use crate::config::{self, Parsed};
use crate::{arenas, own_copy};

/// Start a competition: its settings, a signing key and a ledger. It works at once, offline
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone init my-arena")]
pub struct InitArgs {
    dir: PathBuf,
    #[command(flatten)]
    lane: LaneArg,
    #[arg(long, visible_alias = "suite", value_name = "PATH")]
    corpus: Option<PathBuf>,

    /// Who may enter over HTTP under a new name: invite, open or closed
    #[arg(long, value_name = "WHO", value_parser = input::word::<Registration>, default_value = "invite")]
    registration: Registration,
}

pub fn cmd_init(args: &InitArgs, context: Context) -> Result<(), Error> {
    Arena::require_new(&args.dir)?;
    let lane = context.named(&args.lane)?;
    let settings_for = |corpus: Option<&Path>| {
        Ok::<_, Error>(config::template(
            lane,
            &lane.new_settings(&args.dir, corpus)?,
            args.registration,
        ))
    };
    let copy = |corpus: &PathBuf| {
        // Any fault is reported in the user's own file, before a copy is made.
        let settings = settings_for(Some(&std::path::absolute(corpus)?))?;
        Parsed::of(context.lanes, &ArenaFolder::at(&args.dir), &settings, None)
            .whole()?
            .prepare()?;
        own_copy::make(lane, corpus, &args.dir)
    };
    let settings = settings_for(args.corpus.as_ref().map(copy).transpose()?.as_deref())?;
    let (arena, config) = arenas::create(context.lanes, &ArenaFolder::at(&args.dir), &settings)?;
    let enter = match lane {
        Lane::Duels(_) => "submit ENTRY --entrant",
        Lane::Epochs(plugin) => plugin.guide().enter,
    };
    let folder = shell_word(&args.dir);
    let invite = if args.registration == Registration::Invite {
        format!("  dethrone invite --arena {folder}\n")
    } else {
        String::new()
    };
    terminal::print(&format!(
        "Made an offline arena. Its settings are in {}, and only its ledger folder is public.\n\
         Give auditors its public key:\n  {}\n\n\
         Next:\n  dethrone {enter} NAME --arena {folder}\n  dethrone run --arena {folder}\n\
         To let others enter from their own machines:\n  dethrone serve --arena {folder}\n{invite}",
        config.folder.settings().display(),
        arena.public_key(),
    ))
}
