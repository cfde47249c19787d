//! The competition loop. All that it knows is in the ledger and the duel's folder, so it can be
//! stopped at any moment and started again.

use std::fs;
use std::time::Duration;

use dethrone_chain::Entropy;
use dethrone_duel::{Ahead, Cause, Delay, Lane, Sides};
use dethrone_ledger::{CHECKPOINT, durable};
use dethrone_rules::ids;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use crate::round::{Bout, own_fault};
use crate::session::{Session, published_time};
use crate::state::{Entry, Hold, State, duel_seed, round_seed};
use crate::{Act, Arena, ArenaError, Contract, Level, Note, QueueSettings};

const POLL: Duration = Duration::from_millis(200);
const ENTROPY_POLL: Duration = Duration::from_secs(2);
const WAIT_AFTER_ERROR: Duration = Duration::from_secs(10);

/// What a deferral says in public when its own words could describe the operator's machine.
const OWN_FAULT: &str = "the arena could not play the round";

#[derive(Debug, Clone, Copy)]
pub struct RunOptions {
    pub queue: QueueSettings,
    /// Stop when nothing is left to play, and on any error.
    pub drain: bool,
}

/// The right to run an arena. Nobody else has it until this is dropped.
pub struct Running {
    _lock: fs::File,
}

/// What is left in the queue for the operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Drained {
    /// Parked, or held up by a stale seal or a source of entropy.
    pub stuck: usize,
}

struct Run<'a, L> {
    arena: &'a Arena,
    lane: &'a L,
    entropy: &'a dyn Entropy,
    queue: QueueSettings,
    drain: bool,
    /// The entry that was last deferred, and when to try it again.
    backing_off: Option<(u64, Instant)>,
}

/// What the loop must do outside a session.
enum Turn {
    Again,
    Idle(Drained),
    Wait(Instant),
    Draw(Box<Entry>),
    Play(Box<Bout>),
}

/// What follows a round.
enum After {
    /// At most this many more.
    Rounds(usize),
    Pause,
    End,
}

impl Arena {
    /// Returns only if it is told to drain.
    pub async fn run(
        &self,
        _: &Running,
        lane: &impl Lane,
        entropy: &dyn Entropy,
        options: RunOptions,
    ) -> Result<Drained, ArenaError> {
        let mut run = Run {
            arena: self,
            lane,
            entropy,
            queue: options.queue,
            drain: options.drain,
            backing_off: None,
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
                    (self.log)(&Note::new(Level::Error, "error", error.to_string()));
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
        let running = Running { _lock: self.claim_the_run()? };
        self.adopt(contract, materials, void_dealt)?;
        self.write(|session| {
            session.remove_unused_files();
            Ok(())
        })?;
        self.forget_troubles();
        (self.log)(&Note::new(
            Level::Info,
            "start",
            format!("running under contract {}", contract.sha256()),
        ));
        Ok(running)
    }

    pub(crate) fn deferral_path(&self, entry: &Entry) -> std::path::PathBuf {
        self.private("deferrals").join(entry.seq.to_string())
    }
}

impl<L: Lane> Run<'_, L> {
    async fn step(&mut self) -> Result<Turn, ArenaError> {
        match self.arena.write_async(|session| self.turn(session)).await? {
            Turn::Draw(entry) => return self.open(&entry).await,
            Turn::Play(bout) => self.play(&bout).await?,
            other => return Ok(other),
        }
        Ok(Turn::Again)
    }

