//! The `[rank]` table.

use std::path::{Path, PathBuf};

use dethrone_command::Error;
use dethrone_rules::crown;
use serde::Deserialize;

use super::contest::RankContest;
use super::open::RankArgs;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RankSettings {
    corpus: Option<PathBuf>,
    run: Option<PathBuf>,
    pool: Option<usize>,
    split: Option<String>,
    seeds: Option<usize>,
    packages: Vec<String>,
    call_seconds: Option<f64>,
    run_seconds: Option<f64>,
    max_mib: Option<u64>,
    pub ship_kits: Option<bool>,
}

impl RankSettings {
    /// Paths are relative to `root`.
    pub fn open(&self, root: &Path, crown: &crown::Settings) -> Result<RankContest, Error> {
        let [corpus, run] = [&self.corpus, &self.run].map(|path| Some(root.join(path.as_ref()?)));
        let Self { pool, seeds, call_seconds, run_seconds, max_mib, .. } = *self;
        let split = self.split.clone();
        let packages = self.packages.clone();
        RankArgs {
            run,
            pool,
            split,
            seeds,
            held_back: corpus.is_none(),
            packages,
            call_seconds,
            run_seconds,
            max_mib,
        }
        .open(corpus.as_deref(), crown)
    }
}
