//! The page of one epoch: who is paid, and every miner's score or reason.

use std::sync::Arc;

use askama::Template;
use dethrone_ledger::{Shelf, Store};
use dethrone_protocol::Action;
use dethrone_rules::epoch::Settlement;
use dethrone_rules::reign::burned;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::event::StoredEvent;
use super::history::{Kind, Row};
use super::miner::{self, Miner};
use super::{Frame, Site, to_html, to_json, words};

#[derive(Template)]
#[template(path = "dashboard/epoch.html")]
struct Epoch<'a> {
    frame: Frame,
    row: &'a Row,
    /// Each seat's holder and share.
    seats: Vec<(String, f64)>,
    burned: f64,
    site: &'a Site,
    /// Whether its report can be read.
    is_readable: bool,
    previous: Option<Arc<Row>>,
    next: Option<Arc<Row>>,
    /// Best first.
    scored: Vec<Miner>,
    rejected: Vec<Miner>,
    /// Each with its name in the ledger.
    files: Vec<(&'static str, String)>,
    command: String,
}

pub fn page(site: &Site, mut frame: Frame, seq: u64) -> Option<String> {
    let row = site.history().row(seq).filter(|row| row.kind == Kind::Epoch)?;
    let stored = StoredEvent::read(site, &row, &mut frame.notices);
    let miners = miners::<Miner>(site, &row, &mut frame.notices);
    let is_readable = miners.is_some();
    let lane_share =
        site.history().terms(stored.event.spec_version).map_or(1.0, |terms| terms.lane_share);
    let is_epoch = |other: &&Arc<Row>| other.kind == Kind::Epoch;
    let previous =
        site.history().rows.iter().rev().filter(is_epoch).find(|other| other.seq < seq).cloned();
    let next = site.history().rows.iter().filter(is_epoch).find(|other| other.seq > seq).cloned();
    let (mut scored, rejected): (Vec<_>, _) =
        miners.into_iter().flatten().partition(|miner| miner.score.is_some());
    scored.sort_by(|a, b| b.score.unwrap_or_default().total_cmp(&a.score.unwrap_or_default()));
    let seats = stored.event.seats.as_ref();
    let shares = seats.iter().flat_map(|seats| {
        seats.slots.iter().map(|holder| {
            (holder.clone(), seats.weights.get(holder).copied().unwrap_or(0.0) * lane_share)
        })
    });
    let evidence = settlement(&stored).into_iter().flat_map(|settlement| {
        [
            ("The report", &settlement.report_sha256),
            ("The list of proofs", &settlement.evidence_sha256),
        ]
    });
    let evidence = evidence.map(|(title, hash)| (title, Shelf::Evidence.name(hash)));
    to_html(&Epoch {
        seats: shares.collect(),
        burned: seats.map_or(0.0, |seats| burned(seats.burn, lane_share)),
        site,
        is_readable,
        previous,
        next,
        files: [("The event", Store::event_name(&row.event_id))]
            .into_iter()
            .chain(evidence)
            .collect(),
        command: site.verify_command(&mut frame.notices),
        row: &row,
        frame,
        scored,
        rejected,
    })
}

pub fn json(site: &Site, seq: u64) -> Option<String> {
    let row = site.history().row(seq).filter(|row| row.kind == Kind::Epoch)?;
    let mut notices = Vec::new();
    let stored = StoredEvent::read(site, &row, &mut notices);
    let miners = miners::<Value>(site, &row, &mut notices);
    to_json(&json!({"record": row, "event": stored.document, "miners": miners, "notices": notices}))
}

fn settlement(stored: &StoredEvent) -> Option<&Settlement> {
    if let Some(Action::Epoch(settlement)) = &stored.event.act { Some(settlement) } else { None }
}

/// The rows of its report, or with a notice nothing.
fn miners<M: DeserializeOwned>(
    site: &Site,
    row: &Row,
    notices: &mut Vec<String>,
) -> Option<Vec<M>> {
    miner::read(&site.store, row.report_sha256.as_ref()?)
        .map_err(|notice| notices.push(notice))
        .ok()
}