    fn turn(&mut self, session: &mut Session) -> Result<Turn, ArenaError> {
        let Some(entry) = session.state.next().cloned() else {
            return Ok(Turn::Idle(drained(&session.state)));
        };
        if let Some((_, until)) = self.backing_off.filter(|&(seq, until)| {
            seq == entry.seq && entry.setback.is_some() && Instant::now() < until
        }) {
            return Ok(Turn::Wait(until));
        }
        let (key, now) = (entry.key().into(), Timestamp::now());
        if let Some((_, ends)) = session.state.awaits_reseal(&entry, &published_time(now)) {
            let left = ends.parse().map_or(POLL, |ends| now.duration_until(ends).unsigned_abs());
            return Ok(if self.drain {
                Turn::Idle(drained(&session.state))
            } else {
                Turn::Wait(Instant::now() + left)
            });
        }
        let Some(king) = session.state.king().cloned() else {
            return match session.publish_source(&entry.submission) {
                Ok(()) => session.record(&Act::Genesis { key }),
                Err(error @ ArenaError::Ledger(_)) => Err(error),
                Err(error) => self.defer(session, &entry, own_fault(error)),
            }
            .map(|()| Turn::Again);
        };
        let Some(duel) = entry.duel.clone() else { return Ok(Turn::Draw(Box::new(entry))) };
        let seed = duel_seed(&duel.id, &duel.entropy, &session.secret_of(&entry));
        if duel.dealt.is_none() {
            let deal_sha256 = self.lane.deal(&round_seed(&seed, duel.rounds.len())).sha256();
            return session
                .record(&Act::Deal { key, entropy: None, deal_sha256 })
                .map(|()| Turn::Again);
        }
        Ok(Turn::Play(Box::new(Bout {
            duel,
            sides: Sides { king, challenger: entry.submission },
            seed,
        })))
    }

    /// Draws the entropy, and commits to the first deal. A source that is down holds up every entry
    /// alike, so it defers and parks none of them.
    async fn open(&mut self, entry: &Entry) -> Result<Turn, ArenaError> {
        let drawn = match (entry.entropy_due, self.entropy) {
            (Some(due), source) => source.draw(due).await,
            (None, source) => match source.next_block().await {
                Ok(Some(block)) => {
                    return self
                        .arena
                        .write_async(|session| session.schedule(entry.key().into(), block))
                        .await
                        .map(|()| Turn::Again);
                }
                Ok(None) => source.draw(0).await,
                Err(outage) => Err(outage),
            },
        };
        self.arena.report("entropy", drawn.as_ref().err());
        let entropy = match drawn {
            Ok(Some(entropy)) => entropy,
            Ok(None) => return Ok(Turn::Wait(Instant::now() + ENTROPY_POLL)),
            Err(_) if self.drain => return Ok(Turn::Idle(drained(&self.arena.state()?))),
            Err(_) => return Ok(Turn::Wait(Instant::now() + WAIT_AFTER_ERROR)),
        };
        self.lane.clear().await;
        let dealt = self.arena.write_async(|session| {
            let state = &session.state;
            let is_same =
                |next: &&Entry| next.seq == entry.seq && next.entropy_due == entry.entropy_due;
            let Some((entry, king)) = state.next().filter(is_same).zip(state.king()) else {
                return Ok(());
            };
            let id = ids::duel_id(state.version, &entry.submission.party.id, Some(&king.party.id));
            let deal_sha256 = self
                .lane
                .deal(&round_seed(&duel_seed(&id, &entropy, &session.secret_of(entry)), 0))
                .sha256();
            session.record(&Act::Deal {
                key: entry.key().into(),
                entropy: Some(entropy),
                deal_sha256,
            })
        });
        dealt.await.map(|()| Turn::Again)
    }

