//! A season's standings, as a page, as JSON and as CSV.

use askama::Template;
use dethrone_ledger::Store;
use dethrone_protocol::files::{CHAMPIONS, ChampionsFile};
use dethrone_protocol::{Event, Leaderboard, LeaderboardRow, Time};
use serde::Serialize;

use super::history::entrant_id;
use super::route::Route;
use super::{Frame, Site, problem, to_html, words};

/// The JSON and the CSV have them all.
const ROWS_SHOWN: usize = 500;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Every entrant's row in one season.
#[derive(Debug, Serialize)]
pub struct SeasonTable {
    /// The season's number, from 1.
    pub season: u32,
    /// When it closed, if it has.
    pub closed_at: Option<Time>,
    /// Its deadline, while it is open and has one.
    pub ends: Option<Time>,
    /// The rows, best first.
    pub standings: Vec<LeaderboardRow>,
}

#[derive(Template)]
#[template(path = "dashboard/standings.html")]
struct Page {
    frame: Frame,
    table: SeasonTable,
    seasons: u32,
    has_epochs: bool,
}

impl SeasonTable {
    /// How to read the leads.
    pub const NOTE: &str = "A best entry is the last that took the crown, or else the one with the highest lead. Each lead is over the King \
        that it met, so leads over different Kings cannot be compared.";

    /// The season that people mean when they name none: the open one, or until that has a verdict the one before.
    pub fn usual_season(open: &Leaderboard, seasons_closed: u32) -> u32 {
        if open.is_empty() { seasons_closed.max(1) } else { seasons_closed + 1 }
    }

    /// The table in the event that closed a season. An event without every row still has the paid places.
    pub fn closed(event: &Event) -> Self {
        let places = event.season.iter().flat_map(|payout| &payout.places);
        let paid = || {
            Leaderboard::default()
                .table(places.map(|place| (&*place.entrant, place.share)), event.finished_at)
        };
        Self {
            season: event.season.as_ref().map_or(0, |payout| payout.number),
            closed_at: Some(event.finished_at),
            ends: None,
            standings: event.leaderboard.clone().unwrap_or_else(paid),
        }
    }

    /// Which season it is, and whether it is open.
    pub fn title(&self) -> String {
        let at = |time: Time| words::moment(&time.to_string());
        match (self.closed_at, self.ends) {
            (Some(time), _) => format!("Season {}, which closed at {} UTC", self.season, at(time)),
            (None, Some(time)) => {
                format!("Season {} so far, which takes entries until {} UTC", self.season, at(time))
            }
            (None, None) => format!("Season {} so far", self.season),
        }
    }

    /// The lead of a row's best entry, its interval, and whom it is over. Each is empty if there is none.
    pub fn lead_in_words(row: &LeaderboardRow) -> [String; 3] {
        let Some(best) = &row.best else { return Default::default() };
        [
            best.lead.map_or(String::new(), |lead| format!("{lead:+.3}")),
            best.low
                .zip(best.high)
                .map_or(String::new(), |(low, high)| format!("{low:+.3} to {high:+.3}")),
            best.king.clone().unwrap_or_else(|| "an empty throne".into()),
        ]
    }

    /// A row's time on the throne, or nothing if it has had none.
    pub fn throne_in_words(row: &LeaderboardRow) -> String {
        if row.crowns == 0 && row.throne_seconds == 0 {
            String::new()
        } else {
            words::duration(row.throne_seconds)
        }
    }

