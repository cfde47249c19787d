//! What a competition announces: verdicts, crowns, and whatever waits for its operator.

use askama::Template;
use dethrone_ledger::Record;
use dethrone_protocol::Action;
use serde::Serialize;

use super::history::{Kind, Row};
use super::route::Route;
use super::{Site, to_html};

const ENTRIES_SHOWN: usize = 50;

/// One record that is worth telling people about.
#[derive(Debug, Clone, Serialize)]
pub struct Announcement {
    /// The record's number.
    pub seq: u64,
    /// The record's kind.
    pub kind: String,
    /// When it was written.
    pub time: String,
    /// What happened, in a sentence.
    pub text: String,
    /// Whether the crown moved.
    pub crowned: bool,
    /// Whether nothing more happens to the entry until the operator acts.
    pub needs_operator: bool,
    /// The page that says more, relative to the site.
    pub page: String,
    /// The id of its event.
    pub event_id: String,
}

#[derive(Template)]
#[template(path = "dashboard/feed.xml")]
struct Feed {
    title: String,
    id: String,
    updated: String,
    entries: Vec<Announcement>,
}

impl Announcement {
    /// That of a record which ends a duel or moves a champion.
    pub(super) fn of_row(row: &Row) -> Self {
        Self {
            seq: row.seq,
            kind: format!("{:?}", row.kind).to_lowercase(),
            time: row.finished_at.clone(),
            text: row.headline(),
            crowned: row.crowns(),
            needs_operator: false,
            page: row.route().path(),
            event_id: row.event_id.clone(),
        }
    }

    /// That of a record which closes a season, or after which an entry waits for the operator.
    pub(super) fn of_other(record: &Record, action: &Action, is_parked: bool) -> Option<Self> {
        let entrant = record.challenger.as_ref().map_or("", |party| &party.entrant);
        let needs_operator = !matches!(action, Action::Season { .. });
        let text = match action {
            Action::Entry(entry) if !entry.review.is_empty() => {
                format!("The entry by {entrant} waits for the operator's review")
            }
            Action::Park { .. } => {
                format!("The entry by {entrant} is parked until the operator resumes it")
            }
            Action::Void { .. } if is_parked => format!(
                "The duel of {entrant} is void, and the entry is parked until the operator resumes it"
            ),
            Action::Season { .. } => "The season is closed, and its payout is on record".into(),
            _ => return None,
        };
        Some(Self {
            seq: record.seq,
            kind: record.kind.clone(),
            time: record.finished_at.clone(),
            text,
            crowned: false,
            needs_operator,
            page: if needs_operator { Route::Home } else { Route::Standings }.path(),
            event_id: record.event_id.clone(),
        })
    }
}

impl Site {
    /// What there is to announce after the record numbered `seq`, oldest first.
    pub fn announcements_after(&self, seq: u64) -> Vec<Announcement> {
        let history = self.history();
        let rows = &history.rows[history.rows.partition_point(|row| row.seq <= seq)..];
        let others = &history.notices[history.notices.partition_point(|other| other.seq <= seq)..];
        let is_held =
            |row: &Row| row.kind == Kind::Void && others.iter().any(|other| other.seq == row.seq);
        let rows = rows.iter().filter(|row| !is_held(row)).map(|row| Announcement::of_row(row));
        let mut all = Vec::from_iter(rows.chain(others.iter().cloned()));
        all.sort_by_key(|announcement| announcement.seq);
        all
    }
}

/// The latest announcements, as an Atom feed (RFC 4287).
pub fn atom(site: &Site) -> Option<String> {
    let oldest = site.history().rows.iter().rev().nth(ENTRIES_SHOWN).map_or(0, |row| row.seq);
    let entries =
        Vec::from_iter(site.announcements_after(oldest).into_iter().rev().take(ENTRIES_SHOWN));
    let (id, began_at) = site.history().first_event.clone();
    let updated = entries.first().map_or(began_at, |entry| entry.time.clone());
    to_html(&Feed {
        title: site.about().title.unwrap_or_else(|| "dethrone".into()),
        id,
        updated,
        entries,
    })
}
