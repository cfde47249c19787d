//! The page of one duel, or of any other record that moved a champion.

use askama::Template;
use dethrone_duel::{Side, Sides};
use dethrone_ledger::{Store, sha256};
use dethrone_rules::crown::{Pair, Reason, Rule, SCALE};
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::{Kind, Row};
use super::present::list;
use super::round::Round;
use super::route::Route;
use super::{Frame, Site, damaged, problem, to_html, to_json, words};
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
    let event = event(site, &row).map_err(|notice| frame.notices.push(notice)).unwrap_or_default();
    let (round, rounds) = (round(site, &event, number)?, rounds(&event));
    frame.notices.extend(round.notices.iter().cloned());
    let stories =
        round.jobs.as_ref().map(|jobs| jobs.iter().flat_map(|job| &job.stories).collect());
    let board = Board {
        has_earnings: event.get("act").is_some() && !has_units(&event),
        ..Board::new(round.parts.as_ref().map(Vec::as_slice), stories)
    };

    let command = site.verify_command(&mut frame.notices);
    let rule = Rule::deserialize(&event["crown"]).ok().filter(|rule| rule.check().is_ok());
    let facts = [
        ("Duel id", &event["duel_id"]),
        ("Contract", &event["spec_version"]),
        ("Try", &event["try"]),
        ("Entropy", &event["seed"]["hash"]),
        ("Seed", &event["duel_seed"]),
    ];
    let facts = facts
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name, words::plain(value)));
    let attestation = (!board.groups.is_empty()).then(|| ("Attestation", round.attestation()));
    let sources =
        Sides::from_fn(|side| site.history().sources.get(&row.who(side)?.digest).copied());
    to_html(&Duel {
        sentence: sentence(site, &row, &event, rule),
        plot: rule.and_then(|rule| Plot::of(&rule, &event, &rounds)),
        facts: attestation.into_iter().chain(facts).collect(),
        rates: rates(&event).filter(|_| rounds.len() > 1).collect(),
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
    let (row, mut problems) = (site.history().row(seq)?, Vec::new());
    let event = event(site, &row).map_err(|notice| problems.push(notice)).unwrap_or_default();
    let round = round(site, &event, number)?;
    problems.extend(round.notices.iter().cloned());
    let tasks =
        round.jobs.as_ref().map(|jobs| Vec::from_iter(jobs.iter().flat_map(|job| &job.stories)));
    let round = json!({"number": number, "parts": round.parts, "tasks": tasks, "attestation": round.attestation()});
    to_json(&json!({"record": row, "event": event, "round": round, "notices": problems}))
}

pub fn event(site: &Site, row: &Row) -> Result<Value, String> {
    let name = Store::event_name(&row.event_id);
    let bytes = site.store.read(&name).map_err(|error| problem(&name, &error))?;
    let is_whole = row.event_sha256.as_ref().is_none_or(|hash| *hash == sha256(&bytes));
    serde_json::from_slice(&bytes)
        .ok()
        .filter(|event: &Value| is_whole && event["event_id"] == *row.event_id)
        .ok_or_else(|| damaged(&name))
}

/// Whether its rounds were made of units, each of some task.
fn has_units(event: &Value) -> bool {
    rates(event).next().is_some() || event["verdict"]["reason"] == "too-many-void"
}

fn rates(event: &Value) -> impl Iterator<Item = (String, Sides<Option<f64>>)> {
    let tasks = event["scores"]["king"].as_object().into_iter().flat_map(|rates| rates.keys());
    tasks.filter(|task| *task != "average").map(|task| {
        (task.clone(), Sides::from_fn(|side| event["scores"][side.name()][task].as_f64()))
    })
}

/// A round whose units were all void counts for nothing, and is not shown.
fn counted(event: &Value) -> impl Iterator<Item = &Value> {
    list(&event["units"]).filter(|row| row["void"] != true)
}

/// Each round's scores. A published duel has none.
pub fn rounds(event: &Value) -> Vec<Pair> {
    let pair = |unit: &Value| {
        Some(Pair {
            king: unit["king_score"].as_f64()?,
            challenger: unit["challenger_score"].as_f64()?,
        })
    };
    counted(event).filter_map(pair).collect()
}

/// Every record has a first round, if only an empty one.
fn round(site: &Site, event: &Value, number: usize) -> Option<Round> {
    match counted(event).nth(number - 1).and_then(|row| row["event_id"].as_str()) {
        Some(event_id) => Some(Round::read(site, event_id)),
        None if event.get("act").is_some() => (number == 1).then(Round::default),
        None => (number == 1).then(|| Round::published(event)),
    }
}

/// The verdict, and the rule behind it.
fn sentence(site: &Site, row: &Row, event: &Value, rule: Option<Rule>) -> String {
    let reason = &event["verdict"]["reason"];
    match row.kind {
        _ if event.is_null() => "Only its line in the index can be shown.".into(),
        Kind::Genesis => "The first entry takes an empty throne without a duel.".into(),
        Kind::Void if reason == "king-changed" => {
            "The King changed before it ended, so the entry is dealt afresh.".into()
        }
        Kind::Void if reason == "too-many-void" => {
            format!(
                "It is void because {}. The entry waits for the operator.",
                Reason::TooManyVoid.words()
            )
        }
        Kind::Void => "The terms changed before it ended, so the entry is dealt afresh.".into(),
        Kind::Withdrawal => operators_reason(&event["act"]["reason"]),
        Kind::Vacate | Kind::Retire => operators_reason(reason),
        Kind::Duel | Kind::Epoch => {
            let known = Reason::deserialize(reason).ok();
            let outcome = match (row.dethroned, known.is_some_and(Reason::crowns)) {
                (true, _) => "The crown moves",
                (false, true) => "Outside a canary, the crown would move",
                (false, false) => "The crown stays",
            };
            let spec = || {
                Some(site.contract(&mut Vec::new()).1)
                    .filter(|spec| spec["version"] == event["spec_version"])
            };
            let rule = rule
                .map(|rule| if has_units(event) { format!("{rule:#}") } else { rule.to_string() })
                .or_else(|| super::rules::published_rule(&spec()?));
            let why = known.map_or_else(|| words::plain(reason), |reason| reason.words().into());
            format!(
                "{outcome} because {why}{}.",
                rule.map_or(String::new(), |rule| format!(", under {}", words::rule(&rule)))
            )
        }
    }
}

fn operators_reason(reason: &Value) -> String {
    match reason.as_str().map(str::trim) {
        None | Some("") => "The operator gave no reason.".into(),
        Some(reason) => format!("The operator's reason: “{reason}”"),
    }
}

impl Duel<'_> {
    fn source(&self, side: &Side) -> Option<Route> {
        self.sources[*side].map(Route::Entry)
    }
}

impl Plot {
    fn of(rule: &Rule, event: &Value, rounds: &[Pair]) -> Option<Self> {
        let (attempt, count) = (u32::deserialize(&event["try"]).ok()?, rounds.len());
        let bet = |played: usize| {
            rule.decide(attempt, rounds[..played].iter().copied().map(Some)).ok()?.bet
        };
        let times = |figure: i128| figure.max(1) as f64 / SCALE as f64;
        let steps = Some(count.min(MAX_POINTS)).filter(|steps| *steps > 0)?;
        let path = (0..=steps)
            .map(|step| step * count / steps)
            .map(|played| Some((played, times(bet(played)?.wealth))));
        let (path, bar) = (path.collect::<Option<Vec<_>>>()?, times(bet(0)?.bar));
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
