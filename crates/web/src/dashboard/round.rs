//! One round's parts and tasks: from our evidence through its lane, or from a published event's rows.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, PoisonError};

use dethrone_attest::Quoted;
use dethrone_lane::{Clip, Line, Part, Section, Side, Sides, TaskExplanation, Tone};
use dethrone_ledger::{Shelf, Store};
use dethrone_protocol::published::UnitRow;
use dethrone_protocol::{Event, EvidenceFile};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Site, damaged, problem, words};

/// Some sixteen rounds of search. Explaining a job means scoring it again.
const JOBS_KEPT: usize = 128;

/// Recently read jobs, by the hash of their evidence, newest last.
pub type Cache = VecDeque<(String, Arc<Job>)>;

#[derive(Default)]
pub struct Round {
    pub parts: Sides<Vec<Part>>,
    pub jobs: Sides<Vec<Arc<Job>>>,
    pub notices: Vec<String>,
    /// How many jobs cannot be read.
    lost: usize,
}

#[derive(Default)]
pub struct Job {
    pub explanations: Vec<TaskExplanation>,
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
    pub fn read(site: &Site, event_id: &str) -> Self {
        let name = Store::event_name(event_id);
        let detail = match site.store.json::<Event>(&name) {
            Ok(Event { detail: Some(detail), .. }) => detail,
            Ok(_) => return Self { notices: vec![damaged(&name)], ..Self::default() },
            Err(error) => return Self { notices: vec![problem(&name, &error)], ..Self::default() },
        };
        let mut round = Self { parts: detail.parts, ..Self::default() };
        let lane = site.history().lane.clone();
        let hashes = Side::BOTH
            .map(|side| detail.evidence[side].iter().map(move |hash| (side, hash.clone())));
        let hashes: Vec<_> = hashes.into_iter().flatten().collect();
        let mut problems = Vec::new();
        for (side, job) in Vec::from_par_iter(
            hashes.into_par_iter().map(|(side, hash)| (side, job(site, &lane, hash))),
        ) {
            match job {
                Ok(job) => {
                    round.notices.extend(
                        job.failure
                            .iter()
                            .map(|failure| format!("The {side} scores zero: {failure}.")),
                    );
                    round.jobs[side].push(job);
                }
                Err(notice) => problems.push(notice),
            }
        }
        round.lost = problems.len();
        round.notices.extend(problems.first().map(|first| match problems.len() - 1 {
            0 => first.clone(),
            more => format!("{first} Nor can {} be shown.", words::count(more, "other job")),
        }));
        round
    }

    pub fn published(event: &Event, units: &[UnitRow]) -> Self {
        let mut seen = BTreeSet::new();
        let tasks: Vec<_> =
            units.iter().map(|unit| &*unit.task).filter(|task| seen.insert(*task)).collect();
        let plays = |side: Side| event.side(side).is_some();
        let part = |side: Side, task: &str| {
            let quality =
                event.scores[side].as_ref().and_then(|rates| *rates.get(task)?).unwrap_or(0.0);
            Part { name: task.into(), share: 0.0, quality, below_bar: false, earned: 0.0 }
        };
        let explanations = |side| {
            units.iter().filter(|_| plays(side)).map(|unit| explain_unit(unit, side)).collect()
        };
        Self {
            parts: Sides::from_fn(|side| {
                tasks.iter().filter(|_| plays(side)).map(|task| part(side, task)).collect()
            }),
            jobs: Sides::from_fn(|side| {
                vec![Arc::new(Job { explanations: explanations(side), ..Job::default() })]
            }),
            ..Self::default()
        }
    }

    /// What its receipts claim. Only `verify` checks them.
    pub fn attestation(&self) -> String {
        let jobs = self.jobs.king.iter().chain(&self.jobs.challenger);
        let count =
            |development| jobs.clone().filter(|job| job.development == Some(development)).count();
        match (count(true), count(false)) {
            _ if self.lost > 0 => "Not known, since evidence cannot be read.".into(),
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
}

fn job(site: &Site, lane: &str, hash: String) -> Result<Arc<Job>, String> {
    let cache = || site.jobs.lock().unwrap_or_else(PoisonError::into_inner);
    let name = Shelf::Evidence.name(&hash);
    if let Some((_, job)) = cache().iter().find(|(known, _)| *known == hash) {
        return Ok(job.clone());
    }
    let bytes = site.store.evidence(&hash).map_err(|error| problem(&name, &error))?;
    let EvidenceFile::<&RawValue> { evidence, units, .. } =
        serde_json::from_slice(&bytes).map_err(|_| damaged(&name))?;
    let receipt = evidence
        .and_then(|evidence| serde_json::from_str::<Vec<Receipt>>(evidence.get()).ok()?.pop());
    let development = receipt.as_ref().map(|receipt| receipt.quoted.is_development());
    let job = match receipt.map_or(Report { evidence, detail: None }, |receipt| receipt.report) {
        Report { evidence, .. } if evidence.is_some() || !units.is_empty() => {
            let explanations: Option<Vec<_>> = evidence
                .into_iter()
                .chain(units)
                .map(|job| {
                    let reader = site.lanes.find(lane)?.duels()?.reader();
                    Some((reader.evidence)(job.get(), &Value::Null).ok()?.explain())
                })
                .collect();
            let explanations = explanations
                .ok_or_else(|| format!("This version of dethrone cannot explain {name}."))?;
            Job {
                explanations: explanations.into_iter().flatten().collect(),
                development,
                failure: None,
            }
        }
        Report { detail, .. } => Job {
            explanations: Vec::new(),
            development,
            failure: Some(detail.unwrap_or("its key kept failing".into())),
        },
    };
    let job = Arc::new(job);
    let mut cache = cache();
    if cache.len() == JOBS_KEPT {
        cache.pop_front();
    }
    cache.push_back((hash, job.clone()));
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
