//! How far ahead a challenger is, and how sure that is.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

const CONFIDENCE: f64 = 0.95;

/// The mean of paired differences between scores, with its Student's t interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Lead {
    /// The mean difference.
    pub mean: f64,
    /// The lower end of the interval, never below -1.
    pub low: f64,
    /// The upper end of the interval, never above 1.
    pub high: f64,
    /// The interval's confidence level, as a fraction of one.
    pub confidence: f64,
}

impl Lead {
    /// Estimates the lead from differences that are each from -1 to 1. It returns nothing for fewer
    /// than two.
    pub fn of(differences: &[f64]) -> Option<Self> {
        let count = differences.len() as f64;
        let mean = differences.iter().sum::<f64>() / count;
        let variance =
            differences.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Self::around(mean, (variance / count).sqrt(), count)
    }

    /// The interval of a `mean` of `count` differences, which has this standard error.
    pub fn around(mean: f64, standard_error: f64, count: f64) -> Option<Self> {
        let reach = quantile(count, (1.0 + CONFIDENCE) / 2.0)? * standard_error;
        Some(Self {
            mean,
            low: (mean - reach).max(-1.0),
            high: (mean + reach).min(1.0),
            confidence: CONFIDENCE,
        })
    }

    /// Estimates a mean from samples that were drawn until this very interval was narrow enough.
    ///
    /// Such a rule stops early when the samples happen to agree, so Student's interval would miss too
    /// often. Here the sample that is furthest from the mean counts twice in the variance. Every sample
    /// is within `range`, which is also the interval for fewer than two.
    pub fn of_sequential(samples: &[f64], range: RangeInclusive<f64>) -> Self {
        let count = samples.len() as f64;
        // Adding zero turns an empty sum's negative zero into zero.
        let mean = samples.iter().sum::<f64>() / count.max(1.0) + 0.0;
        let squares = || samples.iter().map(|each| (each - mean).powi(2));
        let variance = (squares().sum::<f64>() + squares().fold(0.0, f64::max)) / (count - 1.0);
        let reach = quantile(count, (1.0 + CONFIDENCE) / 2.0)
            .map_or(f64::INFINITY, |quantile| quantile * (variance / count).sqrt());
        Self {
            mean,
            low: (mean - reach).max(*range.start()),
            high: (mean + reach).min(*range.end()),
            confidence: CONFIDENCE,
        }
    }

    /// How far the interval reaches from the mean, on its longer side.
    pub fn margin(&self) -> f64 {
        (self.high - self.mean).max(self.mean - self.low)
    }
}

/// Student's t, for a mean of `count` differences.
pub(crate) fn quantile(count: f64, probability: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(probability))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::deal::Dealer;

    #[test]
    fn the_interval_is_students() {
        // The standard error is 0.1 / sqrt(3), and t with two degrees of freedom is 4.3027.
        let lead = Lead::of(&[0.1, 0.2, 0.3]).unwrap();
        assert!(
            (lead.low + 0.048_414).abs() < 1e-5 && (lead.high - 0.448_414).abs() < 1e-5,
            "{lead:?}"
        );
        assert_eq!(Lead::of(&[0.5]), None);
    }

    #[test]
    fn stopping_once_it_is_narrow_leaves_an_interval_that_covers() {
        let mut dealer = Dealer::new(&["coverage"]);
        // A sum of twelve uniform draws is nearly normal, and the cube of one is skewed.
        for (scale, is_skewed) in [(0.03, false), (0.1, false), (0.2, false), (0.3, true)] {
            let mut uniform = || dealer.below(1 << 20) as f64 / f64::from(1 << 20);
            let mut draw = || match is_skewed {
                true => scale * (uniform().powi(3) - 0.25),
                false => scale * ((0..12).map(|_| uniform()).sum::<f64>() - 6.0),
            };
            let mut covers = || {
                let mut samples = Vec::from_iter((0..8).map(|_| draw()));
                loop {
                    let lead = Lead::of_sequential(&samples, -1.0..=1.0);
                    if lead.margin() <= 0.05 {
                        return (lead.low..=lead.high).contains(&0.0);
                    }
                    samples.push(draw());
                }
            };
            let covered = (0..1000).filter(|_| covers()).count();
            let least = if is_skewed { 880 } else { 930 };
            assert!((least..=985).contains(&covered), "{scale}: {covered}");
        }
    }
}
