//! The engine, with a lane whose jobs take no time and fail when they are told to.
#![allow(clippy::unwrap_used)]

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::time::Duration;

use dethrone_bundle::Bundle;
use dethrone_engine::{Engine, Local, Output};
use dethrone_lane::{
    Cause, Credential, CredentialFailure, Deal, Dealing, Ending, Evidence, Fault, Game, Job,
    Labels, Played, PlayedBy, Progress, PublishedRound, Runner, Seat, Side, SideScore, Sides,
    TaskExplanation,
};
use dethrone_rules::compare::Difference;
use serde::{Deserialize, Serialize};

const JOBS: u8 = 3;

/// Each job scores a tenth.
struct Counting;

#[derive(Clone, Serialize, Deserialize)]
struct Number(u8);

#[derive(Default)]
struct Scripted {
    /// What becomes of the challenger's last job.
    fault: RefCell<Option<Fault>>,
    plays: Cell<u8>,
    slots: usize,
}

impl Job for Number {
    fn name(&self) -> String {
        self.0.to_string()
    }

    fn task_count(&self) -> usize {
        1
    }
}

impl Evidence for Number {
    fn policy_hash(&self) -> &str {
        "counting"
    }
}

impl Game for Counting {
    type Job = Number;
    type Evidence = Number;
    type Log = ();
    const NAME: &'static str = "counting";

    fn deal(&self, _: &str) -> Deal<Number> {
        Deal { first: Side::King, jobs: (1..=JOBS).map(Number).collect() }
    }

    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
        played.map(|jobs| SideScore { score: jobs.len() as f64 / 10.0, ..SideScore::default() })
    }

    fn explain(_: &PlayedBy<Self>) -> Vec<TaskExplanation> {
        Vec::new()
    }

    fn check(&self, _: PublishedRound<Self>) -> Result<(), Box<Difference>> {
        Ok(())
    }
}

impl Runner for Scripted {
    type Game = Counting;
    type Player = Side;

    fn game(&self) -> &Counting {
        &Counting
    }

    fn labels(&self) -> Labels {
        Labels::new()
    }

    fn slots(&self) -> usize {
        self.slots
    }

    /// So that its jobs are played one at a time.
    fn most_spent(&self, _: &[&Number]) -> Option<String> {
        Some("a token".into())
    }

    async fn seat(&self, seat: Seat<'_>) -> Result<Side, Fault> {
        Ok(seat.side)
    }

    async fn play(
        &self,
        side: &Side,
        job: &Number,
        _: &dyn Progress,
    ) -> Result<PlayedBy<Counting>, Fault> {
        self.plays.update(|plays| plays + 1);
        match self.fault.borrow().clone().filter(|_| (*side, job.0) == (Side::Challenger, JOBS)) {
            Some(fault) => Err(fault),
            None => Ok(Played::new(job.clone(), ())),
        }
    }
}

impl Scripted {
    async fn round(&self, output: &Output) -> Ending {
        let entry = Bundle::from_iter([("entry", "")]);
        let engine = Engine { runner: self, executor: &Local(self) };
        engine
            .play_round(Sides::from_fn(|_| (&entry).into()), &Dealing::alone("seed"), output, &())
            .await
            .unwrap()
            .ending
    }
}

#[tokio::test]
async fn a_deferred_round_resumes_with_only_the_missing_job() {
    let folder = tempfile::tempdir().unwrap();
    let lane =
        Scripted { fault: Some(Fault::infrastructure("no disk")).into(), ..Scripted::default() };
    let Ending::Deferred(deferral) = lane.round(&Output::open(folder.path()).unwrap()).await else {
        panic!("it was decided")
    };
    assert_eq!(deferral.delay.cause, Cause::Infrastructure);
    assert_eq!(lane.plays.replace(0), 2 * JOBS);

    lane.fault.take();
    let Ending::Decided(result) = lane.round(&Output::open(folder.path()).unwrap()).await else {
        panic!("it was deferred")
    };
    assert_eq!((result.cards.king.score, result.cards.challenger.score), (0.3, 0.3));
    assert_eq!(lane.plays.get(), 1);
}

#[tokio::test]
async fn a_refused_key_zeroes_its_own_side_alone() {
    let failure =
        CredentialFailure { provider: "the shop".into(), cause: Credential::Unauthorized };
    let lane =
        Scripted { fault: Some(Fault::Credential(failure.clone())).into(), ..Scripted::default() };
    let Ending::Decided(result) = lane.round(&Output::nowhere()).await else {
        panic!("it was deferred")
    };
    let sides = result.cards.map(|side| (side.score, side.credential_failure));
    assert_eq!(sides, Sides { king: (0.3, None), challenger: (0.0, Some(failure)) });
}

#[test]
fn two_duels_cannot_share_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let first = Output::open(folder.path()).unwrap();
    assert!(matches!(Output::open(folder.path()), Err(dethrone_engine::OutputError::Busy(_))));
    drop(first);
    Output::open(folder.path()).unwrap();
}

#[tokio::test]
async fn rounds_are_recorded_in_order_up_to_the_stop_on_any_number_of_slots() {
    for slots in [1, 4, 64] {
        let lane = Scripted { slots, ..Scripted::default() };
        let mut recorded = Vec::new();
        // Later rounds finish first.
        let play = async |number: usize| {
            tokio::time::sleep(Duration::from_millis(20 - 2 * number as u64)).await;
            number
        };
        let record = async |number| {
            recorded.push(number);
            Ok::<_, Infallible>(if number == 6 { 0 } else { 9 - number })
        };
        Engine { runner: &lane, executor: &Local(&lane) }
            .play_rounds(&Dealing::alone("seed"), 3..10, &play, record)
            .await
            .unwrap();
        assert_eq!(recorded, [3, 4, 5, 6], "on {slots} slots");
    }
}
