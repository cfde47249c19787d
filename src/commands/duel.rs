use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_bundle::Folder;
use dethrone_duel::{Contestant, Side, Sides};
use dethrone_net::BaseUrl;

use crate::error::Error;
use crate::lanes::LaneName;
use crate::rehearsal::RehearsalArgs;
use crate::setup::SourceArgs;
use crate::setup::rooms::{TrustArgs, parse_url};
use crate::terminal;

/// Rehearse a duel between two entries
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone duel examples/search/king my-agent --seed 7 --out duel-7"
)]
pub struct DuelArgs {
    /// The reigning entry: its folder, or for rank and units also one file
    king: PathBuf,
    /// The entry that wants the crown
    challenger: PathBuf,
    #[command(flatten)]
    rehearsal: RehearsalArgs,
    #[command(flatten)]
    sources: SourceArgs,
    /// Play in this room, with each entry's sealed keys. The other options must match the room's
    #[arg(long, value_name = "URL", conflicts_with_all = ["judge", "parallel"], help_heading = "Trusting a room")]
    room: Option<BaseUrl>,
    /// Allow a room on plain HTTP, which shows the tasks to the network
    #[arg(long, requires = "room", help_heading = "Trusting a room")]
    allow_insecure_room: bool,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn cmd_duel(args: &DuelArgs) -> Result<(), Error> {
    // The transcripts would become part of the entry, and tell it which tasks are deep.
    let out = args.rehearsal.out.as_ref().and_then(|out| out.canonicalize().ok());
    if out.is_some()
        && [&args.king, &args.challenger].iter().any(|entry| entry.canonicalize().ok() == out)
    {
        return Err(Error::Input(
            "--out is an entry's own folder. Give it a folder of its own".into(),
        ));
    }
    let paths = Sides { king: &*args.king, challenger: &*args.challenger };
    let (rehearsal, lane) = (&args.rehearsal, args.rehearsal.lane);
    rehearsal.rank.refuse_outside(lane)?;
    if lane != LaneName::Search && (args.room.is_some() || args.sources.is_for_search()) {
        return Err(Error::Input(
            "rooms, providers, judges and upstream are for the search lane".into(),
        ));
    }
    match lane {
        LaneName::Search => duel_search(args, paths),
        LaneName::Rank => {
            let rank = rehearsal.open_rank(args.sources.corpus.as_deref())?;
            rehearsal.rehearse_rank(&paths.map(|path| rank.playable(path)).transpose()?, &rank)
        }
        LaneName::Units => duel_units(args, paths),
        LaneName::Bench => Err(crate::lanes::not_for_bench()),
    }
}

fn duel_units(args: &DuelArgs, paths: Sides<&Path>) -> Result<(), Error> {
    let suite = args.rehearsal.open_suite(args.sources.corpus.as_deref())?;
    let entries = paths.map(|path| suite.entry(path)).transpose()?;
    for side in Side::BOTH {
        for finding in entries[side].findings(&suite.contest, None) {
            terminal::note(&format!(
                "note: screening the {side} would {}",
                super::check::describe(&finding).trim_end()
            ));
        }
    }
    args.rehearsal.rehearse_units(entries.as_ref().map(|entry| (&entry.files).into()), &suite)
}

fn duel_search(args: &DuelArgs, folders: Sides<&Path>) -> Result<(), Error> {
    if let Some(url) = &args.room {
        if !args.allow_insecure_room {
            parse_url(&url.to_string())
                .map_err(|fault| Error::Input(format!("--room: {fault}")))?;
        }
        args.trust.require_some()?;
    }
    let entries = folders.map(|path| {
        if args.room.is_some() {
            let (bundle, seal) = Folder::to_seal(path)?;
            return Ok((bundle, seal.map(|seal| String::from_utf8_lossy(&seal).into_owned())));
        }
        let folder = Folder::to_run(path, dethrone_search::ENTRYPOINT)?;
        for link in &folder.irregular {
            terminal::note(&format!(
                "note: {} is a link or special file, and is left out",
                path.join(link).display()
            ));
        }
        Ok::<_, Error>((folder.bundle, None))
    });
    let entries = entries.transpose()?;
    let entries = entries.as_ref().map(|(bundle, seal)| Contestant {
        bundle,
        seal: seal.as_deref(),
        attached: &[],
    });
    args.rehearsal.rehearse_search(
        entries,
        &args.sources,
        args.room.as_ref().map(|url| (url, &args.trust)),
    )
}
