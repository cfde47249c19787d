//! Opening a rank contest: the memory benchmark, or a collection in BEIR's layout.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use dethrone_command::Error;
use dethrone_command::input::read_text;
use dethrone_rules::crown::{self, Rule, RuleName};

use super::contest::RankContest;
use crate::ir::{
    Collection, Fault, MAX_POOL, Qrels, Run, Texts, read_texts, standard_qrels, standard_run,
};
use crate::memory::Wording;
use crate::{Benchmark, Contest, POOL, USUAL_MAX_MIB};

/// The extensions of a collection's files. The last is found only so that it is refused by name.
const FORMS: [&str; 5] = ["jsonl", "tsv", "json", "csv", "parquet"];

const MAX_FILE_MIB: u64 = 4096;
const USUAL_SEEDS: usize = 24;

#[derive(Debug, Clone, Default, PartialEq, Args)]
pub struct RankArgs {
    /// Take pools from this TREC run [default: the built-in BM25]
    #[arg(long, value_name = "FILE")]
    pub run: Option<PathBuf>,
    /// How many candidates each query gets [default: 50]
    #[arg(long, value_name = "N")]
    pub pool: Option<usize>,
    /// Which of the collection's qrels to use [default: test, or the only one]
    #[arg(long, value_name = "NAME")]
    pub split: Option<String>,
    /// How many seeds of the memory benchmark to play [default: 24]
    #[arg(long, value_name = "N")]
    pub seeds: Option<usize>,
    /// Play the memory benchmark in the wording that arenas use
    #[arg(long)]
    pub held_back: bool,
    /// Installed packages that a strategy may import, like numpy
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub packages: Vec<String>,
    /// For one call of a strategy [default: 3]
    #[arg(long, value_name = "SECONDS")]
    pub call_seconds: Option<f64>,
    /// For all of a strategy's calls [default: a fifth of a second for each]
    #[arg(long, value_name = "SECONDS")]
    pub run_seconds: Option<f64>,
    /// How large an entry may be, with all of its files [default: 256]
    #[arg(long, value_name = "MIB")]
    pub max_mib: Option<u64>,
}

impl RankArgs {
    /// `corpus` is a BEIR folder, or nothing for the memory benchmark.
    pub fn open(
        &self,
        corpus: Option<&Path>,
        crown: &crown::Settings,
    ) -> Result<RankContest, Error> {
        let refused = |problem: &str| Err(Error::input(problem));
        let collection = match corpus {
            Some(_) if self.seeds.is_some() || self.held_back => {
                return refused(
                    "seeds and held-back wording are for the memory benchmark, which has no corpus",
                );
            }
            None if self.run.is_some() || self.pool.is_some() || self.split.is_some() => {
                return refused("a run, a pool and a split need a corpus");
            }
            corpus => corpus.map(|folder| self.load(folder).map(Arc::new)).transpose()?,
        };
        let wording = if self.held_back { Wording::HeldBack } else { Wording::Practice };
        let memory = Benchmark::Memory { seeds: self.seeds.unwrap_or(USUAL_SEEDS), wording };
        let benchmark = collection.as_ref().map_or(memory, |collection| collection.benchmark());
        let contest =
            Contest::new(benchmark, self.packages.clone(), self.call_seconds, self.run_seconds)
                .and_then(|contest| contest.with_max_mib(self.max_mib.unwrap_or(USUAL_MAX_MIB)))
                .map_err(Error::input)?;
        let usual = RuleName::Band;
        let units = crown.units.or((crown.rule.unwrap_or(usual) == RuleName::Band).then_some(1));
        let mut rule = crown::Settings { units, ..*crown }.rule_over(usual, contest.units())?;
        if let (Some(_), Rule::Band(band)) = (&collection, &mut rule) {
            band.max_units = None;
        }
        if collection.is_some() && rule.most_rounds(1) > 1 {
            return refused(
                "a round plays every query of a collection, so a second would prove nothing. Use band, margin or higher, over one round",
            );
        }
        Ok(RankContest::new(contest, collection, rule))
    }

