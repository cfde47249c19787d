//! The watch on one process's threads and memory. It goes on whatever the supervisor is doing.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{Instant, sleep_until};

use crate::memory::Held;

/// How often threads and memory are counted. No resource limit counts one process's threads.
const WATCH_PERIOD: Duration = Duration::from_millis(50);

/// Kills a process that goes past its threads, or past the memory that is free for it.
#[derive(Debug)]
pub(crate) struct Watchdog(Arc<Mutex<Watched>>);

/// Why a watchdog killed its process.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Excess {
    Threads,
    Memory,
}

#[derive(Debug)]
struct Watched {
    /// Nothing once the process is being reaped, after which its id may be another's.
    pid: Option<Pid>,
    /// `/proc/PID/stat`, where the system has it.
    stat: Option<File>,
    most_threads: u64,
    memory: Held,
    excess: Option<Excess>,
}

impl Watchdog {
    /// Starts to watch, until this is dropped.
    pub fn start(pid: Pid, most_threads: u64, memory: Held) -> Self {
        let watched = Arc::new(Mutex::new(Watched {
            pid: Some(pid),
            stat: None,
            most_threads,
            memory,
            excess: None,
        }));
        let weak = Arc::downgrade(&watched);
        tokio::spawn(async move {
            loop {
                sleep_until(next_look(Instant::now())).await;
                if weak.upgrade().is_none_or(|watched| Self(watched).look().is_err()) {
                    break;
                }
            }
        });
        Self(watched)
    }

    /// Opens what it reads. The process is already its to kill if that fails.
    pub fn open_stat(&self, pid: Pid) -> io::Result<()> {
        if cfg!(target_os = "linux") {
            self.watched().stat = Some(File::open(format!("/proc/{}/stat", pid.as_raw_nonzero()))?);
        }
        Ok(())
    }

    /// Looks at the process now. The error is why it has been killed, now or earlier.
    pub fn look(&self) -> Result<(), Excess> {
        let mut watched = self.watched();
        if let (None, Some(pid)) = (watched.excess, watched.pid)
            && let Some((threads, resident_pages)) = watched.stat.as_ref().and_then(read_usage)
        {
            let resident_mib = (resident_pages * rustix::param::page_size() as u64) >> 20;
            if threads > watched.most_threads {
                watched.excess = Some(Excess::Threads);
            } else if !watched.memory.cover(resident_mib) {
                watched.excess = Some(Excess::Memory);
            }
            if watched.excess.is_some() {
                let _ = kill_process(pid, Signal::KILL);
            }
        }
        watched.excess.map_or(Ok(()), Err)
    }

    /// Kills the process, and returns its id for reaping unless that has been done.
    pub fn kill(&self) -> Option<Pid> {
        let pid = self.watched().pid.take()?;
        let _ = kill_process(pid, Signal::KILL);
        Some(pid)
    }

    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// All processes are looked at on the same beat, so that the supervisor wakes once for them all.
fn next_look(now: Instant) -> Instant {
    static FIRST_BEAT: OnceLock<Instant> = OnceLock::new();
    let since_first = now - *FIRST_BEAT.get_or_init(|| now);
    now + WATCH_PERIOD
        - Duration::from_nanos((since_first.as_nanos() % WATCH_PERIOD.as_nanos()) as u64)
}

/// Fields 20 and 24 of `proc_pid_stat(5)`: threads and resident pages.
fn read_usage(stat: &File) -> Option<(u64, u64)> {
    let mut buffer = [0; 1024];
    let length = stat.read_at(&mut buffer, 0).ok()?;
    let after_name = buffer[..length].rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
    Some((fields.nth(17)?.parse().ok()?, fields.nth(3)?.parse().ok()?))
}
