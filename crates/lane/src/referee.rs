//! Any game, without its types: the form in which the engine, the audit and the pages hold one.

use std::any::Any;
use std::collections::HashSet;
use std::rc::Rc;

use dethrone_bundle::{Attachment, Bundle};
use dethrone_rules::canonical;
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::dealing::{Dealing, Supply};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use crate::{
    Claims, Deal, Evidence, Expectation, Explained, Game, Job, Played, PlayedBy, PublishedRound,
    Side, SideScore, Sides, Unfair,
};

/// A [`Game`] of any lane. Every game is one, and no lane implements it by hand.
pub trait Referee: Any + Send + Sync {
    /// See [`Game::NAME`].
    fn name(&self) -> &'static str;
    /// See [`Game::deal_round`].
    fn deal_any(&self, dealing: &Dealing) -> Deal<AnyJob>;

    /// See [`Game::exposes`].
    fn exposed_by(&self, dealing: &Dealing) -> Vec<String>;

    /// See [`Game::supply`].
    fn supply_beside(&self, exposed: &HashSet<String>) -> Option<Supply>;
    /// See [`Game::score`].
    fn score_any(&self, played: Sides<&[AnyPlayed]>) -> Sides<SideScore>;
    /// See [`Game::expect`].
    fn expect_any(&self, played: Sides<&[AnyPlayed]>) -> Expectation;
    /// See [`Game::unfair`].
    fn unfair_any(&self, played: Sides<&[AnyPlayed]>) -> Vec<Unfair>;
    /// See [`Game::could_be_unfair`]. A result that cannot be read excuses nothing.
    fn was_unfair(&self, results: Sides<Vec<&RawValue>>) -> bool;
    /// See [`Game::fingerprint`].
    fn fingerprint_of(&self, entry: &Bundle) -> String;
    /// See [`Game::is_data`].
    fn is_only_data(&self, entry: &Bundle) -> bool;
    /// See [`Game::blank_details`].
    fn blank(&self) -> Map<String, Value>;
    /// See [`Game::claims`].
    fn audit_claims(&self) -> Claims;
    /// How this game's jobs and results are read back.
    fn reader(&self) -> Reader;

    /// Deals a published round again, checks its evidence against that deal, and scores it.
    fn audit(
        &self,
        dealing: &Dealing,
        policy_hash: &str,
        evidence: Sides<Submitted>,
    ) -> Result<Audited, Box<Difference>>;
}

/// What a published round comes to.
pub struct Audited {
    /// Both sides' scores.
    pub scores: Sides<SideScore>,
    /// The files that must be published with its evidence.
    pub files: Vec<Attachment>,
}

