use std::path::PathBuf;

use clap::Args;
use dethrone_command::{ArenaArgs, Error, terminal};
use dethrone_web::dashboard;

use super::serve::open_site;
use crate::command_line::Context;

/// Write the dashboard and the ledger as a static site, for any host
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone export site --arena my-arena")]
pub struct ExportArgs {
    /// A new or empty folder, or an earlier export
    out: PathBuf,
    #[command(flatten)]
    arena: ArenaArgs,
}

pub fn cmd_export(args: &ExportArgs, context: Context) -> Result<(), Error> {
    let pages = dashboard::export(&open_site(&args.arena, context.lanes)?, &args.out)?;
    terminal::print(&format!(
        "Wrote {pages} pages. Start at {}\n",
        args.out.join("index.html").display()
    ))
}
