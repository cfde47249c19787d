//! A duel's result as a short table.

use comfy_table::{CellAlignment, Table, presets};
use dethrone_command::terminal::{one_line, provenance};
use dethrone_engine::{RoundSummary, Series};
use dethrone_lane::{DuelResult, FailedTasks, Part, Side, SideScore, Sides};
use dethrone_rules::lead::Lead;
use dethrone_rules::units::Tally;

const LOSSES_SHOWN: usize = 2;
const UNITS_SHOWN: usize = 4;
const USE_COMPARE: &str = "To know which entry is better, run `dethrone compare` on the same two.";

/// One epoch. `luck` says how little its verdict proves.
pub fn render(result: &DuelResult, luck: Option<&str>) -> String {
    let cards = &result.cards;
    let mut lines = vec![table(result)];
    if Side::BOTH.iter().any(|&side| cards[side].parts.iter().any(|part| part.below_bar)) {
        lines.push(
            " * under the pool's threshold, which shrinks or ends its claim on the pool".into(),
        );
    }
    lines.push(String::new());
    lines.extend(accounts(cards));
    lines.extend([String::new(), result.verdict()]);
    lines.extend(luck.map(|luck| format!("{luck}\n{USE_COMPARE}")));
    lines.push(provenance(Some(&result.seed), &result.labels));
    lines.join("\n") + "\n"
}

/// What cost each side most, and then any failures and notes.
fn accounts(cards: &Sides<SideScore>) -> impl Iterator<Item = String> {
    let notes =
        Side::BOTH.into_iter().flat_map(|side| notes(&format!("the {side}"), &cards[side].notes));
    let failed = Side::BOTH
        .into_iter()
        .flat_map(|side| failures(&format!("The {side}"), &cards[side].failed_tasks));
    Side::BOTH.map(|side| losses(side, &cards[side])).into_iter().chain(failed).chain(notes)
}

/// A line for each note about `whom`.
pub fn notes(whom: &str, notes: &[String]) -> Vec<String> {
    notes.iter().map(|note| format!("Note on {whom}. {}", one_line(note, 300))).collect()
}

/// A line for each way in which `who` failed.
pub fn failures(who: &str, failed: &[FailedTasks]) -> Vec<String> {
    let line = |FailedTasks { kind, reason, tasks, .. }: &FailedTasks| {
        let first = one_line(tasks.first().map_or("", String::as_str), 60);
        format!(
            "{who} failed {} task(s): {kind}. The first is {first}: {}",
            tasks.len(),
            one_line(reason, 200)
        )
    };
    failed.iter().map(line).collect()
}

fn table(result: &DuelResult) -> String {
    let king = &result.cards.king;
    let challenger = &result.cards.challenger;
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

pub fn tabulate<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(header).add_rows(rows);
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

fn losses(side: Side, card: &SideScore) -> String {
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
        |(RoundSummary { scores: Sides { king, challenger }, .. }, number)| {
            format!(" {number:>5}  {king:.3}  {challenger:>10.3}  {:+.3}\n", challenger - king)
        },
    );
    let failed = Side::BOTH.into_iter().flat_map(|side| {
        [
            failures(&format!("The {side}"), &series.failed_tasks[side]),
            notes(&format!("the {side}"), &series.notes[side]),
        ]
        .concat()
    });
    // A rule that bounds luck answers for itself. An interval that stops with it would mislead.
    let lead = series.lead.filter(|_| !series.crown.bounds_luck());
    let is_unclear =
        lead.is_some_and(|lead| lead.low <= 0.0 && 0.0 <= lead.high && lead.low < lead.high);
    let caution = match is_unclear {
        true => format!(
            "\nThat is only what the rule would do. Believe the interval: neither is shown to be better.\n{USE_COMPARE}"
        ),
        false => String::new(),
    };
    format!(
        " epoch   king  challenger    lead\n{}\n{}The challenger won {} of {count} epochs ({:.0}%).\n{}{}\n{}{caution}\nThe rule: {}\n{}\n",
        rows.collect::<String>(),
        failed.map(|line| line + "\n").collect::<String>(),
        series.won,
        series.share_won * 100.0,
        lead.map(reading).unwrap_or_default(),
        series.figures,
        series.verdict(),
        series.crown,
        provenance(Some(&series.seed), &series.labels),
    )
}

/// A duel whose rounds are made of units. `whole` is all of them as one result.
pub fn render_units(series: &Series, whole: &DuelResult) -> String {
    let lines = [tabulate(["task", "king", "challenger"], rates(whole)), String::new()].into_iter();
    let lines = lines.chain(accounts(&whole.cards)).chain(widest(whole)).chain([
        String::new(),
        tally(series),
        series.verdict(),
    ]);
    format!(
        "{}\nThe rule: {}\n{}\n",
        Vec::from_iter(lines).join("\n"),
        series.crown,
        provenance(Some(&series.seed), &series.labels)
    )
}

/// A row for each task, and one for the score.
pub fn rates(whole: &DuelResult) -> impl Iterator<Item = [String; 3]> {
    let Sides { king, challenger } = &whole.cards;
    let rate =
        |part: &Part| if part.share > 0.0 { format!("{:.4}", part.quality) } else { "void".into() };
    let rows = king
        .parts
        .iter()
        .zip(&challenger.parts)
        .map(move |(king, challenger)| [king.name.clone(), rate(king), rate(challenger)]);
    rows.chain([["score".into(), format!("{:.4}", king.score), format!("{:.4}", challenger.score)]])
}

pub fn tally(series: &Series) -> String {
    let count = series.count.clone().unwrap_or_default();
    let Tally { wins, losses, ties, void } = count.tally;
    let void = if void > 0 { format!(", and {void} were void") } else { String::new() };
    let error = series
        .standard_error
        .map_or(String::new(), |error| format!(" The lead's standard error is {error:.4}."));
    format!(
        "Of {} paired units in {} round(s), the challenger won {wins} and lost {losses}; {ties} tied{void}.{error}\n{}",
        count.units(),
        series.epochs.len(),
        series.figures
    )
}

/// The units that the challenger won by most, and those that it lost by most.
pub fn widest(whole: &DuelResult) -> impl Iterator<Item = String> {
    let pairs = whole.cards.king.units.iter().zip(&whole.cards.challenger.units);
    let leads: Vec<_> = pairs
        .filter_map(|(king, challenger)| Some((challenger.score? - king.score?, &king.id)))
        .collect();
    [("won", 1.0), ("lost", -1.0)].into_iter().filter_map(move |(how, sign)| {
        let mut own: Vec<_> = leads.iter().filter(|(lead, _)| lead * sign > 0.0).collect();
        own.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let named: Vec<_> = own
            .iter()
            .take(UNITS_SHOWN)
            .map(|(lead, id)| format!("{} ({lead:+.2})", one_line(id, 40)))
            .collect();
        (!named.is_empty()).then(|| format!("The challenger {how} most on: {}", named.join(", ")))
    })
}

fn reading(Lead { mean, low, high, confidence }: Lead) -> String {
    let reading = match (low > 0.0, high < 0.0) {
        (true, _) => "The challenger is better, by more than luck.",
        (_, true) => "The king is better, by more than luck.",
        _ if low == high => "They tied every time.",
        _ => "Luck could explain this.",
    };
    let percent = confidence * 100.0;
    format!(
        "Its mean lead is {mean:+.3}, with a {percent:.0}% confidence interval of {low:+.3} to {high:+.3}.\n{reading}\n\n"
    )
}
