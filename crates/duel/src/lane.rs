//! What a paired lane supplies.

use std::path::Path;

use dethrone_bundle::{AttachedFile, Attachment, Bundle, EntryFiles};
use dethrone_rules::canonical;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Card, Fault, Labels, Side, Sides, Story};

pub trait Lane {
    const NAME: &'static str;

    /// The work that one side does in one go.
    type Job: Job;
    type Evidence: Evidence;
    /// Prints, tracebacks and calls, for the entry's author. It is never scored or published.
    type Log: Serialize + DeserializeOwned + Default;
    /// An entry that is ready to play.
    type Player;

    /// What produces this lane's numbers, as it is now set up. A saved job is reused only under
    /// the same labels.
    fn labels(&self) -> Labels;

    fn deal(&self, seed: &str) -> Deal<Self::Job>;

    /// The most that playing `jobs` can spend, in words, or nothing if they are free. Paid jobs
    /// run one at a time, and one side's before the other's.
    fn most_spent(&self, _jobs: &[&Self::Job]) -> Option<String> {
        None
    }

    fn seat(&self, seat: Seat<'_>) -> impl Future<Output = Result<Self::Player, Fault>>;

    /// Completes a job that is not [ready](Job::is_ready), once for both sides and with no part for
    /// either. The files that it makes go in the round's `folder`.
    fn prepare(
        &self,
        job: &Self::Job,
        _folder: Option<&Path>,
        _progress: &dyn Progress,
    ) -> impl Future<Output = Result<Self::Job, Fault>> {
        async { Ok(job.clone()) }
    }

    /// An entry's own failures are part of the evidence, never a [`Fault`].
    fn play(
        &self,
        player: &Self::Player,
        job: &Self::Job,
        progress: &dyn Progress,
    ) -> impl Future<Output = Result<PlayedBy<Self>, Fault>>;

    /// Whether the service named by a [`Fault::Outage`] works with this player's key.
    fn control(&self, _player: &Self::Player, _service: &str) -> impl Future<Output = bool> {
        async { false }
    }

    /// The jobs that lost score to conditions that the other side did not meet.
    fn unfair(&self, _played: Sides<&[PlayedBy<Self>]>) -> Vec<Unfair> {
        Vec::new()
    }

    /// Each side's jobs come in dealt order. A side with none scores zero.
    fn score(
        &self,
        played: Sides<&[PlayedBy<Self>]>,
    ) -> impl Future<Output = Result<Sides<Card>, Fault>>;

    /// What happened in each task of a job, with the scorer's own reasons.
    fn stories(played: &PlayedBy<Self>) -> Vec<Story>;

    /// A card's `details` for a side that has no score.
    fn blank_details(&self) -> Map<String, Value>;

    /// How many jobs can be played at once without slowing each other. With more than one, later
    /// rounds are begun before they are known to count.
    fn slots(&self) -> usize {
        1
    }

    /// Told that no job it was given is wanted any more.
    fn clear(&self) -> impl Future<Output = ()> {
        async {}
    }

    /// Told that a finished job no longer counts, and will be played again.
    fn set_aside(&self, _player: &Self::Player, _job: &Self::Job) -> Result<(), Fault> {
        Ok(())
    }

    /// If jobs are played elsewhere: the proof of each one that this player began, in dealt order.
    /// It is published in place of the evidence, which it holds.
    fn receipts(
        &self,
        _player: &Self::Player,
        _jobs: &[Self::Job],
    ) -> Result<Option<Vec<Value>>, Fault> {
        Ok(None)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Contestant<'a> {
    pub bundle: &'a Bundle,
    /// Its sealed keys, which only a room can open.
    pub seal: Option<&'a str>,
    /// The large files that the bundle lists.
    pub attached: &'a [AttachedFile],
}

/// An entry's place in one duel.
#[derive(Debug, Clone, Copy)]
pub struct Seat<'a> {
    pub side: Side,
    pub entry: Contestant<'a>,
    pub deal_sha256: &'a str,
    /// The duel's own, if it is kept.
    pub folder: Option<&'a Path>,
}

impl<'a> From<&'a Bundle> for Contestant<'a> {
    fn from(bundle: &'a Bundle) -> Self {
        Self { bundle, seal: None, attached: &[] }
    }
}

impl<'a> From<&'a EntryFiles> for Contestant<'a> {
    fn from(entry: &'a EntryFiles) -> Self {
        Self { bundle: &entry.bundle, seal: None, attached: &entry.attached }
    }
}

impl Contestant<'_> {
    /// A copy of what is known of its files, for another thread.
    pub fn files(&self) -> EntryFiles {
        EntryFiles { bundle: self.bundle.clone(), attached: self.attached.into() }
    }
}

impl<'a> Seat<'a> {
    /// Outside any duel.
    pub fn alone(side: Side, entry: impl Into<Contestant<'a>>) -> Self {
        Self { side, entry: entry.into(), deal_sha256: "", folder: None }
    }
}

pub trait Job: Serialize + DeserializeOwned + Clone {
    /// Unique within a deal, and usable as a file name.
    fn name(&self) -> String;

    fn task_count(&self) -> usize;

    /// False until [`Lane::prepare`] has completed it.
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
pub trait Evidence: Serialize + DeserializeOwned {
    /// The hash of the rules, as computed where the job ran. A duel's jobs must all agree on it.
    fn policy_hash(&self) -> &str;

    /// The part that the lane's own scoring command reads, if it has one.
    fn transcript(&self) -> Option<&impl Serialize> {
        None::<&()>
    }

    /// What is published with it, from the round's [`Files`](crate::Files).
    fn files(&self) -> Vec<&Attachment> {
        Vec::new()
    }
}

/// Both sides get the same jobs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Deal<J> {
    pub first: Side,
    pub jobs: Vec<J>,
}

impl<J: Serialize> Deal<J> {
    pub fn as_json(&self) -> Deal<Value> {
        Deal {
            first: self.first,
            jobs: self.jobs.iter().map(|job| serde_json::json!(job)).collect(),
        }
    }

    pub fn sha256(&self) -> String {
        canonical::digest(self).expect("a job's keys are text")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Played<E, L> {
    pub evidence: E,
    pub log: L,
    /// Who played it, if that was a worker. It is not published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
}

impl<E, L> Played<E, L> {
    pub fn new(evidence: E, log: L) -> Self {
        Self { evidence, log, worker: None }
    }
}

pub type PlayedBy<L> = Played<<L as Lane>::Evidence, <L as Lane>::Log>;

/// A job that must be played again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unfair {
    pub side: Side,
    /// Its position in the deal.
    pub job: usize,
    pub reason: String,
}

/// Told how far a duel has come.
pub trait Progress {
    fn note(&self, text: &str);
    fn add_tasks(&self, count: usize);
    fn finish_task(&self);

    /// A task is unfinished, but not stuck.
    fn stir(&self) {}
}

/// Nobody is watching.
impl Progress for () {
    fn note(&self, _: &str) {}
    fn add_tasks(&self, _: usize) {}
    fn finish_task(&self) {}
}
