//! What a room plays.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use dethrone_attest::seal::{Keys, Profile};
use dethrone_bundle::Bundle;
use dethrone_lane::{AnyJob, AnyPlayer, AnyRunner, Fault, Reader, Seat, Side};
use serde_json::{Value, json};

use crate::protocol::{Report, Task};

/// A duel's two entries, and the two before them.
const PLAYERS_KEPT: usize = 4;

/// The part of a room that plays jobs. [`LaneHost`] implements it for any lane.
pub trait Host {
    /// Returns what is the same for every job. The room asks once, when it starts.
    fn terms(&self) -> Terms;

    /// Carries out the request in `project_key` for `entry`, with that contestant's `keys`.
    ///
    /// Returns `None` if `project_key` is not a job. The keys are dropped, and so wiped, with the
    /// future.
    fn work(
        &self,
        entry: &Bundle,
        keys: Keys,
        project_key: &str,
    ) -> impl Future<Output = Option<Work>>;
}

/// What is the same for every job.
#[derive(Debug, Clone)]
pub struct Terms {
    /// The name of the lane that the room plays.
    pub lane: &'static str,
    /// The keys that a seal must hold.
    pub credentials: Profile,
    /// The hash of the lane's rules that jobs are played under.
    pub policy_hash: String,
    /// How entries are really held, as the sandbox reports it.
    pub confinement: &'static str,
    /// The `project_key` of a request that has none.
    pub fixture: String,
}

/// What came of one request to a [`Host`].
pub struct Work {
    /// Whether the request was to play a job. It is false for a control request, which has no
    /// result that anyone could prefer.
    pub is_play: bool,
    /// The report to attest, or the fault that stopped the job.
    pub result: Result<Value, Fault>,
    /// The job's log, for the entry's author. It is not attested, and not for publishing.
    pub log: Value,
    /// How long the lane took. The rest of a request's time is the room's.
    pub lane_time: Duration,
}

/// A [`Host`] for any lane. For each job, `F` makes a runner that spends one contestant's keys.
pub struct LaneHost<F> {
    reader: Reader,
    terms: Terms,
    with_keys: F,
    /// By digest. A player holds no key, and has run none of its entry's code.
    players: RefCell<VecDeque<(String, AnyPlayer)>>,
}

impl<F: Fn(Keys) -> Result<Box<dyn AnyRunner>, Fault>> LaneHost<F> {
    /// Makes a host that parses jobs with `reader`, and plays each on the runner that `with_keys`
    /// makes from the contestant's keys.
    pub fn new(terms: Terms, reader: Reader, with_keys: F) -> Self {
        Self { terms, reader, with_keys, players: RefCell::default() }
    }

    async fn perform(
        &self,
        entry: &Bundle,
        keys: Keys,
        task: &Task<AnyJob>,
    ) -> Result<(Value, Value, Duration), Fault> {
        let lane = (self.with_keys)(keys)?;
        let digest = entry.digest();
        let kept = self.players.borrow().iter().position(|(known, _)| *known == digest);
        let player = match kept.and_then(|at| self.players.borrow_mut().remove(at)) {
            Some((_, player)) => player,
            None => lane.seat_any(Seat::alone(Side::King, entry)).await?,
        };
        let start = Instant::now();
        let done = match task {
            Task::Play(job) => {
                let played = lane.play_any(&player, job, &()).await?;
                let time = start.elapsed();
                let evidence = played.evidence_json().map_err(Fault::infrastructure)?;
                (json!(Report::Ok { evidence }), played.log_json(), time)
            }
            Task::Control(service) => {
                let works = lane.control_any(&player, service).await;
                (json!(Report::<()>::Control { works }), Value::Null, start.elapsed())
            }
        };
        let mut players = self.players.borrow_mut();
        players.push_front((digest, player));
        players.truncate(PLAYERS_KEPT);
        Ok(done)
    }
}

impl<F: Fn(Keys) -> Result<Box<dyn AnyRunner>, Fault>> Host for LaneHost<F> {
    fn terms(&self) -> Terms {
        self.terms.clone()
    }

    async fn work(&self, entry: &Bundle, keys: Keys, project_key: &str) -> Option<Work> {
        let task = match serde_json::from_str::<Task<Value>>(project_key).ok()? {
            Task::Play(job) => Task::Play((self.reader.job)(&job.to_string()).ok()?),
            Task::Control(service) => Task::Control(service),
        };
        let (result, log, lane_time) = match self.perform(entry, keys, &task).await {
            Ok((report, log, time)) => (Ok(report), log, time),
            Err(fault) => (Err(fault), Value::Null, Duration::ZERO),
        };
        Some(Work { is_play: matches!(task, Task::Play(_)), result, log, lane_time })
    }
}

impl Work {
    /// Makes an outcome that has no log and took none of the lane's time.
    pub fn without_log(is_play: bool, result: Result<Value, Fault>) -> Self {
        Self { is_play, result, log: Value::Null, lane_time: Duration::ZERO }
    }
}
