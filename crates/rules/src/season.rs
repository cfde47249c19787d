//! A season's standings: who cleared the rule, and in what order they are paid.

use serde::{Deserialize, Serialize};

/// As many as can have a share.
const MOST_PLACES: usize = 100;

/// The ranking of a season's winners. `W` is whatever identifies a winning entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Season<W> {
    /// Of the benchmark that the standings are on.
    version: u64,
    terms: String,
    /// The last to win comes first, and then the others by score. Nobody is there twice.
    places: Vec<Place<W>>,
}

/// One contributor's latest win in a season.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Place<W> {
    /// Who won. Names that differ only in ASCII case are the same contributor.
    pub contributor: String,
    /// The winning entry's score.
    pub score: f64,
    /// The entry that won.
    pub winner: W,
}

impl<W> Default for Season<W> {
    fn default() -> Self {
        Self { version: 0, terms: String::new(), places: Vec::new() }
    }
}

impl<W> Season<W> {
    /// Puts `win` in first place, and drops its contributor's earlier place.
    ///
    /// Only scores on the highest version of a benchmark are compared, and of those only the ones
    /// under the latest terms.
    pub fn add(&mut self, version: u64, terms: &str, win: Place<W>) {
        if version < self.version {
            return;
        } else if (version, terms) != (self.version, &self.terms) {
            *self = Self { version, terms: terms.into(), places: Vec::new() };
        }
        self.places.retain(|place| !place.contributor.eq_ignore_ascii_case(&win.contributor));
        // The sort is stable, so a tie goes to whoever is listed first, which the last holder is not.
        let last_holder = usize::from(!self.places.is_empty());
        self.places.rotate_left(last_holder);
        self.places.sort_by(|a, b| b.score.total_cmp(&a.score));
        self.places.insert(0, win);
        self.places.truncate(MOST_PLACES);
    }

    /// Drops each place whose winner `leaves` selects. Those behind move up.
    pub fn remove(&mut self, leaves: impl Fn(&W) -> bool) {
        self.places.retain(|place| !leaves(&place.winner));
    }

    /// The version of the benchmark that the standings are on.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Each paid place with its part of the prize. A place that nobody has earned is not paid.
    pub fn shares<'a>(&'a self, split: &'a [f64]) -> impl Iterator<Item = (&'a Place<W>, f64)> {
        let whole: f64 = split.iter().sum();
        self.places.iter().zip(split.iter().map(move |weight| weight / whole))
    }
}

/// How a lane's winners go into a product. Code never ships without a recorded approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Promotion {
    /// Whether a winner that is only data ships with its verdict.
    pub data_ships_itself: bool,
    /// The benchmark's version. A season compares only scores of the highest.
    pub bench_version: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paid(wins: &[(u64, &str, f64)]) -> Vec<(String, f64)> {
        let mut season = Season::default();
        for &(version, name, score) in wins {
            season.add(version, "terms", Place { contributor: name.into(), score, winner: () });
        }
        let shares = season.shares(&[65.0, 14.0, 10.0, 7.0, 4.0]);
        shares.map(|(place, share)| (place.contributor.clone(), share)).collect()
    }

    #[test]
    fn the_holder_is_first_and_four_others_follow_by_score() {
        let wins =
            [("a", 0.5), ("b", 0.9), ("c", 0.6), ("d", 0.6), ("e", 0.8), ("B", 0.7), ("f", 0.55)];
        let expected = [("f", 0.65), ("e", 0.14), ("B", 0.1), ("c", 0.07), ("d", 0.04)];
        assert_eq!(
            paid(&wins.map(|(name, score)| (1, name, score))),
            expected.map(|(name, share)| (name.to_owned(), share))
        );
    }

    #[test]
    fn only_the_highest_version_is_compared() {
        assert_eq!(paid(&[(1, "a", 0.9), (2, "b", 0.4), (1, "c", 0.99)]), [("b".to_owned(), 0.65)]);
    }
}
