//! One round's parts and tasks: from our evidence through its lane, or from a published event's rows.

use std::collections::BTreeSet;

use dethrone_attest::Quoted;
use dethrone_lane::{
    Clip, Explained, Gate, Line, Part, RevealedTask, Section, Side, Sides, TaskExplanation, Tone,
};
use dethrone_ledger::{Shelf, Store};
use dethrone_protocol::published::UnitRow;
use dethrone_protocol::{Event, EvidenceFile};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Site, damaged, problem, words};
use crate::view::PairedTask;

#[derive(Default)]
pub struct Round {
    pub parts: Sides<Vec<Part>>,
    /// In dealt order.
    pub tasks: Vec<PairedTask>,
    pub gates: Sides<Vec<Gate>>,
    pub failed_calls: Sides<usize>,
    pub notices: Vec<String>,
    /// Whether each receipt is from a development room.
    receipts: Vec<bool>,
    /// Whether any of it cannot be read.
    pub is_damaged: bool,
}

#[derive(Default)]
struct Job {
    explained: Explained,
    /// Whether its receipt is from a development room. Nothing if it has no receipt.
    development: Option<bool>,
    /// Why it has no result.
    failure: Option<String>,
}

#[derive(Deserialize)]
struct Receipt<'a> {
    #[serde(borrow)]
    report: Report<'a>,
    quoted: Quoted,
}

#[derive(Deserialize)]
struct Report<'a> {
    #[serde(borrow)]
    evidence: Option<&'a RawValue>,
    detail: Option<String>,
}

impl Round {
    /// Reads the round with this event. `revealed` are its tasks' names and questions, if its evidence lacks them.
    pub fn read(site: &Site, event_id: &str, revealed: Option<Vec<RevealedTask>>) -> Self {
        let name = Store::event_name(event_id);
        let unreadable =
            |notice| Self { notices: vec![notice], is_damaged: true, ..Self::default() };
        let detail = match site.store.json::<Event>(&name) {
            Ok(Event { detail: Some(detail), .. }) => detail,
            Ok(_) => return unreadable(damaged(&name)),
            Err(error) => return unreadable(problem(&name, &error)),
        };
        let mut round = Self { parts: detail.parts, ..Self::default() };
        let lane = site.history().lane.clone();
        let hashes = Vec::from_iter(
            Side::BOTH
                .into_iter()
                .flat_map(|side| detail.evidence[side].iter().map(move |hash| (side, hash))),
        );
        let mut explained = Sides::<Explained>::default();
        let mut problems = Vec::new();
        for (side, job) in Vec::from_par_iter(
            hashes.into_par_iter().map(|(side, hash)| (side, job(site, &lane, hash))),
        ) {
            match job {
                Ok(job) => {
                    round.notices.extend(
                        job.failure.map(|failure| format!("The {side} scores zero: {failure}.")),
                    );
                    round.receipts.extend(job.development);
                    explained[side].extend(job.explained);
                }
                Err(notice) => problems.push(notice),
            }
        }
        round.is_damaged = !problems.is_empty();
        round.notices.extend(problems.first().map(|first| match problems.len() - 1 {
            0 => first.clone(),
            more => format!("{first} Nor can {} be shown.", words::count(more, "other job")),
        }));
        let tasks = Sides::from_fn(|side| {
            let Explained { mut tasks, gates, failed_calls } = std::mem::take(&mut explained[side]);
            (round.gates[side], round.failed_calls[side]) = (gates, failed_calls);
            revealed.iter().for_each(|revealed| reveal(&mut tasks, revealed));
            tasks
        });
        Self { tasks: PairedTask::pair(tasks), ..round }
    }

    pub fn published(event: &Event, units: &[UnitRow]) -> Self {
        let mut seen = BTreeSet::new();
        let tasks: Vec<_> =
            units.iter().map(|unit| &*unit.task).filter(|task| seen.insert(*task)).collect();
        let plays = |side: Side| event.side(side).is_some();
        let part = |side: Side, task: &str| {
            Part::of_task(
                task,
                event.scores[side].as_ref().and_then(|rates| *rates.get(task)?),
                tasks.len(),
            )
        };
        let explanations = |side| {
            units.iter().filter(|_| plays(side)).map(|unit| explain_unit(unit, side)).collect()
        };
        Self {
            parts: Sides::from_fn(|side| {
                tasks.iter().filter(|_| plays(side)).map(|task| part(side, task)).collect()
            }),
            tasks: PairedTask::pair(Sides::from_fn(explanations)),
            ..Self::default()
        }
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        self.tasks.iter().map(PairedTask::weight).sum()
    }
}

