//! The competition loop. All that it knows is in the ledger and the duel's folder, so it can be
//! stopped at any moment and started again.

use std::time::Duration;

use dethrone_chain::Entropy;
use dethrone_engine::Engine;
use dethrone_lane::{Cause, Dealing, Delay, Sides};
use dethrone_ledger::{CHECKPOINT, Heartbeat, durable};
use dethrone_protocol::{Action, Contract, Entry, Hold, State, Submission, Time, duel_seed};
use dethrone_rules::ids::{self, Sha256};
use dethrone_sandbox::Scratch;
use tokio::time::{Instant, sleep};

use crate::failures::Occasion;
use crate::round::{DuelToPlay, RoundEnd, own_fault};
use crate::transaction::now;
use crate::{Arena, ArenaError, QueueSettings, Transaction, disk};

const POLL: Duration = Duration::from_millis(200);
const ENTROPY_POLL: Duration = Duration::from_secs(2);
const WAIT_AFTER_ERROR: Duration = Duration::from_secs(10);

/// What a deferral says in public when its own words could describe the operator's machine.
const OWN_FAULT: &str = "the arena could not play the round";

const NO_QUESTIONS: &str = "too few are left whose evidence is not public. Add some to the corpus, \
    or set reuse_questions = true, and start `dethrone run` again";

/// How a run waits, and when it ends.
#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    /// The waits after deferrals, and what is kept.
    pub queue: QueueSettings,
    /// Whether to stop when nothing is left to play, and on any error.
    pub drain: bool,
    /// Whether each entry has a trial run here before it is seated or dealt, since it had none when it was taken.
    pub tries_entries: bool,
    /// When the oldest upload that will still be recorded was acknowledged. A season waits for one that met its deadline.
    pub oldest_upload: &'a dyn Fn() -> Option<Time>,
}

/// The right to run an arena. Nobody else has it until this is dropped.
pub struct Running {
    _heartbeat: Heartbeat,
}

/// What is left in the queue for the operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Drained {
    /// How many entries are parked, or held up by a stale seal, a source of entropy or a lack of questions.
    pub stuck: usize,
}

struct Run<'a> {
    arena: &'a Arena,
    engine: Engine<'a>,
    entropy: &'a dyn Entropy,
    queue: QueueSettings,
    drain: bool,
    /// The entry that was last deferred, and when to try it again.
    backing_off: Option<(u64, Instant)>,
    tries_entries: bool,
    /// The entry that last passed its trial run.
    tried: Option<u64>,
    oldest_upload: &'a dyn Fn() -> Option<Time>,
}

/// What the loop must do outside a transaction.
enum Turn {
    Again,
    Idle(Drained),
    Wait(Instant),
    Try(Box<Entry>),
    Draw(Box<Entry>),
    Play(Box<DuelToPlay>),
}

/// What follows a round.
enum After {
    /// At most this many more.
    Rounds(usize),
    Pause,
    End,
}

impl Arena {
    /// Plays the queue, oldest first, and records everything. It returns only if it is told to drain.
    pub async fn run(
        &self,
        _: &Running,
        engine: Engine<'_>,
        entropy: &dyn Entropy,
        options: RunOptions<'_>,
    ) -> Result<Drained, ArenaError> {
        let mut run = Run {
            arena: self,
            engine,
            entropy,
            queue: options.queue,
            drain: options.drain,
            backing_off: None,
            tries_entries: options.tries_entries,
            tried: None,
            oldest_upload: options.oldest_upload,
        };
        loop {
            // Read first, so that a record which lands during the step is not slept through.
            let seen = self.store.read(CHECKPOINT).ok();
            let until = match run.step().await {
                Ok(Turn::Idle(drained)) if options.drain => return Ok(drained),
                Ok(Turn::Idle(_)) => None,
                Ok(Turn::Wait(until)) => Some(until),
                Ok(_) => continue,
                Err(error) if options.drain => return Err(error),
                Err(error) => {
                    tracing::error!(event = "error", "{error}");
                    Some(Instant::now() + WAIT_AFTER_ERROR)
                }
            };
            while until.is_none_or(|until| Instant::now() < until)
                && self.store.read(CHECKPOINT).ok() == seen
            {
                sleep(POLL).await;
            }
        }
    }

