//! The page of one duel, or of any other record that moved a champion.

use askama::Template;
use dethrone_lane::{Side, Sides};
use dethrone_ledger::Store;
use dethrone_protocol::{Action, Event, RoundRow, VoidReason};
use dethrone_rules::crown::{Pair, Reason, RoundScores, Rule, SCALE, Standing};
use serde_json::json;

use super::event::StoredEvent;
use super::history::{Kind, Row};
use super::round::Round;
use super::route::Route;
use super::{Frame, Site, to_html, to_json, words};
use crate::board::Board;
use crate::style::percent;

/// The most points in the plot. Each takes a replay of the rule.
const MAX_POINTS: usize = 60;

#[derive(Template)]
#[template(path = "dashboard/duel.html")]
struct Duel<'a> {
    frame: Frame,
    row: &'a Row,
    sentence: String,
    sources: Sides<Option<u64>>,
    plot: Option<Plot>,
    rounds: Vec<Pair>,
    round: usize,
    /// Each task's rates over the whole duel, if there were several rounds.
    rates: Vec<(String, Sides<Option<f64>>)>,
    board: Board<'a>,
    command: String,
    facts: Vec<(&'static str, String)>,
}

/// A sequential rule's wealth. Places are SVG lengths.
struct Plot {
    points: Vec<(String, String)>,
    even_y: String,
    bar_y: String,
    bar: String,
    last: String,
}

pub fn page(site: &Site, mut frame: Frame, seq: u64, number: usize) -> Option<String> {
    let row = site.history().row(seq).filter(|row| row.kind != Kind::Epoch)?;
    let stored = StoredEvent::read(site, &row, &mut frame.notices);
    let event = &stored.event;
    let round = round(site, &stored, number)?;
    let rounds: Vec<_> = stored.rounds().map(RoundRow::scores).collect();
    frame.notices.extend(round.notices.iter().cloned());
    let explanations =
        round.jobs.as_ref().map(|jobs| jobs.iter().flat_map(|job| &job.explanations).collect());
    let board = Board {
        has_earnings: event.act.is_some() && !has_units(event),
        ..Board::new(round.parts.as_ref().map(Vec::as_slice), explanations)
    };

    let command = site.verify_command(&mut frame.notices);
    let rule = event.crown.filter(|rule| rule.check().is_ok());
    let facts = [
        ("Duel id", event.duel_id.clone()),
        ("Contract", (!stored.is_lost()).then(|| event.spec_version.to_string())),
        ("Try", event.attempt.map(|attempt| attempt.to_string())),
        ("Entropy", event.seed.as_ref().map(|seed| seed.hash.clone())),
        ("Seed", event.duel_seed.clone()),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let attestation = (!board.groups.is_empty()).then(|| ("Attestation", round.attestation()));
    let sources =
        Sides::from_fn(|side| site.history().sources.get(&row.who(side)?.digest).copied());
    to_html(&Duel {
        sentence: sentence(site, &row, &stored, rule),
        plot: rule.and_then(|rule| Plot::of(&rule, event, &Vec::from_iter(stored.rounds()))),
        facts: attestation.into_iter().chain(facts).collect(),
        rates: rates(event).filter(|_| rounds.len() > 1).collect(),
        row: &row,
        round: number,
        frame,
        sources,
        rounds,
        board,
        command,
    })
}

pub fn json(site: &Site, seq: u64, number: usize) -> Option<String> {
    let row = site.history().row(seq)?;
    let mut problems = Vec::new();
    let stored = StoredEvent::read(site, &row, &mut problems);
    let round = round(site, &stored, number)?;
    problems.extend(round.notices.iter().cloned());
    let tasks = round
        .jobs
        .as_ref()
        .map(|jobs| Vec::from_iter(jobs.iter().flat_map(|job| &job.explanations)));
    let round = json!({"number": number, "parts": round.parts, "tasks": tasks, "attestation": round.attestation()});
    to_json(&json!({"record": row, "event": stored.document, "round": round, "notices": problems}))
}

/// Whether its rounds were made of units, each of some task.
fn has_units(event: &Event) -> bool {
    rates(event).next().is_some() || event.reason() == VoidReason::TooManyVoid.code()
}

fn rates(event: &Event) -> impl Iterator<Item = (String, Sides<Option<f64>>)> {
    let tasks =
        event.scores.king.iter().flat_map(|rates| rates.keys()).filter(|task| *task != "average");
    tasks.map(|task| (task.clone(), event.scores.as_ref().map(|rates| *rates.as_ref()?.get(task)?)))
}

/// The round with this number. Every record has a first round, if only an empty one.
fn round(site: &Site, stored: &StoredEvent, number: usize) -> Option<Round> {
    match stored.rounds().nth(number - 1) {
        Some(round) => Some(Round::read(site, &round.event_id)),
        None => (number == 1).then(|| Round::published(&stored.event, &stored.published_units)),
    }
}

/// The verdict, and the rule behind it.
fn sentence(site: &Site, row: &Row, stored: &StoredEvent, rule: Option<Rule>) -> String {
    let event = &stored.event;
    match (row.kind, &event.act) {
        _ if stored.is_lost() => "Only its line in the index can be shown.".into(),
        (Kind::Genesis, _) => "The first entry takes an empty throne without a duel.".into(),
        (Kind::Void, _) if event.reason() == VoidReason::KingChanged.code() => {
            "The King changed before it ended, so the entry is dealt afresh.".into()
        }
        (Kind::Void, _) if event.reason() == VoidReason::TooManyVoid.code() => {
            format!(
                "It is void because {}. The entry waits for the operator.",
                Reason::TooManyVoid.description()
            )
        }
        (Kind::Void, _) => {
            "The terms changed before it ended, so the entry is dealt afresh.".into()
        }
        (_, Some(Action::Withdrawal { reason, signed: Some(_), .. })) => {
            format!("Its entrant withdrew it: “{reason}”")
        }
        (_, Some(Action::Withdrawal { reason, .. })) => operators_reason(reason),
        (Kind::Withdrawal | Kind::Vacate | Kind::Retire, _) => operators_reason(event.reason()),
        (Kind::Duel | Kind::Epoch, _) => {
            let known = event.crown_reason();
            let outcome = match (row.dethroned, known.is_some_and(Reason::crowns)) {
                (true, _) => "The crown moves",
                (false, true) => "Outside a canary, the crown would move",
                (false, false) => "The crown stays",
            };
            let rule = match rule {
                Some(rule) => Some(rule.to_string()),
                None => site
                    .spec()
                    .filter(|spec| spec.version == event.spec_version)
                    .as_ref()
                    .map(super::rules::published_rule),
            };
            let why = known.map_or(event.reason(), |reason| reason.description());
            let under =
                rule.map_or(String::new(), |rule| format!(", under {}", words::rule(&rule)));
            let figures = event.figures().map_or(String::new(), |figures| format!(" {figures}"));
            format!("{outcome} because {why}{under}.{figures}")
        }
    }
}

fn operators_reason(reason: &str) -> String {
    match reason.trim() {
        "" => "The operator gave no reason.".into(),
        reason => format!("The operator's reason: “{reason}”"),
    }
}

impl Duel<'_> {
    fn source(&self, side: &Side) -> Option<Route> {
        self.sources[*side].map(Route::Entry)
    }
}

