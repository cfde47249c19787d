//! The search lane, playing its jobs in the sandbox.

use std::num::NonZeroUsize;
use std::sync::Arc;

use dethrone_command::terminal;
use dethrone_lane::{
    Fault, Game, Labels, Played, PlayedBy, Progress, Runner, Seat, Side, SideScore, Sides, Terms,
};
use dethrone_sandbox::{Confinement, Console, Sandbox, Time};
use tokio::sync::{Mutex, OnceCell, Semaphore};

use crate::epoch::{self, PoolJob, Questions};
use crate::play::{self, Call, JobContext, Player};
use crate::policy::{OFFICIAL_TASKS_AT_ONCE, Policy, RetryPolicy, Scorer};
use crate::providers::live::estimate;
use crate::providers::offline::{Corpus, World};
use crate::providers::{Operation, Services};
use crate::upstream::Upstream;
use crate::{SearchGame, explanation, score, screen, side_score};

/// The file that an entry must have.
pub const ENTRYPOINT: &str = "agent.py";

/// More would trip a small plan's concurrency limit, or queue at a local judge until they time out.
const EVALUATOR_CALLS_AT_ONCE: usize = 3;

/// Plays search jobs in the local sandbox, with each side's own providers.
pub struct SearchRunner {
    sandbox: Sandbox,
    game: SearchGame,
    pub(crate) services: Sides<Services>,
    evaluator_slots: Semaphore,
    /// The world that the last job named, with its seed.
    world: Mutex<Option<(String, Arc<World>)>>,
    /// Filled once that side's models are known to take their settings.
    models_checked: Sides<OnceCell<()>>,
    /// Upstream's scorer, which scores in place of the native one if it is given.
    pub upstream: Option<Arc<Upstream>>,
    /// How many of a job's tasks may run at once on real providers. By default, as in an official duel.
    pub parallel: Option<NonZeroUsize>,
    /// For tests of the simulated clock: whether modelled latencies are waited out in real time instead.
    pub waits_in_real_time: bool,
    /// Whether the logs are for the entries' own author. They then give each question's answer, what was not
    /// measured, and what would fail in Kata's room.
    pub is_rehearsal: bool,
    /// Where an agent's prints go as they come, for a task that is played in the foreground.
    pub console: Option<Console>,
    /// How long, and how often, each provider call is tried.
    pub retry_policy: RetryPolicy,
}

impl SearchRunner {
    /// Makes a runner that uses the native scorer.
    pub fn new(sandbox: Sandbox, questions: Questions, services: Sides<Services>) -> Self {
        Self {
            sandbox,
            game: SearchGame { questions, disputed: Default::default() },
            parallel: None,
            waits_in_real_time: false,
            is_rehearsal: false,
            console: None,
            services,
            evaluator_slots: Semaphore::new(EVALUATOR_CALLS_AT_ONCE),
            models_checked: Sides::default(),
            upstream: None,
            world: Mutex::default(),
            retry_policy: Operation::retry,
        }
    }

    /// The terms of a lane made by [`new`](Self::new), which can be known without a sandbox.
    pub fn terms(
        questions: &Questions,
        services: &Services,
        scorer: Scorer,
        parallel: Option<NonZeroUsize>,
    ) -> (Terms, Policy) {
        let label = match scorer {
            Scorer::Native => "native".into(),
            Scorer::Upstream => format!("upstream {}", &epoch::UPSTREAM_COMMIT[..7]),
        };
        let policy =
            Policy::of(services, scorer, tasks_at_once(services, parallel), Operation::retry);
        let terms = Terms {
            lane: SearchGame::NAME,
            labels: labels(questions, services, label, Confinement::Confined),
            policy_hash: policy.scorer_policy_hash.clone(),
            materials: serde_json::to_vec(questions).expect("questions hold only text"),
        };
        (terms, policy)
    }

    /// Returns the policy under which `side` plays.
    pub fn policy(&self, side: Side) -> Policy {
        let scorer = if self.upstream.is_some() { Scorer::Upstream } else { Scorer::Native };
        let services = &self.services[side];
        Policy::of(services, scorer, tasks_at_once(services, self.parallel), self.retry_policy)
    }

    /// A side's services, in the job's own world if it has one.
    async fn services_for(&self, side: Side, job: &PoolJob) -> Result<Services, Fault> {
        let Some(seed) = &job.world else { return Ok(self.services[side].clone()) };
        let mut last = self.world.lock().await;
        let world = match last.take().filter(|(built, _)| built == seed) {
            Some((_, world)) => world,
            None => {
                let seed = seed.clone();
                let build = move || Corpus::of_duel(&seed).and_then(World::build);
                let built =
                    tokio::task::spawn_blocking(build).await.map_err(Fault::infrastructure)?;
                Arc::new(built.map_err(Fault::infrastructure)?)
            }
        };
        *last = Some((seed.clone(), world.clone()));
        Ok(world.replacing(&self.services[side]))
    }

