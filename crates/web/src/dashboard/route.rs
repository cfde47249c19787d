//! Every page's address. Each is also a file's name, so a static host needs no rules.

use dethrone_rules::ids::is_hex;

pub const MENU: [(&str, Route); 5] = [
    ("Throne", Route::Home),
    ("Standings", Route::Standings),
    ("History", Route::History(1)),
    ("Entrants", Route::Entrants(1)),
    ("Rules", Route::Rules),
];

/// The address of one page of the dashboard.
///
/// Pages and rounds count from 1. A duel, an entry or an epoch is named by its verdict's `seq`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Route {
    Home,
    History(usize),
    Entrants(usize),
    /// By the hash of a name, which may be any text.
    Entrant(String, usize),
    Duel(DuelPage),
    Entry(u64),
    Epoch(u64),
    Rules,
    Feed,
    /// The standings of the season that people usually mean.
    Standings,
    Season(u32),
    /// A season's standings, as CSV.
    Csv(u32),
    /// The same, as JSON.
    Api(Box<Route>),
}

/// One page of a duel's tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DuelPage {
    pub seq: u64,
    /// The round that it is of, unless it is of them all.
    pub round: Option<usize>,
    pub page: usize,
}

impl Route {
    /// The first page of the whole duel that record `seq` ended.
    pub fn duel(seq: u64) -> Self {
        Self::Duel(DuelPage { seq, round: None, page: 1 })
    }

    pub fn path(&self) -> String {
        match self {
            Self::Home => "index.html".into(),
            Self::Feed => "feed.atom".into(),
            Self::Csv(_) => format!("{}.csv", self.stem()),
            Self::Api(page) => format!("api/{}.json", page.stem()),
            page => format!("{}.html", page.stem()),
        }
    }

    /// Reads an address. It must be exactly as [`path`](Self::path) writes it, or empty.
    pub fn parse(path: &str) -> Option<Self> {
        if ["", "index.html"].contains(&path) {
            return Some(Self::Home);
        } else if path == Self::Feed.path() {
            return Some(Self::Feed);
        }
        let api = path.strip_prefix("api/");
        let (stem, _) = api.unwrap_or(path).rsplit_once('.')?;
        let (kind, rest) = stem.split_once('/').unwrap_or((stem, ""));
        let (first, second) = rest.split_once('-').unwrap_or((rest, "1"));
        let number = |digits: &str| digits.parse().ok().filter(|number| *number > 0);
        let page = match kind {
            "status" => Self::Home,
            "rules" => Self::Rules,
            "standings" => Self::Standings,
            "season" if path.ends_with(".csv") => Self::Csv(first.parse().ok()?),
            "season" => Self::Season(first.parse().ok()?),
            "history" => Self::History(number(first)?),
            "entrants" => Self::Entrants(number(first)?),
            "entrant" if is_hex(first, 16) => Self::Entrant(first.into(), number(second)?),
            "duel" => {
                let mut numbers = rest.split('-').skip(1);
                Self::Duel(DuelPage {
                    seq: first.parse().ok()?,
                    round: numbers.next().and_then(number),
                    page: numbers.next().map_or(Some(1), number)?,
                })
            }
            "epoch" => Self::Epoch(first.parse().ok()?),
            "entry" => Self::Entry(first.parse().ok()?),
            _ => return None,
        };
        Some(if api.is_some() { page.api() } else { page }).filter(|route| route.path() == path)
    }

    pub fn api(self) -> Self {
        Self::Api(Box::new(self))
    }

    /// Its place in the menu.
    pub fn section(&self) -> &'static str {
        match self {
            Self::Home => "Throne",
            Self::Rules => "Rules",
            Self::Standings | Self::Season(_) => "Standings",
            Self::Entrants(_) | Self::Entrant(..) => "Entrants",
            _ => "History",
        }
    }

    fn stem(&self) -> String {
        match self {
            Self::Home => "status".into(),
            Self::History(page) => format!("history/{page}"),
            Self::Entrants(page) => format!("entrants/{page}"),
            Self::Entrant(id, page) => format!("entrant/{id}-{page}"),
            Self::Duel(DuelPage { seq, round: None, page: 1 }) => format!("duel/{seq}"),
            Self::Duel(DuelPage { seq, round: Some(round), page: 1 }) => {
                format!("duel/{seq}-{round}")
            }
            Self::Duel(DuelPage { seq, round: Some(round), page }) => {
                format!("duel/{seq}-{round}-{page}")
            }
            Self::Duel(DuelPage { seq, round: None, page }) => format!("duel/{seq}-all-{page}"),
            Self::Entry(seq) => format!("entry/{seq}"),
            Self::Epoch(seq) => format!("epoch/{seq}"),
            Self::Rules => "rules".into(),
            Self::Feed => "feed".into(),
            Self::Standings => "standings".into(),
            Self::Season(number) | Self::Csv(number) => format!("season/{number}"),
            Self::Api(page) => page.stem(),
        }
    }
}
