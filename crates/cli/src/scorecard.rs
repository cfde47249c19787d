//! A duel's result as Markdown, for a pull request.

use dethrone_command::terminal::one_line;
use dethrone_engine::Series;
use dethrone_lane::{DuelResult, Side, Sides, escape_control};

use crate::scoreboard;

pub fn render(series: &Series, whole: &DuelResult, digests: Sides<String>) -> String {
    let rows = scoreboard::rates(whole).map(|[task, king, challenger]| {
        format!("| {} | {king} | {challenger} |\n", literal(&task))
    });
    let notes = Side::BOTH.into_iter().flat_map(|side| {
        whole.cards[side].notes.iter().map(move |note| format!("Note on the {side}. {note}"))
    });
    let failed = Side::BOTH.into_iter().flat_map(|side| {
        scoreboard::failures(&format!("The {side}"), &whole.cards[side].failed_tasks)
    });
    let remarks = scoreboard::widest(whole)
        .chain(failed)
        .chain(notes)
        .map(|remark| format!("{}\n\n", literal(&remark)));
    let facts = [
        ("rule", series.crown.to_string()),
        ("king", digests.king),
        ("challenger", digests.challenger),
        ("seed", series.seed.clone()),
    ];
    let facts =
        facts.into_iter().chain(series.labels.iter().map(|(name, value)| (&**name, value.clone())));
    format!(
        "## {}\n\n{}\n\n| | King | Challenger |\n|---|--:|--:|\n{}\n{}{}\n",
        series.verdict(),
        scoreboard::tally(series),
        rows.collect::<String>(),
        remarks.collect::<String>(),
        facts.map(|(name, value)| format!("- {name}: {}\n", literal(&value))).collect::<String>(),
    )
}

/// Anyone's text as a code span, where no markup, link or mention takes effect.
fn literal(text: &str) -> String {
    format!("`{}`", escape_control(&one_line(text, 600)).replace('`', "'"))
}
