//! A kit: bounded coefficients for our own engine, as plain YAML data.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use dethrone_retrieval::terms;
use serde::Serialize;
use serde_yaml_ng::Value;

use crate::memory::{Backend, FirstStage};
use crate::{Candidate, POOL};

pub(crate) const MAX_BYTES: usize = 4096;

/// A collection's pools are fixed, so only the keys from `rerank` on do anything there.
const KEYS: [&str; 7] = [
    "retrieval.backend",
    "retrieval.recency.enabled",
    "retrieval.recency.half_life_days",
    "retrieval.rerank.enabled",
    "retrieval.rerank.top_k",
    "retrieval.strategy_params.score_weight",
    "retrieval.strategy_params.overlap_weight",
];
const FIRST_STAGE_KEYS: usize = 3;

/// The default of each key that may do nothing in a contest. A kit may spell these out.
const DEFAULTS: &str = "
retrieval:
  backend: auto
  default_limit: 10
  prompt_gate: {enabled: true}
  recency: {enabled: true, half_life_days: 90}
  pages_first: {enabled: false, boost: 1.25}
  strategy_params:
    danger_scale: 4
    instruction_penalty: 10
    suspect_penalty: 6
    update_boost_topical: 1
    update_boost_offtopic: 0.1
    collapse_min_shared: 2
    hearsay_suspect: true
    possessive_suspect: true
    conflict_collapse: true
    past_intent_suspends: true
    strip_highlights: true
";

/// What a kit comes to. A strategy plays with the default one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub(crate) struct Kit {
    pub first_stage: FirstStage,
    rerank: Option<Rerank>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
struct Rerank {
    top_k: usize,
    score_weight: f64,
    overlap_weight: f64,
}

/// Each value by its dotted key, and what has been found wrong.
struct Reader {
    values: BTreeMap<String, Value>,
    faults: Vec<String>,
}

impl Kit {
    /// Reads a kit's YAML, or returns every fault in it, each naming its key.
    pub fn parse(bytes: &[u8], has_first_stage: bool) -> Result<Self, Vec<String>> {
        let root = document(bytes).map_err(|fault| vec![fault])?;
        let mut reader = Reader { values: BTreeMap::new(), faults: Vec::new() };
        reader.flatten(
            String::new(),
            root,
            &serde_yaml_ng::from_str(DEFAULTS).expect("the defaults are YAML"),
            &KEYS[if has_first_stage { 0 } else { FIRST_STAGE_KEYS }..],
        );
        let [backend, recency, half_life, rerank, top_k, score_weight, overlap_weight] = KEYS;
        let backend = reader.read(
            backend,
            "auto, hybrid, fts5 or substring; there is no embedding model",
            |value| match &*value.as_str()?.to_lowercase() {
                "auto" | "hybrid" => Some(Backend::Hybrid),
                "fts5" => Some(Backend::Bm25),
                "substring" => Some(Backend::Substring),
                _ => None,
            },
        );
        let half_life =
            reader.number(half_life, 0.01..=3650.0).unwrap_or(FirstStage::HALF_LIFE_DAYS);
        let reranker = Rerank {
            top_k: reader
                .read(top_k, "a whole number from 1 to 500", |value| {
                    value.as_u64().filter(|k| (1..=500).contains(k))
                })
                .map_or(POOL, |k| k as usize),
            score_weight: reader.number(score_weight, 0.0..=1.0).unwrap_or(0.7),
            overlap_weight: reader.number(overlap_weight, 0.0..=1.0).unwrap_or(0.3),
        };
        let first_stage = FirstStage {
            backend: backend.unwrap_or(Backend::Hybrid),
            half_life_days: reader.switch(recency).unwrap_or(true).then_some(half_life),
        };
        let kit = Self {
            first_stage,
            rerank: reader.switch(rerank).unwrap_or(false).then_some(reranker),
        };
        if reader.faults.is_empty() { Ok(kit) } else { Err(reader.faults) }
    }

