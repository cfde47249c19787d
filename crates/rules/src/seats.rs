//! The reign of a lane that scores everyone each epoch: a King and its ex-kings, in equal seats.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::reign::{Payout, Reign};

const MAX_SEATS: usize = 100;

/// A lead that only rounding could make is none.
const ROUNDING: f64 = 1e-12;

/// How many missed epochs in a row lose a seat. As many epochs in a row can be excused.
pub const MISSES: u32 = 3;

/// The rules for seats: how many there are, and what lead takes the crown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Seating {
    /// How many seats there are, the King's among them.
    pub chain_size: usize,
    /// The lead that dethrones a fresh King. It decays to `eps_floor`, over about `tau` epochs.
    pub eps0: f64,
    /// The lead that is still needed against a King who has reigned for long.
    pub eps_floor: f64,
    /// The time constant of the margin's decay, in epochs.
    pub tau: f64,
    /// How the margin falls from `eps0` to `eps_floor`.
    pub eps_curve: Curve,
}

/// How the lead that dethrones a King falls as the King ages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Curve {
    /// The part of the margin above the floor decays exponentially.
    Blended,
    /// The whole margin decays exponentially, and stops at the floor.
    Clamped,
}

/// One miner's score in an epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Candidate {
    /// The miner's public key on the chain.
    pub hotkey: String,
    /// The block in which it committed its entry. The earlier commit wins a tie.
    pub commit_block: u64,
    /// What it scored. Higher is better.
    pub score: f64,
    /// Whether it gave no proof this epoch. If so, its score only defends a crown that it already
    /// holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub absent: bool,
}

/// What one epoch found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attendance {
    /// The miners who have a score.
    pub candidates: Vec<Candidate>,
    /// The hotkeys that were absent through no fault of their own.
    pub excused: Vec<String>,
    /// The hotkeys that were caught cheating. They are unseated at once.
    pub expelled: Vec<String>,
}

/// A King or an ex-king who has a seat.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    /// The miner's public key on the chain.
    pub hotkey: String,
    commit_block: u64,
    /// Its latest score.
    pub score: f64,
    /// Epochs since its coronation.
    age: u32,
    misses: u32,
    excuses: u32,
    is_present: bool,
    is_excused: bool,
}

/// Who is seated. [`Seats::settle`] carries it from one epoch to the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Seats {
    holders: Reign<Holder>,
    /// An ex-king does not inherit the throne of an evicted King.
    has_king: bool,
}

/// Who reigns and who is paid after an epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settled {
    /// The King's hotkey, or nothing if the throne is empty.
    pub king: Option<String>,
    /// The hotkeys in the filled seats, the King's first.
    pub slots: Vec<String>,
    /// The share of the reward for each hotkey that is paid.
    pub weights: BTreeMap<String, f64>,
    /// The share that goes to nobody.
    pub burn: f64,
    /// Whether a new King was crowned in this epoch.
    pub coronation: bool,
}

impl Default for Seating {
    fn default() -> Self {
        Self { chain_size: 5, eps0: 0.02, eps_floor: 0.002, tau: 8.0, eps_curve: Curve::Blended }
    }
}

/// Why a [`Seating`] cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SeatingError {
    /// There are no seats, or too many.
    #[error("chain_size must be from 1 to {MAX_SEATS}")]
    ChainSize,
    /// A margin is not a share of the score.
    #[error("eps0 and eps_floor must be from 0 to 1")]
    Margin,
    /// The margin would not decay.
    #[error("tau must be over 0")]
    Tau,
}

impl Seating {
    /// Checks that every setting is in range.
    pub fn check(&self) -> Result<(), SeatingError> {
        if !(1..=MAX_SEATS).contains(&self.chain_size) {
            Err(SeatingError::ChainSize)
        } else if ![self.eps0, self.eps_floor].iter().all(|eps| (0.0..=1.0).contains(eps)) {
            Err(SeatingError::Margin)
        } else if !(self.tau > 0.0 && self.tau.is_finite()) {
            Err(SeatingError::Tau)
        } else {
            Ok(())
        }
    }

    /// The lead that dethrones a King of this age.
    pub fn margin(&self, age: u32) -> f64 {
        // The platform's own `exp` may differ in its last bit from one validator to the next.
        let left = libm::exp(-f64::from(age) / self.tau);
        match self.eps_curve {
            Curve::Blended => self.eps_floor + (self.eps0 - self.eps_floor) * left,
            Curve::Clamped => self.eps_floor.max(self.eps0 * left),
        }
    }
}

impl std::fmt::Display for Seating {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { chain_size, eps0, eps_floor, .. } = self;
        write!(
            formatter,
            "{chain_size} equal seats, in which the crown takes a lead of {eps0}, \
             falling to {eps_floor} as the King ages"
        )
    }
}

