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

pub trait Host {
    fn terms(&self) -> Terms;

    /// Nothing if `project_key` is not a job. The keys are dropped, and so wiped, with the future.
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
    pub lane: &'static str,
    pub credentials: Profile,
    pub policy_hash: String,
    /// How entries are really held, as the sandbox reports it.
    pub confinement: &'static str,
    /// The `project_key` of a request that has none.
    pub fixture: String,
}

pub struct Work {
    /// False for a control request, which has no result that anyone could prefer.
    pub is_play: bool,
    pub result: Result<Value, Fault>,
    /// For the entry's author. It is not attested, and not for publishing.
    pub log: Value,
    /// How long the lane took. The rest of a request's time is the room's.
    pub lane_time: Duration,
}

/// Any lane as a host. `with_keys` makes the lane that spends one contestant's keys.
pub struct LaneHost<F> {
    reader: Reader,
    terms: Terms,
    with_keys: F,
    /// By digest. A player holds no key, and has run none of its entry's code.
    players: RefCell<VecDeque<(String, AnyPlayer)>>,
}

impl<F: Fn(Keys) -> Result<Box<dyn AnyRunner>, Fault>> LaneHost<F> {
    pub fn new(terms: Terms, reader: Reader, with_keys: F) -> Self {
        Self { terms, reader, with_keys, players: RefCell::default() }
    }

    async fn perform(
        &self,
        entry: &Bundle,
        keys: Keys,
        task: &Task<AnyJob>,
    ) -> Result<(Value, Value, Duration), Fault> {
        let (lane, digest) = ((self.with_keys)(keys)?, entry.digest());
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
    pub fn without_log(is_play: bool, result: Result<Value, Fault>) -> Self {
        Self { is_play, result, log: Value::Null, lane_time: Duration::ZERO }
    }
}
