//! The page of one epoch: who is paid, and every miner's score or reason.

use askama::Template;
use dethrone_ledger::{Shelf, Store};
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::{Kind, Row};
use super::present::list;
use super::{Frame, Site, damaged, duel, problem, to_html, to_json, words};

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
    files: [(&'static str, String); 3],
    command: String,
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
    let (event, report) = read(site, &row, &mut frame.notices);
    let miners = list(&report["miners"]).filter_map(|miner| Miner::deserialize(miner).ok());
    let (mut scored, rejected): (Vec<_>, _) = miners.partition(|miner| miner.score.is_some());
    scored.sort_by(|a, b| b.score.unwrap_or_default().total_cmp(&a.score.unwrap_or_default()));
    let (seats, file) =
        (&event["seats"], |name: &str| Shelf::Evidence.name(&words::plain(&event["act"][name])));
    let share = |holder: String| (holder.clone(), seats["weights"][holder].as_f64().unwrap_or(0.0));
    to_html(&Epoch {
        seats: list(&seats["slots"]).map(words::plain).map(share).collect(),
        burn: seats["burn"].as_f64().unwrap_or(0.0),
        files: [
            ("The event", Store::event_name(&row.event_id)),
            ("The report", file("report_sha256")),
            ("The list of proofs", file("evidence_sha256")),
        ],
        command: site.verify_command(&mut frame.notices),
        row: &row,
        frame,
        scored,
        rejected,
    })
}

pub fn json(site: &Site, seq: u64) -> Option<String> {
    let (row, mut notices) =
        (site.history().row(seq).filter(|row| row.kind == Kind::Epoch)?, Vec::new());
    let (event, report) = read(site, &row, &mut notices);
    to_json(&json!({"record": row, "event": event, "miners": report["miners"], "notices": notices}))
}

/// Its event and its report, or null with a notice.
fn read(site: &Site, row: &Row, notices: &mut Vec<String>) -> (Value, Value) {
    let event = duel::event(site, row).map_err(|notice| notices.push(notice)).unwrap_or_default();
    let report = event["act"]["report_sha256"].as_str().map(|hash| {
        let name = Shelf::Evidence.name(hash);
        let bytes = site.store.evidence(hash).map_err(|error| problem(&name, &error))?;
        serde_json::from_slice(&bytes).map_err(|_| damaged(&name))
    });
    (
        event,
        report
            .and_then(|report| report.map_err(|notice| notices.push(notice)).ok())
            .unwrap_or_default(),
    )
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
