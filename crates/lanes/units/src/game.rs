//! The units lane's rules: dealing a round, scoring it, and checking its published attempts.

use dethrone_bundle::Bundle;
use dethrone_lane::{
    Claims, Deal, FailedTasks, Game, PlayedBy, PublishedRound, Side, SideScore, Sides,
    TaskExplanation,
};
use dethrone_rules::compare::{Difference, same};
use serde_json::{Map, Value, json};

use crate::unit::{Attempt, Log, Unit};
use crate::{Contest, explanation, score, screen};

impl Game for Contest {
    type Job = Unit;
    type Evidence = Attempt;
    type Log = Log;

    const NAME: &'static str = "units";

    fn deal(&self, seed: &str) -> Deal<Unit> {
        Contest::deal(self, seed)
    }

    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
        played.map(|jobs| {
            let failure = |job: &&PlayedBy<Self>| {
                let (kind, _) = job.evidence.play.as_ref()?.failure?.title_and_remedy();
                Some(FailedTasks::one(
                    kind,
                    &job.log.error,
                    &job.log.entry_prints,
                    &job.evidence.unit_id,
                ))
            };
            let attempts = Vec::from_iter(jobs.iter().map(|job| &job.evidence));
            let failed_tasks = FailedTasks::combine(jobs.iter().filter_map(failure));
            SideScore { failed_tasks, ..score::side_score(&self.tasks, &attempts) }
        })
    }

    fn explain(played: &PlayedBy<Self>) -> Vec<TaskExplanation> {
        vec![explanation::explanation(&played.evidence, &played.log)]
    }

    fn check(&self, round: PublishedRound<Self>) -> Result<(), Box<Difference>> {
        same("the contract's policy_hash", round.policy_hash, &self.policy_hash())?;
        same("whether it was played in rooms", &round.is_attested, &false)?;
        for side in Side::BOTH {
            for (unit, attempt) in round.jobs.iter().zip(&round.evidence[side]) {
                self.check_attempt(unit, attempt).map_err(|mut difference| {
                    difference.place = format!("{side}.{}.{}", unit.unit_id, difference.place);
                    difference
                })?;
            }
        }
        for (king, challenger) in round.evidence.king.iter().zip(&round.evidence.challenger) {
            same(&format!("challenger.{}.scene", king.unit_id), &challenger.scene, &king.scene)?;
        }
        Ok(())
    }

    fn fingerprint(&self, entry: &Bundle) -> String {
        screen::fingerprint(entry)
    }

    fn blank_details(&self) -> Map<String, Value> {
        [("tasks".into(), json!({}))].into_iter().collect()
    }

    fn claims(&self) -> Claims {
        let proven = [
            "Both sides played exactly the dealt units, each on the first candidate scene that is not recorded as failed.",
            "A unit is void only where a whole list of candidates is recorded as failed.",
            "Every clip, demonstration and weight file exists and matches its hash.",
        ];
        let unproven = "That each skipped candidate really failed, and that a clip shows its unit. Running the evaluator checks both.";
        Claims { proven: proven.map(str::to_owned).into(), operators_word: vec![unproven.into()] }
    }
}

impl Contest {
    fn check_attempt(&self, unit: &Unit, attempt: &Attempt) -> Result<(), Box<Difference>> {
        same("unit_id", &(&attempt.unit_id, &attempt.task), &(&unit.unit_id, &unit.task))?;
        unit.check_scene(self, &attempt.scene)?;
        same("void", &attempt.play.is_none(), &attempt.scene.scene_seed.is_none())?;
        attempt.play.as_ref().map_or(Ok(()), |play| play.check(self))
    }
}