    /// Plays round after round, for as long as it is this duel's turn.
    async fn play(&mut self, bout: &Bout) -> Result<(), ArenaError> {
        let (arena, lane) = (self.arena, self.lane);
        let table = match bout.lay(arena, lane) {
            Ok(table) => table,
            Err(delay) => {
                return arena
                    .write_async(|session| match bout.entry(&session.state).cloned() {
                        Some(entry) => self.defer(session, &entry, delay),
                        None => Ok(()),
                    })
                    .await;
            }
        };
        let mut rounds =
            Ahead::new(lane, bout.duel.rounds.len(), |earlier| table.play(lane, earlier));
        let mut next = After::Rounds(bout.duel.standing.rounds_left(&bout.duel.rule));
        while let After::Rounds(left) = next {
            let played = rounds.next(lane, left).await?;
            let lock = rounds.alongside(arena.lock()).await?;
            next = arena.write_with(lock, |session| {
                let Some(entry) = bout.entry(&session.state).cloned() else {
                    return Ok(After::End);
                };
                match (played, entry.duel.clone()) {
                    (Err(delay), _) => self.defer(session, &entry, delay).map(|()| After::Pause),
                    (Ok(played), Some(duel)) => table
                        .record(session, duel, played)
                        .and_then(|()| self.deal_on(session, bout)),
                    (Ok(_), None) => Ok(After::End),
                }
            })?;
        }
        drop(rounds);
        if let After::End = next {
            lane.clear().await;
            arena
                .write_async(|session| {
                    self.tidy(session);
                    Ok(())
                })
                .await?;
        }
        Ok(())
    }

    /// Commits to the next round, unless something else comes first.
    fn deal_on(&self, session: &mut Session, bout: &Bout) -> Result<After, ArenaError> {
        let (state, now) = (&session.state, published_time(Timestamp::now()));
        let Some((entry, duel)) =
            bout.entry(state).and_then(|entry| Some((entry, entry.duel.as_ref()?)))
        else {
            return Ok(After::End);
        };
        if state.next().is_none_or(|next| next.seq != entry.seq)
            || state.awaits_reseal(entry, &now).is_some()
        {
            return Ok(After::Pause);
        }
        let (key, left) = (entry.key().into(), duel.standing.rounds_left(&duel.rule));
        let deal_sha256 = self.lane.deal(&round_seed(&bout.seed, duel.rounds.len())).sha256();
        session.record(&Act::Deal { key, entropy: None, deal_sha256 }).map(|()| After::Rounds(left))
    }

    fn defer(
        &mut self,
        session: &mut Session,
        entry: &Entry,
        mut delay: Delay,
    ) -> Result<(), ArenaError> {
        let wait =
            self.queue.wait(entry.setback.as_ref().map_or(0, |setback| setback.deferrals) + 1);
        self.backing_off = Some((entry.seq, Instant::now() + wait));
        if delay.cause == Cause::Infrastructure {
            let (path, reason) = (
                self.arena.deferral_path(entry),
                std::mem::replace(&mut delay.reason, OWN_FAULT.into()),
            );
            durable::write_private(&path, reason.as_bytes())
                .map_err(ArenaError::file("write", path))?;
            (self.arena.log)(&Note::new(Level::Error, "error", reason));
        }
        let retry_at = published_time(Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MAX));
        session.record(&Act::Deferral { key: entry.key().into(), delay, retry_at })
    }

    /// Removes the private files that are no longer needed. One that will not go is tried next time.
    fn tidy(&self, session: &Session) {
        session.remove_unused_files();
        let numbered = |folder: &str| {
            let files = fs::read_dir(self.arena.private(folder)).into_iter().flatten().flatten();
            let mut files: Vec<(u64, _)> = files
                .filter_map(|file| Some((file.file_name().to_str()?.parse().ok()?, file.path())))
                .collect();
            files.sort_unstable();
            files.into_iter().rev()
        };
        let queue = &session.state.queue;
        let over = numbered("duels").filter(|(seq, _)| {
            !queue.iter().filter_map(|entry| entry.duel.as_ref()).any(|duel| duel.seq == *seq)
        });
        over.skip(self.queue.keep_duels).for_each(|(_, path)| drop(fs::remove_dir_all(path)));
        let gone =
            numbered("deferrals").filter(|(seq, _)| !queue.iter().any(|entry| entry.seq == *seq));
        gone.for_each(|(_, path)| drop(fs::remove_file(path)));
    }
}

fn drained(state: &State) -> Drained {
    let in_review =
        state.queue.iter().filter(|entry| matches!(entry.hold, Some(Hold::Review(_)))).count();
    Drained { stuck: state.queue.len() - in_review }
}
