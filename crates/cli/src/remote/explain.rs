//! Telling an entrant what became of their entries, and where those failed.

use dethrone_arena::{Failure, FailureReport};
use dethrone_command::terminal::{self, one_line};
use dethrone_command::{AnyArenaArgs, Error};
use dethrone_inbox::{Outcome, Report};
use dethrone_lane::{Lane, Line, Registry};
use dethrone_ledger::Record;
use dethrone_protocol::Action;
use serde::Serialize;
use serde_json::json;

use super::LedgerCopy;
use super::entrant::Entrant;
use super::submit::refused;
use crate::submission::Submitted;

const WITHHELD: &str = "This contest's tasks are private, so error messages and prints are not shown. To see them, rehearse on its practice material.";

/// How an entry left the queue, or how an entrant stood in an epoch, as the ledger has it.
#[derive(Debug, Serialize)]
pub struct Ending {
    /// The record's number.
    pub seq: u64,
    /// The record's kind.
    pub kind: String,
    /// Whether the entry took the crown.
    pub crowned: bool,
    /// What happened, in words.
    pub text: String,
    /// The page that says more.
    pub page: String,
}

/// Prints what became of an entrant's latest upload, and the failures of their entries.
pub fn explain(
    arena: &AnyArenaArgs,
    name: Option<&str>,
    lanes: Registry,
    json: bool,
) -> Result<(), Error> {
    let mut entrant = Entrant::connect(arena, name)?;
    let Report { waiting, receipts, failures } = entrant.report()?.map_err(refused)?;
    entrant.copy.refresh()?;
    let is_entry = |order: &str| ["enter", "prove"].contains(&order);
    let outcome = receipts
        .into_iter()
        .find(|receipt| is_entry(&receipt.order))
        .map(|receipt| receipt.outcome);
    let has_sent = outcome.is_some() || waiting.is_some();
    let outcome = outcome.filter(|_| waiting.is_none());
    let mut latest = Submitted::of(outcome.clone(), "the operator has read it");
    match (&outcome, entrant.copy.lane(lanes)?) {
        (Some(Outcome::Queued { digest, seq, .. }), _) => {
            latest.ending = ending_of(&entrant.copy, *seq, digest)?;
            latest.place = entrant
                .copy
                .state
                .serving_order()
                .position(|entry| entry.seq == *seq)
                .map(|ahead| ahead + 1);
        }
        (_, Lane::Epochs(lane)) => {
            latest.ending = super::epochs::standing(&entrant.copy, lane, &entrant.name)?
        }
        _ => {}
    }
    if json {
        return terminal::print_json(
            &json!({"entrant": entrant.name, "latest": has_sent.then_some(latest), "failures": failures}),
        );
    }
    let mut text = if has_sent {
        format!("The latest upload of {}:\n\n{}\n", entrant.name, latest.words())
    } else {
        format!("{} has sent no entry.\n", entrant.name)
    };
    let has_played = latest.ending.as_ref().is_some_and(|ending| ending.kind == "duel");
    if has_played && failures.iter().all(|report| Some(&report.digest) != latest.digest.as_ref()) {
        text += "\nIt failed in no task. That page shows where it lost score.\n";
    }
    text.extend(failures.iter().map(describe));
    let shows_prints = entrant.copy.contract()?.inbox.is_some_and(|terms| terms.shows_prints);
    if !shows_prints
        && (!failures.is_empty() || latest.findings.iter().any(|finding| finding.rule == "trial"))
    {
        text += &format!("\n{WITHHELD}\n");
    }
    terminal::print(&text)
}

/// How the entry with this digest, which record `seq` queued, left the queue. It is nothing while it is open.
pub fn ending_of(copy: &LedgerCopy, seq: u64, digest: &str) -> Result<Option<Ending>, Error> {
    let ends_it = |record: &Record| {
        let is_about_it = record
            .challenger
            .as_ref()
            .or(record.king.as_ref())
            .is_some_and(|party| party.digest == digest);
        is_about_it
            && record.seq <= copy.state.seq
            && ["genesis", "duel", "withdrawal"].contains(&&*record.kind)
    };
    let Some(record) = copy.arena.store().find(seq, ends_it)? else { return Ok(None) };
    let king = record.king.as_ref().map_or("nobody", |king| &king.entrant);
    let text = match Action::of(&record) {
        Ok(Action::Withdrawal { reason, .. }) => format!("WITHDRAWN: {}.", one_line(&reason, 500)),
        Ok(Action::Genesis { .. }) => "CROWNED: it took the empty throne.".into(),
        _ => {
            let event = copy.event(&record)?;
            let result = match (record.dethroned, event.canary == Some(true)) {
                (true, _) => format!("DETHRONED: it took the crown from {king}"),
                (false, true) => format!("CANARY: it played {king}, and the crown does not move"),
                (false, false) => format!("HELD: the King, {king}, kept the crown"),
            };
            let [own, kings] =
                [record.challenger_score, record.king_score].map(Option::unwrap_or_default);
            format!(
                "{result}. It scored {own:.3}, and the King {kings:.3}. {}",
                event.figures().unwrap_or_default()
            )
        }
    };
    let page = format!("{}/duel/{}.html", copy.place, record.seq);
    Ok(Some(Ending {
        seq: record.seq,
        crowned: record.dethroned || record.kind == "genesis",
        kind: record.kind,
        text,
        page,
    }))
}

fn describe(report: &FailureReport) -> String {
    let occasion = report
        .rival
        .as_ref()
        .map_or("its trial run".into(), |rival| format!("its duel with {}", one_line(rival, 64)));
    let digest = terminal::hash_if_verbose(&report.digest);
    let failures = String::from_iter(report.failures.iter().map(describe_failure));
    format!("\nWhere the entry{digest} failed, in {occasion} (record {}):\n{failures}", report.seq)
}

fn describe_failure(failure: &Failure) -> String {
    let error = failure
        .error
        .as_ref()
        .or(failure.exception.as_ref())
        .map_or(String::new(), |error| format!(": {}", one_line(error, 600)));
    let place = failure
        .path
        .as_ref()
        .zip(failure.line)
        .map_or(String::new(), |(path, line)| format!(", at {}:{line}", one_line(path, 200)));
    let output = failure.output.iter().filter(|output| !output.trim().is_empty());
    let output = String::from_iter(
        output
            .map(|output| Line::code("The first of them printed:", output.trim_end()).to_string()),
    );
    format!(
        "  In {} task(s), {}{error}{place}\n{output}",
        failure.tasks,
        one_line(&failure.kind, 200)
    )
}
