//! The units lane, playing its units under the operator's evaluator.

use std::path::Path;
use std::rc::Rc;

use dethrone_bundle::screen::Finding;
use dethrone_lane::{
    Contestant, Fault, Files, Job, Labels, Played, PlayedBy, Progress, Runner, Seat, Side,
};
use dethrone_rules::ids::round_seed;
use dethrone_sandbox::{Sandbox, Scratch};

use crate::play::{EvaluatorPool, Machine, Staged};
use crate::unit::{Attempt, Unit};
use crate::{Contest, Evaluator};

/// How many units a trial run looks through for one that is not void.
const TRIAL_UNITS: usize = 10;

/// Plays a units contest on one machine, by calling the operator's evaluator for each unit.
pub struct UnitsRunner {
    evaluators: EvaluatorPool,
    policy_hash: String,
}

pub struct Player {
    entry: Rc<Staged>,
    files: Files,
}

impl UnitsRunner {
    /// Makes a runner. It starts nothing until it is asked to play.
    pub fn new(contest: Contest, evaluator: Evaluator, machine: Machine) -> Self {
        Self {
            policy_hash: contest.policy_hash(),
            evaluators: EvaluatorPool::new(contest, evaluator, machine),
        }
    }

    /// Plays one unit, to see whether the evaluator works and `entry` runs.
    pub async fn trial(&self, entry: Option<Contestant<'_>>) -> Result<Vec<Finding>, Fault> {
        self.evaluators.find_program()?;
        let scratch =
            Scratch::inside(&self.evaluators.machine.workspace).map_err(Fault::infrastructure)?;
        let folder = Some(scratch.path());
        let unit = self.solvable_unit(folder).await?;
        let Some(entry) = entry else { return Ok(Vec::new()) };
        let player =
            self.seat(Seat { side: Side::Challenger, entry, deal_sha256: "", folder }).await?;
        let Played { evidence, log, .. } = self.play(&player, &unit, &()).await?;
        let finding = |(what, remedy)| {
            Finding::of_trial(
                entry.bundle,
                &format!("on {}, {what}", unit.task),
                &log.error,
                &log.entry_prints,
                remedy,
            )
        };
        let failure = evidence.play.and_then(|play| play.failure);
        Ok(Vec::from_iter(failure.map(|failure| finding(failure.title_and_remedy()))))
    }

    /// A prepared unit that is not void, for a trial run.
    async fn solvable_unit(&self, folder: Option<&Path>) -> Result<Unit, Fault> {
        let rounds = (1..=TRIAL_UNITS).map(|round| round_seed("trial", round));
        for mut unit in rounds.flat_map(|seed| self.game().deal(&seed).jobs).take(TRIAL_UNITS) {
            if !unit.is_ready() {
                unit = self.prepare(&unit, folder, &()).await?;
            }
            if unit.scene.as_ref().is_some_and(|scene| scene.scene_seed.is_some()) {
                return Ok(unit);
            }
        }
        Err(Fault::Infrastructure(format!("the expert solved no candidate of {TRIAL_UNITS} units")))
    }
}

impl Runner for UnitsRunner {
    type Game = Contest;
    type Player = Player;

    fn game(&self) -> &Contest {
        &self.evaluators.contest
    }

    fn labels(&self) -> Labels {
        self.evaluators.contest.terms().labels_in(self.sandbox())
    }

    fn sandbox(&self) -> Option<&Sandbox> {
        self.evaluators.machine.sandbox.as_ref()
    }

    async fn seat(&self, seat: Seat<'_>) -> Result<Player, Fault> {
        Ok(Player {
            files: Files::of_round(seat.folder)?,
            entry: self.evaluators.stage(seat.entry).await?,
        })
    }

    async fn prepare(
        &self,
        unit: &Unit,
        folder: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Unit, Fault> {
        let scene = self.evaluators.prepare(unit, &Files::of_round(folder)?, progress).await?;
        Ok(Unit { scene: Some(scene), ..unit.clone() })
    }

    async fn play(
        &self,
        player: &Player,
        unit: &Unit,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<Contest>, Fault> {
        let scene =
            unit.scene.clone().ok_or_else(|| Fault::infrastructure("a unit was not prepared"))?;
        let (play, log) = match scene.scene_seed {
            Some(_) => {
                let (play, log) = self
                    .evaluators
                    .play(unit, &scene, &player.entry, &player.files, progress)
                    .await?;
                (Some(play), log)
            }
            None => Default::default(),
        };
        progress.finish_task();
        let unit_id = unit.unit_id.clone();
        let task = unit.task.clone();
        Ok(Played::new(
            Attempt { policy_hash: self.policy_hash.clone(), unit_id, task, scene, play },
            log,
        ))
    }

    fn slots(&self) -> usize {
        self.evaluators.machine.slots.get()
    }
}
