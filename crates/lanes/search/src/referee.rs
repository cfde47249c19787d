//! Dealing and scoring again, from what an arena published.

use std::sync::{Arc, Mutex, PoisonError};

use dethrone_bundle::Bundle;
use dethrone_duel::{Card, Deal, Played, Referee, Side, Sides, Submitted};
use dethrone_rules::compare::{Difference, same};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::epoch::{self, PoolJob, Questions};
use crate::{Report, card, pace, score};

/// Reports whose attested numbers the native scorer does not reach. Only upstream can settle them.
pub type Disputed = Arc<Mutex<Vec<Report>>>;

pub struct SearchReferee {
    pub questions: Questions,
    pub disputed: Disputed,
}

impl Referee for SearchReferee {
    fn deal(&self, seed: &str) -> Deal<Value> {
        epoch::deal(seed, &self.questions).as_json()
    }

    fn fingerprint(&self, entry: &Bundle) -> String {
        crate::screen::fingerprint(entry)
    }

    fn score(
        &self,
        seed: &str,
        policy_hash: &str,
        evidence: Sides<Submitted>,
    ) -> Result<Sides<Card>, Box<Difference>> {
        let jobs = epoch::deal(seed, &self.questions).jobs;
        let read_side = |side: Side| {
            let (reports, attested) = match &evidence[side] {
                Submitted::Unattested(reports) => (reports, false),
                Submitted::Attested(reports) => (reports, true),
                Submitted::Forfeited => return Ok(Vec::new()),
            };
            same(&format!("the {side}'s number of jobs"), &reports.len(), &jobs.len())?;
            let read = |(job, report): (&PoolJob, &&RawValue)| {
                let place = format!("{side}.{}", job.pool);
                let evidence = read(&place, job, policy_hash, report)?;
                same(
                    &format!("whether {place} has upstream's numbers without a quote"),
                    &(evidence.upstream.is_some() && !attested),
                    &false,
                )?;
                Ok(Played::new(evidence, Default::default()))
            };
            jobs.iter().zip(reports).map(read).collect::<Result<Vec<_>, Box<Difference>>>()
        };
        let played = Sides::from_fn(read_side).transpose()?;
        let reports =
            played.as_ref().map(|jobs| Vec::from_iter(jobs.iter().map(|job| &job.evidence)));
        if let Some(unfair) = pace::unfair(reports.clone()).pop() {
            return Err(Difference::new(
                format!("the {}'s conditions", unfair.side),
                unfair.reason,
                "as good as its rival's",
            ));
        }
        let differs = |report: &&Report| {
            report
                .upstream
                .as_ref()
                .is_some_and(|theirs| score::score(&report.transcript).difference(theirs).is_some())
        };
        let found: Vec<_> =
            reports.king.into_iter().chain(reports.challenger).filter(differs).cloned().collect();
        self.disputed.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
        Ok(card::Scored::of(played.as_ref().map(Vec::as_slice)).cards(None))
    }

    fn was_unfair(&self, results: Sides<Vec<&RawValue>>) -> bool {
        let read = |report: &&RawValue| {
            serde_json::from_str::<Report>(report.get())
                .ok()
                .filter(|report| report.transcript.validate().is_ok())
        };
        pace::could_be_unfair(&results.map(|reports| reports.iter().filter_map(read).collect()))
    }
}

fn read(
    place: &str,
    job: &PoolJob,
    policy_hash: &str,
    report: &RawValue,
) -> Result<Report, Box<Difference>> {
    let malformed = |error: String| Difference::new(place, error, "a pool job's report");
    let report: Report =
        serde_json::from_str(report.get()).map_err(|error| malformed(error.to_string()))?;
    let transcript = &report.transcript;
    transcript.validate().map_err(|error| malformed(error.to_string()))?;
    let played = PoolJob {
        pool: transcript.pool,
        tasks: transcript.tasks.clone(),
        deep_task_ids: transcript.deep_task_ids.clone(),
        sampling_seed: transcript.seed.clone(),
    };
    same(place, &played, job)?;
    same(&format!("{place}.policy_hash"), &*report.policy_hash, policy_hash)?;
    Ok(report)
}
