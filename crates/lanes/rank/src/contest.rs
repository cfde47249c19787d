//! What a rank contest promises. It is published, and its hash is the lane's policy.

use dethrone_lane::{Deal, Game, Job, Labels, Side, Terms};
use dethrone_rules::{canonical, ids};
use serde::{Deserialize, Serialize};

use crate::RankGame;
use crate::memory::{CATEGORIES, Wording};

/// The version of the benchmark that this build plays and scores.
///
/// It goes up with any change to the categories, the generator, a grader or a first stage. Ledgers
/// are audited by the version that they were scored under, so an old one must then be kept.
pub const BENCH_VERSION: u64 = 1;

/// The default shares of a season's reward, from first place to fifth.
pub const SEASON_SHARES: [f64; 5] = [0.65, 0.14, 0.10, 0.07, 0.04];

/// How large an entry may be, in MiB, unless the operator says otherwise. It fits a small model.
pub const USUAL_MAX_MIB: u64 = 256;

/// The largest limit on an entry's size, in MiB, that an operator can set.
pub const MAX_ENTRY_MIB: u64 = 1 << 16;
const MAX_SEEDS: usize = 1000;
const MAX_SECONDS: f64 = 86_400.0;

/// The published rules of a rank contest: what is measured, and what an entry may use.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contest {
    /// The [`BENCH_VERSION`] that the contest is scored under.
    pub bench_version: u64,
    /// What the entries are measured on.
    pub benchmark: Benchmark,
    /// What a strategy may import, besides the standard library.
    pub packages: Vec<String>,
    /// How much time a strategy may take.
    pub budget: Budget,
    /// How large an entry may be, if that is not [`USUAL_MAX_MIB`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_mib: Option<u64>,
}

/// The source of a contest's queries and of their right answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Benchmark {
    /// The memory benchmark, whose conversations and questions are generated from seeds.
    Memory {
        /// How many seeds a round has. Each gives one pair of scores.
        seeds: usize,
        /// Which set of sentences the conversations are written in.
        wording: Wording,
    },
    /// A judged collection, scored by nDCG@10.
    ///
    /// Its queries and judgments are private, and named only by their hash.
    Collection {
        /// What retrieved the candidates, in words: BM25, or the host's run.
        first_stage: String,
        /// How many judged queries it has. A round plays them all.
        queries: usize,
        /// The most candidates that one query has.
        pool: usize,
        /// The hash that commits the operator to the private judgments.
        judgments_sha256: String,
    },
}

/// The time limits on a strategy, in seconds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// The longest that one call may take.
    pub call_seconds: f64,
    /// The time for all of one side's calls in a round. Once it is spent, no more are made.
    pub run_seconds: f64,
}

/// One side's whole round.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Batch {
    /// The seed that shuffles a collection's queries.
    pub shuffle: String,
    /// The memory benchmark's seeds. A collection has none.
    pub seeds: Vec<u64>,
    pub calls: usize,
}

impl Contest {
    /// Makes a contest under the current benchmark version, and checks its limits.
    ///
    /// A budget that is not given allows 3 s for a call, and a fifth of a second on average.
    pub fn new(
        benchmark: Benchmark,
        mut packages: Vec<String>,
        call_seconds: Option<f64>,
        run_seconds: Option<f64>,
    ) -> Result<Self, String> {
        packages.sort();
        packages.dedup();
        let call_seconds = call_seconds.unwrap_or(3.0);
        let run_seconds =
            run_seconds.unwrap_or((0.2 * benchmark.calls() as f64).max(5.0 * call_seconds).round());
        let contest = Self {
            bench_version: BENCH_VERSION,
            benchmark,
            packages,
            budget: Budget { call_seconds, run_seconds },
            max_mib: None,
        };
        contest.check().map(|()| contest)
    }

    /// Returns the same contest, with another limit on the size of an entry.
    pub fn with_max_mib(self, max_mib: u64) -> Result<Self, String> {
        let contest = Self { max_mib: Some(max_mib).filter(|it| *it != USUAL_MAX_MIB), ..self };
        contest.check().map(|()| contest)
    }

    /// How large an entry may be, in MiB, with all of its files.
    pub fn max_mib(&self) -> u64 {
        self.max_mib.unwrap_or(USUAL_MAX_MIB)
    }

