//! What a suite promises its contestants. It is published, and its hash is the lane's policy.

use std::collections::BTreeMap;

use dethrone_lane::{Deal, Game, Labels, Side, Terms};
use dethrone_rules::deal::toss;
use dethrone_rules::{canonical, ids, units};
use serde::{Deserialize, Serialize};

use crate::unit::{Scene, Unit};

const MAX_TASKS: usize = 1000;
const MAX_TASK_CHARACTERS: usize = 100;
const MAX_ROUND_UNITS: usize = 10_000;

/// The dimensions of each tensor in a file of weights, by the tensor's name.
pub type Shapes = BTreeMap<String, Vec<usize>>;

/// The public half of a suite, from which anyone can deal, score and audit its rounds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contest {
    /// The suite's name, which is published as a label.
    pub name: String,
    /// The names of the tasks, which weigh equally in a score.
    pub tasks: Vec<String>,
    /// How many units of each task one round has.
    pub runs: usize,
    /// Whether an expert chooses each scene.
    pub prepare: bool,
    /// Whether every demonstration and play must come with a clip.
    pub clips: bool,
    /// The operator's name for this version of the evaluator. It may be empty.
    pub evaluator_version: String,
    /// The SHA-256 of each of the evaluator's pinned files.
    pub evaluator_files: BTreeMap<String, String>,
    /// What an entry must hold, and how its code is run.
    pub entry: EntryRules,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntryRules {
    pub required: Vec<String>,
    pub extra_files: bool,
    pub max_mib: u64,
    pub weights: Option<Weights>,
    pub hosting: Option<Hosting>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Weights {
    pub file: String,
    pub tensors: Shapes,
}

/// How an entry's code is run in the sandbox.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hosting {
    pub file: String,
    pub packages: Vec<String>,
    pub memory_mib: u32,
    pub act_seconds: f64,
    /// The seconds that an entry has for loading and all of its actions in one play.
    pub seconds: f64,
}

impl Contest {
    /// Reads and checks a contest from the JSON that [`Self::terms`] publishes.
    pub fn from_materials(materials: &[u8]) -> Result<Self, String> {
        let contest: Self = serde_json::from_slice(materials).map_err(|error| error.to_string())?;
        contest.check().map(|()| contest)
    }

    /// Returns what is published about the contest: its labels, its JSON and its policy hash.
    pub fn terms(&self) -> Terms {
        let mut labels = Labels::from([
            ("suite".into(), self.name.clone()),
            (
                "evaluator".into(),
                format!("the operator's own {}", self.evaluator_version).trim().into(),
            ),
        ]);
        labels.extend(
            self.entry.hosting.as_ref().map(|_| ("platform".into(), "local sandbox".into())),
        );
        let materials = canonical::pretty(self).expect("a contest's keys are text").into_bytes();
        Terms { lane: Self::NAME, labels, policy_hash: self.policy_hash(), materials }
    }

    /// The name that an entry of one file is given, if the suite requires exactly one.
    pub fn lone_file(&self) -> Option<&str> {
        match &self.entry.required[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    pub(crate) fn policy_hash(&self) -> String {
        canonical::digest(self).expect("a contest's keys are text")
    }

    /// The published deal, with the seed's hash for its duel id.
    pub(crate) fn deal(&self, seed: &str) -> Deal<Unit> {
        let id = ids::hash(&[seed]);
        let dealt = units::deal(&id, None, &self.tasks, self.runs)
            .expect("the tasks and runs were checked");
        let unit = |units::Unit { unit_id, task, scene_seeds, demo_seeds }| Unit {
            first: if toss(&["dethrone/units/first", &id, &unit_id]) {
                Side::King
            } else {
                Side::Challenger
            },
            scene: (!self.prepare)
                .then(|| Scene { scene_seed: scene_seeds.first().copied(), ..Scene::default() }),
            task: task.into(),
            unit_id,
            scene_seeds,
            demo_seeds,
        };
        let jobs: Vec<_> = dealt.units.into_iter().map(unit).collect();
        Deal { first: jobs.first().map_or(Side::King, |unit| unit.first), jobs }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if !(1..=MAX_TASKS).contains(&self.tasks.len()) {
            return Err(format!("tasks: name from 1 to {MAX_TASKS} tasks"));
        }
        for (at, task) in self.tasks.iter().enumerate() {
            if !ids::is_name(task) || task.len() > MAX_TASK_CHARACTERS || task == "average" {
                return Err(format!(
                    "tasks: {task:?} cannot be a name. Use up to {MAX_TASK_CHARACTERS} ASCII letters, digits, \
                     `.`, `_` and `-`, starting with a letter or digit, and not \"average\""
                ));
            }
            // They name files, and some file systems ignore case.
            if self.tasks[..at].iter().any(|earlier| earlier.eq_ignore_ascii_case(task)) {
                return Err(format!(
                    "tasks: {task} is there twice. To play a task more often, set runs"
                ));
            }
        }
        if !(1..=MAX_ROUND_UNITS).contains(&self.runs.saturating_mul(self.tasks.len())) {
            return Err(format!("runs: a round must have from 1 to {MAX_ROUND_UNITS} units"));
        }
        Ok(())
    }
}
