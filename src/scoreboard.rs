//! A duel's result as a short table.

use comfy_table::{CellAlignment, Table, presets};
use dethrone_duel::{Card, DuelResult, Epoch, Labels, Part, Series, Side, Sides};
use dethrone_rules::crown::{Pair, Reason, Ruling, Verdict};
use dethrone_rules::lead::Lead;
use dethrone_rules::units::Tally;

use crate::terminal::one_line;

const LOSSES_SHOWN: usize = 2;

pub fn render(result: &DuelResult) -> String {
    let cards = &result.cards;
    let mut lines = vec![table(result)];
    if Side::BOTH.iter().any(|&side| cards[side].parts.iter().any(|part| part.below_bar)) {
        lines.push(" * under the pool's quality bar, so it earns little or nothing".into());
    }
    lines.push(String::new());
    lines.extend(Side::BOTH.map(|side| losses(side, &cards[side])));
    lines.extend(Side::BOTH.iter().flat_map(|&side| {
        cards[side]
            .notes
            .iter()
            .map(move |note| format!("Note on the {side}. {}", one_line(note, 300)))
    }));
    lines.extend([String::new(), result.verdict(), label(&result.seed, &result.labels)]);
    lines.join("\n") + "\n"
}

fn table(result: &DuelResult) -> String {
    let (king, challenger) = (&result.cards.king, &result.cards.challenger);
    let quality =
        |part: &Part| format!("{}{:.3}", if part.below_bar { "*" } else { "" }, part.quality);
    let number = |value: f64| format!("{value:.3}");
    let rows = king.parts.iter().zip(&challenger.parts).map(|(kings, challengers)| {
        [
            kings.name.clone(),
            format!("{:.2}", kings.share),
            quality(kings),
            number(kings.earned),
            quality(challengers),
            number(challengers.earned),
        ]
    });
    let total =
        ["score", "", "", &number(king.score), "", &number(challenger.score)].map(str::to_owned);
    tabulate(
        ["pool", "share", "king quality", "earned", "challenger quality", "earned"],
        rows.chain([total]),
    )
}

fn tabulate<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(header).add_rows(rows);
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

fn losses(side: Side, card: &Card) -> String {
    if let Some(failure) = &card.credential_failure {
        return format!("The {side} scores zero: {failure}.");
    }
    let shown = card.losses.iter().take(LOSSES_SHOWN).map(|loss| {
        let task = loss.tasks.first().map_or("", String::as_str);
        format!(
            "\n  {:.3}  {}\n         {task}: {}",
            loss.cost,
            one_line(&loss.cause, 200),
            one_line(&loss.example, 140)
        )
    });
    match shown.collect::<String>() {
        none if none.is_empty() => format!("The {side} lost no quality."),
        some => format!("What cost the {side} most quality:{some}"),
    }
}

/// Several epochs, and whether the lead over them is more than luck.
pub fn render_series(series: &Series) -> String {
    let count = series.epochs.len();
    let rows = series.epochs.iter().zip(1..).map(
        |(Epoch { scores: Sides { king, challenger }, .. }, number)| {
            format!(" {number:>5}  {king:.3}  {challenger:>10.3}  {:+.3}\n", challenger - king)
        },
    );
    let verdict = if series.outcome == Verdict::Dethroned { "DETHRONED" } else { "HELD" };
    format!(
        " epoch   king  challenger    lead\n{}\nThe challenger won {} of {count} epochs ({:.0}%).\n{}{verdict}: {}.\n  rule: {}\n{}\n",
        rows.collect::<String>(),
        series.won,
        series.share_won * 100.0,
        series.lead.map(reading).unwrap_or_default(),
        series.decision.reason.map_or("", Reason::words),
        series.crown,
        label(&series.seed, &series.labels),
    )
}

/// A duel whose rounds are made of units. `whole` is all of them as one result.
pub fn render_units(series: &Series, whole: &DuelResult) -> String {
    let (count, cards) = (series.count.clone().unwrap_or_default(), &whole.cards);
    let row = |name: &str, units: usize, rates: Option<Pair>| {
        let rate =
            |side| rates.map_or("-".into(), |rates| format!("{:.3}", Sides::from(rates)[side]));
        [name.into(), units.to_string(), rate(Side::King), rate(Side::Challenger)]
    };
    let tasks = cards.king.parts.iter().filter_map(|part| count.tasks.get_key_value(&part.name));
    let rows = tasks.map(|(task, sums)| row(task, sums.units, sums.rates()));
    let Tally { wins, losses: lost, ties, void } = count.tally;
    let total = row("score", count.units() - void, Some(whole.scores()));
    let verdict = match series.decision.verdict {
        Ruling::Crown => "DETHRONED",
        Ruling::Void => "VOID",
        _ => "HELD",
    };
    format!(
        "{}\n\n{}\n\nOf {} units in {} round(s), the challenger won {wins} and lost {lost}; {ties} tied and {void} were void.\n\
         {verdict}: {}.\n  rule: {:#}\n{}\n",
        tabulate(["task", "units", "king", "challenger"], rows.chain([total])),
        Side::BOTH.map(|side| losses(side, &cards[side])).join("\n"),
        count.units(),
        series.epochs.len(),
        series.decision.reason.map_or("", Reason::words),
        series.crown,
        label(&series.seed, &series.labels),
    )
}

fn reading(Lead { mean, low, high, confidence }: Lead) -> String {
    let reading = match (low > 0.0, high < 0.0) {
        (true, _) => "The challenger is better, by more than luck.",
        (_, true) => "The king is better, by more than luck.",
        _ if low == high => "They tied every time.",
        _ => "Luck could explain this. More epochs would narrow it.",
    };
    let percent = confidence * 100.0;
    format!(
        "Its mean lead is {mean:+.3}, with a {percent:.0}% confidence interval of {low:+.3} to {high:+.3}.\n{reading}\n\n"
    )
}

fn label(seed: &str, labels: &Labels) -> String {
    let labels = labels.iter().map(|(name, value)| format!("\n  {name}: {}", one_line(value, 100)));
    format!("  seed: {}{}", one_line(seed, 200), labels.collect::<String>())
}
