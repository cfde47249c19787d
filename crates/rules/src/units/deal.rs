//! Dealing each unit its candidate seeds.

use std::collections::HashSet;

use serde::Serialize;

use crate::deal::{Dealer, reduce};
use crate::ids::{self, IdError};

/// The name and version of this way of dealing. It is hashed into every draw.
pub const LABEL: &str = "vector/units/3";
/// The most units that one deal can have.
pub const MAX_UNITS: usize = 100_000;

const CANDIDATES: usize = 20;
const LOWEST_SEED: u64 = 2_000_000;
const SPAN: u64 = (1 << 31) - 1 - LOWEST_SEED;

/// A duel's units, and what they were dealt from.
#[derive(Debug, Clone, Serialize)]
pub struct Deal<'a> {
    /// The way of dealing, which is always [`LABEL`].
    pub label: &'static str,
    /// The hash that names the duel.
    pub duel_id: &'a str,
    /// The public randomness, if any, as [`ids::entropy`] spells it.
    pub entropy: Option<&'a str>,
    /// How many units each task has.
    pub runs_per_task: usize,
    /// The units, ordered by task and then by run.
    pub units: Vec<Unit<'a>>,
}

/// One run of one task, with its candidate seeds. No seed appears twice in a unit.
#[derive(Debug, Clone, Serialize)]
pub struct Unit<'a> {
    /// Its task and its run, as [`ids::unit_id`] spells them.
    pub unit_id: String,
    /// The name of its task.
    pub task: &'a str,
    /// The candidate seeds for the scene that both sides play.
    pub scene_seeds: Vec<u64>,
    /// The candidate seeds for the expert's demonstration.
    pub demo_seeds: Vec<u64>,
}

/// Deals `runs` units of each task. The same arguments always give the same seeds.
///
/// It refuses a malformed id, entropy or task, zero runs, and more than [`MAX_UNITS`] units.
pub fn deal<'a>(
    duel_id: &'a str,
    entropy: Option<&'a str>,
    tasks: &'a [String],
    runs: usize,
) -> Result<Deal<'a>, IdError> {
    if !ids::is_hex(duel_id, 64) {
        return Err(IdError::DuelId);
    }
    let respelled = |entropy: &str| {
        let (height, hash) = entropy.split_once(':')?;
        ids::entropy(height.parse().ok()?, hash).ok()
    };
    if entropy.is_some_and(|entropy| respelled(entropy).as_deref() != Some(entropy)) {
        return Err(IdError::Entropy);
    }
    let mut seen = HashSet::new();
    if let Some(task) =
        tasks.iter().find(|task| task.is_empty() || task.contains('|') || !seen.insert(*task))
    {
        return Err(IdError::Task(task.clone()));
    }
    if runs == 0 || runs.saturating_mul(tasks.len()) > MAX_UNITS {
        return Err(IdError::Runs);
    }
    let units = tasks.iter().flat_map(|task| {
        let fields = [Some(LABEL), Some(duel_id), entropy, Some(task)];
        let mut dealer = Dealer::new(&Vec::from_iter(fields.into_iter().flatten()));
        (0..runs).map(move |run| {
            let mut seeds = Vec::with_capacity(2 * CANDIDATES);
            while seeds.len() < 2 * CANDIDATES {
                let seed = LOWEST_SEED + dealer.below(SPAN);
                if !seeds.contains(&seed) {
                    seeds.push(seed);
                }
            }
            let demo_seeds = seeds.split_off(CANDIDATES);
            Unit { unit_id: ids::unit_id(task, run), task, scene_seeds: seeds, demo_seeds }
        })
    });
    Ok(Deal { label: LABEL, duel_id, entropy, runs_per_task: runs, units: units.collect() })
}

/// The seed that one drawn word gives, unless it is discarded.
pub fn seed_of(word: u64) -> Option<u64> {
    reduce(word, SPAN).map(|number| LOWEST_SEED + number)
}
