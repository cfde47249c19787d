//! Deals, plays and scores one duel, playing only the jobs that are not saved already.

use dethrone_rules::{canonical, crown};
use futures_util::StreamExt;
use futures_util::future::try_join;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};

use crate::output::Slot;
use crate::{
    Card, Cause, Contestant, Credential, CredentialFailure, Deferral, Delay, DuelResult, Ending,
    Evidence, Fault, Job, Lane, Output, OutputError, PlayedBy, Progress, Seat, Side, Sides, Unfair,
};

/// An outage that meets one side's key this many runs in a row, while the other side's key works,
/// is that key's fault.
pub const RUNS_TO_BLAME_A_KEY: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum DuelError {
    /// Outside any job.
    #[error(transparent)]
    Lane(Fault),
    #[error(transparent)]
    Output(#[from] OutputError),
}

pub struct Finished<L: Lane> {
    pub ending: Ending,
    /// What each side's score rests on, in dealt order. None if the duel is deferred.
    pub evidence: Sides<Vec<L::Evidence>>,
    pub receipts: Sides<Option<Vec<Value>>>,
}

/// A dealt job, and how far it has come.
struct Bout<'a, L: Lane> {
    dealt: &'a L::Job,
    /// The hash of everything that preparing it depends on.
    key: String,
    ready: Option<L::Job>,
    sides: Sides<Entry<L>>,
}

/// One side's result, once it has one.
struct Entry<L: Lane> {
    slot: Slot,
    played: Option<PlayedBy<L>>,
}

struct Duel<'a, L: Lane> {
    lane: &'a L,
    players: Sides<L::Player>,
    output: &'a Output,
    progress: &'a dyn Progress,
}

