use clap::Args;
use dethrone_arena::Arena;
use dethrone_command::{ArenaArgs, Error, terminal};
use dethrone_protocol::files::Standings;

use crate::command_line::Context;
use crate::config::Config;

/// Show who an arena's season pays, or close it and begin the next
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone season --close --arena my-arena")]
pub struct SeasonArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// Put the standings on record. Entries that are still open belong to the next season
    #[arg(long)]
    close: bool,
    /// Also publish the collection's queries and judgments, for good, so that anyone can check its duels
    #[arg(long, requires = "close")]
    reveal: bool,
    /// Print the standings as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_season(args: &SeasonArgs, context: Context) -> Result<(), Error> {
    let arena = Arena::open(&args.arena.root)?;
    let standings = if args.close {
        let judgments = args.reveal.then(|| judgments(args, &arena, context)).transpose()?;
        arena.close_season(judgments.as_ref().map(String::as_bytes))?
    } else {
        arena.state()?.season_payout().ok_or_else(|| Error::input("this lane has no seasons"))?
    };
    if args.json {
        terminal::print_json(&standings)
    } else {
        terminal::print(&render(&standings, args.close, arena.state()?.lane_share()))
    }
}

fn judgments(args: &SeasonArgs, arena: &Arena, context: Context) -> Result<String, Error> {
    let config = Config::read(context.lanes, &args.arena.root)?;
    let judgments = config
        .duels()?
        .private_materials()
        .ok_or_else(|| Error::input("only a collection has judgments to reveal"))?;
    // Or the next season's judgments would be given away.
    if arena.status()?.contract.map(|contract| contract.materials_sha256)
        != Some(config.prepare()?.contract.materials_sha256)
    {
        return Err(Error::input(format!(
            "[{}] differs from the contract in force. Restore it, to reveal what was played",
            config.lane.name()
        )));
    }
    Ok(judgments)
}

fn render(
    Standings { number, bench_version, places }: &Standings,
    is_closed: bool,
    lane_share: f64,
) -> String {
    let title = format!("Season {number}, {}", if is_closed { "now closed" } else { "so far" });
    if places.is_empty() {
        return format!("{title}: nobody has won in it.\n");
    }
    let version =
        bench_version.map_or(String::new(), |version| format!(", on benchmark version {version}"));
    let width = places.iter().map(|place| place.entrant.len()).max().unwrap_or(0);
    let rows = places.iter().map(|place| {
        format!(
            "  {:>5.1}%  {:width$}{}{}\n",
            place.share * lane_share * 100.0,
            place.entrant,
            place.score.map_or(String::new(), |score| format!("  {score:.4}")),
            terminal::hash_if_verbose(&place.digest)
        )
    });
    format!("{title}{version}:\n{}", rows.collect::<String>())
}
