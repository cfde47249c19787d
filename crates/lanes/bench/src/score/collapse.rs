//! Whether an artifact does much worse on tasks that it cannot have seen.

use serde::Deserialize;

const Z_CRITICAL: f64 = 2.33;
const MOST_ALLOWED: f64 = 0.25;
const LEAST_COHORT: usize = 3;

/// With no variance to judge by.
const MOST_EXCESS: f64 = 0.05;

/// An artifact's accuracy on the epoch's tasks, beside its accuracy on a probe's secret tasks.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Retest {
    /// Its accuracy on the epoch's tasks.
    pub claimed: f64,
    /// Its accuracy on the secret tasks.
    pub fresh: f64,
    /// How many tasks `claimed` is measured on.
    pub n_claimed: f64,
    /// How many tasks `fresh` is measured on.
    pub n_fresh: f64,
}

impl Retest {
    /// The drop in accuracy that is put down to the secret tasks being harder.
    ///
    /// It is the cohort's median drop, from 0 to 0.25. A cohort of under three is allowed 0.25.
    pub fn allowance(cohort: &[Self]) -> f64 {
        if cohort.len() < LEAST_COHORT {
            return MOST_ALLOWED;
        }
        let mut drops: Vec<_> = cohort.iter().map(|each| each.claimed - each.fresh).collect();
        drops.sort_by(f64::total_cmp);
        f64::midpoint(drops[(drops.len() - 1) / 2], drops[drops.len() / 2]).clamp(0.0, MOST_ALLOWED)
    }

    /// Whether accuracy dropped by significantly more than `allowance`, or either side has no
    /// tasks.
    pub fn has_collapsed(&self, allowance: f64) -> bool {
        let Self { claimed, fresh, n_claimed, n_fresh } = *self;
        if n_claimed == 0.0 || n_fresh == 0.0 {
            return true;
        }
        let pooled = (claimed * n_claimed + fresh * n_fresh) / (n_claimed + n_fresh);
        let error = (pooled * (1.0 - pooled) * (1.0 / n_claimed + 1.0 / n_fresh)).sqrt();
        let excess = claimed - fresh - allowance;
        if error > 0.0 { excess / error > Z_CRITICAL } else { excess > MOST_EXCESS }
    }
}
