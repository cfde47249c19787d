//! Playing later rounds on slots that would otherwise stand idle.
//!
//! Results are handed over in dealt order, and those after a stop are never seen. So a verdict does
//! not depend on how many slots there are, or on what finished first.

use std::collections::VecDeque;
use std::pin::pin;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;

use crate::Lane;

const MOST_AT_ONCE: usize = 32;

/// Dropping it stops the rounds that are under way.
pub struct Ahead<S, R: Future> {
    start: S,
    next: usize,
    jobs_in_a_round: usize,
    started: FuturesOrdered<R>,
    /// Rounds that ended during [`Ahead::alongside`], oldest first.
    finished: VecDeque<R::Output>,
}

impl<S: FnMut(usize) -> R, R: Future> Ahead<S, R> {
    /// `start` is given each round's number, from `first` on.
    pub fn new(lane: &impl Lane, first: usize, start: S) -> Self {
        let jobs_in_a_round = lane.deal("").jobs.len().max(1);
        Self {
            start,
            next: first,
            jobs_in_a_round,
            started: FuturesOrdered::new(),
            finished: VecDeque::new(),
        }
    }

    /// The next round, of at most `left` that can still count.
    pub async fn next(&mut self, lane: &impl Lane, left: usize) -> R::Output {
        if let Some(round) = self.finished.pop_front() {
            return round;
        }
        let wanted = match lane.slots() {
            0 | 1 => 1,
            slots => slots.div_ceil(self.jobs_in_a_round) + 1,
        };
        while self.started.len() < wanted.min(left).clamp(1, MOST_AT_ONCE) {
            self.started.push_back((self.start)(self.next));
            self.next += 1;
        }
        self.started.next().await.expect("a round has just been started")
    }

    /// Awaits `work` while the rounds that have started go on, so that no entry's clock runs out
    /// for want of attention.
    pub async fn alongside<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                done = &mut work => return done,
                Some(round) = self.started.next() => self.finished.push_back(round),
            }
        }
    }
}
