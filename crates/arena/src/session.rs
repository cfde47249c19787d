//! A turn at writing the ledger. Turns are short, so commands can run while a duel is played.

use std::time::Duration;

use dethrone_chain::Source;
use dethrone_duel::Files;
use dethrone_ledger::{DERIVED, Lock, Shelf, SigningKey, Writer};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::act::{RoundDetail, commitment_to};
use crate::cache::{self, RECORDS_BETWEEN_SAVES, Snapshot};
use crate::state::{Due, Entry, State, Submission};
use crate::{Act, Arena, ArenaError, Level, Note};

const LOCK_POLL: Duration = Duration::from_millis(5);

/// A wait for the lock that is longer than this is logged.
const USUAL_LOCK_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Session<'a> {
    pub arena: &'a Arena,
    key: &'a SigningKey,
    writer: Writer<'a>,
    pub state: State,
    /// How many records the cache covers.
    saved: u64,
}

impl Arena {
    /// Runs `work` on the latest state, once whatever a crash left unfinished is finished.
    pub(crate) fn write<T>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T, ArenaError>,
    ) -> Result<T, ArenaError> {
        self.write_with(self.store.lock()?, work)
    }

    /// As [`write`](Self::write), but other futures go on while it waits for the lock.
    pub(crate) async fn write_async<T>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T, ArenaError>,
    ) -> Result<T, ArenaError> {
        self.write_with(self.lock().await?, work)
    }

    /// Waits for the ledger's lock without blocking the thread.
    pub(crate) async fn lock(&self) -> Result<Lock<'_>, ArenaError> {
        let mut warn_at = Some(Instant::now() + USUAL_LOCK_WAIT);
        loop {
            if let Some(lock) = self.store.try_lock()? {
                return Ok(lock);
            }
            if warn_at.take_if(|time| *time <= Instant::now()).is_some() {
                let message = "waiting for another command, which holds the ledger's lock. \
                               If that command is suspended, resume or end it";
                (self.log)(&Note::new(Level::Warning, "lock", message));
            }
            sleep(LOCK_POLL).await;
        }
    }

    /// As [`write`](Self::write), under a lock that is held already.
    pub(crate) fn write_with<T>(
        &self,
        lock: Lock,
        work: impl FnOnce(&mut Session) -> Result<T, ArenaError>,
    ) -> Result<T, ArenaError> {
        let key = self.signing_key()?;
        self.ensure_private()?;
        let Snapshot { tree, state, .. } = self.snapshot();
        let saved = tree.size();
        let (writer, records) =
            lock.into_writer(&key, tree).map_err(|error| self.explain(error.into()))?;
        let mut session = Session {
            arena: self,
            key: &key,
            writer,
            state: cache::replay(state, &records)?,
            saved,
        };
        session.publish()?;
        session.settle()?;
        work(&mut session)
    }
}

impl Session<'_> {
    pub fn files(&self) -> &Lock<'_> {
        &self.writer.files
    }

    /// Records `act`, and then everything that follows from it.
    pub fn record(&mut self, act: &Act) -> Result<(), ArenaError> {
        self.append(act, None)?;
        self.settle()
    }

    pub fn record_round(&mut self, act: &Act, detail: &RoundDetail) -> Result<(), ArenaError> {
        self.append(act, Some(detail))?;
        self.settle()
    }

    /// Gives an entry the block that will deal its duel, if it is to have one and has none.
    pub fn schedule(&mut self, key: String, block: u64) -> Result<(), ArenaError> {
        let has_blocks = self
            .state
            .contract
            .as_ref()
            .is_some_and(|contract| contract.entropy == Source::Bittensor);
        if has_blocks && self.state.entry(&key).is_some_and(|entry| entry.entropy_due.is_none()) {
            return self.record(&Act::Schedule { key, block: self.state.earliest_block(block) });
        }
        Ok(())
    }

    /// For the record that is about to be written.
    pub fn commitment(&self) -> String {
        commitment_to(&self.key.secret(self.state.seq + 1))
    }

    pub fn secret_of(&self, entry: &Entry) -> String {
        self.key.secret(entry.commitment.seq)
    }

    pub fn publish_source(&self, entry: &Submission) -> Result<(), ArenaError> {
        let frozen = self.arena.attached();
        for file in self.arena.bundle(entry)?.attachments() {
            let (shelf, path) = (Files::shelf(&file), frozen.path(&file));
            if !self.arena.store.root().join(shelf.name(&file.sha256)).exists() {
                frozen.check(&file).map_err(ArenaError::file("publish", &path))?;
            }
            self.files().link(shelf, &file.sha256, &path)?;
        }
        self.files().put(Shelf::Bundles, &self.arena.archive(entry)?)?;
        Ok(())
    }

    fn settle(&mut self) -> Result<(), ArenaError> {
        while let Some((entry, due)) = self.state.due() {
            let (key, secret) = (entry.key().into(), self.secret_of(entry));
            let act = match due {
                Due::Verdict => {
                    self.publish_source(&entry.submission).map(|()| Act::Duel { key, secret })?
                }
                Due::Void(_) => Act::Void { key, secret, commitment: self.commitment() },
                Due::Park => Act::Park { key },
            };
            self.append(&act, None)?;
        }
        Ok(())
    }

    fn append(&mut self, act: &Act, detail: Option<&RoundDetail>) -> Result<(), ArenaError> {
        let seq = self.state.seq + 1;
        let enacted = self.state.enact(act, &published_time(Timestamp::now()));
        let mut enacted = enacted.map_err(|difference| ArenaError::Illegal { seq, difference })?;
        if let Some(detail) = detail {
            enacted.event["detail"] = json!(detail);
        }
        self.writer.append(&mut enacted.record, &enacted.event)?;
        (self.arena.log)(&Note::of(act, &enacted));
        self.publish()
    }

    fn publish(&mut self) -> Result<(), ArenaError> {
        for (name, content) in DERIVED.into_iter().zip(self.state.derived()) {
            self.writer.files.publish(name, &content)?;
        }
        if self.state.seq >= self.saved + RECORDS_BETWEEN_SAVES {
            self.arena.save_snapshot(self.writer.tree(), &mut self.state)?;
            self.saved = self.state.seq;
        }
        Ok(())
    }
}

pub(crate) fn published_time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// A published time, in Unix seconds.
pub(crate) fn seconds(time: &str) -> u64 {
    time.parse::<Timestamp>().map_or(0, |time| time.as_second().max(0) as u64)
}
