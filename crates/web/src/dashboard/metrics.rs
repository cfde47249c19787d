//! The operator's figures, in Prometheus's text format.

use std::fmt::Write;

use dethrone_lane::Cause;
use dethrone_protocol::files::EntryState;

use super::present::Present;
use super::{Site, words};

const CAUSES: [(Cause, &str); 4] = [
    (Cause::Outage, "outage"),
    (Cause::Slowdown, "slowdown"),
    (Cause::Policy, "policy"),
    (Cause::Infrastructure, "infrastructure"),
];

/// Renders the site's metrics as text. Every label is one of ours, so that no ledger's text can add
/// a series.
pub fn render(site: &Site) -> String {
    let now = Present::of(site);
    let mut text = String::new();
    let history = site.history();
    let age = |since: &str| {
        words::seconds(&now.time)
            .zip(words::seconds(since))
            .map_or(0, |(now, since)| (now - since).max(0) as u64)
    };
    let mut metric = |name: &str, help: &str, series: &[(String, u64)]| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP dethrone_{name} {help}\n# TYPE dethrone_{name} {kind}");
        series
            .iter()
            .for_each(|(labels, value)| _ = writeln!(text, "dethrone_{name}{labels} {value}"));
    };
    let one = |value| [(String::new(), value)];
    let label = |name: &str, value: &str| format!("{{{name}=\"{value}\"}}");
    let queued = |state| now.queue.iter().filter(|entry| entry.state == state).count() as u64;
    metric(
        "queue_depth",
        "Open entries.",
        &EntryState::ALL.map(|state| (label("state", &state.to_string()), queued(state))),
    );
    let deferrals = CAUSES.map(|(cause, name)| {
        (label("cause", name), history.deferrals.get(&cause).copied().unwrap_or(0))
    });
    metric("deferrals_total", "Deferrals on record.", &deferrals);
    let running = now
        .running
        .as_ref()
        .map_or(0, |duel| age(history.dealt_at.as_ref().unwrap_or(&duel.started_at)));
    metric(
        "running_age_seconds",
        "Since the running round was dealt, or 0 if there is none.",
        &one(running),
    );
    let duels = ["dethroned", "held"].map(|outcome| {
        (label("outcome", outcome), history.outcomes.get(outcome).copied().unwrap_or(0))
    });
    metric("duels_total", "Verdicts on record.", &duels);
    if let Some(is_running) = now.run.running {
        metric(
            "run_up",
            "1 while `dethrone run` is alive, and otherwise 0.",
            &one(is_running.into()),
        );
    }
    if let Some(heartbeat) = now.run.heartbeat {
        metric(
            "heartbeat_age_seconds",
            "Since `dethrone run` last showed that it was alive.",
            &one(age(&heartbeat.to_string())),
        );
    }
    metric("records_total", "Records in the index.", &one(now.records));
    metric(
        "reign_age_seconds",
        "Since the King was crowned, or 0 if there is none.",
        &one(now.king.as_ref().map_or(0, |king| age(&king.from))),
    );
    metric(
        "damaged_files",
        "Index and derived files that cannot be read.",
        &one(now.notices.len() as u64),
    );
    text
}
