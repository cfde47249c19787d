//! Both sides' pool results, made into the two numbers that are compared.

use std::collections::BTreeMap;

use dethrone_lane::Sides;
use serde::{Deserialize, Serialize};

use crate::Pool;

/// How far below the pool's threshold `q_gate` may be before a side earns nothing.
pub(super) const GATE_RAMP: f64 = 0.05;
pub(super) const MIN_DEEP_SAMPLES: f64 = 3.0;
pub(super) const QUALITY_EXPONENT: f64 = 3.0;
pub(super) const VOLUME_EXPONENT: f64 = 2.0;

/// What one side's earnings in a pool depend on: `q_gate`, `q_weight`, `volume` and `deep_count`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PoolResult(pub f64, pub f64, pub f64, pub f64);

/// Both sides' results, by pool. A pool, or a side within one, may be missing.
pub type Standings = BTreeMap<Pool, Sides<Option<PoolResult>>>;

/// Returns each side's total score, which is the sum of what it earns in every pool.
pub fn combine(standings: &Standings) -> Sides<f64> {
    standings.iter().fold(Sides::default(), |sum: Sides<f64>, (&pool, results)| {
        sum.zip(pool_earnings(pool, *results)).map(|(sum, earned)| sum + earned)
    })
}

/// How the pool's share is divided. If neither side has a claim, it goes to nobody.
pub fn pool_earnings(pool: Pool, results: Sides<Option<PoolResult>>) -> Sides<f64> {
    let claims = results.map(|result| result.map_or(0.0, |result| claim(pool, result)));
    let total = claims.king + claims.challenger;
    claims.map(|claim| if total > 0.0 { pool.share() * claim / total } else { 0.0 })
}

fn claim(pool: Pool, PoolResult(q_gate, q_weight, volume, deep_count): PoolResult) -> f64 {
    if volume <= 0.0 || deep_count < MIN_DEEP_SAMPLES {
        return 0.0;
    }
    let gate = ((q_gate - (pool.quality_threshold() - GATE_RAMP)) / GATE_RAMP).clamp(0.0, 1.0);
    gate * q_weight.powf(QUALITY_EXPONENT) * volume.powf(VOLUME_EXPONENT)
}
