//! The rules that compare means over a fixed number of units.

use statrs::distribution::{Binomial, DiscreteCDF};

use super::{Decision, Pair, Reason, TOLERANCE, Verdict, higher};
use crate::units::Tally;

/// The `higher` rule's decision on the `means` of that many `rounds`.
pub(super) fn decide_higher(rounds: u32, means: Pair) -> Decision {
    // The order of a sum can leave equal means a hair apart.
    let is_tie = rounds > 1 && means.lead() <= TOLERANCE;
    let wins = !is_tie && higher(means.king, means.challenger) == Verdict::Dethroned;
    let reason = if wins { Reason::Higher } else { Reason::NotHigher };
    Decision { lead: Some(means.lead()), ..Decision::new(Some(reason), rounds) }
}

/// The `margin` rule's decision. `test` is the tally for its sign test, and that test's alpha.
pub(super) fn decide_margin(
    rounds: u32,
    means: Pair,
    margin: f64,
    test: Option<(Tally, f64)>,
) -> Decision {
    let test = test.map(|(tally, alpha)| (sign_test(tally), alpha));
    Decision {
        lead: Some(means.lead()),
        p_value: test.map(|(p_value, _)| p_value),
        ..Decision::new(Some(by_margin(means, margin, test)), rounds)
    }
}

/// `test` is the sign test's p-value and its alpha.
pub(crate) fn by_margin(means: Pair, margin: f64, test: Option<(f64, f64)>) -> Reason {
    if means.challenger < means.king + margin - TOLERANCE {
        Reason::ShortOfMargin
    } else if test.is_some_and(|(p_value, alpha)| p_value > alpha + TOLERANCE) {
        Reason::NotSignificant
    } else {
        Reason::MarginMet
    }
}

/// The chance of at least this many wins, if every unit that is not tied were a fair toss.
pub(crate) fn sign_test(Tally { wins, losses, .. }: Tally) -> f64 {
    let tosses = Binomial::new(0.5, (wins + losses) as u64).ok();
    tosses.zip((wins as u64).checked_sub(1)).map_or(1.0, |(tosses, fewer)| tosses.sf(fewer))
}