    /// Puts `contract` in force. With `void_dealt`, it does so even if that voids a duel that was paid for.
    pub fn begin(
        &self,
        contract: &Contract,
        materials: &[u8],
        void_dealt: bool,
    ) -> Result<Running, ArenaError> {
        let running = Running { _heartbeat: self.claim_the_run()? };
        self.adopt(contract, materials, void_dealt)?;
        self.write(|transaction| {
            transaction.remove_unused_files();
            Ok(())
        })?;
        self.clear_health();
        tracing::info!(event = "start", "running under contract {}", contract.sha256());
        Ok(running)
    }

    pub(crate) fn deferral_path(&self, entry: &Entry) -> std::path::PathBuf {
        self.private("deferrals").join(entry.seq.to_string())
    }
}

impl Run<'_> {
    async fn step(&mut self) -> Result<Turn, ArenaError> {
        match self.arena.write_async(|transaction| self.turn(transaction)).await? {
            Turn::Try(entry) => self.try_entry(&entry).await?,
            Turn::Draw(entry) => return self.open(&entry).await,
            Turn::Play(active) => self.play(&active).await?,
            other => return Ok(other),
        }
        Ok(Turn::Again)
    }

    fn turn(&mut self, transaction: &mut Transaction) -> Result<Turn, ArenaError> {
        if let Some(turn) = self.end_season(transaction)? {
            return Ok(turn);
        }
        let Some(entry) = transaction.state.next().cloned() else {
            let deadline = transaction.state.season_ends().filter(|_| !self.drain);
            // The clock can be set, or the machine suspended, during a long wait.
            let wait = |ends: Time| {
                Turn::Wait(Instant::now() + ends.since(now()).clamp(POLL, WAIT_AFTER_ERROR))
            };
            return Ok(deadline.map_or(Turn::Idle(drained(&transaction.state)), wait));
        };
        if let Some((_, until)) = self.backing_off.filter(|&(seq, until)| {
            seq == entry.seq && entry.deferral.is_some() && Instant::now() < until
        }) {
            return Ok(Turn::Wait(until));
        }
        let key = entry.key().clone();
        if let Some((_, ends)) = transaction.state.awaits_reseal(&entry, now()) {
            let left = ends.since(now());
            return Ok(if self.drain {
                Turn::Idle(drained(&transaction.state))
            } else {
                Turn::Wait(Instant::now() + left)
            });
        }
        if self.tries_entries && entry.duel.is_none() && self.tried != Some(entry.seq) {
            return Ok(Turn::Try(Box::new(entry)));
        }
        let Some(king) = transaction.state.king().cloned() else {
            return match transaction.release_source(&entry.submission, true) {
                Ok(()) => transaction.record(&Action::Genesis { key }),
                Err(error @ ArenaError::Ledger(_)) => Err(error),
                Err(error) => self.defer(transaction, &entry, own_fault(error)),
            }
            .map(|()| Turn::Again);
        };
        let state = &transaction.state;
        let Some(duel) = entry.duel.clone() else {
            let is_supplied = state.next_dealing("").is_none_or(|dealing| self.can_deal(&dealing));
            return Ok(if is_supplied { Turn::Draw(Box::new(entry)) } else { self.hold_up(state) });
        };
        let seed = duel_seed(&duel.id, &duel.entropy, &transaction.secret_of(&entry)?);
        let dealing = state.dealing(&duel, &seed);
        if duel.dealt.is_none() {
            let next = dealing.of_round(duel.rounds.len() + 1);
            if !self.can_deal(&next) {
                return Ok(self.hold_up(state));
            }
            let deal = Action::Deal { key, entropy: None, deal_sha256: self.deal_sha256(&next) };
            return transaction.record(&deal).map(|()| Turn::Again);
        }
        let sides = Sides { king, challenger: entry.submission };
        Ok(Turn::Play(Box::new(DuelToPlay { duel, sides, dealing })))
    }

    /// Whether enough questions are left for this round. If not, `status` says so.
    fn can_deal(&self, dealing: &Dealing) -> bool {
        let supply = self.engine.runner.referee().supply_beside(&dealing.exposed);
        let is_short = supply.is_some_and(|supply| !supply.covers(dealing.round));
        self.arena.set_health("questions", is_short.then_some(NO_QUESTIONS));
        !is_short
    }

    fn deal_sha256(&self, dealing: &Dealing) -> Sha256 {
        self.engine.runner.referee().deal_any(dealing).sha256()
    }

    /// What follows trouble that holds up every entry alike, and so defers and parks none of them.
    fn hold_up(&self, state: &State) -> Turn {
        if self.drain {
            Turn::Idle(drained(state))
        } else {
            Turn::Wait(Instant::now() + WAIT_AFTER_ERROR)
        }
    }

    /// Gives an entry its trial run, and takes it out of the queue if it fails.
    async fn try_entry(&mut self, entry: &Entry) -> Result<(), ArenaError> {
        let Self { arena, engine, .. } = *self;
        let failure = async {
            let files = arena.attached().entry(arena.bundle(&entry.submission).map_err(own_fault)?);
            let workspace = arena.folder.workspace().map_err(own_fault)?;
            let folder = Scratch::inside(&workspace).map_err(own_fault)?;
            engine.try_entry((&files).into(), folder.path()).await.map_err(Delay::from)
        };
        let failure = failure.await;
        let record = |transaction: &mut Transaction| {
            let Some(entry) =
                transaction.state.next().filter(|next| next.seq == entry.seq).cloned()
            else {
                return Ok(());
            };
            match failure {
                Ok(None) => self.tried = Some(entry.seq),
                Ok(Some(failed)) => {
                    let Submission { party, .. } = &entry.submission;
                    let reason = format!("it failed its trial run: {}", failed.kind);
                    let occasion = Occasion { seq: entry.seq, round: 1, rival: None };
                    arena.report_failures(
                        &transaction.state,
                        party,
                        &arena.bundle(&entry.submission)?,
                        occasion,
                        &[failed],
                    )?;
                    transaction.withdraw(&party.entrant, &reason, None)?;
                }
                Err(delay) => self.defer(transaction, &entry, delay)?,
            }
            Ok(())
        };
        arena.write_async(record).await
    }

    /// Draws the entropy, and commits to the first deal.
    async fn open(&mut self, entry: &Entry) -> Result<Turn, ArenaError> {
        let drawn = match (entry.entropy_due, self.entropy) {
            (Some(due), source) => source.draw(due).await,
            (None, source) => match source.next_block().await {
                Ok(Some(block)) => {
                    return self
                        .arena
                        .write_async(|transaction| transaction.schedule(entry.key().clone(), block))
                        .await
                        .map(|()| Turn::Again);
                }
                Ok(None) => source.draw(0).await,
                Err(outage) => Err(outage),
            },
        };
        self.arena.set_health("entropy", drawn.as_ref().err());
        let entropy = match drawn {
            Ok(Some(entropy)) => entropy,
            Ok(None) => return Ok(Turn::Wait(Instant::now() + ENTROPY_POLL)),
            Err(_) => return Ok(self.hold_up(&self.arena.state()?)),
        };
        self.engine.executor.clear().await;
        let dealt = self.arena.write_async(|transaction| {
            let state = &transaction.state;
            let is_same = |next: &&Entry| {
                next.seq == entry.seq
                    && next.entropy_due == entry.entropy_due
                    && !state.is_season_over(now())
            };
            let Some((entry, king)) = state.next().filter(is_same).zip(state.king()) else {
                return Ok(());
            };
            let id = ids::duel_id(state.version, &entry.submission.party.id, Some(&king.party.id));
            let seed = duel_seed(&id, &entropy, &transaction.secret_of(entry)?);
            let Some(dealing) = state.next_dealing(&seed) else { return Ok(()) };
            let deal_sha256 = self.deal_sha256(&dealing);
            transaction.record(&Action::Deal {
                key: entry.key().clone(),
                entropy: Some(entropy),
                deal_sha256,
            })
        });
        dealt.await.map(|()| Turn::Again)
    }

    /// Plays round after round, for as long as it is this duel's turn.
    async fn play(&mut self, active: &DuelToPlay) -> Result<(), ArenaError> {
        let Self { arena, engine, .. } = *self;
        let loaded = match active.load(arena, engine) {
            Ok(loaded) => loaded,
            Err(delay) => {
                let defer =
                    |transaction: &mut Transaction| match active.entry(&transaction.state).cloned()
                    {
                        Some(entry) => self.defer(transaction, &entry, delay),
                        None => Ok(()),
                    };
                return arena.write_async(defer).await;
            }
        };
        let mut next = After::Pause;
        let record = async |ended: Result<RoundEnd, ArenaError>| {
            let ended = ended?;
            next = arena
                .write_async(|transaction| {
                    let Some(entry) = active.entry(&transaction.state).cloned() else {
                        return Ok(After::End);
                    };
                    match (ended, entry.duel.clone()) {
                        (RoundEnd::Deferred(delay), _) => {
                            self.defer(transaction, &entry, delay).map(|()| After::Pause)
                        }
                        (RoundEnd::Decided(round), Some(duel)) => {
                            loaded.record(transaction, duel, *round)?;
                            self.deal_on(transaction, active)
                        }
                        (RoundEnd::Decided(_), None) => Ok(After::End),
                    }
                })
                .await?;
            Ok::<_, ArenaError>(if let After::Rounds(left) = next { left } else { 0 })
        };
        let first = active.duel.rounds.len() + 1;
        let rounds =
            first..first + active.duel.standing.rounds_left(&active.duel.rule, active.duel.attempt);
        engine.play_rounds(&active.dealing, rounds, |number| loaded.play(number), record).await?;
        if let After::End = next {
            engine.executor.clear().await;
            self.tidy().await?;
        }
        Ok(())
    }

    /// Commits to the next round, unless something else comes first.
    fn deal_on(
        &self,
        transaction: &mut Transaction,
        active: &DuelToPlay,
    ) -> Result<After, ArenaError> {
        let state = &transaction.state;
        let Some((entry, duel)) =
            active.entry(state).and_then(|entry| Some((entry, entry.duel.as_ref()?)))
        else {
            return Ok(After::End);
        };
        let dealing = active.dealing.of_round(duel.rounds.len() + 1);
        if !self.can_deal(&dealing)
            || state.next().is_none_or(|next| next.seq != entry.seq)
            || state.awaits_reseal(entry, now()).is_some()
        {
            return Ok(After::Pause);
        }
        let key = entry.key().clone();
        let left = duel.standing.rounds_left(&duel.rule, duel.attempt);
        let deal_sha256 = self.deal_sha256(&dealing);
        transaction
            .record(&Action::Deal { key, entropy: None, deal_sha256 })
            .map(|()| After::Rounds(left))
    }

    fn defer(
        &mut self,
        transaction: &mut Transaction,
        entry: &Entry,
        mut delay: Delay,
    ) -> Result<(), ArenaError> {
        let wait = self.queue.wait(entry.deferrals() + 1);
        self.backing_off = Some((entry.seq, Instant::now() + wait));
        if delay.cause == Cause::Infrastructure {
            let path = self.arena.deferral_path(entry);
            let reason = std::mem::replace(&mut delay.reason, OWN_FAULT.into());
            durable::write_private(&path, reason.as_bytes())
                .map_err(ArenaError::file("write", path))?;
            tracing::error!(event = "error", "{reason}");
        }
        let retry_at = now().after(wait);
        transaction.record(&Action::Deferral { key: entry.key().clone(), delay, retry_at })
    }

    /// Removes the private files that are no longer needed, and compresses those of finished duels.
    async fn tidy(&self) -> Result<(), ArenaError> {
        let list = |transaction: &mut Transaction| {
            transaction.remove_unused_files();
            self.arena.remove_old_deferrals(&transaction.state);
            Ok(self.arena.finished_duels(&transaction.state))
        };
        let finished = self.arena.write_async(list).await?;
        let limits = self.queue;
        let _ =
            tokio::task::spawn_blocking(move || disk::keep_within_limits(&finished, limits)).await;
        Ok(())
    }

    /// Closes the season if it is over. It is a wait if an upload that met the deadline is yet to be recorded.
    fn end_season(&self, transaction: &mut Transaction) -> Result<Option<Turn>, ArenaError> {
        let Some(ends) =
            transaction.state.season_ends().filter(|_| transaction.state.is_season_over(now()))
        else {
            return Ok(None);
        };
        if transaction.state.next().is_none()
            && (self.oldest_upload)().is_some_and(|received| received < ends)
        {
            return Ok(Some(Turn::Wait(Instant::now() + POLL)));
        }
        transaction.close_season(None).map(|_| Some(Turn::Again))
    }
}

fn drained(state: &State) -> Drained {
    let in_review =
        state.queue.iter().filter(|entry| matches!(entry.hold, Some(Hold::Review(_)))).count();
    Drained { stuck: state.queue.len() - in_review }
}
