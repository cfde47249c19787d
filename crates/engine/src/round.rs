//! Dealing, playing and scoring one round. Only the jobs that are not saved already are played.

use dethrone_lane::{
    AnyJob, AnyPlayed, Cause, Contestant, Credential, CredentialFailure, Dealing, Deferral, Delay,
    DuelResult, Ending, Fault, Labels, Progress, RUNS_TO_BLAME_A_KEY, Seat, Side, SideScore, Sides,
    Unfair,
};
use dethrone_rules::{canonical, crown};
use futures_util::StreamExt;
use futures_util::future::try_join;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};

use crate::output::Slot;
use crate::{Engine, Output, OutputError, Player};

/// Why a round came to neither a result nor a deferral.
#[derive(Debug, thiserror::Error)]
pub enum RoundError {
    /// An entry could not be seated, or its receipts could not be read.
    #[error(transparent)]
    Lane(Fault),
    /// The round's folder failed.
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// How a round ended, and what that rests on.
pub struct Finished {
    /// Its result, or why it is deferred.
    pub ending: Ending,
    /// The jobs that each side's score rests on, in dealt order. There are none if it is deferred.
    pub played: Sides<Vec<AnyPlayed>>,
    /// Each side's [receipts](Player::receipts).
    pub receipts: Sides<Option<Vec<Value>>>,
}

/// A dealt job, and how far both sides have come with it.
struct PairedJob<'a> {
    dealt: &'a AnyJob,
    /// The hash of everything that preparing it depends on.
    key: String,
    ready: Option<AnyJob>,
    sides: Sides<SideJob>,
}

/// One side's half of a paired job.
struct SideJob {
    slot: Slot,
    played: Option<AnyPlayed>,
}

struct Round<'a> {
    engine: Engine<'a>,
    players: Sides<Box<dyn Player + 'a>>,
    output: &'a Output,
    progress: &'a dyn Progress,
}

impl Engine<'_> {
    /// Plays the round of `dealing`, and keeps each job in `output` as it finishes.
    ///
    /// Dropping the future stops every process that it started, and loses no finished job.
    pub async fn play_round(
        self,
        entries: Sides<Contestant<'_>>,
        dealing: &Dealing,
        output: &Output,
        progress: &dyn Progress,
    ) -> Result<Finished, RoundError> {
        let referee = self.runner.referee();
        let seed = &*dealing.seed();
        let deal = referee.deal_any(dealing);
        let deal_sha256 = deal.sha256();
        let mut labels = self.executor.labels();
        let paid = self.executor.most_spent(&Vec::from_iter(&deal.jobs)).is_some();
        let digests = entries.map(|entry| entry.bundle.digest());
        let load = |dealt| self.load_job(dealt, &labels, &digests, paid, output);
        let jobs = deal.jobs.iter().map(load).collect::<Result<Vec<_>, _>>()?;
        labels.extend(self.executor.confinement().map(|name| ("confinement".into(), name.into())));

        let seat = |side| {
            self.executor.seat(Seat {
                side,
                entry: entries[side],
                deal_sha256: &deal_sha256,
                folder: output.root(),
            })
        };
        let (king, challenger) =
            try_join(seat(Side::King), seat(Side::Challenger)).await.map_err(RoundError::Lane)?;
        let round = Round { engine: self, players: Sides { king, challenger }, output, progress };
        let halves =
            jobs.iter().flat_map(|job| Side::BOTH.map(|side| (job.dealt, &job.sides[side])));
        let missing: Vec<_> = halves.filter(|(_, half)| half.played.is_none()).collect();
        output.begin(seed, paid, missing.iter().map(|(_, half)| &half.slot))?;
        round.announce(&Vec::from_iter(missing.iter().map(|(job, _)| *job)), 2 * deal.jobs.len());

        let lane = referee.name().to_owned();
        let finished = match round.play(jobs, deal.first, paid).await {
            Ok((cards, played)) => {
                let result = DuelResult {
                    lane,
                    seed: seed.into(),
                    deal_sha256: deal_sha256.to_string(),
                    outcome: crown::higher(cards.king.score, cards.challenger.score),
                    ruling: None,
                    first: deal.first,
                    labels,
                    cards,
                };
                let receipts = round.players.as_ref().map(|player| player.receipts(&deal.jobs));
                let receipts = receipts.transpose().map_err(RoundError::Lane)?;
                Finished { ending: Ending::Decided(Box::new(result)), played, receipts }
            }
            Err(Halt::Deferred(delay)) => Finished {
                ending: Ending::Deferred(Deferral::new(
                    lane,
                    seed.into(),
                    delay,
                    labels,
                    referee.blank(),
                )),
                played: Sides::default(),
                receipts: Sides::default(),
            },
            Err(Halt::Output(error)) => return Err(error.into()),
        };
        tracing::debug!(event = "round", "the round with the deal {deal_sha256} has ended");
        output.end(&finished.ending)?;
        Ok(finished)
    }

    /// A dealt job, with whatever `output` holds of it from an earlier run.
    fn load_job<'j>(
        self,
        dealt: &'j AnyJob,
        labels: &Labels,
        digests: &Sides<String>,
        paid: bool,
        output: &Output,
    ) -> Result<PairedJob<'j>, OutputError> {
        let referee = self.runner.referee();
        let json = dealt.to_json();
        let key = canonical::digest(&json!([referee.name(), labels, json])).unwrap_or_default();
        let ready = if dealt.needs_preparing() {
            output.load_prepared(referee.reader(), dealt, &key)?
        } else {
            Some(dealt.clone())
        };
        let sides = Sides::from_fn(|side| {
            let key = canonical::digest(&json!([referee.name(), labels, digests[side], json]));
            let slot = Slot { side, name: dealt.job_name(), key: key.unwrap_or_default(), paid };
            // What was played on a preparation that is lost cannot be paired with a new play.
            let played = output.load(referee.reader(), &slot)?.filter(|_| ready.is_some());
            Ok::<_, OutputError>(SideJob { slot, played })
        });
        Ok(PairedJob { dealt, key, sides: sides.transpose()?, ready })
    }
}

