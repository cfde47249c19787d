//! A lane that plays in an instant: an entry is one number, its skill.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dethrone_arena::{Admission, Arena, ArenaError, Drained, Offer, QueueSettings, RunOptions};
use dethrone_audit::{self as audit, Known, Report};
use dethrone_bundle::Bundle;
use dethrone_bundle::screen::Finding;
use dethrone_engine::{Engine, Local};
use dethrone_lane::{
    AnyReferee, Deal, Evidence, Fault, Game, Job, Labels, Played, PlayedBy, Progress,
    PublishedRound, Runner, Seat, Side, SideScore, Sides, TaskExplanation,
};
use dethrone_ledger::{Record, sha256};
use dethrone_protocol::{Contract, DuelTerms, Format, Mode};
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::crown::{RuleName, Settings};
use dethrone_rules::deal::Dealer;
use dethrone_rules::ids::Sha256;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

#[derive(Default)]
pub struct Toy {
    /// Each job that was played, and the skill that played it.
    pub plays: RefCell<Vec<(Task, u8)>>,
    /// The second job is down for this skill.
    pub outage: Cell<Option<u8>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Task {
    number: usize,
    ticket: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    task: Task,
    skill: u8,
}

pub struct Rules;

pub struct Competition {
    pub folder: TempDir,
    pub arena: Arena,
    pub contract: Contract,
    pub materials: Vec<u8>,
    pub lane: Toy,
}

impl Job for Task {
    fn name(&self) -> String {
        self.number.to_string()
    }

    fn task_count(&self) -> usize {
        1
    }
}

impl Evidence for Answer {
    fn policy_hash(&self) -> &str {
        "toy"
    }

    fn transcript(&self) -> Option<&impl Serialize> {
        Some(&self.skill)
    }
}

fn deal(seed: &str) -> Deal<Task> {
    let mut dealer = Dealer::new(&[seed]);
    Deal {
        first: Side::King,
        jobs: (0..2).map(|number| Task { number, ticket: dealer.below(1 << 50) }).collect(),
    }
}

fn card<'a>(answers: impl Iterator<Item = &'a Answer>) -> SideScore {
    let score = answers.map(|answer| f64::from(answer.skill)).sum::<f64>() / 200.0;
    SideScore { score, ..SideScore::default() }
}

impl Runner for Toy {
    type Game = Rules;
    type Player = u8;

    fn game(&self) -> &Rules {
        &Rules
    }

    fn labels(&self) -> Labels {
        Labels::new()
    }

    fn most_spent(&self, _: &[&Task]) -> Option<String> {
        Some("a token".into())
    }

    async fn seat(&self, seat: Seat<'_>) -> Result<u8, Fault> {
        Ok(seat.entry.bundle.get("skill").unwrap()[0])
    }

    async fn play(
        &self,
        &skill: &u8,
        task: &Task,
        _: &dyn Progress,
    ) -> Result<PlayedBy<Rules>, Fault> {
        if task.number == 1 && self.outage.get() == Some(skill) {
            return Err(Fault::Outage {
                provider: "the shop".into(),
                service: "play".into(),
                reason: "HTTP 503".into(),
            });
        }
        self.plays.borrow_mut().push((task.clone(), skill));
        Ok(Played::new(Answer { task: task.clone(), skill }, "a private print".into()))
    }
}

impl Game for Rules {
    const NAME: &'static str = "toy";
    type Job = Task;
    type Evidence = Answer;
    type Log = String;

    fn deal(&self, seed: &str) -> Deal<Task> {
        deal(seed)
    }

    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
        played.map(|jobs| card(jobs.iter().map(|job| &job.evidence)))
    }

    fn explain(_: &PlayedBy<Self>) -> Vec<TaskExplanation> {
        Vec::new()
    }

    fn check(&self, round: PublishedRound<Self>) -> Result<(), Box<Difference>> {
        Side::BOTH.into_iter().try_for_each(|side| {
            let tasks: Vec<_> =
                round.evidence[side].iter().map(|answer| answer.task.clone()).collect();
            same("tasks", &tasks[..], round.jobs)
        })
    }
}

