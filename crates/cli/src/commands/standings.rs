use clap::Args;
use dethrone_command::{ArenaPlace, Error, terminal};
use dethrone_ledger::Record;
use dethrone_protocol::LeaderboardRow;
use dethrone_web::dashboard::SeasonTable;

use crate::remote::LedgerCopy;
use crate::scoreboard::tabulate;

/// List each entrant's best entry, crowns, time on the throne and share
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone standings --arena my-arena --csv")]
pub struct StandingsArgs {
    /// The arena's address, or the folder that `dethrone init` made
    #[arg(long, value_name = "URL|DIR", default_value = ".")]
    arena: ArenaPlace,

    /// Show this season [default: the open one, or until that has a verdict the last that closed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    season: Option<u32>,

    /// Print them as CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    /// Print them as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_standings(args: &StandingsArgs) -> Result<(), Error> {
    let copy = LedgerCopy::open(&args.arena)?;
    let state = &copy.state;
    let open = state.seasons_closed() + 1;
    let season = args
        .season
        .unwrap_or(SeasonTable::usual_season(&state.leaderboard, state.seasons_closed()));
    let table = match season.cmp(&open) {
        std::cmp::Ordering::Greater => {
            return Err(Error::input(format!("--season: the open season is {open}")));
        }
        std::cmp::Ordering::Equal => SeasonTable {
            season,
            closed_at: None,
            ends: state.season_ends(),
            standings: state.leaderboard_at(jiff::Timestamp::now().into()),
        },
        std::cmp::Ordering::Less => {
            let seen = std::cell::Cell::new(0);
            let closes_it = |record: &Record| {
                record.kind == "season" && seen.replace(seen.get() + 1) + 1 == season
            };
            let record = copy
                .arena
                .store()
                .find(0, closes_it)?
                .ok_or_else(|| Error::bug("a closed season has no record"))?;
            SeasonTable::closed(&copy.event(&record)?)
        }
    };
    match (args.json, args.csv) {
        (true, _) => terminal::print_json(&table),
        (_, true) => terminal::print(&table.to_csv()),
        _ => terminal::print(&render(&table)),
    }
}

fn render(table: &SeasonTable) -> String {
    if table.standings.is_empty() {
        return format!("{}: nobody has played yet.\n", table.title());
    }
    let row = |row: &LeaderboardRow| {
        let [lead, interval, king] = SeasonTable::lead_in_words(row);
        let digest = row.best.as_ref().map_or("", |best| &best.digest[..12]).into();
        let throne = SeasonTable::throne_in_words(row);
        [
            row.entrant.clone(),
            format!("{:.1}%", row.share * 100.0),
            row.crowns.to_string(),
            throne,
            digest,
            lead,
            interval,
            king,
        ]
    };
    let header = [
        "entrant",
        "share",
        "crowns",
        "on the throne",
        "best entry",
        "lead",
        "95% interval",
        "over",
    ];
    format!(
        "{}\n{}\n{}\n",
        table.title(),
        tabulate(header, table.standings.iter().map(row)),
        SeasonTable::NOTE
    )
}