/// Why play stops at once.
enum Halt {
    Deferred(Delay),
    Output(OutputError),
}

impl From<OutputError> for Halt {
    fn from(error: OutputError) -> Self {
        Self::Output(error)
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Deferred(fault.into())
    }
}

/// Both sides' scores, and the jobs that they rest on.
type Scored = (Sides<SideScore>, Sides<Vec<AnyPlayed>>);

impl Round<'_> {
    fn announce(&self, missing: &[&AnyJob], all: usize) {
        if missing.len() < all {
            self.progress
                .note(&format!("{} of {all} jobs are saved already.", all - missing.len()));
        }
        if let Some(most) = self.engine.executor.most_spent(missing).filter(|_| !missing.is_empty())
        {
            self.progress.note(&most);
        }
        self.progress.add_tasks(missing.iter().map(|job| job.tasks()).sum());
    }

    /// Plays what is missing, and scores it.
    async fn play(
        &self,
        mut jobs: Vec<PairedJob<'_>>,
        first: Side,
        in_turns: bool,
    ) -> Result<Scored, Halt> {
        let faults = if in_turns {
            self.play_in_turns(&mut jobs, first).await?
        } else {
            self.play_at_once(&mut jobs, first).await?
        };
        let mut zeroed = Sides::default();
        for (side, fault) in faults {
            match fault {
                Fault::Credential(failure) => zeroed[side] = Some(failure),
                other => return Err(Halt::Deferred(Delay::from(other).on_turn_of(side))),
            }
        }
        self.decide(jobs, zeroed).await
    }

    async fn play_at_once(
        &self,
        jobs: &mut [PairedJob<'_>],
        first: Side,
    ) -> Result<Vec<(Side, Fault)>, Halt> {
        let play = async |(at, paired): (usize, &mut PairedJob<'_>)| {
            let (job, Sides { king, challenger }) = self.prepare(paired).await?;
            let (one, other) = match job.first_side().unwrap_or(first) {
                Side::King => (king, challenger),
                Side::Challenger => (challenger, king),
            };
            let (one, other) = try_join(self.play_job(job, one), self.play_job(job, other)).await?;
            Ok::<_, Halt>(one.into_iter().chain(other).map(move |fault| (at, fault)))
        };
        let mut all = FuturesUnordered::from_iter(jobs.iter_mut().enumerate().map(play));
        let mut faults = Vec::new();
        while let Some(found) = all.next().await {
            faults.extend(found?);
        }
        faults.sort_by_key(|(at, (side, _))| (*side != first, *at));
        Ok(faults.into_iter().map(|(_, fault)| fault).collect())
    }

    async fn play_in_turns(
        &self,
        jobs: &mut [PairedJob<'_>],
        first: Side,
    ) -> Result<Vec<(Side, Fault)>, Halt> {
        let mut faults = Vec::new();
        'sides: for side in [first, first.other()] {
            for paired in &mut *jobs {
                let (job, sides) = self.prepare(paired).await?;
                let Some((side, fault)) = self.play_job(job, &mut sides[side]).await? else {
                    continue;
                };
                let fault = self.blame(side, fault).await?;
                let defers = !matches!(fault, Fault::Credential(_));
                faults.push((side, fault));
                if defers { break 'sides } else { break }
            }
        }
        Ok(faults)
    }

    async fn prepare<'b>(
        &self,
        paired: &'b mut PairedJob<'_>,
    ) -> Result<(&'b AnyJob, &'b mut Sides<SideJob>), Halt> {
        let job = match paired.ready.take() {
            Some(job) => job,
            None => {
                let job = self
                    .engine
                    .executor
                    .prepare(paired.dealt, self.output.root(), self.progress)
                    .await;
                let job = job?;
                self.output.save_prepared(&job, paired.key.clone()).await.map(|()| job)?
            }
        };
        Ok((paired.ready.insert(job), &mut paired.sides))
    }

    async fn play_job(
        &self,
        job: &AnyJob,
        entry: &mut SideJob,
    ) -> Result<Option<(Side, Fault)>, Halt> {
        if entry.played.is_none() {
            let side = entry.slot.side;
            tracing::debug!(event = "job", "the {side} begins {}", entry.slot.name);
            match self.players[side].play(job, self.progress).await {
                Ok(played) => self.output.save(&entry.slot, entry.played.insert(played)).await?,
                // Every job that waits its turn would most likely fail too, and as slowly.
                Err(fault @ (Fault::Infrastructure(_) | Fault::Setup(_))) => {
                    return Err(Halt::Deferred(Delay::from(fault).on_turn_of(side)));
                }
                Err(fault) => return Ok(Some((side, fault))),
            }
        }
        Ok(None)
    }

    /// Without this, a side could hold a duel up for ever with a key that only looks like an outage.
    async fn blame(&self, side: Side, fault: Fault) -> Result<Fault, OutputError> {
        let Fault::Outage { provider, service, .. } = &fault else { return Ok(fault) };
        let only_this_key = self.players[side.other()].control(service).await
            && !self.players[side].control(service).await;
        let runs = self.output.count_run(side, only_this_key.then_some(service))?;
        Ok(if runs < RUNS_TO_BLAME_A_KEY {
            fault
        } else {
            Fault::Credential(CredentialFailure {
                provider: provider.clone(),
                cause: Credential::Invalid,
            })
        })
    }

    async fn decide(
        &self,
        mut jobs: Vec<PairedJob<'_>>,
        zeroed: Sides<Option<CredentialFailure>>,
    ) -> Result<Scored, Halt> {
        let counted = Sides::from_fn(|side| -> Vec<_> {
            let played = jobs.iter_mut().filter_map(|job| job.sides[side].played.take());
            played.filter(|_| zeroed[side].is_none()).collect()
        });
        let played = counted.as_ref().map(Vec::as_slice);
        let mut hashes = played.king.iter().chain(played.challenger).map(|job| job.policy_hash());
        if let Some(one) = hashes.next()
            && let Some(another) = hashes.find(|hash| *hash != one)
        {
            let reason = format!("the jobs ran under different policies, {one} and {another}");
            return Err(Halt::Deferred(Delay { cause: Cause::Policy, reason }));
        }
        let unfair = self.engine.runner.referee().unfair_any(played);
        if let Some(Unfair { side, reason, .. }) = unfair.first() {
            self.set_aside(&jobs, &unfair)?;
            let delay = Delay { cause: Cause::Slowdown, reason: reason.clone() };
            return Err(Halt::Deferred(delay.on_turn_of(*side)));
        }
        let scores = self.engine.runner.final_scores(played).await?;
        let scores = scores
            .zip(zeroed)
            .map(|(score, credential_failure)| SideScore { credential_failure, ..score });
        Ok((scores, counted))
    }

    fn set_aside(&self, jobs: &[PairedJob], unfair: &[Unfair]) -> Result<(), Halt> {
        // If the conditions have changed for good, only replaying both sides evens them.
        let replays_both = self.output.count_unfair_run()? > 1;
        for Unfair { side: wronged, job, .. } in unfair {
            for side in Side::BOTH.into_iter().filter(|side| replays_both || side == wronged) {
                // In this order, a crash in between only has the same result read again.
                self.output.set_aside(&jobs[*job].sides[side].slot)?;
                self.players[side].set_aside(jobs[*job].dealt)?;
            }
        }
        Ok(())
    }
}