/// Dropping the future stops every process that it started, and loses no finished job.
pub async fn run<L: Lane>(
    lane: &L,
    entries: Sides<Contestant<'_>>,
    seed: &str,
    output: &Output,
    progress: &dyn Progress,
) -> Result<Finished<L>, DuelError> {
    let (deal, labels) = (lane.deal(seed), lane.labels());
    let paid = lane.most_spent(&Vec::from_iter(&deal.jobs)).is_some();
    let digests = entries.map(|entry| entry.bundle.digest());
    let bout = |dealt| {
        let key = canonical::digest(&json!([L::NAME, labels, dealt])).unwrap_or_default();
        let ready = match Job::is_ready(dealt) {
            true => Some(L::Job::clone(dealt)),
            false => output.load_prepared(dealt, &key)?,
        };
        let sides = Sides::from_fn(|side| {
            let key = canonical::digest(&json!([L::NAME, labels, digests[side], dealt]));
            let slot = Slot { side, name: Job::name(dealt), key: key.unwrap_or_default(), paid };
            // What was played on a preparation that is lost cannot be paired with a new play.
            Ok::<_, OutputError>(Entry::<L> {
                played: output.load(&slot)?.filter(|_| ready.is_some()),
                slot,
            })
        });
        Ok(Bout { dealt, key, sides: sides.transpose()?, ready })
    };
    let mut jobs = deal.jobs.iter().map(bout).collect::<Result<Vec<_>, OutputError>>()?;

    let (deal_sha256, folder) = (&deal.sha256(), output.root());
    let seat = |side| lane.seat(Seat { side, entry: entries[side], deal_sha256, folder });
    let (king, challenger) =
        try_join(seat(Side::King), seat(Side::Challenger)).await.map_err(DuelError::Lane)?;
    let duel = Duel { lane, players: Sides { king, challenger }, output, progress };
    let missing =
        jobs.iter().flat_map(|bout| Side::BOTH.map(|side| (bout.dealt, &bout.sides[side])));
    let missing = Vec::from_iter(missing.filter(|(_, entry)| entry.played.is_none()));
    output.begin(seed, paid, missing.iter().map(|(_, entry)| &entry.slot))?;
    duel.announce(&Vec::from_iter(missing.iter().map(|(job, _)| *job)), 2 * deal.jobs.len());

    let decided = match duel.play(&mut jobs, deal.first, paid).await? {
        Ok(zeroed) => duel.decide(jobs, zeroed).await?,
        Err(delay) => Err(delay),
    };
    let (lane_name, seed) = (L::NAME.to_owned(), seed.to_owned());
    let finished = match decided {
        Ok((cards, evidence)) => {
            let outcome = crown::higher(cards.king.score, cards.challenger.score);
            let result = DuelResult {
                lane: lane_name,
                seed,
                deal_sha256: deal_sha256.clone(),
                outcome,
                ruling: None,
                first: deal.first,
                labels,
                cards,
            };
            let receipts =
                duel.players.as_ref().map(|player| lane.receipts(player, &deal.jobs)).transpose();
            Finished {
                ending: Ending::Decided(Box::new(result)),
                evidence,
                receipts: receipts.map_err(DuelError::Lane)?,
            }
        }
        Err(delay) => {
            let deferral = Deferral::new(lane_name, seed, delay, labels, lane.blank_details());
            Finished {
                ending: Ending::Deferred(deferral),
                evidence: Sides::default(),
                receipts: Sides::default(),
            }
        }
    };
    output.end(&finished.ending)?;
    Ok(finished)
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

type Step<T> = Result<Result<T, Delay>, OutputError>;

impl<L: Lane> Duel<'_, L> {
    fn announce(&self, missing: &[&L::Job], all: usize) {
        if missing.len() < all {
            self.progress
                .note(&format!("{} of {all} jobs are saved already.", all - missing.len()));
        }
        if let Some(most) = self.lane.most_spent(missing).filter(|_| !missing.is_empty()) {
            self.progress.note(&most);
        }
        self.progress.add_tasks(missing.iter().map(|job| job.task_count()).sum());
    }

    /// Plays what is missing, and returns each side's credential failure, if it had one.
    async fn play(
        &self,
        jobs: &mut [Bout<'_, L>],
        first: Side,
        in_turns: bool,
    ) -> Step<Sides<Option<CredentialFailure>>> {
        let played = if in_turns {
            self.play_in_turns(jobs, first).await
        } else {
            self.play_at_once(jobs, first).await
        };
        let faults = match played {
            Ok(faults) => faults,
            Err(Halt::Deferred(delay)) => return Ok(Err(delay)),
            Err(Halt::Output(error)) => return Err(error),
        };
        let mut zeroed = Sides::default();
        for (side, fault) in faults {
            match fault {
                Fault::Credential(failure) => zeroed[side] = Some(failure),
                other => return Ok(Err(Delay::from(other).on_turn_of(side))),
            }
        }
        Ok(Ok(zeroed))
    }

    async fn play_at_once(
        &self,
        jobs: &mut [Bout<'_, L>],
        first: Side,
    ) -> Result<Vec<(Side, Fault)>, Halt> {
        let play = async |(at, bout): (usize, &mut Bout<'_, L>)| {
            let (job, Sides { king, challenger }) = self.prepare(bout).await?;
            let (one, other) = match job.first().unwrap_or(first) {
                Side::King => (king, challenger),
                Side::Challenger => (challenger, king),
            };
            let (one, other) = try_join(self.play_job(job, one), self.play_job(job, other)).await?;
            Ok::<_, Halt>(one.into_iter().chain(other).map(move |fault| (at, fault)))
        };
        let (mut all, mut faults) =
            (FuturesUnordered::from_iter(jobs.iter_mut().enumerate().map(play)), Vec::new());
        while let Some(found) = all.next().await {
            faults.extend(found?);
        }
        faults.sort_by_key(|(at, (side, _))| (*side != first, *at));
        Ok(faults.into_iter().map(|(_, fault)| fault).collect())
    }

    async fn play_in_turns(
        &self,
        jobs: &mut [Bout<'_, L>],
        first: Side,
    ) -> Result<Vec<(Side, Fault)>, Halt> {
        let mut faults = Vec::new();
        'sides: for side in [first, first.other()] {
            for bout in &mut *jobs {
                let (job, sides) = self.prepare(bout).await?;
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
        bout: &'b mut Bout<'_, L>,
    ) -> Result<(&'b L::Job, &'b mut Sides<Entry<L>>), Halt> {
        let job = match bout.ready.take() {
            Some(job) => job,
            None => {
                let job = self.lane.prepare(bout.dealt, self.output.root(), self.progress).await;
                let job = job.map_err(|fault| Halt::Deferred(fault.into()))?;
                self.output.save_prepared(&job, bout.key.clone()).await.map(|()| job)?
            }
        };
        Ok((bout.ready.insert(job), &mut bout.sides))
    }

    async fn play_job(
        &self,
        job: &L::Job,
        entry: &mut Entry<L>,
    ) -> Result<Option<(Side, Fault)>, Halt> {
        if entry.played.is_none() {
            let side = entry.slot.side;
            match self.lane.play(&self.players[side], job, self.progress).await {
                Ok(played) => self.output.save(&entry.slot, entry.played.insert(played)).await?,
                // Every job that waits its turn would most likely fail too, and as slowly.
                Err(fault @ Fault::Infrastructure(_)) => {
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
        let only_this_key = self.lane.control(&self.players[side.other()], service).await
            && !self.lane.control(&self.players[side], service).await;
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
        mut jobs: Vec<Bout<'_, L>>,
        zeroed: Sides<Option<CredentialFailure>>,
    ) -> Step<(Sides<Card>, Sides<Vec<L::Evidence>>)> {
        let counted = Sides::from_fn(|side| -> Vec<_> {
            let counts = zeroed[side].is_none();
            jobs.iter_mut()
                .filter_map(|bout| bout.sides[side].played.take().filter(|_| counts))
                .collect()
        });
        let played = counted.as_ref().map(Vec::as_slice);
        let mut hashes =
            played.king.iter().chain(played.challenger).map(|job| job.evidence.policy_hash());
        if let Some((one, another)) =
            hashes.next().and_then(|one| Some((one, hashes.find(|hash| *hash != one)?)))
        {
            let reason = format!("the jobs ran under different policies, {one} and {another}");
            return Ok(Err(Delay { cause: Cause::Policy, reason }));
        }
        let unfair = self.lane.unfair(played);
        if let Some(Unfair { side, reason, .. }) = unfair.first() {
            // If the conditions have changed for good, only replaying both sides evens them.
            let both_sides = self.output.count_unfair_run()? > 1;
            for Unfair { side, job, .. } in &unfair {
                for side in [Some(*side), both_sides.then(|| side.other())].into_iter().flatten() {
                    let (dealt, entry) = (jobs[*job].dealt, &jobs[*job].sides[side]);
                    // In this order, a crash in between only has the same result read again.
                    self.output.set_aside(&entry.slot)?;
                    if let Err(fault) = self.lane.set_aside(&self.players[side], dealt) {
                        return Ok(Err(fault.into()));
                    }
                }
            }
            return Ok(Err(
                Delay { cause: Cause::Slowdown, reason: reason.clone() }.on_turn_of(*side)
            ));
        }
        Ok(self.lane.score(played).await.map_err(Delay::from).map(|cards| {
            let cards = cards
                .zip(zeroed)
                .map(|(card, credential_failure)| Card { credential_failure, ..card });
            (cards, counted.map(|jobs| jobs.into_iter().map(|job| job.evidence).collect()))
        }))
    }
}
