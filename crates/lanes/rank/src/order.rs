//! What a strategy is given, and how little its answer can do.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// How many results at the top of a ranking count towards its score.
pub const LIMIT: usize = 10;

/// How many candidates a strategy usually gets.
pub const POOL: usize = 5 * LIMIT;

/// One first-stage result, which an entry may move up or down.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Candidate {
    /// What it is: `doc` in a collection, or `claim` in the memory benchmark.
    pub kind: String,
    /// The id by which a strategy names it in its answer.
    pub id: String,
    /// The text that a strategy reads.
    pub summary: String,
    /// The first stage's score. Higher is better.
    pub score: f64,
}

/// Whether a strategy's answer could mean anything for this pool.
pub(crate) fn can_be_ordered(pool: &[Candidate]) -> bool {
    !pool.is_empty() && positions(pool).len() == pool.len()
}

/// Turns a strategy's answer into an order of every position in `pool`.
///
/// The candidates that `returned` names come first, and the rest follow as they came. Unknown and
/// repeated ids are ignored. A pool that repeats an id keeps its order.
pub fn bounded(pool: &[Candidate], returned: &[String]) -> Vec<usize> {
    let mut unplaced = positions(pool);
    if unplaced.len() < pool.len() {
        return (0..pool.len()).collect();
    }
    let ids = returned.iter().chain(pool.iter().map(|candidate| &candidate.id));
    ids.filter_map(|id| unplaced.remove(&**id)).collect()
}

fn positions(pool: &[Candidate]) -> HashMap<&str, usize> {
    pool.iter().map(|candidate| &*candidate.id).zip(0..).collect()
}
