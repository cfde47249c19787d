//! What a strategy is given, and how little its answer can do.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// How many results count.
pub const LIMIT: usize = 10;

/// How many candidates a strategy usually gets.
pub const POOL: usize = 5 * LIMIT;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub kind: String,
    pub id: String,
    pub summary: String,
    /// Higher is better.
    pub score: f64,
}

/// Whether a strategy's answer could mean anything for this pool.
pub(crate) fn can_be_ordered(pool: &[Candidate]) -> bool {
    !pool.is_empty() && positions(pool).len() == pool.len()
}

/// The position of every candidate: first those that `returned` names, and then the rest as they came.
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
