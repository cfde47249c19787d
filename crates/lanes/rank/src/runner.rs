//! The rank lane, playing its rounds.

use std::sync::Arc;

use dethrone_bundle::screen::Finding;
use dethrone_lane::{
    Contestant, Fault, Game, Labels, Played, PlayedBy, Progress, Runner, Seat, Side,
};
use dethrone_sandbox::{Packages, Sandbox, SandboxError, Share};

use crate::contest::Batch;
use crate::entry::{KIT, STRATEGY};
use crate::evidence::Ranked;
use crate::ir::Collection;
use crate::kit::Kit;
use crate::play::{Player, Sandboxed};
use crate::{Benchmark, Contest, RankGame};

/// Plays a rank contest's rounds: kits in this process, and strategies in the sandbox.
pub struct RankRunner {
    game: RankGame,
    collection: Option<Arc<Collection>>,
    /// Kits need none.
    sandbox: Option<(Sandbox, Packages)>,
}

impl RankRunner {
    /// Makes a runner, and probes the contest's Python packages if there is a sandbox.
    ///
    /// `collection` is the one that the contest names, if it names one. Without a sandbox, only
    /// kits can play.
    pub fn new(
        contest: Contest,
        collection: Option<Arc<Collection>>,
        sandbox: Option<Sandbox>,
    ) -> Result<Self, SandboxError> {
        let names: Vec<_> = contest.packages.iter().map(String::as_str).collect();
        let sandbox = sandbox
            .map(|sandbox| Packages::probe(&names).map(|packages| (sandbox, packages)))
            .transpose()?;
        Ok(Self { game: RankGame { contest, judgments: None }, collection, sandbox })
    }

    /// Plays a round, and finds fault with any call that fails.
    pub async fn trial(&self, entry: Contestant<'_>) -> Result<Vec<Finding>, Fault> {
        let player = self.seat(Seat::alone(Side::Challenger, entry)).await?;
        let Played { evidence, log, .. } =
            self.play(&player, &self.game.deal("trial").jobs[0], &()).await?;
        let remedy = "Each call that fails leaves its order unchanged. Rehearse with --out, and `explain` shows the traceback.";
        let what = format!("{} call(s) failed. The first", evidence.failures);
        let first = log.told.iter().find_map(|told| Some((told.error.as_ref()?, &told.prints)));
        let finding = |(error, prints): (&String, &String)| {
            let finding = Finding::of_trial(entry.bundle, &what, error, prints, remedy);
            if finding.path.is_empty() {
                Finding { path: STRATEGY.into(), ..finding }
            } else {
                finding
            }
        };
        Ok(Vec::from_iter(first.map(finding)))
    }
}

impl Runner for RankRunner {
    type Game = RankGame;
    type Player = Player;

    fn game(&self) -> &RankGame {
        &self.game
    }

    fn labels(&self) -> Labels {
        self.game.contest.terms().labels_in(self.sandbox())
    }

    fn sandbox(&self) -> Option<&Sandbox> {
        self.sandbox.as_ref().map(|(sandbox, _)| sandbox)
    }

    async fn seat(&self, Seat { side, entry, .. }: Seat<'_>) -> Result<Player, Fault> {
        // A kit that was admitted under another benchmark still plays. Its idle keys stay idle.
        let kit = entry.bundle.get(KIT).map(|bytes| Kit::parse(bytes, true)).transpose();
        let kit = kit
            .map_err(|faults| {
                Fault::infrastructure(format!("the {side}'s kit: {}", faults.join("; ")))
            })?
            .unwrap_or_default();
        if entry.bundle.get(STRATEGY).is_none() {
            return Ok(Player { side, kit, strategy: None });
        }
        let (sandbox, packages) = self
            .sandbox
            .as_ref()
            .ok_or_else(|| Fault::infrastructure("there is no sandbox for a strategy"))?;
        let share = Share { pinned_to: Some(side as usize), ..Share::HALF };
        Ok(Player {
            side,
            kit,
            strategy: Some(
                Sandboxed::start(sandbox, &self.game.contest, packages, entry.files(), share)
                    .await?,
            ),
        })
    }

    async fn play(
        &self,
        player: &Player,
        batch: &Batch,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<RankGame>, Fault> {
        let (results, log) = match (&self.game.contest.benchmark, &self.collection) {
            (Benchmark::Memory { wording, .. }, _) => {
                player.play_memory(*wording, batch, progress).await?
            }
            (Benchmark::Collection { .. }, Some(collection)) => {
                player.play_collection(collection, batch, progress).await?
            }
            (Benchmark::Collection { .. }, None) => {
                return Err(Fault::infrastructure("the contest's collection is not loaded"));
            }
        };
        let failures = log.told.iter().filter(|told| told.error.is_some()).count();
        Ok(Played::new(
            Ranked {
                policy_hash: self.game.contest.policy_hash(),
                bench_version: self.game.contest.bench_version,
                failures,
                results,
            },
            log,
        ))
    }
}
