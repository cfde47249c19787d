//! A lane that plays in an instant: an entry is one number, its skill.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dethrone_arena::audit::{self, Known, Report};
use dethrone_arena::{
    Admission, Arena, ArenaError, Contract, Drained, Mode, Offer, QueueSettings, RunOptions,
};
use dethrone_bundle::Bundle;
use dethrone_bundle::screen::Finding;
use dethrone_duel::{
    Card, Deal, Evidence, Fault, Job, Labels, Lane, Played, PlayedBy, Progress, Referee, Seat,
    Side, Sides, Story, Submitted,
};
use dethrone_ledger::{Record, sha256};
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::crown::{RuleName, Settings};
use dethrone_rules::deal::Dealer;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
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

fn card<'a>(answers: impl Iterator<Item = &'a Answer>) -> Card {
    let score = answers.map(|answer| f64::from(answer.skill)).sum::<f64>() / 200.0;
    Card { score, ..Card::default() }
}

impl Lane for Toy {
    const NAME: &'static str = "toy";

    type Job = Task;
    type Evidence = Answer;
    type Log = String;
    type Player = u8;

    fn labels(&self) -> Labels {
        Labels::new()
    }

    fn deal(&self, seed: &str) -> Deal<Task> {
        deal(seed)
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
    ) -> Result<PlayedBy<Self>, Fault> {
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

    async fn score(&self, played: Sides<&[PlayedBy<Self>]>) -> Result<Sides<Card>, Fault> {
        Ok(played.map(|jobs| card(jobs.iter().map(|job| &job.evidence))))
    }

    fn stories(_: &PlayedBy<Self>) -> Vec<Story> {
        Vec::new()
    }

    fn blank_details(&self) -> Map<String, Value> {
        Map::new()
    }
}

impl Referee for Rules {
    fn deal(&self, seed: &str) -> Deal<Value> {
        deal(seed).as_json()
    }

    fn fingerprint(&self, entry: &Bundle) -> String {
        entry.digest()
    }

    fn score(
        &self,
        seed: &str,
        _: &str,
        evidence: Sides<Submitted>,
    ) -> Result<Sides<Card>, Box<Difference>> {
        let score = |submitted| {
            let (Submitted::Unattested(files) | Submitted::Attested(files)) = submitted else {
                return Ok(card([].iter()));
            };
            let answers: Vec<Answer> =
                files.iter().map(|file| serde_json::from_str(file.get()).unwrap()).collect();
            same(
                "tasks",
                &Vec::from_iter(answers.iter().map(|answer| answer.task.clone())),
                &deal(seed).jobs,
            )?;
            Ok(card(answers.iter()))
        };
        evidence.map(score).transpose()
    }
}

pub fn rule(settings: Value) -> dethrone_rules::crown::Rule {
    Settings::deserialize(settings).unwrap().rule(RuleName::Higher).unwrap()
}

pub fn verify(ledger: &Path, known: &Known) -> Report {
    audit::verify(ledger, known, &|_, _| Ok(audit::Appointed::Duels(Arc::new(Rules)))).unwrap()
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
            rooms: None,
            entropy: Default::default(),
            subnet: None,
            canary: false,
            max_void: None,
            promotion: None,
            crown: Some(rule(serde_json::json!({}))),
            seats: None,
            split: vec![0.5, 0.3, 0.2],
            lane_share: 1.0,
            tries: 3.try_into().unwrap(),
            labels: Labels::new(),
            policy_hash: "toy".into(),
            materials_sha256: sha256(&materials),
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
        let options = RunOptions { queue, drain };
        self.arena.run(&running, &self.lane, &dethrone_chain::Local, options).await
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
