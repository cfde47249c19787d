//! The loop over a duel's rounds, which plays later ones on slots that would otherwise stand idle.
//!
//! Results are handed over in dealt order, and those after a stop are never seen. So a verdict does
//! not depend on how many slots there are, or on what finished first.

use std::collections::VecDeque;
use std::ops::Range;
use std::pin::pin;

use dethrone_lane::Dealing;
use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;

use crate::Engine;

const MAX_ROUNDS_AT_ONCE: usize = 32;

impl Engine<'_> {
    /// Plays rounds and records each in turn, until no more can count.
    ///
    /// `rounds` are the numbers that can still count, from 1. `play` is given each number. `record` is
    /// given each result, and says how many more rounds can count after it. `dealing` is of any of them.
    /// Dropping the future stops the rounds that are under way.
    pub async fn play_rounds<F: Future, E>(
        &self,
        dealing: &Dealing,
        rounds: Range<usize>,
        play: impl Fn(usize) -> F,
        mut record: impl AsyncFnMut(F::Output) -> Result<usize, E>,
    ) -> Result<(), E> {
        let jobs_in_a_round = self.runner.referee().deal_any(dealing).jobs.len().max(1);
        let mut started = FuturesOrdered::new();
        let mut finished = VecDeque::new();
        let mut next_number = rounds.start;
        let mut left = rounds.len();
        while left > 0 {
            let wanted = match self.executor.slots() {
                0 | 1 => 1,
                slots => slots.div_ceil(jobs_in_a_round) + 1,
            };
            while started.len() + finished.len() < wanted.min(left).min(MAX_ROUNDS_AT_ONCE) {
                started.push_back(play(next_number));
                next_number += 1;
            }
            let round = match finished.pop_front() {
                Some(round) => round,
                None => started.next().await.expect("a round has just been started"),
            };
            // Later rounds go on while a record waits, so that no entry's clock runs out unattended.
            let mut recording = pin!(record(round));
            left = loop {
                tokio::select! {
                    biased;
                    left = &mut recording => break left?,
                    Some(round) = started.next() => finished.push_back(round),
                }
            };
        }
        Ok(())
    }
}