    fn load(&self, folder: &Path) -> Result<Collection, Error> {
        let pool = Some(self.pool.unwrap_or(POOL)).filter(|pool| (1..=MAX_POOL).contains(pool));
        let pool = pool
            .ok_or_else(|| Error::input(format!("a pool has from 1 to {MAX_POOL} candidates")))?;
        if !folder.is_dir() {
            return Err(Error::in_file(
                folder,
                "give the folder that holds corpus.jsonl, queries.jsonl and qrels/. Unpack a zip first",
            ));
        }
        let [corpus_path, queries_path] =
            ["corpus", "queries"].map(|stem| file_in(folder, stem, "jsonl"));
        let qrels_path = self.qrels_in(&folder.join("qrels"));
        let run_path = self.run.clone().unwrap_or_default();
        let qrels = read_qrels(&qrels_path)?;
        let run = self.run.as_deref().map(read_run).transpose()?;
        let qrels = Qrels::parse(&qrels).map_err(|fault| Error::in_file(&qrels_path, fault))?;
        let run = run
            .as_deref()
            .map(Run::parse)
            .transpose()
            .map_err(|fault| Error::in_file(&run_path, fault))?;
        let lacking = run
            .as_ref()
            .map_or(0, |run| qrels.0.keys().filter(|query| !run.0.contains_key(*query)).count());
        Collection::build(&texts(&corpus_path)?, &texts(&queries_path)?, &qrels, run.as_ref(), pool)
            .inspect(|_| {
                if (1..qrels.0.len()).contains(&lacking) {
                    dethrone_command::terminal::note(&format!(
                        "note: {} lacks {lacking} judged queries, which score zero for both sides",
                        run_path.display()
                    ));
                }
            })
            .map_err(|fault| match fault {
                Fault::Corpus(fault) => Error::in_file(&corpus_path, fault),
                Fault::Queries(fault) => Error::in_file(&queries_path, fault),
                Fault::Qrels(fault) => Error::in_file(&qrels_path, fault),
                Fault::Run(fault) => Error::in_file(&run_path, fault),
            })
    }

    fn qrels_in(&self, folder: &Path) -> PathBuf {
        let splits: BTreeSet<_> = data_files(folder).into_iter().map(|(stem, _)| stem).collect();
        let only = splits.first().filter(|_| splits.len() == 1);
        file_in(folder, self.split.as_ref().or(only).map_or("test", String::as_str), "tsv")
    }
}

/// Returns every query of the collection in `folder`, whether or not it is judged.
pub fn read_queries(folder: &Path) -> Result<Texts, Error> {
    texts(&file_in(folder, "queries", "jsonl"))
}

fn texts(path: &Path) -> Result<Texts, Error> {
    read_texts(&read_text(path, MAX_FILE_MIB)?).map_err(|fault| Error::in_file(path, fault))
}

/// Returns a file of judgments, in the standard columns.
pub fn read_qrels(path: &Path) -> Result<String, Error> {
    standard_qrels(read_text(path, MAX_FILE_MIB)?).map_err(|fault| Error::in_file(path, fault))
}

/// Returns a run, in the standard columns.
pub fn read_run(path: &Path) -> Result<String, Error> {
    standard_run(read_text(path, MAX_FILE_MIB)?).map_err(|fault| Error::in_file(path, fault))
}

/// The file `stem.usual` in `folder`, or failing that the same in another form, such as gzipped.
fn file_in(folder: &Path, stem: &str, usual: &str) -> PathBuf {
    let usual = folder.join(format!("{stem}.{usual}"));
    let other = data_files(folder).into_iter().find(|(found, _)| found == stem);
    other.filter(|_| !usual.exists()).map_or(usual, |(_, path)| path)
}

/// The files in `folder` that may hold rows, each with its name up to its extensions, best form first.
fn data_files(folder: &Path) -> Vec<(String, PathBuf)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    let described = paths.filter_map(|path| {
        let name = path.file_name()?.to_str()?.to_owned();
        let (stem, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
        let form = FORMS.iter().position(|form| form.eq_ignore_ascii_case(extension))?;
        (!stem.starts_with('.')).then(|| (form, stem.to_owned(), path))
    });
    described.collect::<BTreeSet<_>>().into_iter().map(|(_, stem, path)| (stem, path)).collect()
}