/// What one side's published score rests on.
#[derive(Debug, Clone)]
pub enum Submitted<'a> {
    /// Each job's evidence, on the operator's word.
    Unattested(Vec<&'a RawValue>),
    /// Each job's evidence, from verified reports.
    Attested(Vec<&'a RawValue>),
    /// Nothing: its keys failed, and it scores zero.
    Forfeited,
}

/// Reads a game's jobs and results from JSON. It needs none of a contest's settings.
#[derive(Clone, Copy)]
pub struct Reader {
    /// Reads a job.
    pub job: fn(&str) -> serde_json::Result<AnyJob>,
    /// Reads a played job, as [`AnyPlayed::to_json`] wrote it.
    pub played: fn(&str) -> serde_json::Result<AnyPlayed>,
    /// Reads a stranger's evidence, and validates it. A log that cannot be read is left out.
    pub evidence: fn(evidence: &str, log: &Value) -> serde_json::Result<AnyPlayed>,
}

/// A job of any game.
#[derive(Clone)]
pub struct AnyJob(Rc<dyn ErasedJob>);

/// A played job of any game.
pub struct AnyPlayed(Box<dyn ErasedPlayed>);

impl<G: Game> Referee for G {
    fn name(&self) -> &'static str {
        G::NAME
    }

    fn deal_any(&self, dealing: &Dealing) -> Deal<AnyJob> {
        let Deal { first, jobs } = self.deal_round(dealing);
        Deal { first, jobs: jobs.into_iter().map(AnyJob::new).collect() }
    }

    fn exposed_by(&self, dealing: &Dealing) -> Vec<String> {
        self.exposes(dealing)
    }

    fn supply_beside(&self, exposed: &HashSet<String>) -> Option<Supply> {
        self.supply(exposed)
    }

    fn score_any(&self, played: Sides<&[AnyPlayed]>) -> Sides<SideScore> {
        self.score(typed::<G>(played).as_ref().map(Vec::as_slice))
    }

    fn expect_any(&self, played: Sides<&[AnyPlayed]>) -> Expectation {
        self.expect(typed::<G>(played).as_ref().map(Vec::as_slice))
    }

    fn unfair_any(&self, played: Sides<&[AnyPlayed]>) -> Vec<Unfair> {
        self.unfair(typed::<G>(played).map(|jobs| jobs.iter().map(|job| &job.evidence).collect()))
    }

    fn was_unfair(&self, results: Sides<Vec<&RawValue>>) -> bool {
        let read = |result: &&RawValue| read_evidence(result.get()).ok();
        self.could_be_unfair(&results.map(|results| results.iter().filter_map(read).collect()))
    }

    fn fingerprint_of(&self, entry: &Bundle) -> String {
        self.fingerprint(entry)
    }

    fn is_only_data(&self, entry: &Bundle) -> bool {
        self.is_data(entry)
    }

    fn blank(&self) -> Map<String, Value> {
        self.blank_details()
    }

    fn audit_claims(&self) -> Claims {
        self.claims()
    }

    fn reader(&self) -> Reader {
        Reader::of::<G>()
    }

    fn audit(
        &self,
        dealing: &Dealing,
        policy_hash: &str,
        submitted: Sides<Submitted>,
    ) -> Result<Audited, Box<Difference>> {
        let jobs = self.deal_round(dealing).jobs;
        let read_side = |side: Side| {
            let (Submitted::Unattested(files) | Submitted::Attested(files)) = &submitted[side]
            else {
                return Ok(Vec::new());
            };
            same(&format!("the {side}'s number of jobs"), &files.len(), &jobs.len())?;
            let read = |(job, file): (&G::Job, &&RawValue)| {
                let place = format!("{side}.{}", job.name());
                let evidence: G::Evidence = read_evidence(file.get()).map_err(|error| {
                    Difference::new(&place, error.to_string(), "the evidence of a job")
                })?;
                same(&format!("{place}.policy_hash"), evidence.policy_hash(), policy_hash)?;
                Ok(Played::new(evidence, G::Log::default()))
            };
            jobs.iter().zip(files).map(read).collect::<Result<Vec<_>, Box<Difference>>>()
        };
        let played = Sides::from_fn(read_side).transpose()?;
        let played = played.as_ref().map(Vec::from_iter);
        let evidence =
            played.as_ref().map(|jobs| Vec::from_iter(jobs.iter().map(|job| &job.evidence)));
        let is_attested =
            !Side::BOTH.iter().any(|&side| matches!(submitted[side], Submitted::Unattested(_)));
        self.check(PublishedRound {
            jobs: &jobs,
            evidence: evidence.clone(),
            policy_hash,
            is_attested,
        })?;
        let named = evidence.king.iter().chain(&evidence.challenger).flat_map(|job| job.files());
        let files = named.cloned().collect();
        if let Some(Unfair { side, reason, .. }) = self.unfair(evidence).pop() {
            return Err(Difference::new(
                format!("the {side}'s conditions"),
                reason,
                "as good as its rival's",
            ));
        }
        Ok(Audited { scores: self.score(played.as_ref().map(Vec::as_slice)), files })
    }
}

impl Reader {
    /// The reader of the game `G`.
    pub fn of<G: Game>() -> Self {
        Self {
            job: |json| serde_json::from_str::<G::Job>(json).map(AnyJob::new),
            played: |json| serde_json::from_str(json).map(AnyPlayed::new::<G>),
            evidence: |evidence, log| {
                let log = G::Log::deserialize(log).unwrap_or_default();
                Ok(AnyPlayed::new::<G>(Played::new(read_evidence(evidence)?, log)))
            },
        }
    }
}

impl AnyJob {
    pub(crate) fn new(job: impl Job) -> Self {
        Self(Rc::new(job))
    }

    pub(crate) fn typed<J: Job>(&self) -> &J {
        (&*self.0 as &dyn Any).downcast_ref().expect("a job goes only to the game that made it")
    }
}

