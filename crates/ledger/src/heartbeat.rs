//! Whether the process that plays an arena is alive.
//!
//! It holds a lock on one hidden file in the ledger's folder, and touches that file every few seconds. The lock shows
//! at once that it has died, and the time that it has been suspended.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use crate::Store;

const FILE: &str = ".orchestrator.lock";
const BEAT: Duration = Duration::from_secs(2);

/// After this long without a beat, a process that still has the lock counts as stopped.
const SILENCE: Duration = Duration::from_secs(30);

/// The right to play an arena. It keeps beating, and nobody else has it, until it is dropped.
pub struct Heartbeat {
    stop: Sender<()>,
    beating: Option<JoinHandle<()>>,
}

/// What a [`Heartbeat`] shows to others.
#[derive(Debug, Clone, Copy)]
pub struct Liveness {
    /// Whether any process has the right to play.
    pub is_claimed: bool,
    /// The last beat, if there has been one.
    pub last_beat: Option<SystemTime>,
}

impl Store {
    /// Takes the right to play, unless another process has it.
    pub fn begin_heartbeat(&self) -> io::Result<Option<Heartbeat>> {
        let file = File::options().append(true).create(true).open(self.root().join(FILE))?;
        // A reader holds the lock for an instant, to see whether it is free.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Heartbeat::start(file).map(Some),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Whether a process is playing this ledger's arena.
    pub fn liveness(&self) -> Liveness {
        let file = File::open(self.root().join(FILE)).ok();
        Liveness {
            last_beat: file.as_ref().and_then(|file| file.metadata().ok()?.modified().ok()),
            is_claimed: file.is_some_and(|file| {
                matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
            }),
        }
    }
}

impl Heartbeat {
    fn start(file: File) -> io::Result<Self> {
        file.set_modified(SystemTime::now())?;
        let (stop, stopped) = mpsc::channel();
        let beat = move || {
            while stopped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
            // A child that is being started may still share the file.
            let _ = file.unlock();
        };
        Ok(Self { stop, beating: Some(thread::Builder::new().spawn(beat)?) })
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.beating.take().map(JoinHandle::join);
    }
}

impl Liveness {
    /// Whether a process has the right to play, and has beaten lately.
    pub fn is_alive(&self) -> bool {
        self.is_claimed
            && self.last_beat.is_some_and(|beat| beat.elapsed().unwrap_or_default() < SILENCE)
    }
}
