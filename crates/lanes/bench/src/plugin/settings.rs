//! The `[bench]` table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dethrone_command::input::read_text;
use dethrone_command::{CollateralArgs, Error};
use dethrone_lane::{ArenaSettings, Mode};
use dethrone_rules::seats::Seating;
use serde::Deserialize;

use super::contest::{BOARD, BenchContest};
use crate::Contest;
use crate::benchmark::{self, Benchmark, Kind, Pool, bank_commit, generated};
use crate::contest::{Probe, Scoring, Suite, Timing, VERSION};
use crate::play::{PatchGrader, SIMULATED, SIMULATED_MODELS};
use crate::quote::Trust;

const MAX_FILE_MIB: u64 = 256;
const MAX_SCORED: usize = 20_000;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BenchSettings {
    pool: Option<String>,
    models: Option<BTreeSet<String>>,
    prices: BTreeMap<String, [f64; 2]>,
    tasks: Option<usize>,
    task_seconds: Option<f64>,
    max_tokens: Option<u32>,
    packages: Vec<String>,
    probe: bool,
    probe_tasks: Option<usize>,
    probe_commit: Option<String>,
    board: Option<PathBuf>,
    collateral: Option<PathBuf>,
    pccs: Option<String>,
    benchmarks: Vec<BenchmarkSettings>,
    scoring: Scoring,
    timing: Timing,
    seats: Seating,
    trust: Trust,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BenchmarkSettings {
    name: String,
    path: Option<PathBuf>,
    weight: Option<f64>,
    scored: Option<usize>,
    probe_bank: Option<PathBuf>,
    command: Vec<String>,
    seconds: Option<u32>,
}

impl BenchSettings {
    pub fn open(&self, arena: &ArenaSettings) -> Result<BenchContest, Error> {
        let root = arena.folder.root();
        let opened = self.benchmarks.iter().map(|each| each.open(root));
        let (benchmarks, bank): (Vec<_>, Vec<_>) = opened.collect::<Result<_, _>>()?;
        if benchmarks.is_empty() {
            return Err(Error::input("give at least one [[bench.benchmarks]] table"));
        }
        let pool = self.pool.clone().unwrap_or_else(|| SIMULATED.into());
        let simulated = SIMULATED_MODELS
            .iter()
            .filter(|_| pool == SIMULATED)
            .map(|(name, ..)| name.to_string());
        let contest = Contest {
            version: VERSION,
            probe: self.probe.then(|| self.probe_terms(&benchmarks, &bank)).transpose()?,
            suite: Suite {
                models: self.models.clone().unwrap_or_else(|| simulated.collect()),
                pool,
                prices: self.prices.clone(),
                max_tokens: self.max_tokens.unwrap_or(4096),
                task_seconds: self.task_seconds.unwrap_or(60.0),
                packages: self.packages.clone(),
                tasks: self.tasks.unwrap_or(8),
                benchmarks,
            },
            weights: self.benchmarks.iter().map(|each| each.weight.unwrap_or(0.5)).collect(),
            scoring: self.scoring,
            timing: self.timing,
            trust: self.trust.clone(),
            enforce: arena.mode == Mode::Official,
            late_commits: arena.mode == Mode::Offline && !arena.chain.entries,
        };
        contest.check().map_err(Error::input)?;
        self.seats.check().map_err(Error::input)?;
        let grader =
            self.benchmarks.iter().find(|each| !each.command.is_empty()).map(|each| PatchGrader {
                command: each.command.clone(),
                folder: root.into(),
                limit: Duration::from_secs(each.seconds.unwrap_or(1800).into()),
            });
        let pccs = self.pccs.as_deref().map(str::parse).transpose();
        Ok(BenchContest {
            contest,
            seating: self.seats,
            bank,
            grader,
            folder: arena.folder.clone(),
            chain: arena.chain.clone(),
            hub: arena.hub.clone(),
            board: root.join(self.board.as_deref().unwrap_or(Path::new(BOARD))),
            collateral: CollateralArgs {
                collateral: self.collateral.as_ref().map(|path| root.join(path)),
                pccs: pccs.map_err(|remedy| Error::input(format!("pccs: {remedy}")))?,
            },
        })
    }

    fn probe_terms(&self, scored: &[Pool], bank: &[Pool]) -> Result<Probe, Error> {
        let tasks = self.probe_tasks.unwrap_or(16);
        let commit = bank_commit(bank);
        if let Some(Pool { name, tasks: held, .. }) =
            bank.iter().find(|pool| pool.tasks.len() < tasks)
        {
            let held = held.len();
            return Err(Error::input(format!(
                "probe_bank_missing: {name} has {held} secret tasks, and a probe deals {tasks}"
            )));
        }
        let public: BTreeSet<_> =
            scored.iter().flat_map(|pool| &pool.tasks).map(|task| &task.prompt).collect();
        let secret = bank.iter().flat_map(|pool| &pool.tasks);
        if secret.clone().filter(|task| public.contains(&task.prompt)).count() * 10 > secret.count()
        {
            return Err(Error::input(
                "over a tenth of the probe bank is among the scored tasks, which are public",
            ));
        }
        match self.probe_commit.as_ref().filter(|declared| !declared.eq_ignore_ascii_case(&commit))
        {
            Some(_) => Err(Error::input(format!(
                "probe_bank_mismatch: the bank's hash is {commit}, which is not probe_commit"
            ))),
            None => Ok(Probe { tasks, commit }),
        }
    }
}

impl BenchmarkSettings {
    /// Its scored tasks, and its secret ones.
    fn open(&self, root: &Path) -> Result<(Pool, Pool), Error> {
        let is_named = |each: &&dyn Benchmark| {
            [each.name(), each.title()].iter().any(|name| name.eq_ignore_ascii_case(&self.name))
        };
        let refused =
            |problem: &str| Error::input(format!("the benchmark {:?} {problem}", self.name));
        let benchmark = benchmark::ALL.into_iter().find(is_named);
        let benchmark = benchmark
            .ok_or_else(|| refused("is unknown. Give mmlu, math, gpqa or swe as its name"))?;
        match (benchmark.kind() == Kind::Patch, self.command.is_empty()) {
            (true, true) => {
                return Err(refused("needs a command that applies a patch and runs the tests"));
            }
            (false, false) => return Err(refused("takes no command")),
            _ => {}
        }
        let scored =
            Some(self.scored.unwrap_or(500)).filter(|scored| (1..=MAX_SCORED).contains(scored));
        let scored =
            scored.ok_or_else(|| refused(&format!("must have from 1 to {MAX_SCORED} scored")))?;
        let all = match &self.path {
            Some(path) => read(benchmark, &root.join(path))?,
            None => generated::pool(benchmark.name(), benchmark.kind())
                .ok_or_else(|| refused("needs a path"))?,
        };
        let (scored, held_out) = all.split(scored);
        let bank = self.probe_bank.as_ref().map(|path| read(benchmark, &root.join(path)));
        Ok((scored, bank.transpose()?.unwrap_or(held_out)))
    }
}

/// `path` is one file, or a folder of them.
pub fn read(benchmark: &dyn Benchmark, path: &Path) -> Result<Pool, Error> {
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        let listed = path.read_dir().map_err(|error| Error::in_file(path, error))?.flatten();
        let is_own = |name: String| {
            name.trim_end_matches(".gz").ends_with(benchmark.suffix()) && !name.starts_with('.')
        };
        files = listed
            .filter(|file| is_own(file.file_name().to_string_lossy().to_lowercase()))
            .map(|file| file.path())
            .collect();
        files.sort_by_key(|path| path.to_string_lossy().to_lowercase());
    }
    if files.is_empty() {
        return Err(Error::in_file(
            path,
            format!("no file in it ends in {}. Give the file itself", benchmark.suffix()),
        ));
    }
    let texts =
        files.iter().map(|file| Ok((file.display().to_string(), read_text(file, MAX_FILE_MIB)?)));
    Pool::read(benchmark, &texts.collect::<Result<Vec<_>, Error>>()?).map_err(Error::input)
}
