//! Whether the providers were as quick for one side as for the other.

use std::time::Duration;

use dethrone_lane::{Side, Sides, Unfair};
use serde::{Deserialize, Serialize};

use crate::Report;
use crate::score::beyond_full_speed_credit;

/// A time counts as slow beside another if it is over this many times as long, plus [`SLACK`].
pub(crate) const FACTOR: f64 = 1.5;
pub(crate) const SLACK: Duration = Duration::from_millis(500);

/// How long one operation's control requests took during one job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    pub quickest_ms: u64,
    pub slowest_ms: u64,
}

impl Pace {
    pub(crate) fn of(times: &[Duration]) -> Option<Self> {
        let times = times.iter().map(|time| time.as_millis() as u64);
        Some(Self { quickest_ms: times.clone().min()?, slowest_ms: times.max()? })
    }
}

pub(crate) fn slow_beside(usual: Duration) -> Duration {
    usual.mul_f64(FACTOR) + SLACK
}

/// The jobs that lost score to time while a provider was slow.
///
/// A provider is measured against its worst in the other side's job for the same pool, or, if that
/// side did not use it, against its best in the whole duel.
pub(crate) fn unfair(reports: Sides<Vec<&Report>>) -> Vec<Unfair> {
    let everyone = || reports.king.iter().chain(&reports.challenger);
    let slowed = |side: Side, job: usize, report: &Report| {
        let rival = reports[side.other()].get(job)?;
        report.pace.iter().find_map(|(operation, pace)| {
            let best = everyone().filter_map(|report| Some(report.pace.get(operation)?.quickest_ms)).min();
            let usual = rival.pace.get(operation).map(|pace| pace.slowest_ms).or(best)?;
            let [slowest, usual] = [pace.slowest_ms, usual].map(Duration::from_millis);
            (slowest > slow_beside(usual) && beyond_full_speed_credit(&report.transcript)).then(|| {
                let operation = operation.name();
                let pool = report.transcript.pool;
                let reason = format!("{operation} slowed from {usual:.1?} to {slowest:.1?} and cost score in {pool}");
                Unfair { side, job, reason }
            })
        })
    };
    let jobs = |side| {
        reports[side].iter().enumerate().filter_map(move |(job, report)| slowed(side, job, report))
    };
    Side::BOTH.into_iter().flat_map(jobs).collect()
}

/// Whether [`unfair`] could have named any of one pool's reports, beside some report of its rival's.
/// What the other pools measured is not known here, so that is given the benefit of the doubt.
pub(crate) fn could_be_unfair(reports: &Sides<Vec<Report>>) -> bool {
    let slowed = |side: Side, report: &Report| {
        report.pace.iter().any(|(operation, pace)| {
            let rivals = reports[side.other()]
                .iter()
                .map(|rival| rival.pace.get(operation).map_or(0, |pace| pace.slowest_ms));
            rivals.min().is_some_and(|usual| {
                Duration::from_millis(pace.slowest_ms) > slow_beside(Duration::from_millis(usual))
            })
        }) && beyond_full_speed_credit(&report.transcript)
    };
    Side::BOTH.into_iter().any(|side| reports[side].iter().any(|report| slowed(side, report)))
}
