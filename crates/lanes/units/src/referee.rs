//! Dealing and scoring again, from what an arena published.

use dethrone_bundle::{Attachment, Bundle};
use dethrone_duel::{Card, Deal, Evidence, Referee, Side, Sides, Submitted};
use dethrone_rules::compare::{Difference, same};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::unit::{Attempt, Unit};
use crate::{Contest, score, screen};

impl Referee for Contest {
    fn deal(&self, seed: &str) -> Deal<Value> {
        self.deal(seed).as_json()
    }

    fn fingerprint(&self, entry: &Bundle) -> String {
        screen::fingerprint(entry)
    }

    fn score(
        &self,
        seed: &str,
        policy_hash: &str,
        evidence: Sides<Submitted>,
    ) -> Result<Sides<Card>, Box<Difference>> {
        same("the contract's policy_hash", policy_hash, &self.policy_hash())?;
        let units = self.deal(seed).jobs;
        let read_side = |side: Side| {
            let Submitted::Unattested(files) = &evidence[side] else {
                return Err(Difference::new("the mode", "one with rooms", "offline"));
            };
            same(&format!("the {side}'s number of units"), &files.len(), &units.len())?;
            let read = |(unit, file): (&Unit, &&RawValue)| {
                self.read(unit, policy_hash, file).map_err(|mut difference| {
                    difference.place = format!("{side}.{}.{}", unit.unit_id, difference.place);
                    difference
                })
            };
            units.iter().zip(files).map(read).collect::<Result<Vec<_>, _>>()
        };
        let attempts = Sides::from_fn(read_side).transpose()?;
        for (king, challenger) in attempts.king.iter().zip(&attempts.challenger) {
            same(&format!("challenger.{}.scene", king.unit_id), &challenger.scene, &king.scene)?;
        }
        Ok(attempts.map(|attempts| score::card(&self.tasks, &Vec::from_iter(&attempts))))
    }

    fn files(&self, evidence: &RawValue) -> Vec<Attachment> {
        let attempt = serde_json::from_str::<Attempt>(evidence.get());
        attempt.iter().flat_map(Evidence::files).cloned().collect()
    }

    fn claims(&self) -> (Vec<String>, Vec<String>) {
        let proven = [
            "Both sides played exactly the dealt units, each on the first candidate scene that is not recorded as failed.",
            "A unit is void only where a whole list of candidates is recorded as failed.",
            "Every clip, demonstration and weight file exists and matches its hash.",
        ];
        let unproven = "That each skipped candidate really failed, and that a clip shows its unit. Running the evaluator checks both.";
        (proven.map(str::to_owned).into(), vec![unproven.into()])
    }
}

impl Contest {
    fn read(
        &self,
        unit: &Unit,
        policy_hash: &str,
        file: &RawValue,
    ) -> Result<Attempt, Box<Difference>> {
        let attempt: Attempt = serde_json::from_str(file.get()).map_err(|error| {
            Difference::new("evidence", error.to_string(), "an attempt at a unit")
        })?;
        same("unit_id", &(&attempt.unit_id, &attempt.task), &(&unit.unit_id, &unit.task))?;
        same("policy_hash", &*attempt.policy_hash, policy_hash)?;
        unit.check_scene(self, &attempt.scene)?;
        same("void", &attempt.play.is_none(), &attempt.scene.scene_seed.is_none())?;
        attempt.play.iter().try_for_each(|play| play.check(self)).map(|()| attempt)
    }
}