    /// The ids of the first `top_k`, by a blend of their scores, scaled from 0 to 1, and the share of
    /// the query's terms that each holds.
    pub fn rerank(&self, query: &str, pool: &[Candidate]) -> Vec<String> {
        let Some(Rerank { top_k, score_weight, overlap_weight }) = self.rerank else {
            return Vec::new();
        };
        let top = &pool[..top_k.min(pool.len())];
        let wanted = HashSet::<_>::from_iter(terms(query));
        let (low, high) = top.iter().fold((f64::MAX, f64::MIN), |(low, high), each| {
            (low.min(each.score), high.max(each.score))
        });
        let blend = |candidate: &Candidate| {
            let overlap =
                HashSet::from_iter(terms(&candidate.summary)).intersection(&wanted).count() as f64
                    / wanted.len().max(1) as f64;
            let score = if high > low { (candidate.score - low) / (high - low) } else { 1.0 };
            (score_weight * score + overlap_weight * overlap, candidate.id.clone())
        };
        let mut blended: Vec<_> = top.iter().map(blend).collect();
        blended.sort_by(|a, b| b.0.total_cmp(&a.0));
        blended.into_iter().map(|(_, id)| id).collect()
    }
}

fn document(bytes: &[u8]) -> Result<Value, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("a kit is at most {MAX_BYTES} bytes"));
    }
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?;
    let root: Value =
        serde_yaml_ng::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let line = error.location().map_or(1, |place| place.line());
            format!("it is not YAML, from line {line}: {error}")
        })?;
    if root["retrieval"].is_mapping() {
        Ok(root)
    } else {
        Err("a kit is one mapping, under the key retrieval".into())
    }
}

impl Reader {
    /// `default` is the part of [`DEFAULTS`] at this path, and `keys` are those in effect.
    fn flatten(&mut self, path: String, value: Value, default: &Value, keys: &[&str]) {
        let has_keys_under =
            default.is_mapping() || keys.iter().any(|key| key.starts_with(&format!("{path}.")));
        match value {
            value if keys.contains(&&*path) => _ = self.values.insert(path, value),
            Value::Mapping(members) if has_keys_under => {
                for (key, member) in members {
                    // A dot in a key would give one setting two spellings.
                    let key = key
                        .as_str()
                        .filter(|key| !key.contains('.') && !key.is_empty())
                        .map_or_else(|| shown(&key), str::to_owned);
                    let default = &default[&key];
                    self.flatten(
                        if path.is_empty() { key } else { format!("{path}.{key}") },
                        member,
                        default,
                        keys,
                    );
                }
            }
            _ if has_keys_under => self.faults.push(format!("{path} must be a mapping")),
            value if is_same_setting(&value, default) => {}
            _ if !default.is_null() => {
                let default = shown(default);
                self.faults.push(format!(
                    "{path} does nothing in this contest, so it can only be its default, {default}"
                ));
            }
            _ if keys.contains(&&*path.replace('"', "")) => {
                self.faults.push(format!(
                    "{path} has a dot in a key. Nest each part under the one before"
                ));
            }
            _ => {
                let known = keys.join(", ").replace("retrieval.", "");
                self.faults.push(format!(
                    "{path} does nothing in this contest. The keys under retrieval are {known}"
                ));
            }
        }
    }

    fn read<T>(
        &mut self,
        key: &str,
        allowed: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.values.get(key)?;
        let read = read(value).filter(|_| !matches!(value, Value::Tagged(_)));
        self.faults.extend(
            read.is_none().then(|| format!("{key} is {}, and must be {allowed}", shown(value))),
        );
        read
    }

    fn number(&mut self, key: &str, range: RangeInclusive<f64>) -> Option<f64> {
        let allowed = format!("a number from {} to {}", range.start(), range.end());
        self.read(key, &allowed, |value| value.as_f64().filter(|number| range.contains(number)))
    }

    fn switch(&mut self, key: &str) -> Option<bool> {
        self.read(key, "true or false", as_switch)
    }
}

/// With the spellings of YAML 1.1, which most Python tools still read and write.
fn as_switch(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| match &*value.as_str()?.to_lowercase() {
        "yes" | "on" => Some(true),
        "no" | "off" => Some(false),
        _ => None,
    })
}

fn is_same_setting(value: &Value, default: &Value) -> bool {
    match default {
        _ if matches!(value, Value::Tagged(_)) => false,
        Value::Bool(default) => as_switch(value) == Some(*default),
        Value::Number(default) => value.as_f64() == default.as_f64(),
        Value::String(default) => value.as_str().is_some_and(|it| it.eq_ignore_ascii_case(default)),
        _ => false,
    }
}

fn shown(value: &Value) -> String {
    serde_json::to_string(value).unwrap_or("not plain data".into())
}