    async fn play_job(
        &self,
        player: &Player,
        job: &PoolJob,
        progress: &dyn Progress,
        examines: bool,
    ) -> Result<PlayedBy<SearchGame>, Fault> {
        if !job.is_within_bounds() {
            return Err(Fault::Infrastructure(
                "the job is not one that an epoch could deal".into(),
            ));
        }
        let services = &self.services_for(player.side, job).await?;
        if services.charges() {
            let check = || services.check_models(self.retry_policy);
            self.models_checked[player.side].get_or_try_init(check).await?;
        }
        // The processor is mostly idle while agents wait on providers.
        tokio::task::spawn_blocking(score::load_tokenizer);
        let context = JobContext {
            services,
            upstream: self.upstream.as_deref(),
            evaluator_slots: &self.evaluator_slots,
            tasks_at_once: tasks_at_once(services, self.parallel),
            retry_policy: self.retry_policy,
            policy_hash: self.policy(player.side).scorer_policy_hash,
            examines,
            is_rehearsal: self.is_rehearsal,
            call_watcher: self.console.map(|_| show_call as fn(&Call)),
        };
        let (evidence, log) = play::job(context, player, job, progress).await?;
        if let Some(replies) = services.replies.as_ref().filter(|replies| !replies.is_replay) {
            replies.note_played(job).await.map_err(Fault::infrastructure)?;
        }
        Ok(Played::new(evidence, log))
    }
}

impl Runner for SearchRunner {
    type Game = SearchGame;
    type Player = Player;

    fn game(&self) -> &SearchGame {
        &self.game
    }

    fn labels(&self) -> Labels {
        let scorer = self.upstream.as_deref().map_or("native".into(), Upstream::label);
        let mut labels =
            labels(&self.game.questions, &self.services.king, scorer, self.sandbox.confinement());
        labels.insert("policy".into(), self.policy(Side::King).scorer_policy_hash);
        labels
    }

    fn sandbox(&self) -> Option<&Sandbox> {
        Some(&self.sandbox)
    }

    fn most_spent(&self, jobs: &[&PoolJob]) -> Option<String> {
        self.services.king.charges().then(|| estimate::statement(jobs, &self.services.king))
    }

    async fn seat(&self, Seat { side, entry, .. }: Seat<'_>) -> Result<Player, Fault> {
        let services = &self.services[side];
        let is_simulated = services.is_simulated() && !self.waits_in_real_time;
        let time = if is_simulated { Time::Simulated } else { Time::Real };
        let mut player =
            Player::seat(&self.sandbox, side, entry.bundle, services, time, self.console).await?;
        if self.is_rehearsal {
            player.kata_rejections = screen::kata::rejections(entry.bundle);
        }
        Ok(player)
    }

    async fn play(
        &self,
        player: &Player,
        job: &PoolJob,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<SearchGame>, Fault> {
        self.play_job(player, job, progress, false).await
    }

    /// Judging every task would cost five times as much on live providers, so there it is only played.
    async fn examine(
        &self,
        player: &Player,
        job: &PoolJob,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<SearchGame>, Fault> {
        self.play_job(player, job, progress, !self.services[player.side].providers.charges()).await
    }

    fn reuses_players(&self) -> bool {
        true
    }

    async fn control(&self, player: &Player, service: &str) -> bool {
        let Some(operation) = Operation::ALL.into_iter().find(|each| each.name() == service) else {
            return false;
        };
        (self.retry_policy)(operation)
            .run(|| self.services[player.side].control(operation))
            .await
            .is_ok()
    }

    async fn outside_scores(
        &self,
        played: Sides<&[&PlayedBy<SearchGame>]>,
    ) -> Result<Option<Sides<SideScore>>, Fault> {
        let Some(upstream) = &self.upstream else { return Ok(None) };
        let scored = side_score::Scored::of(played);
        let official = upstream.combine(&scored.standings).await?;
        Ok(Some(scored.cards(Some(official))))
    }
}

/// In simulated time it is always the official number, so that quota goes to the tasks that it would there.
fn tasks_at_once(services: &Services, parallel: Option<NonZeroUsize>) -> NonZeroUsize {
    parallel.filter(|_| !services.is_simulated()).unwrap_or(OFFICIAL_TASKS_AT_ONCE)
}

fn labels(
    questions: &Questions,
    services: &Services,
    scorer: String,
    confinement: Confinement,
) -> Labels {
    let platform = match confinement {
        Confinement::Confined => "local sandbox",
        Confinement::Unconfined => "local, unconfined",
    };
    let mut labels = services.labels();
    let own = [
        ("mode", "rehearsal".into()),
        ("questions", questions.label.clone()),
        ("scorer", scorer),
        ("platform", platform.into()),
    ];
    labels.extend(own.map(|(name, value)| (name.into(), value)));
    labels
}

fn show_call(call: &Call) {
    // Only a closed terminal can fail this, and then nobody is watching.
    let _ = terminal::print(&explanation::call(call).to_string());
}
