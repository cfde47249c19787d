use std::net::SocketAddr;

use clap::Args;
use dethrone_arena::Arena;
use dethrone_command::{ArenaArgs, Error, runtime};
use dethrone_lane::{ArenaFolder, Registry};
use dethrone_ledger::{MANIFEST, Store};
use dethrone_web::dashboard::{self, Site};

use crate::command_line::Context;

/// Show a competition in a browser, live, and take its uploads. --arena may also be a copy of a ledger, or a published-format store
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone serve --arena my-arena")]
pub struct ServeArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8000")]
    listen: SocketAddr,
}

pub fn cmd_serve(args: &ServeArgs, context: Context) -> Result<(), Error> {
    // A copy of a ledger has no `run` behind it. A confined `serve` sees only the ledger and the inbox.
    let folder = ArenaFolder::at(&args.arena.root);
    let arena = Arena::open(folder.root())
        .ok()
        .filter(|_| folder.settings().exists() || folder.inbox().exists());
    let mut routes =
        dashboard::routes(open_site(&args.arena, context.lanes)?.watching_run(arena.is_some()));
    if let Some(arena) = arena {
        routes = routes.merge(dethrone_inbox::routes(arena)?);
    }
    // Or the first visitor to a duel's page would wait for it.
    let lanes = context.lanes;
    std::thread::spawn(move || {
        lanes.0.iter().filter_map(|lane| lane.duels()).for_each(|lane| lane.warm_up())
    });
    runtime::stopped(runtime::until_interrupted(async {
        Ok(dethrone_net::serve(runtime::listen(args.listen).await?, routes).await)
    }))
}

/// The pages of an arena's ledger, or of the folder itself if that is one.
pub(super) fn open_site(ArenaArgs { root }: &ArenaArgs, lanes: Registry) -> Result<Site, Error> {
    let ledger = [root.clone(), ArenaFolder::at(root).ledger()]
        .into_iter()
        .find(|folder| folder.join(MANIFEST).is_file());
    let ledger = ledger.ok_or_else(|| {
        Error::in_file(
            root,
            "there is no ledger here. Give --arena an arena's folder, or a ledger's",
        )
    })?;
    Store::without_links(&ledger).open(MANIFEST).map_err(|error| Error::in_file(&ledger, error))?;
    Ok(Site::open(&ledger, lanes))
}