/// What the receipts of these rounds claim. Only `verify` checks them.
pub fn attestation<'a>(rounds: impl Iterator<Item = &'a Round> + Clone) -> String {
    let count = |development| {
        rounds.clone().flat_map(|round| &round.receipts).filter(|it| **it == development).count()
    };
    match (count(true), count(false)) {
        _ if rounds.clone().any(|round| round.is_damaged) => {
            "Not known, since evidence cannot be read.".into()
        }
        (0, 0) => "None: the results are the operator's word.".into(),
        (0, quoted) => format!(
            "{} came with a hardware quote, which the command above checks.",
            words::count(quoted, "job")
        ),
        (development, _) => format!(
            "{} came from a development room, which proves nothing.",
            words::count(development, "job")
        ),
    }
}

/// Gives `tasks` their names and questions, if there is one for each.
fn reveal(tasks: &mut [TaskExplanation], revealed: &[RevealedTask]) {
    if tasks.len() != revealed.len() {
        return;
    }
    for (task, RevealedTask { task_id, question }) in tasks.iter_mut().zip(revealed) {
        task.question.clone_from(question);
        task_id.iter().for_each(|id| task.task_id.clone_from(id));
    }
}

fn job(site: &Site, lane: &str, hash: &str) -> Result<Job, String> {
    let name = Shelf::Evidence.name(hash);
    let bytes = site.store.evidence(hash).map_err(|error| problem(&name, &error))?;
    let EvidenceFile::<&RawValue> { evidence, units, .. } =
        serde_json::from_slice(&bytes).map_err(|_| damaged(&name))?;
    let receipt = evidence
        .and_then(|evidence| serde_json::from_str::<Vec<Receipt>>(evidence.get()).ok()?.pop());
    let development = receipt.as_ref().map(|receipt| receipt.quoted.is_development());
    let Report { evidence, detail } =
        receipt.map_or(Report { evidence, detail: None }, |receipt| receipt.report);
    let mut job = Job { development, ..Job::default() };
    if evidence.is_none() && units.is_empty() {
        job.failure = Some(detail.unwrap_or("its key kept failing".into()));
    }
    for evidence in evidence.into_iter().chain(units) {
        let played = site
            .lanes
            .find(lane)
            .and_then(|lane| (lane.duels()?.reader().evidence)(evidence.get(), &Value::Null).ok());
        job.explained.extend(
            played
                .ok_or_else(|| format!("This version of dethrone cannot explain {name}."))?
                .explain(),
        );
    }
    Ok(job)
}

fn explain_unit(unit: &UnitRow, side: Side) -> TaskExplanation {
    let own = |field: &str| {
        unit.others
            .get(&format!("{side}_{field}"))
            .filter(|value| !value.is_null())
            .map(words::plain)
    };
    let success = Sides { king: unit.king_success, challenger: unit.challenger_success }[side];
    let video = Sides { king: &unit.king_video, challenger: &unit.challenger_video }[side];
    let (value, outcome, tone) = match success {
        Some(true) => (1.0, "It succeeded.", Tone::Good),
        Some(false) => (0.0, "It failed.", Tone::Bad),
        None => (f64::NAN, "The unit is void, and counts for neither side.", Tone::Plain),
    };
    let details = [
        ("steps", own("steps")),
        ("error", own("error")),
        ("scene seed", unit.scene_seed.map(|seed| seed.to_string())),
    ];
    let details = details.into_iter().filter_map(|(label, value)| Some(Line::plain(label, value?)));
    let clips = [("Its attempt", video), ("The demonstration", &unit.demo_video)];
    TaskExplanation {
        task_id: unit.unit_id.clone(),
        part: unit.task.clone(),
        question: unit.task.clone(),
        kind: "one run".into(),
        checked_in_full: false,
        value,
        failure: own("error")
            .filter(|_| success.is_some())
            .map(|_| "it ended with an error".into()),
        sections: vec![Section {
            title: "Result".into(),
            lines: [Line { tone, ..Line::plain("outcome", outcome) }]
                .into_iter()
                .chain(details)
                .collect(),
        }],
        clips: clips
            .into_iter()
            .filter_map(|(label, hash)| {
                Some(Clip { label: label.into(), sha256: hash.clone()?, path: None })
            })
            .collect(),
    }
}
