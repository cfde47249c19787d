//! The home page.

use askama::Template;
use dethrone_lane::Side;
use dethrone_protocol::files::EntryState;

use super::history::Reign;
use super::lists::Line;
use super::present::{DuelState, Present};
use super::route::Route;
use super::{Frame, Site, Viewing, to_html, words};
use crate::style::percent;

const ROWS_SHOWN: usize = 5;

/// So that the shortest reign can still be seen.
const LEAST_WIDTH: f64 = 0.008;

#[derive(Template)]
#[template(path = "dashboard/home.html")]
struct Home {
    frame: Frame,
    now: Present,
    rows: Vec<Line>,
    /// In seconds.
    refresh: Option<u32>,
}

pub fn page(site: &Site, mut frame: Frame, viewing: Viewing) -> Option<String> {
    let now = Present::of(site);
    frame.notices.clone_from(&now.notices);
    let is_busy =
        now.running.is_some() || now.queue.iter().any(|entry| entry.state == EntryState::Waiting);
    let refresh = (viewing == Viewing::Live).then_some(if is_busy { 3 } else { 30 });
    let rows = site
        .history()
        .rows
        .iter()
        .rev()
        .take(ROWS_SHOWN)
        .map(|row| Line { row: row.clone(), miner: None })
        .collect();
    to_html(&Home { frame, now, rows, refresh })
}

impl Home {
    fn since(&self, time: &str) -> String {
        words::between(time, &self.now.time)
    }

    fn length(&self, reign: &Reign) -> String {
        words::between(&reign.from, reign.until.as_ref().unwrap_or(&self.now.time))
    }

    /// Where its bar starts, and how wide it is.
    fn extent(&self, reign: &Reign) -> (String, String) {
        let seconds = |time: &String| words::seconds(time).unwrap_or(0) as f64;
        let start = self.now.reigns.last().map_or(0.0, |first| seconds(&first.from));
        let end = seconds(&self.now.time);
        let place = |time| (seconds(time) - start) / (end - start).max(1.0);
        let from = place(&reign.from).min(1.0 - LEAST_WIDTH);
        (percent(from), percent((reign.until.as_ref().map_or(1.0, place) - from).max(LEAST_WIDTH)))
    }
}