impl Plot {
    fn of(rule: &Rule, event: &Event, rounds: &[&RoundRow]) -> Option<Self> {
        let attempt = event.attempt?;
        let count = rounds.len();
        let bet = |played: usize| {
            let mut standing = Standing::default();
            for round in rounds[..played].iter().filter(|round| !round.void) {
                standing.add(RoundScores { leads: round.leads.clone(), ..round.scores().into() });
            }
            standing.decide(rule, attempt, None).ok()?.bet
        };
        let times = |figure: i128| figure.max(1) as f64 / SCALE as f64;
        let steps = Some(count.min(MAX_POINTS)).filter(|steps| *steps > 0)?;
        let path = (0..=steps)
            .map(|step| step * count / steps)
            .map(|played| Some((played, times(bet(played)?.wealth))));
        let path = path.collect::<Option<Vec<_>>>()?;
        let bar = times(bet(0)?.bar);
        let (low, high) = path.iter().fold((1.0, bar), |(low, high): (f64, f64), (_, wealth)| {
            (low.min(*wealth), high.max(*wealth))
        });
        let y = |wealth: f64| percent(0.96 - 0.86 * (wealth / low).ln() / (high / low).ln());
        let shown = |times: f64| {
            format!("×{times:.*}", if times < 1.0 { 3 } else { usize::from(times < 100.0) })
        };
        Some(Self {
            points: path
                .iter()
                .map(|(played, wealth)| (percent(*played as f64 / count as f64), y(*wealth)))
                .collect(),
            even_y: y(1.0),
            bar_y: y(bar),
            bar: shown(bar),
            last: shown(path.last()?.1),
        })
    }
}
