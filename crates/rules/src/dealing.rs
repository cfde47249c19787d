//! All that one round's deal depends on, besides the contest's own materials.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use crate::ids::round_seed;

/// Which round is to be dealt, and on what terms.
#[derive(Debug, Clone)]
pub struct Dealing {
    /// What all of the duel's rounds are dealt from.
    pub duel_seed: String,
    /// The round's number, from 1.
    pub round: usize,
    /// Whether the duel's rule needs every task judged.
    pub judges_all: bool,
    /// The ids of the questions whose evidence was public before the duel began.
    pub exposed: Arc<HashSet<String>>,
}

/// How many questions a contest has that can be dealt only once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Supply {
    /// How many have no public evidence.
    pub left: usize,
    /// How many there are in all.
    pub total: usize,
    /// How many a round deals.
    pub in_a_round: usize,
}

impl Dealing {
    /// The one round that `seed` deals, outside any arena.
    pub fn alone(seed: &str) -> Self {
        Self { duel_seed: seed.into(), round: 1, judges_all: false, exposed: Arc::default() }
    }

    /// The same duel's round with this number.
    pub fn of_round(&self, round: usize) -> Self {
        Self { round, ..self.clone() }
    }

    /// The round's own seed.
    pub fn seed(&self) -> String {
        round_seed(&self.duel_seed, self.round)
    }
}

impl Supply {
    /// Whether a duel that began with this supply can deal the round with this number.
    ///
    /// One that has all of the questions may go through them again, since its entries were frozen before any
    /// was public. Going through a remainder again would prove a lead on that remainder alone.
    pub fn covers(&self, round: usize) -> bool {
        self.left == self.total || round.saturating_mul(self.in_a_round) <= self.left
    }
}
