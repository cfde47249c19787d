//! The published duel of pass-or-fail units: how they are dealt, and how they decide the crown.

mod count;
mod deal;
mod verdict;

pub use count::{Count, Sums};
pub use deal::{Deal, LABEL, MAX_UNITS, Unit, deal, seed_of};
pub use verdict::{Crown, Outcome, Ruled, Tally, UnitResult, rule};