impl Attendance {
    /// The best candidate who is present: by highest score, then earliest commit, then first name.
    pub fn best(&self) -> Option<&Candidate> {
        self.candidates.iter().filter(|each| !each.absent).min_by(|a, b| {
            let earlier = (a.commit_block, &a.hotkey).cmp(&(b.commit_block, &b.hotkey));
            b.score.partial_cmp(&a.score).map_or(earlier, |higher| higher.then(earlier))
        })
    }

    /// Leaves out everyone who can make no difference to `seats`.
    pub fn narrow_to(&mut self, seats: &Seats) {
        let best = self.best().map(|best| best.hotkey.clone());
        let is_seated = |hotkey: &String| seats.holders().iter().any(|seat| seat.hotkey == *hotkey);
        self.candidates
            .retain(|each| is_seated(&each.hotkey) || Some(&each.hotkey) == best.as_ref());
        self.excused.retain(is_seated);
        self.expelled.retain(is_seated);
    }
}

impl Seats {
    /// The King, or nothing if the throne is empty.
    pub fn king(&self) -> Option<&Holder> {
        self.holders.king().filter(|_| self.has_king)
    }

    /// Everyone who has a seat, the most recently crowned first.
    pub fn holders(&self) -> &[Holder] {
        self.holders.line()
    }

    /// The King that this epoch's challengers must beat, unless it loses its seat first.
    pub fn defender(&self, attendance: &Attendance) -> Option<Holder> {
        let mut seats = self.clone();
        seats.call_the_roll(attendance);
        seats.king().cloned()
    }

    /// Applies one epoch, and returns who reigns and who is paid after it.
    ///
    /// Holders who are expelled or have missed too many epochs leave first. The best candidate is
    /// then crowned if it beats the King, or if there is none.
    pub fn settle(&mut self, seating: &Seating, attendance: &Attendance) -> Settled {
        let before = self.king().map(|king| king.hotkey.clone());
        self.call_the_roll(attendance);
        let wins = |best: &&Candidate| self.king().is_none_or(|king| king.falls_to(best, seating));
        if let Some(winner) = attendance.best().filter(wins) {
            self.holders.crown(Holder::crowned(winner), seating.chain_size);
            self.holders.remove(|seat| seat.hotkey == winner.hotkey && seat.age > 0);
            self.has_king = true;
        }
        self.holders.keep(seating.chain_size);
        let (king, (shares, burn)) = (self.king().map(|king| king.hotkey.clone()), self.shares());
        let paid = shares.iter().filter(|(_, share)| *share > 0.0);
        Settled {
            coronation: king.is_some() && king != before,
            king,
            slots: self.holders().iter().map(|seat| seat.hotkey.clone()).collect(),
            weights: paid.map(|(seat, share)| (seat.hotkey.clone(), *share)).collect(),
            burn,
        }
    }

    /// Each seat with its share, and what is burned. Only those who were present are paid.
    pub fn shares(&self) -> (Vec<(&Holder, f64)>, f64) {
        let split: Vec<_> = self.holders().iter().map(|seat| f64::from(seat.is_present)).collect();
        let Payout { shares, burn } = Payout::of(&split, split.iter().map(|_| true));
        (self.holders().iter().zip(shares).collect(), burn + 0.0)
    }

    fn call_the_roll(&mut self, attendance: &Attendance) {
        self.holders.line_mut().iter_mut().for_each(|seat| seat.attend(attendance));
        let leaves =
            |seat: &Holder| seat.misses >= MISSES || attendance.expelled.contains(&seat.hotkey);
        self.has_king &= !self.holders.king().is_some_and(leaves);
        self.holders.remove(leaves);
    }
}

impl Holder {
    fn crowned(Candidate { hotkey, commit_block, score, .. }: &Candidate) -> Self {
        Self {
            hotkey: hotkey.clone(),
            commit_block: *commit_block,
            score: *score,
            age: 0,
            misses: 0,
            excuses: 0,
            is_present: true,
            is_excused: false,
        }
    }

    fn attend(&mut self, attendance: &Attendance) {
        let found = attendance.candidates.iter().find(|each| each.hotkey == self.hotkey);
        if let Some(found) = found {
            (self.score, self.commit_block) = (found.score, found.commit_block);
        }
        self.age = self.age.saturating_add(1);
        self.is_present = found.is_some_and(|found| !found.absent);
        self.is_excused =
            !self.is_present && self.excuses < MISSES && attendance.excused.contains(&self.hotkey);
        match (self.is_present, self.is_excused) {
            (true, _) => (self.misses, self.excuses) = (0, 0),
            (_, true) => self.excuses += 1,
            _ => self.misses += 1,
        }
    }

    /// An outage moves no crown.
    fn falls_to(&self, rival: &Candidate, seating: &Seating) -> bool {
        let leads = rival.score > self.score + seating.margin(self.age) + ROUNDING;
        let ties_earlier = rival.score == self.score && rival.commit_block < self.commit_block;
        rival.hotkey != self.hotkey && !self.is_excused && (leads || ties_earlier)
    }
}