    /// Reads and checks a contest from the JSON that [`Self::terms`] publishes.
    pub fn from_materials(materials: &[u8]) -> Result<Self, String> {
        let contest: Self = serde_json::from_slice(materials).map_err(|error| error.to_string())?;
        contest.check().map(|()| contest)
    }

    /// How many pairs of scores a round gives.
    pub fn units(&self) -> usize {
        match self.benchmark {
            Benchmark::Memory { seeds, .. } => seeds,
            Benchmark::Collection { queries, .. } => queries,
        }
    }

    /// The hash of a collection's judgments. The memory benchmark has none.
    pub fn judgments_sha256(&self) -> Option<&str> {
        match &self.benchmark {
            Benchmark::Memory { .. } => None,
            Benchmark::Collection { judgments_sha256, .. } => Some(judgments_sha256),
        }
    }

    /// Returns what is published about the contest: its labels, its JSON and its policy hash.
    pub fn terms(&self) -> Terms {
        let benchmark = match &self.benchmark {
            Benchmark::Memory { seeds, wording } => {
                format!("memory, on {seeds} generated seeds in {}", wording.label())
            }
            Benchmark::Collection { first_stage, queries, pool, .. } => {
                format!(
                    "nDCG@10 on {queries} judged queries, with pools of {pool} from {first_stage}"
                )
            }
        };
        let labels = [
            ("benchmark", benchmark),
            ("bench_version", self.bench_version.to_string()),
            ("platform", "local sandbox".into()),
        ];
        let materials = canonical::pretty(self).expect("a contest's keys are text").into_bytes();
        let labels = Labels::from(labels.map(|(name, value)| (name.into(), value)));
        Terms { lane: RankGame::NAME, labels, policy_hash: self.policy_hash(), materials }
    }

    pub(crate) fn policy_hash(&self) -> String {
        canonical::digest(self).expect("a contest's keys are text")
    }

    /// Seed `i` is the first twelve hex digits of the hash of `SEED:i`.
    pub(crate) fn deal(&self, seed: &str) -> Deal<Batch> {
        let count = if let Benchmark::Memory { seeds, .. } = self.benchmark { seeds } else { 0 };
        let seeds = (0..count).filter_map(|at| {
            u64::from_str_radix(&ids::hash(&[&format!("{seed}:{at}")])[..12], 16).ok()
        });
        let batch = Batch {
            shuffle: ids::hash(&["dethrone/rank/1", seed]),
            seeds: seeds.collect(),
            calls: self.benchmark.calls(),
        };
        Deal { first: Side::King, jobs: vec![batch] }
    }

    fn check(&self) -> Result<(), String> {
        let Budget { call_seconds, run_seconds } = self.budget;
        let is_module = |name: &String| {
            !name.is_empty()
                && name.chars().all(|each| each.is_ascii_alphanumeric() || "_.".contains(each))
        };
        if self.bench_version != BENCH_VERSION {
            Err(format!(
                "benchmark version {}, which this version of dethrone lacks",
                self.bench_version
            ))
        } else if matches!(self.benchmark, Benchmark::Memory { seeds, .. } if !(2..=MAX_SEEDS).contains(&seeds))
        {
            Err(format!("seeds must be from 2 to {MAX_SEEDS}"))
        } else if ![call_seconds, run_seconds]
            .iter()
            .all(|seconds| (0.01..=MAX_SECONDS).contains(seconds))
        {
            Err(format!("call_seconds and run_seconds must be from 0.01 to {MAX_SECONDS}"))
        } else if !(1..=MAX_ENTRY_MIB).contains(&self.max_mib()) {
            Err(format!("max_mib must be from 1 to {MAX_ENTRY_MIB}"))
        } else if let Some(name) = self.packages.iter().find(|name| !is_module(name)) {
            Err(format!("{name:?} is not a name that Python imports"))
        } else {
            Ok(())
        }
    }
}

impl Benchmark {
    /// One category is graded on the store, and asks no question.
    fn calls(&self) -> usize {
        match self {
            Self::Memory { seeds, .. } => seeds.saturating_mul(CATEGORIES.len() - 1),
            Self::Collection { queries, .. } => *queries,
        }
    }
}

impl Job for Batch {
    fn name(&self) -> String {
        "ranking".into()
    }

    fn task_count(&self) -> usize {
        self.calls
    }
}
