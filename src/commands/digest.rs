use std::path::PathBuf;

use clap::Args;
use dethrone_bundle::{Folder, is_dropping};
use dethrone_rank::MAX_ENTRY_MIB;

use crate::error::Error;
use crate::lanes::LaneName;
use crate::setup::units::OpenSuite;
use crate::terminal;

/// Print the digest that names an entry, and that its seal is bound to
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone digest my-agent")]
pub struct DigestArgs {
    dir: PathBuf,
    /// The kind of contest
    #[arg(long, value_enum, default_value = "search")]
    lane: LaneName,
    /// For units, the suite [default: built in]
    #[arg(long, value_name = "PATH")]
    suite: Option<PathBuf>,
}

pub fn cmd_digest(args: &DigestArgs) -> Result<(), Error> {
    let bundle = match args.lane {
        LaneName::Units => {
            OpenSuite::at(args.suite.as_deref(), &Default::default())?
                .entry(&args.dir)?
                .files
                .bundle
        }
        LaneName::Rank => dethrone_rank::entry::read(&args.dir, MAX_ENTRY_MIB)?.bundle,
        LaneName::Bench => return Err(crate::lanes::not_for_bench()),
        LaneName::Search => Folder::to_digest(&args.dir)?,
    };
    if let Some((path, _)) = bundle.files().find(|(path, _)| path.split('/').any(is_dropping)) {
        terminal::note(&format!(
            "note: {path} counts in the digest. If it is not part of the entry, delete it before sealing"
        ));
    }
    terminal::print(&format!("{}\n", bundle.digest()))
}
