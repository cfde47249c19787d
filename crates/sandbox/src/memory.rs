//! Keeps a server's processes, taken together, within its share of the machine's memory.
//!
//! Reserving every process's full limit would let only a few run at once, though nearly all stay
//! small. So a process starts with little and reserves more as it grows. One that cannot is
//! stopped as [`Stop::Crowded`](crate::Stop::Crowded), to be run again with its full limit.

use std::fs;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Share;

const SMALL_MIB: u32 = 32;

/// Assumed where the system does not say.
const UNKNOWN_MIB: u64 = 4096;

/// How much memory is set aside before a process starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reservation {
    /// A little, which grows as the process does. Such a process can be crowded out.
    Small,
    /// Its whole limit. Such a process is never crowded out.
    Full,
}

/// One permit is one MiB.
#[derive(Debug)]
pub(crate) struct Budget {
    free: Arc<Semaphore>,
    limit_mib: u32,
}

#[derive(Debug)]
pub(crate) struct Held {
    permits: OwnedSemaphorePermit,
    limit_mib: u32,
}

impl Budget {
    pub fn of_machine(share: Share, limit_mib: u32) -> Self {
        // A fifth is left for the supervisor and for growth between two looks.
        Self::new(available_mib() * 4 / 5 / share.of as u64, limit_mib)
    }

    fn new(total_mib: u64, limit_mib: u32) -> Self {
        Self { free: Arc::new(Semaphore::new(total_mib.max(limit_mib.into()) as usize)), limit_mib }
    }

    /// Waits until the memory is free.
    pub async fn reserve(&self, reservation: Reservation) -> std::io::Result<Held> {
        let mib = match reservation {
            Reservation::Small => SMALL_MIB.min(self.limit_mib),
            Reservation::Full => self.limit_mib,
        };
        let permits = self.free.clone().acquire_many_owned(mib).await;
        Ok(Held { permits: permits.map_err(std::io::Error::other)?, limit_mib: self.limit_mib })
    }
}

impl Held {
    /// Whether the reservation covers, or can be grown to cover, `resident_mib`.
    pub fn cover(&mut self, resident_mib: u64) -> bool {
        let needed = resident_mib.min(self.limit_mib.into()) as u32;
        let missing = needed.saturating_sub(self.permits.num_permits() as u32);
        let more = self.permits.semaphore().clone().try_acquire_many_owned(missing);
        more.map(|more| self.permits.merge(more)).is_ok()
    }
}

/// The least of what the kernel and a container's control group have to give.
fn available_mib() -> u64 {
    let number_after = |path: &str, label: &str| {
        let text = fs::read_to_string(path).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let machine = number_after("/proc/meminfo", "MemAvailable:").map(|kib| kib >> 10);
    let container = number_after("/sys/fs/cgroup/memory.max", "").map(|bytes| bytes >> 20);
    machine.into_iter().chain(container).min().unwrap_or(UNKNOWN_MIB)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn growth_stops_at_the_budget_and_a_full_reservation_never_does() {
        let budget = Budget::new(150, 100);
        let mut full = budget.reserve(Reservation::Full).await.unwrap();
        let mut small = budget.reserve(Reservation::Small).await.unwrap();
        assert!(small.cover(50));
        assert!(!small.cover(51));
        assert!(full.cover(5000));
        drop(full);
        assert!(small.cover(100));
    }
}
