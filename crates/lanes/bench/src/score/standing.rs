//! From counts to a score: lower bounds, eligibility and the dethrone guard.

use serde::{Deserialize, Serialize};

use super::{Reason, Rejection};
use crate::contest::{Bound, Scoring};

/// One-sided, at 95%.
const Z: f64 = 1.645;
const ALPHA: f64 = 0.05;

/// A miner's accuracy on each benchmark, and what it cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The dollars spent on all the tasks that are counted.
    pub total_cost_usd: f64,
    /// Its result on each benchmark, in suite order.
    pub benchmarks: Vec<Tally>,
}

/// A miner's result on one benchmark.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The benchmark's short name.
    pub name: String,
    /// How many tasks are counted. Under accumulation, an old task counts for less than one.
    pub n: f64,
    /// The accuracy, which is the share of those tasks that it got right.
    pub acc: f64,
    /// The lower confidence bound on the accuracy, from which the score is computed.
    pub lcb: f64,
}

impl Bound {
    /// The lower bound on the accuracy of a miner that got `right` of `tasks` right.
    pub fn of(self, right: f64, tasks: f64) -> f64 {
        match self {
            _ if right <= 0.0 => 0.0,
            Self::Wilson => {
                let share = right / tasks;
                let spread = Z * Z / tasks;
                let radius = Z * (share * (1.0 - share) / tasks + spread / (4.0 * tasks)).sqrt();
                ((share + spread / 2.0 - radius) / (1.0 + spread)).max(0.0)
            }
            Self::Bootstrap if right >= tasks => 1.0,
            // A resample's count is binomial, so its quantile needs no sampling.
            Self::Bootstrap => {
                let share = right / tasks;
                let mut below = 0.0;
                let ways = |count| {
                    libm::lgamma(tasks + 1.0)
                        - libm::lgamma(count + 1.0)
                        - libm::lgamma(tasks - count + 1.0)
                };
                let least = (0..tasks as u32).map(f64::from).find(|&count| {
                    below += libm::exp(
                        ways(count)
                            + count * libm::log(share)
                            + (tasks - count) * libm::log(1.0 - share),
                    );
                    below >= ALPHA
                });
                least.unwrap_or(tasks) / tasks
            }
        }
    }
}

impl Tally {
    /// Computes the accuracy and its lower bound for `right` answers to `tasks` tasks.
    pub fn new(name: &str, right: f64, tasks: f64, bound: Bound) -> Self {
        Self { name: name.into(), n: tasks, acc: right / tasks, lcb: bound.of(right, tasks) }
    }
}

impl Standing {
    /// The weighted mean of the benchmarks' lower bounds. Cost has no part in it.
    pub fn score(&self, weights: &[f64]) -> f64 {
        let weighed = self.benchmarks.iter().zip(weights).map(|(tally, weight)| weight * tally.lcb);
        weighed.sum::<f64>() / weights.iter().sum::<f64>()
    }

    /// Fails if the cost is over `budget`, or the accuracy on any benchmark is under `floor`.
    pub fn check_eligible(&self, budget: f64, floor: f64) -> Result<(), Rejection> {
        let cost = self.total_cost_usd;
        Reason::OverBudget
            .unless(cost <= budget, format_args!("it spent ${cost:.4}, of ${budget:.4}"))?;
        match self.benchmarks.iter().find(|tally| tally.acc < floor) {
            Some(Tally { name, acc, .. }) => Err(Reason::BelowFloor(name.clone())
                .because(format!("its accuracy is {acc:.3}, and must be {floor}"))),
            None => Ok(()),
        }
    }

    /// Succeeds if it is nowhere worse than `king`, and somewhere surely better, or else cheaper.
    pub fn pass_guard(&self, king: &Self, scoring: &Scoring) -> Result<(), String> {
        let mut gains = false;
        for Tally { name, n, acc, lcb } in &self.benchmarks {
            let kings = king.benchmarks.iter().find(|tally| tally.name == *name);
            let kings = kings.map_or(0.0, |tally| tally.acc);
            if *n < f64::from(scoring.min_tasks) {
                return Err(format!("thin_eval:{name}"));
            } else if *acc < kings - scoring.tolerance {
                return Err(format!("regression:{name}"));
            }
            gains |= *lcb > kings + scoring.margin;
        }
        let is_cheaper = king.total_cost_usd > 0.0
            && self.total_cost_usd <= king.total_cost_usd * (1.0 - scoring.cost_margin);
        if gains || is_cheaper { Ok(()) } else { Err("no_confident_gain".into()) }
    }
}
