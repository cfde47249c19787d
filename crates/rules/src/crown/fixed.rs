//! The rules that play a fixed number of units.

use statrs::distribution::{Binomial, DiscreteCDF};

use super::{Decision, Pair, Reason, Rule, TOLERANCE, Verdict, higher};
use crate::lead;
use crate::units::{Count, Tally};

pub(super) fn decide(rule: &Rule, pairs: &[Pair]) -> Decision {
    let units = pairs.len() as u32;
    let Some(means) = Pair::mean(pairs).filter(|_| units == rule.most_units()) else {
        return Decision::new(None, units);
    };
    let (mut p_value, mut band) = (None, None);
    let reason = match *rule {
        Rule::Margin { margin, alpha, .. } => {
            p_value =
                alpha.map(|_| sign_test(pairs.iter().map(|pair| Some(pair.outcome())).collect()));
            by_margin(means, margin, p_value.zip(alpha))
        }
        Rule::Band { margin, alpha, z, .. } => {
            let mut count = Count::default();
            pairs.iter().for_each(|pair| count.push("", Some(*pair)));
            let (reason, needed) = by_band(means, &count, margin, alpha, z);
            band = Some(needed);
            reason
        }
        // The order of a sum can leave equal means a hair apart.
        _ if units > 1 && means.lead() <= TOLERANCE => Reason::NotHigher,
        _ if higher(means.king, means.challenger) == Verdict::Dethroned => Reason::Higher,
        _ => Reason::NotHigher,
    };
    Decision { lead: Some(means.lead()), p_value, band, ..Decision::new(Some(reason), units) }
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

/// With the lead that was needed. One unit shows no spread, so it can prove nothing short of a sweep.
pub(super) fn by_band(
    means: Pair,
    count: &Count,
    margin: f64,
    alpha: f64,
    z: Option<f64>,
) -> (Reason, f64) {
    let errors = z.or_else(|| lead::quantile(count.mean_lead().0, 1.0 - alpha));
    let needed = errors
        .zip(count.standard_error())
        .map_or(1.0, |(errors, error)| errors * error)
        .max(margin);
    (
        if means.lead() >= needed - TOLERANCE { Reason::BandCleared } else { Reason::WithinBand },
        needed,
    )
}

/// The chance of at least this many wins, if every unit that is not tied were a fair toss.
pub(crate) fn sign_test(Tally { wins, losses, .. }: Tally) -> f64 {
    let tosses = Binomial::new(0.5, (wins + losses) as u64).ok();
    tosses.zip((wins as u64).checked_sub(1)).map_or(1.0, |(tosses, fewer)| tosses.sf(fewer))
}
