//! A turn at writing the ledger. Turns are short, so commands can run while a duel is played.

use std::time::Duration;

use dethrone_chain::Source;
use dethrone_ledger::{LedgerError, Lock, SigningKey, Writer};
use dethrone_protocol::{
    Action, Applied, Due, Entry, RoundDetail, State, Time, commitment_to, files,
};
use dethrone_rules::ids::{EntryKey, Sha256};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::cache::{self, RECORDS_BETWEEN_SAVES};
use crate::log::log_record;
use crate::recent::Replayed;
use crate::{Arena, ArenaError};

const LOCK_POLL: Duration = Duration::from_millis(5);

/// A wait for the lock that is longer than this is logged.
const USUAL_LOCK_WAIT: Duration = Duration::from_secs(2);

/// One turn at writing the ledger, under its lock.
pub struct Transaction<'a> {
    pub(crate) arena: &'a Arena,
    pub(crate) key: &'a SigningKey,
    writer: Writer<'a>,
    /// The arena after every record so far.
    pub state: State,
    /// How many records the cache covers.
    saved: u64,
}

impl Arena {
    /// Runs `work` on the latest state, once whatever a crash left unfinished is finished.
    pub fn write<T>(
        &self,
        work: impl FnOnce(&mut Transaction) -> Result<T, ArenaError>,
    ) -> Result<T, ArenaError> {
        self.write_with(self.store.lock()?, work)
    }

    /// As [`write`](Self::write), but other futures go on while it waits for the lock.
    pub(crate) async fn write_async<T>(
        &self,
        work: impl FnOnce(&mut Transaction) -> Result<T, ArenaError>,
    ) -> Result<T, ArenaError> {
        self.write_with(self.lock().await?, work)
    }

    /// Waits for the ledger's lock without blocking the thread.
    async fn lock(&self) -> Result<Lock<'_>, ArenaError> {
        let mut warn_at = Some(Instant::now() + USUAL_LOCK_WAIT);
        loop {
            if let Some(lock) = self.store.try_lock()? {
                return Ok(lock);
            }
            if warn_at.take_if(|time| *time <= Instant::now()).is_some() {
                let message = "waiting for another command, which holds the ledger's lock. \
                               If that command is suspended, resume or end it";
                tracing::warn!(event = "lock", "{message}");
            }
            sleep(LOCK_POLL).await;
        }
    }

    /// As [`write`](Self::write), under a lock that is held already.
    fn write_with<T>(
        &self,
        lock: Lock,
        work: impl FnOnce(&mut Transaction) -> Result<T, ArenaError>,
    ) -> Result<T, ArenaError> {
        if self.is_unchecked_copy() {
            return Err(ArenaError::Unchecked);
        }
        self.finish_rotation()?;
        let key = self.signing_key()?;
        self.ensure_private()?;
        let Replayed { stamp, saved, state, .. } = self.last_replayed();
        // Every record since the saved state is checked again, even one that was replayed already.
        let (writer, records) =
            lock.into_writer(&key, saved.clone()).map_err(|error| match error {
                LedgerError::WrongKey => ArenaError::WrongKey(self.key_path()),
                other => self.explain(other.into()),
            })?;
        let replayed = records.partition_point(|record| record.seq <= state.seq);
        let state = cache::replay(state, &records[replayed..])?;
        let tree = writer.tree().clone();
        let mut transaction = Transaction {
            arena: self,
            key: &key,
            writer,
            state: state.clone(),
            saved: saved.size(),
        };
        self.recent.keep(Replayed { stamp, saved, tree, state });
        transaction.publish()?;
        transaction.settle()?;
        work(&mut transaction)
    }
}

impl Transaction<'_> {
    pub(crate) fn files(&self) -> &Lock<'_> {
        &self.writer.files
    }

    /// Records `action`, and then everything that follows from it.
    pub fn record(&mut self, action: &Action) -> Result<(), ArenaError> {
        self.append(action, None)?;
        self.settle()
    }

    pub(crate) fn record_round(
        &mut self,
        action: &Action,
        detail: RoundDetail,
    ) -> Result<(), ArenaError> {
        self.append(action, Some(detail))?;
        self.settle()
    }

    /// Gives an entry the block that will deal its duel, if it is to have one and has none.
    pub(crate) fn schedule(&mut self, key: EntryKey, block: u64) -> Result<(), ArenaError> {
        let has_blocks = self.state.source() == Source::Bittensor;
        if has_blocks && self.state.entry(&key).is_some_and(|entry| entry.entropy_due.is_none()) {
            return self.record(&Action::Schedule { key, block: self.state.earliest_block(block) });
        }
        Ok(())
    }

    /// The commitment to a secret, for the record that is about to be written.
    pub(crate) fn commitment(&self) -> Sha256 {
        commitment_to(&self.key.secret(self.state.seq + 1))
    }

    pub(crate) fn secret_of(&self, entry: &Entry) -> Result<String, ArenaError> {
        self.arena.secret_of(&self.state, self.key, entry)
    }

    /// Records that `next` signs the ledger from now on. Nothing else can be recorded in this turn.
    pub(crate) fn hand_to(&mut self, next: &SigningKey) -> Result<(), ArenaError> {
        let action = Action::Rotate {
            key: next.public().to_string(),
            commitment: commitment_to(&next.secret(self.state.seq + 1)),
        };
        let mut applied = self.apply(&action)?;
        self.writer.hand_to(next, &mut applied.record, &json!(applied.event))?;
        log_record(&action, &applied);
        self.publish()
    }

    fn settle(&mut self) -> Result<(), ArenaError> {
        while let Some((entry, due)) = self.state.due() {
            let key = entry.key().clone();
            let secret = self.secret_of(entry)?;
            let action = match due {
                Due::Verdict => {
                    let is_crowned = entry
                        .duel
                        .as_ref()
                        .is_some_and(|duel| duel.crowns(duel.decision().verdict));
                    self.release_source(&entry.submission, is_crowned)
                        .map(|()| Action::Duel { key, secret })?
                }
                Due::Void(_) => Action::Void { key, secret, commitment: self.commitment() },
                Due::Park => Action::Park { key },
            };
            self.append(&action, None)?;
        }
        Ok(())
    }

    fn append(&mut self, action: &Action, detail: Option<RoundDetail>) -> Result<(), ArenaError> {
        let mut applied = self.apply(action)?;
        applied.event.detail = detail;
        self.writer.append(&mut applied.record, &json!(applied.event))?;
        log_record(action, &applied);
        self.publish()
    }

    fn apply(&mut self, action: &Action) -> Result<Applied, ArenaError> {
        let seq = self.state.seq + 1;
        self.state
            .apply(action, now())
            .map_err(|difference| ArenaError::Illegal { seq, difference })
    }

    fn publish(&mut self) -> Result<(), ArenaError> {
        let mut derived = self.state.derived();
        let queue = self.arena.recent.text_of(std::mem::take(&mut derived.queue));
        for (name, content) in derived.named() {
            match name {
                files::QUEUE => self.writer.files.publish_text(name, &queue)?,
                _ => self.writer.files.publish(name, &content)?,
            }
        }
        if self.state.seq >= self.saved + RECORDS_BETWEEN_SAVES {
            self.arena.save_snapshot(self.writer.tree(), &mut self.state)?;
            self.saved = self.state.seq;
        }
        Ok(())
    }
}

pub(crate) fn now() -> Time {
    Timestamp::now().into()
}
