//! The one configuration that the owner publishes, and that miners, validators and auditors all follow.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use dethrone_chain::BLOCK_SECONDS;
use dethrone_net::BaseUrl;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::benchmark::Pool;
use crate::commit::hash;
use crate::play::{SIMULATED, TASKS_AT_ONCE};
use crate::quote::Trust;
use crate::read::Grader;

/// The latest version of the checks and the answer readers.
///
/// An old ledger is audited under the version that it names.
pub const VERSION: u32 = 2;

const RUNTIME: &str = "dethrone-bench-runtime-1";
const MAX_TASKS: usize = 256;

/// What a miner is left for its quote and its upload.
const UPLOAD_SECONDS: f64 = 60.0;

/// The published rules of a bench arena: what miners run, and how and when it is scored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contest {
    /// The version of the checks and the answer readers, from 1 to [`VERSION`].
    pub version: u32,
    /// The tasks, models and limits of a run.
    pub suite: Suite,
    /// The weight of each benchmark in the score, in suite order.
    pub weights: Vec<f64>,
    /// How answers become a score, and what it takes to dethrone the King.
    pub scoring: Scoring,
    /// When epochs open and are scored.
    pub timing: Timing,
    /// Which VM images and platforms a hardware quote may come from.
    pub trust: Trust,
    /// Whether development quotes are refused.
    pub enforce: bool,
    /// Whether a commit counts in the epoch that reveals it, though its miner has seen the slice.
    pub late_commits: bool,
    /// The terms for running leading miners again on secret tasks, if the arena does so.
    pub probe: Option<Probe>,
}

/// All that the miner's runtime obeys. Its hash is part of the measurement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    /// The URL of the API that serves the models, or [`SIMULATED`].
    pub pool: String,
    /// The models that an agent may call.
    pub models: BTreeSet<String>,
    /// Each model's price in dollars for a million tokens in, and for a million out.
    ///
    /// It is used only where the pool reports no cost.
    pub prices: BTreeMap<String, [f64; 2]>,
    /// The most tokens that one call may ask for.
    pub max_tokens: u32,
    /// The seconds that an agent has for one task, its calls included.
    pub task_seconds: f64,
    /// The Python packages that the sandbox gives an agent.
    pub packages: Vec<String>,
    /// How many tasks each epoch deals from each benchmark.
    pub tasks: usize,
    /// The benchmarks, each with all the tasks that can be dealt from it.
    pub benchmarks: Vec<Pool>,
}

/// The settings that decide a miner's score, its eligibility and whether it may take the crown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scoring {
    /// How the lower bound on each accuracy is computed.
    pub bound: Bound,
    /// The most dollars that a miner may spend in an epoch. It is unused under `accumulate`.
    pub budget: f64,
    /// The least accuracy that a miner needs on each benchmark to be eligible.
    pub floor: f64,
    /// How far a challenger's lower bound must exceed the King's accuracy to count as a gain.
    pub margin: f64,
    /// How far a challenger's accuracy may fall below the King's on any benchmark.
    pub tolerance: f64,
    /// The fewest tasks on each benchmark with which a challenger can dethrone the King.
    pub min_tasks: u32,
    /// The share of the King's cost that a challenger with no gain must save instead.
    pub cost_margin: f64,
    /// The share of answers that may fail each check that they came from the pool.
    pub max_ungrounded: f64,
    /// Whether an artifact's results add up across epochs. If so, the dethrone guard is skipped.
    pub accumulate: bool,
    /// Under `accumulate`, the number of epochs after which a result counts for half.
    pub half_life_epochs: f64,
    /// Under `accumulate`, the most dollars that a miner may spend on a task, on average.
    pub budget_per_task: f64,
}

/// A way to compute a one-sided 95% lower confidence bound on an accuracy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// The lower end of the Wilson score interval.
    Wilson,
    /// The fifth percentile of the bootstrap distribution, computed exactly. It needs whole counts.
    Bootstrap,
}

/// The schedule of epochs, in blocks of the chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    /// How many blocks an epoch lasts.
    pub epoch_blocks: u64,
    /// How many blocks after it opens an epoch is scored. With 0, it is scored when it ends.
    pub grace_blocks: u64,
    /// How many blocks a miner has to commit to its proof, or `None` if it need not commit to it.
    pub commit_window: Option<u64>,
}

