//! When to try again, and when to give up.

use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep, timeout_at};

use crate::TransportError;

/// A policy for trying an operation again: how often, how soon, and for how long.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Retry {
    /// The most attempts to make, counting the first.
    pub attempts: u32,
    /// The wait after the first failure. It doubles after each attempt, and is lengthened by up to
    /// a quarter at random.
    pub first_wait: Duration,
    /// The time limit on one attempt.
    pub attempt_time: Duration,
    /// The time limit on all attempts and waits together.
    pub total_time: Duration,
}

/// The error of a failed attempt, which says whether and when to try again.
pub trait Retryable {
    /// Returns the error for an attempt that ran out of time.
    fn timed_out() -> Self;

    /// The least wait before another attempt, or nothing if another cannot help.
    fn least_wait(&self) -> Option<Duration>;

    /// Whether the service only has no free slot just now. That uses up no attempt: it is asked
    /// again after each [`Retry::first_wait`], for as long as time is left.
    fn is_busy(&self) -> bool {
        false
    }
}

impl Retryable for TransportError {
    fn timed_out() -> Self {
        Self::TimedOut
    }

    fn least_wait(&self) -> Option<Duration> {
        Some(Duration::ZERO)
    }
}

impl Retry {
    /// Three attempts within a minute, for a service whose calls are free and quick.
    pub const BRIEF: Self = Self {
        attempts: 3,
        first_wait: Duration::from_secs(1),
        attempt_time: Duration::from_secs(30),
        total_time: Duration::from_secs(60),
    };

    /// Calls `attempt` until it succeeds or the policy gives up, and returns the first success or
    /// the last error.
    pub async fn run<T, E: Retryable, F: Future<Output = Result<T, E>>>(
        &self,
        mut attempt: impl FnMut() -> F,
    ) -> Result<T, E> {
        let deadline = Instant::now() + self.total_time;
        let mut left = self.attempts;
        let mut backoff = self.first_wait;
        loop {
            let limit = deadline.min(Instant::now() + self.attempt_time);
            let setback = match timeout_at(limit, attempt()).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(setback)) => setback,
                Err(_) => E::timed_out(),
            };
            if setback.is_busy() && self.first_wait < deadline - Instant::now() {
                sleep(self.first_wait).await;
                continue;
            }
            left = left.saturating_sub(1);
            let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
            match setback.least_wait().map(|least| least.max(backoff.mul_f64(1.0 + jitter))) {
                Some(wait) if left > 0 && wait < deadline - Instant::now() => sleep(wait).await,
                _ => return Err(setback),
            }
            backoff *= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const RETRY: Retry = Retry {
        attempts: 3,
        first_wait: SECOND,
        attempt_time: Duration::from_secs(20),
        total_time: Duration::from_secs(30),
    };

    impl Retryable for Option<u32> {
        fn timed_out() -> Self {
            Some(0)
        }

        fn least_wait(&self) -> Option<Duration> {
            self.map(|seconds| SECOND * seconds)
        }
    }

    /// Attempts made and whole seconds spent, on a paused clock, if each takes `seconds` to fail.
    async fn failing(seconds: u32, setback: Option<u32>) -> (u32, u64) {
        let start = Instant::now();
        let mut made = 0;
        let attempt = || {
            made += 1;
            async {
                sleep(SECOND * seconds).await;
                Err::<(), _>(setback)
            }
        };
        assert!(RETRY.run(attempt).await.is_err());
        (made, start.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn waits_double_honour_the_server_and_fit_the_deadline() {
        assert_eq!(failing(0, None).await, (1, 0));
        assert_eq!(failing(0, Some(0)).await, (3, 3));
        assert_eq!(failing(0, Some(10)).await, (3, 20));
        assert_eq!(failing(0, Some(u32::MAX)).await, (1, 0));
        assert_eq!(failing(999, None).await, (2, 30));
    }
}
