//! An epoch's verdict in words.

use dethrone_command::terminal::one_line;
use dethrone_rules::seats::Settled;

use crate::score::{Report, Row, Standing};

/// Best first, and then those who are left out.
pub fn epoch(report: &Report, settled: &Settled) -> String {
    let mut rows = Vec::from_iter(&report.miners);
    rows.sort_by(|a, b| b.score.unwrap_or(-1.0).total_cmp(&a.score.unwrap_or(-1.0)));
    let width = rows.iter().map(|row| row.hotkey.len()).max().unwrap_or(0);
    let lines = rows.iter().map(|row| format!("  {:width$}  {}\n", row.hotkey, miner(row)));
    let throne = match (&settled.king, settled.coronation) {
        (Some(king), true) => format!("{king} takes the crown"),
        (Some(king), false) => format!("{king} holds"),
        (None, _) => "the throne is empty".into(),
    };
    let shares = settled.slots.iter().map(|holder| match settled.weights.get(holder) {
        Some(share) => format!("{holder} {:.0}%", share * 100.0),
        None => format!("{holder} unpaid"),
    });
    let shares: Vec<_> =
        shares.chain((settled.burn > 0.0).then(|| "all is burned".into())).collect();
    format!(
        "Epoch {}: {throne}. Seats: {}.\n{}",
        report.epoch,
        shares.join(", "),
        String::from_iter(lines)
    )
}

pub fn miner(row: &Row) -> String {
    let Some((score, standing)) = row.score.zip(row.standing.as_ref()) else {
        return format!("{}: {}", row.reason, one_line(&row.detail, 300));
    };
    let guard =
        row.guard.as_ref().map_or(String::new(), |code| format!("; cannot dethrone: {code}"));
    format!("{score:.3}  {}{guard}", results(standing))
}

fn results(standing: &Standing) -> String {
    let shares = standing
        .benchmarks
        .iter()
        .map(|tally| format!("{} {:3.0}%, ", tally.name, tally.acc * 100.0));
    format!("{}${:.4}", String::from_iter(shares), standing.total_cost_usd)
}