/// The terms of a probe, in which a validator runs an artifact on secret tasks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// How many tasks a probe deals from each benchmark.
    pub tasks: usize,
    /// The hash of the secret bank of tasks, from [`bank_commit`](crate::benchmark::bank_commit).
    pub commit: String,
}

impl Contest {
    /// Parses and checks a contest from the bytes that [`Contest::materials`] wrote.
    pub fn from_materials(materials: &[u8]) -> Result<Self, String> {
        let contest: Self = serde_json::from_slice(materials).map_err(|error| error.to_string())?;
        contest.check().map(|()| contest)
    }

    /// The contest as canonical JSON, with hashes in place of any withheld questions, as it is published.
    pub fn materials(&self) -> Vec<u8> {
        dethrone_rules::canonical::compact(&self.hashing_withheld())
            .expect("its keys are text")
            .into_bytes()
    }

    /// The version of the answer readers that this contest uses.
    pub fn grader(&self) -> Grader {
        if self.version == 1 { Grader::First } else { Grader::Second }
    }

    /// The last block in which a commit can be revealed, to count in `epoch`.
    pub fn last_commit(&self, epoch: u64) -> u64 {
        if self.late_commits {
            self.timing.last_block(epoch)
        } else {
            self.timing.blocks(epoch).start
        }
    }

    /// Describes what produces its results: the pool, the platform and the tasks.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let Suite { pool, benchmarks, tasks, .. } = &self.suite;
        let describe = |each: &Pool| format!("{tasks} of {} {}", each.tasks.len(), each.origin);
        let pool = if pool == SIMULATED { "simulated: no real model answers" } else { pool };
        let platform =
            if self.enforce { "TDX" } else { "development quotes pass, and prove nothing" };
        let tasks = Vec::from_iter(benchmarks.iter().map(describe)).join(", ");
        [("pool", pool), ("platform", platform), ("tasks", &tasks)]
            .map(|(name, value)| (name.into(), value.into()))
            .into()
    }

    /// Checks that the settings are in range and consistent. The error names the first problem.
    pub fn check(&self) -> Result<(), String> {
        let Self { suite, weights, scoring, timing, .. } = self;
        require(
            (1..=VERSION).contains(&self.version),
            "these rules are of a later version. Upgrade dethrone",
        )?;
        suite.check()?;
        scoring.check()?;
        let is_weighed = weights.len() == suite.benchmarks.len()
            && weights.iter().all(|weight| (0.0..=1e6).contains(weight))
            && weights.iter().sum::<f64>() > 0.0;
        require(is_weighed, "each weight must be from 0 to 1000000, and one must be over 0")?;
        require(
            scoring.accumulate || suite.tasks >= scoring.min_tasks as usize,
            "tasks is under min_tasks, so nobody could ever dethrone a King",
        )?;
        require(
            !scoring.accumulate || scoring.bound == Bound::Wilson,
            "accumulated counts are not whole, so they need the Wilson bound",
        )?;
        require(
            self.probe.as_ref().is_none_or(|probe| (1..=MAX_TASKS).contains(&probe.tasks)),
            &format!("a probe's tasks must be from 1 to {MAX_TASKS}"),
        )?;
        let turns = (suite.tasks * suite.benchmarks.len()).div_ceil(TASKS_AT_ONCE);
        timing.check(turns as f64 * suite.task_seconds + UPLOAD_SECONDS)?;
        require(
            !self.enforce || suite.pool != SIMULATED,
            "an official arena needs a real pool. Set `pool`",
        )?;
        self.trust.check(self.enforce)
    }
}

impl Suite {
    /// The hash that identifies this suite and the runtime. Every proof must carry it.
    pub fn measurement(&self) -> String {
        hash(&json!({"runtime": RUNTIME, "suite": hash(self)}))
    }

    /// The pool's URL, or `None` for the simulated pool. It must be https or a loopback address.
    pub fn url(&self) -> Result<Option<BaseUrl>, String> {
        let url = (self.pool != SIMULATED).then(|| self.pool.parse::<BaseUrl>()).transpose();
        let url = url.map_err(|remedy| format!("pool: {remedy}, or \"{SIMULATED}\""))?;
        let is_safe = url.as_ref().is_none_or(BaseUrl::keeps_secrets);
        require(is_safe, "pool needs https, or a loopback address").map(|()| url)
    }

