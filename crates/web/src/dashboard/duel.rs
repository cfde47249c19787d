//! The page of one duel, or of any other record that moved a champion.

use std::sync::Arc;

use askama::Template;
use dethrone_lane::{Clip, Part, Side, Sides};
use dethrone_ledger::{Shelf, Store};
use dethrone_protocol::{Action, Event, VoidReason};
use dethrone_rules::crown::{Figures, Pair, Reason, Rule};
use dethrone_rules::units::Count;
use serde::Deserialize;
use serde_json::{Value, json};

use super::event::StoredEvent;
use super::history::{Kind, Row};
use super::round::{Round, attestation};
use super::route::{DuelPage, Route};
use super::{Frame, Site, rounds, to_html, to_json, words};
use crate::view::{self, Measured, Parts, RoundLine, Table, TablePage, Verdict};

/// How many rounds a page lists. The others are reached from one round to the next.
const ROUNDS_LISTED: usize = 1000;

/// More rounds than this are listed only on request.
const ROUNDS_OPEN: usize = 16;

/// How many of each side's tasks a page of JSON has.
const TASKS_IN_JSON: usize = 500;

/// The most units whose leads a page of JSON repeats from the event's own file.
const LEADS_IN_JSON: usize = 10_000;

#[derive(Template)]
#[template(path = "dashboard/duel.html")]
struct Duel<'a> {
    frame: Frame,
    row: &'a Row,
    place: DuelPage,
    sentence: String,
    sources: Sides<Option<Route>>,
    failures: Sides<Vec<String>>,
    verdict: Verdict,
    rounds: &'a [RoundLine],
    /// How many of them the table has.
    rounds_shown: usize,
    tasks: TablePage<'a>,
    parts: Parts,
    command: String,
    facts: Vec<(&'static str, String)>,
}

pub fn page(site: &Site, mut frame: Frame, place: DuelPage) -> Option<String> {
    let row = site.history().row(place.seq).filter(|row| row.kind != Kind::Epoch)?;
    let stored = StoredEvent::read(site, &row, &mut frame.notices);
    let event = &stored.event;
    let shown = rounds::read(site, &stored, place.round)?;
    let each = || shown.iter().map(|(_, round)| &**round);
    frame.notices.extend(notices(each()));
    let table = table(&shown);
    if place.page > table.pages() {
        return None;
    }
    let locate = |clip: &Clip| {
        let name = Shelf::Media.name(&clip.sha256);
        site.store.open(&name).is_ok().then(|| format!("../ledger/{name}"))
    };
    let address = |page| frame.to(Route::Duel(DuelPage { page, ..place }));
    let parts = Sides::from_fn(|side| Part::means(each().map(|round| &*round.parts[side])));
    let gates = Sides::from_fn(|side| Vec::from_iter(each().flat_map(|round| &round.gates[side])));
    let counted = each().filter(|round| !round.parts.king.iter().all(Part::is_void)).count();
    let rule = event.crown.filter(|rule| rule.check().is_ok());
    let lines = stored.rounds();
    let facts = [
        (
            "Attestation",
            each().any(|round| !round.parts.king.is_empty()).then(|| attestation(each())),
        ),
        ("Duel id", event.duel_id.clone()),
        ("Contract", (!stored.is_lost()).then(|| event.spec_version.to_string())),
        ("Try", event.attempt.map(|attempt| format!("{attempt} in this reign"))),
        ("Entropy", event.seed.as_ref().map(|seed| seed.hash.clone())),
        ("Seed", event.duel_seed.clone()),
    ];
    to_html(&Duel {
        sentence: sentence(site, &row, &stored, rule),
        sources: Sides::from_fn(|side| source(site, &row, side)),
        failures: Sides::from_fn(|side| {
            view::failures(&table, side, each().map(|round| round.failed_calls[side]).sum())
        }),
        verdict: Verdict::of(&measured(site, &row, &stored, rule, &lines)),
        tasks: table.page(place.page, table.pages(), address, &locate),
        parts: Parts::new(
            parts.as_ref().map(Vec::as_slice),
            gates,
            event.act.is_some() && row.units.is_none(),
            counted,
        ),
        facts: facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        command: site.verify_command(&mut frame.notices),
        rounds: &lines,
        rounds_shown: shown.len(),
        row: &row,
        place,
        frame,
    })
}

