//! A unit as it is dealt, prepared and played, and what makes each of those sound.

use dethrone_bundle::Attachment;
use dethrone_lane::{Evidence, Job, Side};
use dethrone_rules::compare::{Difference, same};
use serde::{Deserialize, Serialize};

use crate::Contest;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unit {
    pub unit_id: String,
    pub task: String,
    pub first: Side,
    pub scene_seeds: Vec<u64>,
    pub demo_seeds: Vec<u64>,
    /// The scene that both sides play. `None` until the unit is prepared.
    pub scene: Option<Scene>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    /// The seed of the chosen scene. `None` for a void unit.
    pub scene_seed: Option<u64>,
    pub demo_seed: Option<u64>,
    /// The candidates, of either list, that the expert could not solve.
    pub skipped: Vec<Skip>,
    /// The files of the demonstration.
    pub files: Vec<Attachment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skip {
    pub seed: u64,
    #[serde(default)]
    pub reason: String,
}

/// One side's evidence for one unit.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    /// The hash of the contest that it was played under.
    pub policy_hash: String,
    /// The id of the dealt unit that it answers.
    pub unit_id: String,
    /// The name of the unit's task.
    pub task: String,
    /// The scene that was chosen for the unit, which is the same for both sides.
    pub scene: Scene,
    /// How the entry did. `None` for a void unit, which nobody plays.
    pub play: Option<Play>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Play {
    pub score: f64,
    pub steps: Option<u64>,
    /// Why it fell short, in the evaluator's words.
    pub reason: String,
    pub failure: Option<Failure>,
    pub media: Vec<Attachment>,
}

/// How an entry broke. It scores zero on that unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Load,
    Exception,
    Timeout,
    Crash,
    BadAction,
    /// The evaluator says that the entry is to blame.
    Reported,
}

/// The error and the prints of one play, which are never published.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Log {
    pub error: String,
    pub entry_prints: String,
    pub evaluator_prints: String,
}

impl Unit {
    /// Each choice must be the first candidate that is not skipped, and a void unit must have none left.
    pub(crate) fn check_scene(
        &self,
        contest: &Contest,
        scene: &Scene,
    ) -> Result<(), Box<Difference>> {
        if !contest.prepare {
            return same("scene", &Some(scene), &self.scene.as_ref());
        }
        let skipped: Vec<_> = scene.skipped.iter().map(|skip| skip.seed).collect();
        let [scenes, demos] = [&self.scene_seeds, &self.demo_seeds].map(|seeds| {
            let passed = seeds.iter().take_while(|seed| skipped.contains(seed)).count();
            (passed, seeds.get(passed).copied())
        });
        if skipped.len() != scenes.0 + demos.0 {
            return Err(Difference::new(
                "skipped",
                skipped,
                "the first candidates of each list, each once",
            ));
        }
        let first = scenes.1.filter(|_| demos.1.is_some());
        same("scene_seed", &scene.scene_seed, &first)?;
        if scene.demo_seed.is_some() || (demos.0 > 0 && first.is_some()) {
            same("demo_seed", &scene.demo_seed, &first.and(demos.1))?;
        }
        let needs_clip = contest.clips && scene.demo_seed.is_some();
        require_clip("the demonstration", &scene.files, needs_clip)
    }
}

impl Play {
    pub(crate) fn check(&self, contest: &Contest) -> Result<(), Box<Difference>> {
        match self.failure {
            Some(_) => same("score", &self.score, &0.0),
            None if !(0.0..=1.0).contains(&self.score) => {
                Err(Difference::new("score", self.score, "from 0 to 1"))
            }
            None => require_clip("media", &self.media, contest.clips),
        }
    }
}

fn require_clip(place: &str, files: &[Attachment], needed: bool) -> Result<(), Box<Difference>> {
    if !needed || files.iter().any(|file| file.is_clip() && file.bytes > 0) {
        return Ok(());
    }
    let names: Vec<_> = files.iter().map(|file| &file.name).collect();
    Err(Difference::new(place, names, "files with an .mp4 clip that is not empty"))
}

impl Failure {
    /// What happened, and what to do about it.
    pub(crate) fn title_and_remedy(self) -> (&'static str, &'static str) {
        match self {
            Self::Load => (
                "the entry did not load",
                "The file must import cleanly, and define act(observation).",
            ),
            Self::Exception => ("the entry raised an exception", "Mend the line that raised it."),
            Self::Timeout => {
                ("the entry ran out of time", "Do less for each action, and while loading.")
            }
            Self::Crash => {
                ("the entry's process died", "Do not exit, and use less memory and fewer threads.")
            }
            Self::BadAction => (
                "the entry's action could not be sent",
                "Return plain JSON values, of at most 1 MiB.",
            ),
            Self::Reported => ("the evaluator blamed the entry", "Read the evaluator's error."),
        }
    }
}

impl Job for Unit {
    fn name(&self) -> String {
        self.unit_id.clone()
    }

    fn task_count(&self) -> usize {
        1
    }

    fn is_ready(&self) -> bool {
        self.scene.is_some()
    }

    fn first(&self) -> Option<Side> {
        Some(self.first)
    }

    fn files(&self) -> Vec<&Attachment> {
        self.scene.iter().flat_map(|scene| &scene.files).collect()
    }
}

impl Evidence for Attempt {
    fn policy_hash(&self) -> &str {
        &self.policy_hash
    }

    fn files(&self) -> Vec<&Attachment> {
        self.scene.files.iter().chain(self.play.iter().flat_map(|play| &play.media)).collect()
    }
}
