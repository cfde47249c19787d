//! How far ahead a challenger is, and how sure that is.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

const CONFIDENCE: f64 = 0.95;

/// The mean of paired differences between scores, with its Student's t interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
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
        let reach = reach(differences, (1.0 + CONFIDENCE) / 2.0)?;
        let mean = differences.iter().sum::<f64>() / differences.len() as f64;
        Some(Self {
            mean,
            low: (mean - reach).max(-1.0),
            high: (mean + reach).min(1.0),
            confidence: CONFIDENCE,
        })
    }
}

/// The standard error of the mean, times Student's t at `probability`. Nothing for fewer than two.
fn reach(differences: &[f64], probability: f64) -> Option<f64> {
    let count = differences.len() as f64;
    let quantile = quantile(count, probability)?;
    let mean = differences.iter().sum::<f64>() / count;
    let variance =
        differences.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / (count - 1.0);
    Some(quantile * (variance / count).sqrt())
}

/// Student's t, for a mean of `count` differences.
pub(crate) fn quantile(count: f64, probability: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(probability))
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