/// Duels under the crown rule that `settings` give.
pub fn duels(settings: Value) -> Format {
    let crown = Settings::deserialize(settings).unwrap().rule(RuleName::Higher).unwrap();
    Format::Duels(DuelTerms {
        crown,
        rooms: None,
        max_void: None,
        promotion: None,
        seats_per_entrant: None,
    })
}

pub fn verify(ledger: &Path, known: &Known) -> Report {
    audit::verify(ledger, known, &|_, _| Ok(AnyReferee::Duels(Arc::new(Rules)))).unwrap()
}

/// In memory where that is possible, since these tests sync tens of thousands of files.
pub fn scratch() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    all.filter(|file| file.file_type().is_file()).map(|file| file.into_path()).collect()
}

pub fn copy(from: &Path) -> TempDir {
    let to = scratch();
    for file in files(from) {
        let target = to.path().join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(file, target).unwrap();
    }
    to
}

pub fn offer(entrant: &str, skill: u8) -> Offer<'_> {
    let bundle = Bundle::from_iter([("skill", vec![skill]), ("author", entrant.into())]);
    Offer::plain(entrant, bundle.clone(), bundle.digest())
}

impl Competition {
    pub fn new() -> Self {
        Self::inside(scratch())
    }

    pub fn inside(folder: TempDir) -> Self {
        let materials = b"[]".to_vec();
        let contract = Contract {
            lane: "toy".into(),
            mode: Mode::Offline,

            entropy: Default::default(),
            subnet: None,
            canary: false,
            format: duels(serde_json::json!({})),
            split: vec![0.5, 0.3, 0.2],
            lane_share: 1.0,
            tries: 3.try_into().unwrap(),
            labels: Labels::new(),
            policy_hash: "toy".into(),
            materials_sha256: Sha256::new(sha256(&materials)),
            about: Default::default(),
            inbox: None,
            season: Default::default(),
        };
        let arena = Arena::create(folder.path()).unwrap();
        arena.adopt(&contract, &materials, false).unwrap();
        Self { folder, arena, contract, materials, lane: Toy::default() }
    }

    pub fn ledger(&self) -> PathBuf {
        self.folder.path().join("ledger")
    }

    pub fn submit(&self, entrant: &str, skill: u8) -> &Self {
        let admission = self.arena.submit(offer(entrant, skill), |_| vec![]).unwrap();
        assert!(matches!(admission, Admission::Queued { .. }), "{admission:?}");
        self
    }

    pub fn submit_for_review(&self, entrant: &str, skill: u8) -> &Self {
        let finding =
            Finding::reject("embedded-question", "", "a private quotation", "").for_review();
        self.arena.submit(offer(entrant, skill), |_| vec![finding]).unwrap();
        self
    }

    pub async fn run(&self, retry_seconds: u32, drain: bool) -> Result<Drained, ArenaError> {
        let queue = QueueSettings { retry_seconds, keep_duels: 2, ..QueueSettings::default() };
        let running = self.arena.begin(&self.contract, &self.materials, false)?;
        let options = RunOptions { queue, drain, tries_entries: false, oldest_upload: &|| None };
        self.arena
            .run(
                &running,
                Engine { runner: &self.lane, executor: &Local(&self.lane) },
                &dethrone_chain::Local,
                options,
            )
            .await
    }

    /// Also checks that the ledger verifies afterwards.
    pub async fn drain(&self) -> Drained {
        let drained = self.run(0, true).await.unwrap();
        self.assert_verifies();
        drained
    }

    #[track_caller]
    pub fn assert_verifies(&self) {
        let report = verify(&self.ledger(), &Known::default());
        assert!(report.ok && report.signed, "{:#?}", report.findings);
    }

    pub fn records(&self) -> Vec<Record> {
        let index = fs::read_to_string(self.ledger().join("index-0000.jsonl")).unwrap();
        index.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Of one kind.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let records = self.records().into_iter().filter(|record| record.kind == kind);
        records.map(|record| self.json(&format!("events/{}.json", record.event_id))).collect()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.ledger().join(name)).unwrap()).unwrap()
    }

    pub fn champions(&self) -> Vec<String> {
        self.arena.status().unwrap().champions.into_iter().map(|seat| seat.entry.entrant).collect()
    }
}
