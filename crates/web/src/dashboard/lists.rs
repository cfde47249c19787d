//! The paged lists: the history, one entrant's part in it, and all entrants.

use std::sync::Arc;

use askama::Template;
use dethrone_lane::Side;
use serde::Serialize;
use serde_json::json;

use super::history::{Entrant, History, Row};
use super::route::Route;
use super::{Frame, Site, to_html, to_json};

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
    title: String,
    filter: &'a str,
    rows: Vec<&'a Arc<Row>>,
    paging: Paging,
}

#[derive(Template)]
#[template(path = "dashboard/entrants.html")]
struct Entrants<'a> {
    frame: Frame,
    entrants: Vec<&'a Entrant>,
    paging: Paging,
}

pub fn page(site: &Site, mut frame: Frame, route: &Route) -> Option<String> {
    let history = site.whole_history(&mut frame.notices);
    let paging = Paging::of(&history, route)?;
    let filter = match route {
        Route::Entrants(_) => {
            return to_html(&Entrants { frame, entrants: paging.entrants(&history), paging });
        }
        Route::Entrant(id, _) => &*history.entrants.get(id)?.who.entrant,
        _ => "",
    };
    to_html(&Rows { frame, title: title(filter), filter, rows: paging.rows(&history), paging })
}

/// Renders the empty list for a filter that matches nobody.
pub fn nobody(frame: Frame, filter: &str) -> Option<String> {
    to_html(&Rows {
        frame,
        title: title(filter),
        filter,
        rows: Vec::new(),
        paging: Paging { number: 1, count: 1, list: Route::History(1) },
    })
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

fn title(filter: &str) -> String {
    if filter.is_empty() { "History".into() } else { format!("The history of {filter}") }
}
