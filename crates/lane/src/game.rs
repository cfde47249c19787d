//! The pure half of a lane: dealing, scoring and explaining.

use std::collections::HashSet;

use dethrone_bundle::{Attachment, Bundle};
use dethrone_rules::canonical;
use dethrone_rules::compare::Difference;
use dethrone_rules::dealing::{Dealing, Supply};
use dethrone_rules::ids::Sha256;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Expectation, Gate, Side, SideScore, Sides, TaskExplanation};

/// The rules of a lane of duels. A rehearsal, an arena and an audit all call these same methods.
///
/// No method may read a file, a socket or a clock.
pub trait Game: Send + Sync + 'static {
    /// The work that one side does in one go.
    type Job: Job;
    /// All of a played job that its score may depend on.
    type Evidence: Evidence;
    /// What a job leaves for the entry's author: prints, tracebacks and calls. It is never
    /// published.
    type Log: Serialize + DeserializeOwned + Default + 'static;

    /// The lane's name, as contracts and results give it.
    const NAME: &'static str;

    /// The jobs of the round that `seed` stands for.
    fn deal(&self, seed: &str) -> Deal<Self::Job>;

    /// The jobs of one round of a duel, in a lane where that takes more than the round's seed.
    fn deal_round(&self, dealing: &Dealing) -> Deal<Self::Job> {
        self.deal(&dealing.seed())
    }

    /// The ids of the questions whose answers the evidence of this round gives away.
    fn exposes(&self, _dealing: &Dealing) -> Vec<String> {
        Vec::new()
    }

    /// How many questions are left beside the `exposed` ones, if each is dealt only once.
    fn supply(&self, _exposed: &HashSet<String>) -> Option<Supply> {
        None
    }

    /// Both sides' scores. Each side's jobs come in dealt order, and a side with none scores zero.
    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore>;

    /// What both sides could expect of these jobs, which have been [examined](crate::Runner::examine).
    ///
    /// Where a score involves no sampling, that is the score itself.
    fn expect(&self, played: Sides<&[&PlayedBy<Self>]>) -> Expectation {
        Expectation { cards: self.score(played), win_chance: None, unmeasured: Vec::new() }
    }

    /// What happened in each task of a job, with the scorer's own reasons.
    fn explain(played: &PlayedBy<Self>) -> Vec<TaskExplanation>;

    /// Checks, in an audit, that published evidence is of exactly the dealt jobs.
    ///
    /// Its number of jobs and its policy hash are checked already. A side that forfeited has no jobs.
    fn check(&self, round: PublishedRound<Self>) -> Result<(), Box<Difference>>;

    /// A hash that is the same for two entries that are duplicates.
    fn fingerprint(&self, entry: &Bundle) -> String {
        entry.digest()
    }

    /// Whether an entry holds no code, and so may ship unread.
    fn is_data(&self, _entry: &Bundle) -> bool {
        false
    }

    /// The jobs that lost score to conditions that the other side did not meet.
    fn unfair(&self, _evidence: Sides<Vec<&Self::Evidence>>) -> Vec<Unfair> {
        Vec::new()
    }

    /// Whether any of one job's results was played under worse conditions than a rival's, which is
    /// the only excuse for playing a finished job again.
    fn could_be_unfair(&self, _results: &Sides<Vec<Self::Evidence>>) -> bool {
        false
    }

    /// The `details` of a side that has no score.
    fn blank_details(&self) -> Map<String, Value> {
        Map::new()
    }

    /// What else a clean audit proves in this lane, and what it leaves to the operator's word.
    fn claims(&self) -> Claims {
        Claims::default()
    }
}

/// One round's jobs and evidence, as an audit has read them.
pub struct PublishedRound<'a, G: Game + ?Sized> {
    /// The jobs that the round's seed deals.
    pub jobs: &'a [G::Job],
    /// Each side's evidence, in dealt order.
    pub evidence: Sides<Vec<&'a G::Evidence>>,
    /// The hash of the rules that the contract names.
    pub policy_hash: &'a str,
    /// Whether it comes from verified reports, so that numbers which cannot be recomputed may stand.
    pub is_attested: bool,
}

/// What a clean audit says of a lane, in sentences.
#[derive(Debug, Clone, Default)]
pub struct Claims {
    /// What it has proven.
    pub proven: Vec<String>,
    /// What rests on the operator's word.
    pub operators_word: Vec<String>,
}

/// The work that one side does in one go.
pub trait Job: Serialize + DeserializeOwned + Clone + 'static {
    /// The job's name, which must be unique within a deal and usable as a file name.
    fn name(&self) -> String;

    /// How many tasks the job holds, which is what progress is counted in.
    fn task_count(&self) -> usize;

    /// Whether it can be played. If not, [`Runner::prepare`](crate::Runner::prepare) must complete
    /// it first.
    fn is_ready(&self) -> bool {
        true
    }

    /// Who starts it, if that is drawn for each job and not for the whole deal.
    fn first(&self) -> Option<Side> {
        None
    }

    /// What playing it needs from the round's [`Files`](crate::Files).
    fn files(&self) -> Vec<&Attachment> {
        Vec::new()
    }
}

/// All that a score may depend on. It may be published.
pub trait Evidence: Serialize + DeserializeOwned + 'static {
    /// The hash of the rules, as computed where the job ran. A duel's jobs must all agree on it.
    fn policy_hash(&self) -> &str;

    /// Checks that it is within the bounds that scoring assumes. A stranger's evidence is checked before
    /// it is scored or explained.
    fn validate(&self) -> Result<(), Box<dyn std::error::Error>> {
        Ok(())
    }

    /// The job's gate, in a lane that has them.
    fn gate(&self) -> Option<Gate> {
        None
    }

    /// How many calls to the entry failed, if it does not say in which tasks.
    fn failed_calls(&self) -> usize {
        0
    }

    /// The part that the lane's own scoring command reads, if it has one.
    fn transcript(&self) -> Option<&impl Serialize> {
        None::<&()>
    }

    /// What is published with it, from the round's [`Files`](crate::Files).
    fn files(&self) -> Vec<&Attachment> {
        Vec::new()
    }
}

/// The jobs of one round. Both sides get the same ones.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Deal<J> {
    /// The side that plays first, unless a job [names its own](Job::first).
    pub first: Side,
    /// The jobs, in dealt order.
    pub jobs: Vec<J>,
}

impl<J: Serialize> Deal<J> {
    /// The hash that a ledger commits to before any play.
    pub fn sha256(&self) -> Sha256 {
        Sha256::new(canonical::digest(self).expect("a job's keys are text"))
    }
}

/// What one side's play of one job leaves behind.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Played<E, L> {
    /// All that its score may depend on.
    pub evidence: E,
    /// The prints, tracebacks and calls that are kept for the entry's author.
    pub log: L,
    /// Who played it, if that was a worker. It is not published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
}

impl<E, L> Played<E, L> {
    /// A played job that names no worker.
    pub fn new(evidence: E, log: L) -> Self {
        Self { evidence, log, worker: None }
    }
}

/// A played job of the game `G`.
pub type PlayedBy<G> = Played<<G as Game>::Evidence, <G as Game>::Log>;

/// A job that must be played again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unfair {
    /// The side that met the worse conditions.
    pub side: Side,
    /// Its position in the deal.
    pub job: usize,
    /// How its conditions were worse, in words.
    pub reason: String,
}
