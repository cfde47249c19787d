//! The options that shape an offline world: its corpus, and what its calls meet.

use std::path::Path;
use std::time::Duration;

use clap::Args;
use dethrone_command::{Error, input, terminal};
use dethrone_rules::ids::PRACTICE_SEED;

use crate::providers::Conditions;
use crate::providers::offline::{CachedWorld, Corpus, World};
use crate::score::BODY_CHARACTERS;

const MAX_CORPUS_MIB: u64 = 512;

#[derive(Debug, Clone, Default, PartialEq, Args)]
#[command(next_help_heading = "The offline world")]
pub struct WorldArgs {
    /// Any text; it draws the built-in corpus's names and numbers [default: practice]
    #[arg(long, value_name = "SEED")]
    pub world: Option<String>,
    /// Every offline search or summary takes exactly this long, and none fails
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub latency: Option<Duration>,
    /// Half of all calls take longer than this [default: 1.5]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub median_latency: Option<Duration>,
    /// One call in twenty takes longer than this [default: twice the median]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub slow_latency: Option<Duration>,
    /// The share of calls that fail [default: 0.02]
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    pub failure_rate: Option<f64>,
    /// The share of searches that come back empty [default: 0.01]
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    pub empty_rate: Option<f64>,
    /// The share of pages whose article starts too late in their HTML for Kata's room [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    pub long_head_rate: Option<f64>,
}

impl WorldArgs {
    pub fn conditions(&self) -> Result<Conditions, &'static str> {
        if self.latency.is_some() && self.median_latency.or(self.slow_latency).is_some() {
            return Err(
                "an exact latency leaves no room for a median or a slow one. Give one or the other",
            );
        }
        let usual = self.latency.map_or_else(Conditions::default, Conditions::steady);
        let conditions = Conditions {
            median_latency: self.median_latency.unwrap_or(usual.median_latency),
            slow_latency: self
                .slow_latency
                .or(self.median_latency.map(|median| median * 2))
                .unwrap_or(usual.slow_latency),
            failure_rate: self.failure_rate.unwrap_or(usual.failure_rate),
            empty_rate: self.empty_rate.unwrap_or(usual.empty_rate),
            long_head_rate: self.long_head_rate.unwrap_or(usual.long_head_rate),
        };
        let is_ordered = conditions.median_latency <= conditions.slow_latency;
        is_ordered.then_some(conditions).ok_or("the slow latency is under the median. Raise it")
    }

    /// The world of the corpus at `path`, or of the built-in one.
    pub fn open(&self, path: Option<&Path>) -> Result<World, Error> {
        match (path, self.world.as_deref()) {
            (Some(path), None) => open_corpus(path),
            (Some(_), Some(_)) => Err(Error::input(
                "a world's seed is for the built-in corpus. Leave it out, or the corpus",
            )),
            (None, seed) => Corpus::built_in(seed.unwrap_or(PRACTICE_SEED))
                .and_then(World::build)
                .map_err(Error::bug),
        }
    }
}

fn open_corpus(path: &Path) -> Result<World, Error> {
    if path.is_dir() || path.extension().is_some_and(|extension| extension == "toml") {
        return Err(Error::in_file(
            path,
            "a search corpus is one JSON file. For a suite, add --lane units; for a BEIR folder, --lane rank",
        ));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let cached = CachedWorld::of(path);
    let index = || {
        let corpus = Corpus::parse(&name, &input::read_text(path, MAX_CORPUS_MIB)?);
        let world = corpus.and_then(World::build).map_err(|error| Error::in_file(path, error))?;
        // Unless the file has changed meanwhile.
        if let Some(cached) = cached.as_ref().filter(|_| cached == CachedWorld::of(path)) {
            cached.save(&world);
        }
        Ok::<_, Error>(world)
    };
    let world = cached.as_ref().and_then(CachedWorld::load).map_or_else(index, Ok)?;
    let corpus = &world.corpus;
    let too_late = format!(
        "comes after the first {BODY_CHARACTERS} characters of their page, which are all that the scorer reads"
    );
    for (places, reason) in
        [(&corpus.unanswerable, "is not in their page"), (&corpus.answered_too_late, &too_late)]
    {
        if let Some(first) = places.first() {
            let count = places.len();
            terminal::note(&format!(
                "note: {name}: left out {count} question(s) whose answer {reason}, first at {first}"
            ));
        }
    }
    Ok(world)
}

pub fn seconds(number: f64) -> Result<Duration, &'static str> {
    let seconds = Some(number).filter(|seconds| (0.0..=25.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0 to 25")
}

pub fn share(number: f64) -> Result<f64, &'static str> {
    Some(number).filter(|share| (0.0..=1.0).contains(share)).ok_or("give a share from 0 to 1")
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    seconds(text.parse().unwrap_or(f64::NAN))
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    share(text.parse().unwrap_or(f64::NAN))
}
