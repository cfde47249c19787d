//! The paged lists: the history, one entrant's part in it, and all entrants.

use std::sync::Arc;

use askama::Template;
use dethrone_lane::Side;
use serde::Serialize;
use serde_json::json;

use super::history::{Entrant, History, Row};
use super::route::Route;
use super::{Frame, Site, miner, to_html, to_json};
use crate::pager::Pager;

const PER_PAGE: usize = 50;

#[derive(Serialize)]
pub struct Paging {
    #[serde(rename = "page")]
    number: usize,
    #[serde(rename = "pages")]
    pub count: usize,
    #[serde(skip)]
    list: Route,
}

#[derive(Template)]
#[template(path = "dashboard/history.html")]
struct Rows<'a> {
    frame: Frame,
    filter: &'a str,
    rows: Vec<Line>,
    pager: Pager,
}

/// One row of a history.
pub struct Line {
    pub row: Arc<Row>,
    /// In one miner's history, how it did, and the name of its place on the epoch's page.
    pub miner: Option<(String, String)>,
}

#[derive(Template)]
#[template(path = "dashboard/entrants.html")]
struct Entrants<'a> {
    frame: Frame,
    /// What their names hold, if they were searched for.
    filter: &'a str,
    entrants: Vec<&'a Entrant>,
    /// How many more names hold that.
    more: usize,
    pager: Pager,
}

/// What a search for a name leads to.
pub enum Found {
    Route(Route),
    Page(String),
}

pub fn page(site: &Site, mut frame: Frame, route: &Route) -> Option<String> {
    let history = site.whole_history(&mut frame.notices);
    let paging = Paging::of(&history, route)?;
    let pager = Pager::new(paging.number, paging.count, |number| frame.to(paging.route(number)));
    let filter = match route {
        Route::Entrants(_) => {
            return to_html(&Entrants {
                frame,
                filter: "",
                entrants: paging.entrants(&history),
                more: 0,
                pager,
            });
        }
        Route::Entrant(id, _) => history.entrants.get(id)?.who.entrant.clone(),
        _ => String::new(),
    };
    let rows = Vec::from_iter(paging.rows(&history).into_iter().cloned());
    drop(history);
    let line = |row: Arc<Row>| {
        let account = Some(&filter)
            .filter(|name| !name.is_empty())
            .and_then(|name| miner::account(site, &row, name));
        Line { miner: account.map(|account| (account, miner::anchor(&filter))), row }
    };
    to_html(&Rows { frame, filter: &filter, rows: rows.into_iter().map(line).collect(), pager })
}

/// Looks for the entrants whose names hold `text`. One whose whole name it is comes before any other.
pub fn search(site: &Site, frame: Frame, text: &str) -> Option<Found> {
    let history = site.history();
    let wanted = text.to_lowercase();
    let ids = Vec::from_iter(
        history.alphabet.iter().filter(|(name, _)| name.contains(&wanted)).map(|(_, id)| id),
    );
    match (history.alphabet.get(&wanted), &ids[..]) {
        _ if text.is_empty() => Some(Found::Route(Route::History(1))),
        (Some(id), _) | (None, &[id]) => Some(Found::Route(Route::Entrant(id.clone(), 1))),
        _ => {
            let entrants =
                ids.iter().take(PER_PAGE).filter_map(|id| history.entrants.get(*id)).collect();
            let more = ids.len().saturating_sub(PER_PAGE);
            to_html(&Entrants {
                frame,
                filter: text,
                entrants,
                more,
                pager: Pager::new(1, 1, |_| String::new()),
            })
            .map(Found::Page)
        }
    }
}

pub fn json(site: &Site, route: &Route) -> Option<String> {
    let mut notices = Vec::new();
    let history = site.whole_history(&mut notices);
    let paging = Paging::of(&history, route)?;
    let mut document = json!(paging);
    document["notices"] = json!(notices);
    match route {
        Route::Entrants(_) => document["entrants"] = json!(paging.entrants(&history)),
        _ => document["records"] = json!(paging.rows(&history)),
    }
    to_json(&document)
}

impl Paging {
    /// The paging of the list that `route` names, or nothing past its last page.
    pub fn of(history: &History, route: &Route) -> Option<Self> {
        let (number, length) = match route {
            Route::Entrants(number) => (*number, history.alphabet.len()),
            Route::History(number) | Route::Entrant(_, number) => {
                (*number, rows_of(history, route)?.len())
            }
            _ => return None,
        };
        let count = length.div_ceil(PER_PAGE).max(1);
        (number <= count).then(|| Self { number, count, list: route.clone() })
    }

    pub fn route(&self, number: usize) -> Route {
        match &self.list {
            Route::Entrants(_) => Route::Entrants(number),
            Route::Entrant(id, _) => Route::Entrant(id.clone(), number),
            _ => Route::History(number),
        }
    }

    fn rows<'a>(&self, history: &'a History) -> Vec<&'a Arc<Row>> {
        self.of_all(rows_of(history, &self.list).unwrap_or_default().iter().rev()).collect()
    }

    fn entrants<'a>(&self, history: &'a History) -> Vec<&'a Entrant> {
        self.of_all(history.alphabet.values()).filter_map(|id| history.entrants.get(id)).collect()
    }

    fn of_all<I: Iterator>(&self, all: I) -> impl Iterator<Item = I::Item> + use<I> {
        all.skip((self.number - 1) * PER_PAGE).take(PER_PAGE)
    }
}

fn rows_of<'a>(history: &'a History, route: &Route) -> Option<&'a [Arc<Row>]> {
    if let Route::Entrant(id, _) = route {
        Some(&history.entrants.get(id)?.rows)
    } else {
        Some(&history.rows)
    }
}
