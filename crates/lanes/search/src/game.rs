//! The search lane's rules: dealing an epoch, and scoring it from its transcripts.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use dethrone_bundle::Bundle;
use dethrone_lane::{
    Claims, Deal, Dealing, Expectation, Game, PlayedBy, PublishedRound, Side, SideScore, Sides,
    Supply, TaskExplanation, Unfair,
};
use dethrone_rules::compare::{Difference, same};
use serde_json::{Map, Value, json};

use crate::epoch::{PoolJob, Questions, Renewal};
use crate::play::JobLog;
use crate::{Report, dealing, expectation, explanation, pace, score, side_score};

/// Reports whose attested numbers the native scorer does not reach. Only upstream can settle them.
pub type Disputed = Arc<Mutex<Vec<Report>>>;

/// The search duel, on one set of questions.
pub struct SearchGame {
    /// What its epochs are dealt from.
    pub questions: Questions,
    /// Where an audit collects what it cannot settle.
    pub disputed: Disputed,
}

impl Game for SearchGame {
    type Job = PoolJob;
    type Evidence = Report;
    type Log = JobLog;

    const NAME: &'static str = "search";

    fn deal(&self, seed: &str) -> Deal<PoolJob> {
        self.deal_round(&Dealing::alone(seed))
    }

    fn deal_round(&self, dealing: &Dealing) -> Deal<PoolJob> {
        dealing::deal(&self.questions, dealing)
    }

    fn exposes(&self, dealing: &Dealing) -> Vec<String> {
        dealing::exposes(&self.questions, dealing)
    }

    fn supply(&self, exposed: &HashSet<String>) -> Option<Supply> {
        dealing::supply(&self.questions, exposed)
    }

    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
        side_score::Scored::of(played).cards(None)
    }

    fn expect(&self, played: Sides<&[&PlayedBy<Self>]>) -> Expectation {
        expectation::expect(played)
    }

    fn explain(played: &PlayedBy<Self>) -> Vec<TaskExplanation> {
        explanation::explain_tasks(&played.evidence, &played.log)
    }

    fn check(&self, round: PublishedRound<Self>) -> Result<(), Box<Difference>> {
        for side in Side::BOTH {
            for (job, &report) in round.jobs.iter().zip(&round.evidence[side]) {
                let place = format!("{side}.{}", job.pool);
                let transcript = &report.transcript;
                let played = PoolJob {
                    pool: transcript.pool,
                    tasks: transcript.tasks.clone(),
                    deep_task_ids: transcript.deep_task_ids.clone(),
                    sampling_seed: transcript.seed.clone(),
                    world: job.world.clone(),
                };
                same(&place, &played, job)?;
                let Some(upstreams) = &report.upstream else { continue };
                same(
                    &format!("whether {place} has upstream's numbers without a quote"),
                    &!round.is_attested,
                    &false,
                )?;
                if score::score(transcript).difference(upstreams).is_some() {
                    self.disputed
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(report.clone());
                }
            }
        }
        Ok(())
    }

    fn fingerprint(&self, entry: &Bundle) -> String {
        crate::screen::fingerprint(entry)
    }

    fn unfair(&self, evidence: Sides<Vec<&Report>>) -> Vec<Unfair> {
        pace::unfair(evidence)
    }

    fn could_be_unfair(&self, results: &Sides<Vec<Report>>) -> bool {
        pace::could_be_unfair(results)
    }

    fn claims(&self) -> Claims {
        let proven = match self.questions.renewal {
            Some(Renewal::FreshWorld) => {
                Some("Each duel's questions are those of the world that its own seed draws.")
            }
            Some(Renewal::DealtOnce) => {
                Some("No duel was dealt a question that is on record as exposed before it began.")
            }
            Some(Renewal::Reused) | None => None,
        };
        Claims { proven: Vec::from_iter(proven.map(Into::into)), ..Claims::default() }
    }

    fn blank_details(&self) -> Map<String, Value> {
        [("pools".into(), json!({}))].into_iter().collect()
    }
}