/// One page of one round's tasks, in dealt order. Without a round, it is of the first.
pub fn json(site: &Site, place: DuelPage) -> Option<String> {
    let row = site.history().row(place.seq)?;
    let mut problems = Vec::new();
    let mut stored = StoredEvent::read(site, &row, &mut problems);
    let (number, round) = rounds::read(site, &stored, place.round.or(Some(1)))?.pop()?;
    problems.extend(round.notices.iter().cloned());
    let pages = json_pages(&round);
    if place.page > pages {
        return None;
    }
    let on_page = || round.tasks.iter().skip((place.page - 1) * TASKS_IN_JSON).take(TASKS_IN_JSON);
    let tasks =
        Sides::from_fn(|side| Vec::from_iter(on_page().filter_map(|task| task.0[side].as_ref())));
    if stored.event.units.iter().map(|round| round.leads.len()).sum::<usize>() > LEADS_IN_JSON {
        let rounds = stored.document.get_mut("units").and_then(Value::as_array_mut);
        rounds
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut)
            .for_each(|round| drop(round.remove("leads")));
    }
    let round = json!({
        "number": number, "page": place.page, "pages": pages, "parts": round.parts, "gates": round.gates,
        "failed_calls": round.failed_calls, "tasks": tasks, "attestation": attestation([&*round].into_iter()),
    });
    to_json(&json!({"record": row, "event": stored.document, "round": round, "notices": problems}))
}

/// Every page that a row has, and then every page of its JSON.
pub fn routes(site: &Site, row: &Row) -> Vec<Route> {
    let stored = StoredEvent::read(site, row, &mut Vec::new());
    let count = stored.event.units.len();
    let mut routes = Vec::new();
    for round in [None].into_iter().chain((1..=count).map(Some).filter(|_| count > 1)) {
        let shown = rounds::read(site, &stored, round).unwrap_or_default();
        let route = |page| Route::Duel(DuelPage { seq: row.seq, round, page });
        routes.extend((1..=table(&shown).pages()).map(route));
        routes.extend(
            (1..=shown.first().map_or(1, |(_, first)| json_pages(first)))
                .map(|page| route(page).api()),
        );
    }
    routes
}

fn json_pages(round: &Round) -> usize {
    round.tasks.len().div_ceil(TASKS_IN_JSON).max(1)
}

fn table(rounds: &[(usize, Arc<Round>)]) -> Table<'_> {
    Table::new(rounds.iter().flat_map(|(number, round)| {
        round
            .tasks
            .iter()
            .map(|task| view::Row { task, round: (rounds.len() > 1).then_some(*number) })
    }))
}

/// The notices of the first of these rounds that has any.
fn notices<'a>(rounds: impl Iterator<Item = &'a Round>) -> Vec<String> {
    let mut troubled = rounds.map(|round| &round.notices).filter(|notices| !notices.is_empty());
    let first = troubled.next().cloned().unwrap_or_default();
    let more = Some(troubled.count()).filter(|more| *more > 0);
    first
        .into_iter()
        .chain(more.map(|more| {
            format!("There are such notices in {} too.", words::count(more, "later round"))
        }))
        .collect()
}

/// The page of a side's files. For the entry that this record decides, it has this duel's diff.
fn source(site: &Site, row: &Row, side: Side) -> Option<Route> {
    let who = row.who(side).filter(|who| !who.digest.is_empty())?;
    let is_decided_here = row.entered().is_some_and(|entered| std::ptr::eq(entered, who));
    if is_decided_here { Some(row.seq) } else { site.history().sources.get(&who.digest).copied() }
        .map(Route::Entry)
}

fn measured<'a>(
    site: &Site,
    row: &Row,
    stored: &StoredEvent,
    rule: Option<Rule>,
    rounds: &'a [RoundLine],
) -> Measured<'a> {
    let event = &stored.event;
    let figures =
        event.verdict.as_ref().and_then(|verdict| Figures::deserialize(&verdict.figures).ok());
    let published_margin = || {
        site.spec()
            .filter(|spec| spec.version == event.spec_version)
            .map(|spec| spec.crown.margin / 100.0)
    };
    Measured {
        rule: rule.zip(event.attempt),
        lead: row.lead().filter(|_| row.kind == Kind::Duel),
        needed: rule
            .zip(figures)
            .map(|(rule, figures)| figures.needed(&rule))
            .or_else(published_margin),
        rounds,
        units: row.units.or_else(|| published_count(event, stored).as_ref().map(Into::into)),
        max_void: site.history().terms(event.spec_version).and_then(|terms| terms.max_void),
    }
}

/// The units of a duel in the published format.
fn published_count(event: &Event, stored: &StoredEvent) -> Option<Count> {
    let mut count = Count::default();
    for unit in stored.published_units.iter().filter(|_| event.challenger.is_some()) {
        let scores = unit.king_success.zip(unit.challenger_success);
        count.push(
            &unit.task,
            scores.map(|(king, challenger)| Pair {
                king: king.into(),
                challenger: challenger.into(),
            }),
        );
    }
    (count.units() > 0).then_some(count)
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
    /// The address of one round's first page, or of the whole duel's.
    fn address_of(&self, round: Option<usize>) -> String {
        self.frame.to(Route::Duel(DuelPage { round, page: 1, ..self.place })) + "#round"
    }

    /// The address of the first page of JSON for what is shown.
    fn json_address(&self) -> String {
        self.frame.to(Route::Duel(DuelPage {
            page: 1,
            round: self.place.round.filter(|_| self.rounds.len() > 1),
            ..self.place
        })
        .api())
    }
}