    fn check(&self) -> Result<(), String> {
        self.url()?;
        require(!self.models.is_empty(), "models is empty. List those that an agent may call")?;
        for (model, price) in &self.prices {
            require(
                self.models.contains(model),
                &format!("{model} has a price, but is not in models"),
            )?;
            let is_price = price.iter().all(|dollars| (0.0..=1e6).contains(dollars));
            require(is_price, &format!("the prices of {model} must be from 0 to 1000000"))?;
        }
        require((1..=1 << 20).contains(&self.max_tokens), "max_tokens must be from 1 to 1048576")?;
        require(
            (0.1..=3600.0).contains(&self.task_seconds),
            "task_seconds must be from 0.1 to 3600",
        )?;
        let all = self.tasks.saturating_mul(self.benchmarks.len());
        require(
            (1..=MAX_TASKS).contains(&all),
            &format!("an epoch would have {all} tasks, and must have from 1 to {MAX_TASKS}"),
        )?;
        let mut names = BTreeSet::new();
        let mut ids = BTreeSet::new();
        for Pool { name, tasks, .. } in &self.benchmarks {
            require(names.insert(name), &format!("the benchmark {name} is given twice"))?;
            if let Some(task) = tasks.iter().find(|task| !ids.insert(&task.id)) {
                return Err(format!("the task {} is given twice", task.id));
            } else if tasks.len() < self.tasks {
                let (has, wanted) = (tasks.len(), self.tasks);
                return Err(format!("{name} has {has} scored tasks, but an epoch deals {wanted}"));
            }
        }
        Ok(())
    }
}

impl Scoring {
    fn check(&self) -> Result<(), String> {
        let shares =
            [self.floor, self.margin, self.tolerance, self.cost_margin, self.max_ungrounded];
        require(
            shares.iter().all(|share| (0.0..=1.0).contains(share)),
            "floor, margin, tolerance, cost_margin and max_ungrounded must be from 0 to 1",
        )?;
        let amounts = [self.budget, self.budget_per_task, self.half_life_epochs];
        require(
            amounts.iter().all(|amount| *amount > 0.0 && *amount <= 1e9),
            "budget, budget_per_task and half_life_epochs must be over 0, and at most 1e9",
        )
    }
}

impl Default for Scoring {
    fn default() -> Self {
        Self {
            bound: Bound::Wilson,
            budget: 0.5,
            floor: 0.1,
            margin: 0.03,
            tolerance: 0.02,
            min_tasks: 5,
            cost_margin: 0.1,
            max_ungrounded: 0.15,
            accumulate: false,
            half_life_epochs: 200.0,
            budget_per_task: 0.02,
        }
    }
}

impl Timing {
    /// The number of the epoch that `block` is in.
    pub fn epoch_at(&self, block: u64) -> u64 {
        block / self.epoch_blocks
    }

    /// The blocks that make up `epoch`.
    pub fn blocks(&self, epoch: u64) -> Range<u64> {
        let first = |epoch: u64| epoch.saturating_mul(self.epoch_blocks);
        first(epoch)..first(epoch.saturating_add(1))
    }

    /// The last block whose commitments count. The epoch is scored once the next one is final.
    pub fn last_block(&self, epoch: u64) -> u64 {
        self.blocks(epoch).start.saturating_add(self.open_blocks() - 1)
    }

    /// The latest epoch that can be scored at this height.
    pub fn due(&self, height: u64) -> Option<u64> {
        height.checked_sub(self.open_blocks()).map(|block| self.epoch_at(block))
    }

    fn open_blocks(&self) -> u64 {
        if self.grace_blocks == 0 { self.epoch_blocks } else { self.grace_blocks }
    }

    fn check(&self, needed_seconds: f64) -> Result<(), String> {
        require(
            (1..=1_000_000).contains(&self.epoch_blocks),
            "epoch_blocks must be from 1 to 1000000",
        )?;
        require(self.grace_blocks < self.epoch_blocks, "grace_blocks must be under epoch_blocks")?;
        require(
            self.commit_window.is_none_or(|window| window < self.open_blocks()),
            "commit_window must be under grace_blocks, or with no grace, under epoch_blocks",
        )?;
        let blocks = self.commit_window.unwrap_or(self.open_blocks());
        let seconds = blocks * BLOCK_SECONDS;
        require(
            seconds as f64 >= needed_seconds,
            &format!(
                "a miner has {blocks} blocks, or {seconds} s, but a run and its upload can take \
                 {needed_seconds} s. Give more blocks, fewer tasks or a lower task_seconds"
            ),
        )
    }
}

impl Default for Timing {
    fn default() -> Self {
        Self { epoch_blocks: 100, grace_blocks: 0, commit_window: None }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