impl AnyPlayed {
    pub(crate) fn new<G: Game>(played: PlayedBy<G>) -> Self {
        Self(Box::new(Of::<G>(played)))
    }
}

impl std::ops::Deref for AnyJob {
    type Target = dyn ErasedJob;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl std::ops::Deref for AnyPlayed {
    type Target = dyn ErasedPlayed;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl std::ops::DerefMut for AnyPlayed {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.0
    }
}

impl Serialize for AnyJob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

/// The methods of an [`AnyJob`].
pub trait ErasedJob: Any {
    /// See [`Job::name`].
    fn job_name(&self) -> String;
    /// See [`Job::task_count`].
    fn tasks(&self) -> usize;
    /// The opposite of [`Job::is_ready`].
    fn needs_preparing(&self) -> bool;
    /// See [`Job::first`].
    fn first_side(&self) -> Option<Side>;
    /// See [`Job::files`].
    fn needed_files(&self) -> Vec<&Attachment>;
    /// The job as JSON.
    fn to_json(&self) -> Value;
}

/// The methods of an [`AnyPlayed`].
pub trait ErasedPlayed: Any {
    /// See [`Evidence::policy_hash`].
    fn policy_hash(&self) -> &str;
    /// See [`Evidence::files`].
    fn files(&self) -> Vec<&Attachment>;
    /// See [`Evidence::transcript`]. It is in canonical JSON.
    fn transcript(&self) -> Option<serde_json::Result<String>>;
    /// Its evidence alone, as JSON.
    fn evidence_json(&self) -> serde_json::Result<Box<RawValue>>;
    /// Its log alone, as JSON.
    fn log_json(&self) -> Value;
    /// Its evidence, log and worker as JSON, which is the form in which it is saved.
    fn to_json(&self) -> serde_json::Result<Box<RawValue>>;
    /// See [`Game::explain`], [`Evidence::gate`] and [`Evidence::failed_calls`].
    fn explain(&self) -> Explained;
    /// The worker that played it, if one did.
    fn worker(&mut self) -> &mut Option<String>;
}

struct Of<G: Game>(PlayedBy<G>);

impl<J: Job> ErasedJob for J {
    fn job_name(&self) -> String {
        self.name()
    }

    fn tasks(&self) -> usize {
        self.task_count()
    }

    fn needs_preparing(&self) -> bool {
        !self.is_ready()
    }

    fn first_side(&self) -> Option<Side> {
        self.first()
    }

    fn needed_files(&self) -> Vec<&Attachment> {
        self.files()
    }

    fn to_json(&self) -> Value {
        serde_json::json!(self)
    }
}

impl<G: Game> ErasedPlayed for Of<G> {
    fn policy_hash(&self) -> &str {
        self.0.evidence.policy_hash()
    }

    fn files(&self) -> Vec<&Attachment> {
        self.0.evidence.files()
    }

    fn transcript(&self) -> Option<serde_json::Result<String>> {
        self.0.evidence.transcript().map(canonical::pretty)
    }

    fn evidence_json(&self) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(&self.0.evidence)
    }

    fn log_json(&self) -> Value {
        serde_json::json!(self.0.log)
    }

    fn to_json(&self) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(&self.0)
    }

    fn explain(&self) -> Explained {
        let evidence = &self.0.evidence;
        Explained {
            tasks: G::explain(&self.0),
            gates: Vec::from_iter(evidence.gate()),
            failed_calls: evidence.failed_calls(),
        }
    }

    fn worker(&mut self) -> &mut Option<String> {
        &mut self.0.worker
    }
}

pub(crate) fn typed<G: Game>(played: Sides<&[AnyPlayed]>) -> Sides<Vec<&PlayedBy<G>>> {
    fn one<G: Game>(played: &AnyPlayed) -> &PlayedBy<G> {
        let own: Option<&Of<G>> = (&*played.0 as &dyn Any).downcast_ref();
        &own.expect("a result goes only to the game that made it").0
    }
    played.map(|jobs| jobs.iter().map(one::<G>).collect())
}

fn read_evidence<E: Evidence + DeserializeOwned>(json: &str) -> serde_json::Result<E> {
    let evidence: E = serde_json::from_str(json)?;
    evidence.validate().map_err(serde::de::Error::custom)?;
    Ok(evidence)
}
