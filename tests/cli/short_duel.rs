//! A live duel cut down to one job of a few tasks, so that hundreds can be played.

use std::rc::Rc;
use std::time::Duration;

use dethrone_bundle::Bundle;
use dethrone_engine::{Engine, Local, Output};
use dethrone_lane::{
    Deal, Fault, Game, Labels, PlayedBy, Progress, PublishedRound, Runner, Seat, Side, SideScore,
    Sides, TaskExplanation, Unfair,
};
use dethrone_net::{Client, Network, Retry};
use dethrone_rules::compare::Difference;
use dethrone_sandbox::{Confinement, Sandbox};
use dethrone_search::epoch::PoolJob;
use dethrone_search::play::{JobLog, Player};
use dethrone_search::providers::Operation;
use dethrone_search::providers::live::{Provider, Settings};
use dethrone_search::{Pool, Report, SearchGame, SearchRunner, questions};
use serde_json::{Map, Value, json};

use crate::fake::Fake;

/// Two agents, seated once for many duels.
pub struct Seats {
    sandbox: Sandbox,
    entry: Bundle,
    players: Sides<Rc<Player>>,
}

/// The search game, dealing this job alone.
pub struct OneJob {
    pub job: PoolJob,
    search: SearchGame,
}

pub struct ShortDuel<'a> {
    pub fake: Fake,
    pub lane: SearchRunner,
    pub game: OneJob,
    seats: &'a Seats,
}

/// Its mark is not hex, so that no hash holds it by chance.
pub fn key_of(side: Side) -> String {
    format!("{side}-key/4q9z+c1d7")
}

/// The official timeouts, with no waiting between attempts.
pub fn brisk(operation: Operation) -> Retry {
    Retry { first_wait: Duration::from_millis(1), ..operation.retry() }
}

impl Seats {
    /// An agent that does not wait for the first second scores zero, which does for testing blame.
    pub async fn new(waits: bool) -> Self {
        let source = include_str!("agents/thorough.py")
            .replace("= 1.01", if waits { "= 1.01" } else { "= 0" });
        let (sandbox, entry) = (
            Sandbox::open(Confinement::Confined).unwrap(),
            Bundle::from_iter([("agent.py", source)]),
        );
        let lane = lane(&sandbox, &Fake::start(), |_| Settings::default());
        let (king, challenger) = tokio::join!(
            lane.seat(Seat::alone(Side::King, &entry)),
            lane.seat(Seat::alone(Side::Challenger, &entry))
        );
        Self {
            players: Sides { king, challenger }.transpose().unwrap().map(Rc::new),
            sandbox,
            entry,
        }
    }

    /// Two web tasks and one Twitter task in the fast pool, all deep.
    pub fn duel(&self) -> ShortDuel<'_> {
        self.duel_with(|_| Settings::default())
    }

    pub fn duel_with(&self, settings: impl Fn(Side) -> Settings) -> ShortDuel<'_> {
        let task = |(id, tool)| {
            let task = json!({
                "task_id": id, "search_type": "ai_search", "prompt": "When did the bridge open?",
                "mode": "fast", "result_type": "LINKS_WITH_FINAL_SUMMARY", "tools": [tool],
                "count": 10, "limits": {"max_execution_time": 15},
            });
            serde_json::from_value(task).unwrap()
        };
        let tasks =
            [("web", "Web Search"), ("tweets", "Twitter Search"), ("more", "Web Search")].map(task);
        let deep_task_ids = ["web", "tweets", "more"].map(str::to_owned).into();
        let job = PoolJob {
            world: None,
            pool: Pool::Fast,
            tasks: tasks.into(),
            deep_task_ids,
            sampling_seed: "s".into(),
        };
        let fake = Fake::start();
        let search = SearchGame { questions: questions::built_in(), disputed: Default::default() };
        ShortDuel {
            lane: lane(&self.sandbox, &fake, settings),
            fake,
            game: OneJob { job, search },
            seats: self,
        }
    }
}

fn lane(sandbox: &Sandbox, fake: &Fake, settings: impl Fn(Side) -> Settings) -> SearchRunner {
    let base_urls = || Provider::ALL.map(|provider| (provider, fake.url.parse().unwrap())).into();
    let client = Client::new(Network::Isolated).unwrap();
    let services = Sides::from_fn(|side| {
        Settings { base_urls: base_urls(), ..settings(side) }
            .services(&client, |_| key_of(side).into())
    });
    let mut lane = SearchRunner::new(sandbox.clone(), questions::built_in(), services);
    lane.retry_policy = brisk;
    lane
}

impl ShortDuel<'_> {
    /// What `--json` would print.
    pub async fn run(&self, output: &Output) -> Value {
        let entries = Sides::from_fn(|_| (&self.seats.entry).into());
        let engine = Engine { runner: self, executor: &Local(self) };
        json!(
            engine
                .play_round(entries, &dethrone_lane::Dealing::alone("7"), output, &())
                .await
                .unwrap()
                .ending
        )
    }
}

impl Runner for ShortDuel<'_> {
    type Game = OneJob;
    type Player = Rc<Player>;

    fn game(&self) -> &OneJob {
        &self.game
    }

    async fn seat(&self, seat: Seat<'_>) -> Result<Rc<Player>, Fault> {
        Ok(self.seats.players[seat.side].clone())
    }

    fn labels(&self) -> Labels {
        self.lane.labels()
    }

    fn most_spent(&self, jobs: &[&PoolJob]) -> Option<String> {
        self.lane.most_spent(jobs)
    }

    async fn play(
        &self,
        player: &Rc<Player>,
        job: &PoolJob,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<OneJob>, Fault> {
        self.lane.play(player, job, progress).await
    }

    async fn control(&self, player: &Rc<Player>, service: &str) -> bool {
        self.lane.control(player, service).await
    }
}

impl Game for OneJob {
    const NAME: &'static str = SearchGame::NAME;
    type Job = PoolJob;
    type Evidence = Report;
    type Log = JobLog;

    fn deal(&self, _: &str) -> Deal<PoolJob> {
        Deal { first: Side::King, jobs: vec![self.job.clone()] }
    }

    fn unfair(&self, evidence: Sides<Vec<&Report>>) -> Vec<Unfair> {
        self.search.unfair(evidence)
    }

    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
        self.search.score(played)
    }

    fn explain(played: &PlayedBy<Self>) -> Vec<TaskExplanation> {
        SearchGame::explain(played)
    }

    fn check(&self, round: PublishedRound<Self>) -> Result<(), Box<Difference>> {
        let PublishedRound { jobs, evidence, policy_hash, is_attested } = round;
        self.search.check(PublishedRound { jobs, evidence, policy_hash, is_attested })
    }

    fn blank_details(&self) -> Map<String, Value> {
        self.search.blank_details()
    }
}
