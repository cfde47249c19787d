//! The page of one epoch: who is paid, and every miner's score or reason.

use askama::Template;
use dethrone_ledger::{Shelf, Store};
use dethrone_protocol::Action;
use dethrone_rules::epoch::Settlement;
use serde::Deserialize;
use serde_json::{Value, json};

use super::event::StoredEvent;
use super::history::{Kind, Row};
use super::{Frame, Site, damaged, problem, to_html, to_json, words};

#[derive(Template)]
#[template(path = "dashboard/epoch.html")]
struct Epoch<'a> {
    frame: Frame,
    row: &'a Row,
    /// Each seat's holder and share.
    seats: Vec<(String, f64)>,
    burn: f64,
    /// Best first.
    scored: Vec<Miner>,
    rejected: Vec<Miner>,
    /// Each with its name in the ledger.
    files: Vec<(&'static str, String)>,
    command: String,
}

/// The lane's report of an epoch. The JSON page passes its rows on whole.
#[derive(Default, Deserialize)]
struct Report {
    miners: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Miner {
    hotkey: String,
    reason: String,
    detail: String,
    score: Option<f64>,
    guard: Option<String>,
    standing: Option<Standing>,
}

#[derive(Deserialize)]
struct Standing {
    total_cost_usd: f64,
    benchmarks: Vec<Tally>,
}

#[derive(Deserialize)]
struct Tally {
    name: String,
    acc: f64,
}

pub fn page(site: &Site, mut frame: Frame, seq: u64) -> Option<String> {
    let row = site.history().row(seq).filter(|row| row.kind == Kind::Epoch)?;
    let (stored, report) = read(site, &row, &mut frame.notices);
    let miners = report.miners.iter().flatten().filter_map(|miner| Miner::deserialize(miner).ok());
    let (mut scored, rejected): (Vec<_>, _) = miners.partition(|miner| miner.score.is_some());
    scored.sort_by(|a, b| b.score.unwrap_or_default().total_cmp(&a.score.unwrap_or_default()));
    let seats = stored.event.seats.as_ref();
    let shares = seats.iter().flat_map(|seats| {
        seats
            .slots
            .iter()
            .map(|holder| (holder.clone(), seats.weights.get(holder).copied().unwrap_or(0.0)))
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
        burn: seats.map_or(0.0, |seats| seats.burn),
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
    let (stored, report) = read(site, &row, &mut notices);
    to_json(
        &json!({"record": row, "event": stored.document, "miners": report.miners, "notices": notices}),
    )
}

fn settlement(stored: &StoredEvent) -> Option<&Settlement> {
    if let Some(Action::Epoch(settlement)) = &stored.event.act { Some(settlement) } else { None }
}

/// Its event and its report. What cannot be read is left empty, with a notice.
fn read(site: &Site, row: &Row, notices: &mut Vec<String>) -> (StoredEvent, Report) {
    let stored = StoredEvent::read(site, row, notices);
    let report = settlement(&stored).and_then(|settlement| {
        let name = Shelf::Evidence.name(&settlement.report_sha256);
        let bytes =
            site.store.evidence(&settlement.report_sha256).map_err(|error| problem(&name, &error));
        let report =
            bytes.and_then(|bytes| serde_json::from_slice(&bytes).map_err(|_| damaged(&name)));
        report.map_err(|notice| notices.push(notice)).ok()
    });
    (stored, report.unwrap_or_default())
}

impl Miner {
    fn results(&self) -> String {
        let Some(Standing { total_cost_usd, benchmarks }) = &self.standing else {
            return String::new();
        };
        let shares =
            benchmarks.iter().map(|Tally { name, acc }| format!("{name} {:.0}% · ", acc * 100.0));
        format!("{}${total_cost_usd:.4}", String::from_iter(shares))
    }
}
