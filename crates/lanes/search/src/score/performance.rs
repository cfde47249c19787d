//! Credit for speed.

use super::keys::forbidden_marker;
use super::{Case, Cause, Check};
use crate::python::text::is_blank;
use crate::{Pool, Transcript};

pub(super) struct Speed {
    pub curve: f32,
    /// What the reward is multiplied by: the curve, lifted to the pool's floor.
    pub factor: f32,
    pub check: Check,
}

pub(super) fn measure(case: &Case) -> Speed {
    let budget = budget(case);
    let full_until = full_credit_until(case);
    let none_from = budget + (budget / 2.0).min(5.0);
    let failure = unsuccessful(case);
    let seconds = match failure {
        Some(_) => case.task.limits.max_execution_time as f64,
        None => case.seconds,
    };
    let curve = if seconds < least_seconds(case) || seconds >= none_from {
        0.0
    } else if seconds <= full_until {
        1.0
    } else {
        (1.0 - (seconds - full_until) / (none_from - full_until)) as f32
    };
    let floor = case.pool.speed_floor();
    let factor = floor + (1.0 - floor) * curve;
    let (cause, detail) = match failure {
        Some(reason) => (Cause::Unsuccessful, format!("{reason}, so it counts as {seconds} s")),
        None => {
            let early = seconds < least_seconds(case);
            let cause =
                if early { Cause::Penalty(super::Penalty::MinRealisticTime) } else { Cause::Slow };
            (cause, format!("it took {seconds:.2} s; full credit is from 1 s to {full_until:.0} s"))
        }
    };
    Speed { curve, factor, check: Check::earning(factor.into(), cause, "speed", detail) }
}

/// Upstream takes an answer faster than this for a fake.
pub(super) fn least_seconds(case: &Case) -> f64 {
    (0.3 * budget(case)).min(1.0)
}

/// Whether any task lost score because of how long it took.
pub(crate) fn beyond_full_speed_credit(transcript: &Transcript) -> bool {
    Case::all(transcript).iter().any(|case| {
        let timed_out = case.seconds >= case.task.limits.max_execution_time as f64;
        timed_out || (case.deep && case.seconds > full_credit_until(case))
    })
}

fn full_credit_until(case: &Case) -> f64 {
    0.6 * budget(case)
}

fn budget(case: &Case) -> f64 {
    case.pool.speed_budget(case.task.limits.max_execution_time)
}

fn unsuccessful(case: &Case) -> Option<String> {
    let answer = &case.answer;
    if case.pool == Pool::X || case.task.only_links() {
        (answer.tweets.is_empty() && answer.links().is_empty()).then(|| "it has no results".into())
    } else if is_blank(answer.completion) {
        Some("its completion is blank".into())
    } else {
        forbidden_marker(answer.completion).map(|marker| format!("its text holds {marker:?}"))
    }
}
