//! The `[search]` table.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use dethrone_lane::Mode;
use dethrone_net::BaseUrl;
use serde::Deserialize;

use super::sources::{self, ModelArgs, SourceArgs};
use super::world::{self, WorldArgs};
use crate::epoch::Renewal;
use crate::policy::Policy;
use crate::providers::RequestSettings;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSettings {
    pub corpus: Option<PathBuf>,
    pub world: Option<String>,
    pub reuse_questions: bool,
    pub latency: Option<f64>,
    pub median_latency: Option<f64>,
    pub slow_latency: Option<f64>,
    pub failure_rate: Option<f64>,
    pub empty_rate: Option<f64>,
    pub parallel: Option<NonZeroUsize>,
    pub judge_url: Option<String>,
    pub judge_model: Option<String>,
    pub judge_request: Option<RequestSettings>,
    pub strict_screening: bool,

    /// Whether the rooms use the real providers. They do unless this says otherwise.
    pub live: Option<bool>,
    pub questions: Option<PathBuf>,
    pub upstream: Option<PathBuf>,
    pub summary_model: Option<String>,
    pub summary_request: Option<RequestSettings>,
    pub base_urls: BTreeMap<String, String>,
    pub scorer_policy_hash: Option<String>,
    pub route_policy_hash: Option<String>,
}

impl SearchSettings {
    /// Paths are relative to `root`. A setting that is at fault is left out.
    pub fn sources(&self, root: &Path, mode: Mode, faults: &mut Vec<String>) -> SourceArgs {
        let in_rooms = mode != Mode::Offline;
        let official = mode == Mode::Official;
        let live = in_rooms && (official || self.live != Some(false));
        let world = self.world(faults);
        let misplaced = [
            (
                self.live.is_some_and(|given| given != live),
                "live = true needs rooms, and an official arena is always live",
            ),
            (
                live && (self.corpus.is_some() || world != WorldArgs::default()),
                "corpus and latency need live = false, as do world and the rates",
            ),
            (
                !live
                    && (self.questions.is_some()
                        || self.summary_model.is_some()
                        || self.summary_request.is_some()
                        || !self.base_urls.is_empty()),
                "questions, summary_model, summary_request and base_urls are for live rooms",
            ),
            (
                !in_rooms && self.upstream.is_some(),
                "upstream is for rooms, which attest its numbers",
            ),
            (
                in_rooms && (self.judge_url.is_some() || self.parallel.is_some()),
                "judge_url and parallel are for an offline arena",
            ),
            (
                !live && self.judge_url.is_some() != self.judge_model.is_some(),
                "give both judge_url and judge_model, or neither",
            ),
            (
                !live && self.judge_url.is_none() && self.judge_request.is_some(),
                "judge_request needs judge_url, or live rooms",
            ),
            (
                self.reuse_questions && self.corpus.is_none() && self.world.is_none(),
                "reuse_questions is for a corpus, or for one fixed world",
            ),
            (official && !self.base_urls.is_empty(), "an official arena takes no base_urls"),
            (
                official && self.upstream.is_none(),
                "an official arena needs upstream, a checkout of Desearch-ai/subnet-22",
            ),
            (
                official && self.questions.is_none(),
                "an official arena needs questions, a snapshot of upstream's",
            ),
            (
                official && (self.scorer_policy_hash.is_none() || self.route_policy_hash.is_none()),
                "an official arena needs scorer_policy_hash and route_policy_hash, from `dethrone search policy`",
            ),
        ];
        faults.extend(
            misplaced
                .into_iter()
                .filter(|(is_wrong, _)| *is_wrong)
                .map(|(_, fault)| fault.to_owned()),
        );
        let mut fault = |name: &str, fault: &dyn Display| faults.push(format!("{name}: {fault}"));

        let judge = self
            .judge_url
            .as_ref()
            .and_then(|url| url.parse::<BaseUrl>().map_err(|why| fault("judge_url", &why)).ok());
        let base_url = self.base_urls.iter().filter_map(|(name, url)| {
            sources::parse_base_url(&format!("{name}={url}"))
                .map_err(|why| fault("base_urls", &why))
                .ok()
        });
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| root.join(path));
        let judge = judge.filter(|_| self.judge_model.is_some());
        let has_judge = live || judge.is_some();
        SourceArgs {
            corpus: path(&self.corpus),
            world,
            live,
            questions: path(&self.questions),
            base_url: base_url.collect(),
            judge,
            models: ModelArgs {
                summary_model: self.summary_model.clone().filter(|_| live),
                summary_request: self.summary_request.clone().filter(|_| live),
                judge_model: self.judge_model.clone().filter(|_| has_judge),
                judge_request: self.judge_request.clone().filter(|_| has_judge),
            },
            upstream: path(&self.upstream),
            official: official && self.questions.is_some(),
            ..SourceArgs::default()
        }
    }

    /// What the arena does about questions whose evidence is public. Live ones are dealt as upstream deals them.
    pub fn renewal(&self, sources: &SourceArgs) -> Option<Renewal> {
        let is_fixed = self.corpus.is_some() || self.world.is_some();
        (!sources.live).then_some(match (is_fixed, self.reuse_questions) {
            (false, _) => Renewal::FreshWorld,
            (true, false) => Renewal::DealtOnce,
            (true, true) => Renewal::Reused,
        })
    }

    fn world(&self, faults: &mut Vec<String>) -> WorldArgs {
        fn checked<T>(
            name: &str,
            value: Option<Result<T, &str>>,
            faults: &mut Vec<String>,
        ) -> Option<T> {
            value?.map_err(|why| faults.push(format!("{name}: {why}"))).ok()
        }
        let world = WorldArgs {
            world: self.world.clone(),
            latency: checked("latency", self.latency.map(world::seconds), faults),
            median_latency: checked(
                "median_latency",
                self.median_latency.map(world::seconds),
                faults,
            ),
            slow_latency: checked("slow_latency", self.slow_latency.map(world::seconds), faults),
            failure_rate: checked("failure_rate", self.failure_rate.map(world::share), faults),
            empty_rate: checked("empty_rate", self.empty_rate.map(world::share), faults),
            long_head_rate: None,
        };
        faults.extend(world.conditions().err().map(Into::into));
        world
    }

    /// The operator declares the hashes, so that no upgrade or setting changes the scoring unnoticed.
    pub fn check_declared(&self, policy: &Policy) -> Result<(), String> {
        let hashes = [
            ("scorer", &self.scorer_policy_hash, &policy.scorer_policy_hash),
            ("route", &self.route_policy_hash, &policy.route_policy_hash),
        ];
        hashes.into_iter().try_for_each(|(name, declared, actual)| match declared {
            Some(declared) if !declared.trim().eq_ignore_ascii_case(actual) => Err(format!(
                "{name}_policy_hash is {declared}, but these settings come to {actual}"
            )),
            _ => Ok(()),
        })
    }
}
