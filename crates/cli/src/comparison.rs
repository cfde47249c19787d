//! A comparison's figures, as tables and one sentence for each entry.

use dethrone_command::terminal::{one_line, provenance};
use dethrone_engine::{Comparison, Estimate, SavedComparison};
use dethrone_rules::lead::Lead;

use crate::scoreboard::{failures, notes, tabulate};

const NAME_CHARACTERS: usize = 60;

/// All that `compare` prints.
pub fn render(SavedComparison { comparison, cards, .. }: &SavedComparison) -> String {
    let Comparison { king, epochs, seed, labels, entries, .. } = comparison;
    let mut lines = vec![format!("Beside {}, over {epochs} epoch(s):", name(king))];
    lines.extend(entries.iter().map(|entry| format!("\n{}", table(entry))));
    lines.extend([String::new(), provenance(Some(seed), labels), String::new()]);
    lines.extend(cards.iter().take(1).flat_map(|cards| {
        failures(&format!("The King, {},", name(king)), &cards.king.failed_tasks)
    }));
    for (entry, cards) in entries.iter().zip(cards) {
        lines.extend(failures(&name(&entry.name), &cards.challenger.failed_tasks));
        lines.extend(notes(&name(&entry.name), &entry.notes));
        lines.extend(
            entry
                .unmeasured
                .iter()
                .map(|what| format!("Not measured for {}: {what}.", name(&entry.name))),
        );
    }
    lines.extend(entries.iter().map(|entry| verdict(king, entry)));
    lines.join("\n") + "\n"
}

/// Where the estimates stand, on one line.
pub fn progress(comparison: &Comparison) -> String {
    let lead = |entry: &Estimate| {
        format!("{} {:+.3} +/- {:.3}", name(&entry.name), entry.lead.mean, entry.lead.margin())
    };
    format!(
        "epoch {}: {}",
        comparison.epochs,
        Vec::from_iter(comparison.entries.iter().map(lead)).join("; ")
    )
}

/// Whether `entry` is better than the King, in one sentence.
pub fn verdict(king: &str, entry: &Estimate) -> String {
    let [king, own] = [king, &entry.name].map(name);
    let Estimate { lead, quality_lead, .. } = entry;
    let chance = entry.win_chance.map_or(String::new(), |chance| {
        format!(", and would win {:.0}% of official epochs", chance.mean * 100.0)
    });
    let margin = lead.margin();
    match (sign(lead), sign(quality_lead)) {
        (Some(true), _) => {
            format!("{own} is better than {king}: it leads by {:.3}{chance}.", lead.mean)
        }
        (Some(false), _) => {
            format!("{own} is worse than {king}: it trails by {:.3}{chance}.", -lead.mean)
        }
        (None, Some(is_higher)) => format!(
            "{own} has {} quality than {king}, but its lead in score, {:+.3} give or take {margin:.3}, could still be luck.",
            if is_higher { "higher" } else { "lower" },
            lead.mean,
        ),
        (None, None) if margin == 0.0 => {
            format!("{own} ties with {king} exactly, and a tie keeps the King.")
        }
        (None, None) => format!(
            "{own} cannot be told from {king}: its lead is {:+.3}, give or take {margin:.3}.",
            lead.mean
        ),
    }
}

fn table(entry: &Estimate) -> String {
    let row = |title: String, lead: &Lead| {
        [title, format!("{:+.3}", lead.mean), format!("{:+.3} to {:+.3}", lead.low, lead.high)]
    };
    let chance = entry.win_chance.map(|Lead { mean, low, high, .. }| {
        let [mean, low, high] = [mean, low, high].map(|chance| format!("{:.0}%", chance * 100.0));
        ["chance of winning an epoch".into(), mean, format!("{low} to {high}")]
    });
    // In a lane of units, quality is the score itself.
    let quality = entry.win_chance.map(|_| row("lead in quality".into(), &entry.quality_lead));
    let pools = entry.pools.iter().map(|(pool, lead)| row(format!("  in {}", name(pool)), lead));
    let rows = chance
        .into_iter()
        .chain([row("lead in score".into(), &entry.lead)])
        .chain(quality)
        .chain(pools);
    tabulate([&name(&entry.name), "mean", "95% interval"], rows)
}

/// Whether it is above zero, if its whole interval is on one side.
fn sign(lead: &Lead) -> Option<bool> {
    (lead.low > 0.0 || lead.high < 0.0).then_some(lead.low > 0.0)
}

fn name(text: &str) -> String {
    one_line(text, NAME_CHARACTERS)
}
