//! Reading a row's event. One in the published format is converted here, and nowhere else.

use dethrone_ledger::{Store, sha256};
use dethrone_protocol::published::{PublishedEvent, UnitRow};
use dethrone_protocol::{Event, RoundRow};
use serde::Deserialize;
use serde_json::Value;

use super::history::Row;
use super::{Site, damaged, problem};
use crate::view::RoundLine;

/// An event from the ledger. The default stands for one that cannot be read.
#[derive(Default)]
pub struct StoredEvent {
    pub event: Event,
    /// Its units, if it is in the published format.
    pub published_units: Vec<UnitRow>,
    /// The file as it is, for the JSON pages.
    pub document: Value,
}

impl StoredEvent {
    /// The event of `row`, or the default with a notice.
    pub fn read(site: &Site, row: &Row, notices: &mut Vec<String>) -> Self {
        let name = Store::event_name(&row.event_id);
        let read =
            site.store.read(&name).map_err(|error| problem(&name, &error)).and_then(|bytes| {
                let is_whole = row.event_sha256.as_ref().is_none_or(|hash| *hash == sha256(&bytes));
                let stored = Self::parse(&bytes)
                    .filter(|stored| is_whole && stored.event.event_id == row.event_id);
                stored.ok_or_else(|| damaged(&name))
            });
        read.map_err(|notice| notices.push(notice)).unwrap_or_default()
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let document: Value = serde_json::from_slice(bytes).ok()?;
        if document.get("act").is_some() {
            return Some(Self {
                event: Event::deserialize(&document).ok()?,
                published_units: Vec::new(),
                document,
            });
        }
        let published = PublishedEvent::deserialize(&document).ok()?;
        Some(Self { event: published.to_event(), published_units: published.units, document })
    }

    pub fn is_lost(&self) -> bool {
        self.document.is_null()
    }

    /// Its rounds, as a crown rule read them.
    pub fn rounds(&self) -> Vec<RoundLine> {
        let line = |round: &RoundRow| RoundLine {
            scores: (!round.void).then(|| round.scores()),
            leads: round.leads.clone(),
        };
        self.event.units.iter().map(line).collect()
    }
}