    /// The rows as CSV, with a header.
    pub fn to_csv(&self) -> String {
        let header = [
            "season",
            "place",
            "entrant",
            "share",
            "verdicts",
            "crowns",
            "throne_seconds",
            "digest",
            "lead",
            "low",
            "high",
            "king",
        ];
        let fields = |(row, place): (&LeaderboardRow, usize)| {
            let best = row.best.as_ref();
            let [lead, low, high] = best
                .map_or([None; 3], |best| [best.lead, best.low, best.high])
                .map(|number| number.map_or(String::new(), |number| format!("{number:.6}")));
            let [digest, king] =
                [best.map(|best| &best.digest), best.and_then(|best| best.king.as_ref())]
                    .map(|text| text.map_or(String::new(), |text| as_text(text)));
            [
                self.season.to_string(),
                place.to_string(),
                as_text(&row.entrant),
                row.share.to_string(),
                row.verdicts.to_string(),
                row.crowns.to_string(),
                row.throne_seconds.to_string(),
                digest,
                lead,
                low,
                high,
                king,
            ]
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in
            [header.map(String::from)].into_iter().chain(self.standings.iter().zip(1..).map(fields))
        {
            writer.write_record(record).expect("every record has as many fields");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into()
    }
}

/// `text` as a cell that a spreadsheet leaves as it is. An apostrophe marks one that it would compute or convert.
fn as_text(text: &str) -> String {
    let letters = text.to_lowercase().replace(|character: char| !character.is_alphabetic(), "");
    let has_digit = text.contains(|character: char| character.is_ascii_digit());
    let is_date =
        has_digit && letters.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(&letters));
    let is_value =
        ["", "true", "false"].contains(&&*letters) || text.parse::<f64>().is_ok() || is_date;
    if is_value || !text.starts_with(char::is_alphanumeric) {
        format!("'{text}")
    } else {
        text.into()
    }
}

/// The table of one season, or of the usual one, with how many seasons there have been.
pub(super) fn table(
    site: &Site,
    season: Option<u32>,
    notices: &mut Vec<String>,
) -> Option<(SeasonTable, u32)> {
    let champions: ChampionsFile = site.derived(CHAMPIONS, notices).unwrap_or_default();
    let history = site.whole_history(notices);
    let closed = history.seasons.len() as u32;
    let season = season.unwrap_or(SeasonTable::usual_season(&history.leaderboard, closed));
    let table = match history.seasons.get(season.checked_sub(1)? as usize) {
        Some(event_id) => {
            let name = Store::event_name(event_id);
            let event =
                site.store.json(&name).map_err(|error| notices.push(problem(&name, &error)));
            SeasonTable { season, ..SeasonTable::closed(&event.unwrap_or_default()) }
        }
        None if season > closed + 1 => return None,
        None => {
            let now = jiff::Timestamp::now().into();
            let lane_share = champions.lane_share.unwrap_or(1.0);
            let named = champions.champions.iter().filter(|seat| !seat.party.entrant.is_empty());
            let standings = history
                .leaderboard
                .table(named.map(|seat| (&*seat.party.entrant, seat.share * lane_share)), now);
            SeasonTable { season, closed_at: None, ends: history.season_ends(), standings }
        }
    };
    Some((table, closed + 1))
}

pub(super) fn page(site: &Site, mut frame: Frame, season: Option<u32>) -> Option<String> {
    let (table, seasons) = table(site, season, &mut frame.notices)?;
    let has_epochs = site
        .contract(&mut Vec::new())
        .contract
        .is_some_and(|contract| contract.seating().is_some());
    to_html(&Page { frame, table, seasons, has_epochs })
}

impl Page {
    fn entrant(&self, row: &LeaderboardRow) -> String {
        self.frame.to(Route::Entrant(entrant_id(&row.entrant), 1))
    }

    fn verdict(&self, seq: &u64) -> String {
        self.frame.to(if self.has_epochs { Route::Epoch(*seq) } else { Route::duel(*seq) })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_that_a_spreadsheet_would_change_is_marked_as_text() {
        for name in
            ["007", "1e5", "2027-01-02", "TRUE", "MARCH1", "2-Sep", "=SUM(A1)", "+1", "@x", "\tx"]
        {
            assert_eq!(super::as_text(name), format!("'{name}"));
        }
        for name in ["alder", "e17", "mark1", "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY"] {
            assert_eq!(super::as_text(name), name);
        }
    }
}
