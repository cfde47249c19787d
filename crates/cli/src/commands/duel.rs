use std::path::PathBuf;

use clap::Args;
use dethrone_bundle::Folder;
use dethrone_command::Error;
use dethrone_command::terminal::one_line;
use dethrone_lane::{Contestant, Rehearsal, SharedCommand, Sides};
use dethrone_net::BaseUrl;

use crate::command_line::Context;
use crate::recorded_duel::RecordedDuel;
use crate::rehearsal::{RehearsalArgs, check_out};
use crate::remote::RehearsalArena;
use crate::trust::{TrustArgs, parse_url, who_plays_in_rooms};

/// Rehearse a duel between two entries
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone duel king my-agent --seed 7 --out duel-7")]
#[command(mut_arg("arena", |arg| arg.conflicts_with_all(["RuleArgs", "epochs", "attempt", "ledger", "room"])))]
pub struct DuelArgs {
    /// The reigning entry: its folder, or in some lanes one file. With --arena, leave it out to play the arena's King
    king: PathBuf,
    /// The entry that wants the crown
    #[arg(required_unless_present = "arena")]
    challenger: Option<PathBuf>,
    #[command(flatten)]
    rehearsal: RehearsalArgs,
    #[arg(long, visible_alias = "suite", value_name = "PATH")]
    corpus: Option<PathBuf>,

    #[command(flatten)]
    arena: RehearsalArena,

    /// Play the duel of this ledger that has --seed again, with its rule and its deal
    #[arg(long, value_name = "DIR", requires = "seed", conflicts_with_all = ["RuleArgs", "epochs", "attempt"])]
    ledger: Option<PathBuf>,
    /// Play in this room, with each entry's sealed keys. The other options must match the room's
    #[arg(long, value_name = "URL", help_heading = "Trusting a room")]
    room: Option<BaseUrl>,
    /// Allow a room on plain HTTP, which shows the tasks to the network
    #[arg(long, requires = "room", help_heading = "Trusting a room")]
    allow_insecure_room: bool,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn cmd_duel(args: &DuelArgs, context: Context) -> Result<(), Error> {
    check_out(args.rehearsal.out.as_deref(), [&args.king].into_iter().chain(&args.challenger))?;
    let challenger = args.challenger.as_ref().unwrap_or(&args.king);
    if let Some(arena) =
        args.arena.open(context, SharedCommand::Duel, args.rehearsal.confinement, true)?
    {
        let arena = arena.playable()?;
        let (king, kings_name) = match args.challenger {
            Some(_) => (args.king.clone(), args.king.display().to_string()),
            None => arena.rival(challenger)?,
        };
        let paths = Sides { king: &king, challenger };
        let entries =
            Sides::from_fn(|side| arena.contest.read_to_rehearse(side, paths[side])).transpose()?;
        return args.rehearsal.rehearse(
            &*arena.contest,
            entries.as_ref().map(Contestant::from),
            Sides { king: &kings_name, challenger: &challenger.to_string_lossy() },
            None,
            Some(arena.conditions()),
        );
    }
    let paths = Sides { king: &args.king, challenger };
    let lane = context.lane(&args.rehearsal.lane, SharedCommand::Duel)?.require_duels()?;
    if let Some(url) = &args.room {
        if lane.room_credentials().is_none() {
            return Err(Error::input(who_plays_in_rooms(context.lanes)));
        } else if !args.allow_insecure_room {
            parse_url(&url.to_string())
                .map_err(|fault| Error::input(format!("--room: {fault}")))?;
        }
        args.trust.require_some()?;
    }
    let options = context.options(SharedCommand::Duel);
    let recorded = args.ledger.as_ref().zip(args.rehearsal.seed.as_ref());
    let recorded = recorded.map(|(ledger, seed)| RecordedDuel::find(ledger, seed)).transpose()?;
    if let Some(own) =
        recorded.as_ref().map(|duel| &duel.contract.lane).filter(|own| *own != lane.name())
    {
        return Err(Error::input(format!(
            "that duel is of another lane. Add --lane {}",
            one_line(own, 40)
        )));
    }
    let contest = lane.open_rehearsal(Rehearsal {
        materials: recorded.as_ref().map(|duel| &duel.materials[..]),
        ..args.rehearsal.describe(options, args.corpus.as_deref(), args.room.is_some())
    })?;
    let read = |side| {
        if args.room.is_none() {
            return Ok((contest.read_to_rehearse(side, paths[side])?, None));
        }
        let (bundle, seal) = Folder::to_seal(paths[side])?;
        Ok::<_, Error>((
            bundle.into(),
            seal.map(|seal| String::from_utf8_lossy(&seal).into_owned()),
        ))
    };
    let entries = Sides::from_fn(read).transpose()?;
    let entries =
        entries.as_ref().map(|(files, seal)| Contestant { seal: seal.as_deref(), ..files.into() });
    recorded.iter().try_for_each(|duel| duel.check(&*contest, entries))?;
    args.rehearsal.rehearse(
        &*contest,
        entries,
        paths.map(|path| path.to_string_lossy()).as_ref().map(|name| &**name),
        args.room.as_ref().map(|url| (url, &args.trust)),
        recorded.as_ref().map(RecordedDuel::conditions),
    )
}
