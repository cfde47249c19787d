//! Who reigns, who is next in line, and how champions share the reward.

use serde::{Deserialize, Serialize};

/// Champions who were crowned and have not left, newest first. The first is the King.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Reign<C>(Vec<C>);

/// How a reward is divided between champions and the burn, in fractions that sum to one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Payout {
    /// The share of each seated champion, newest first.
    pub shares: Vec<f64>,
    /// The share that goes to nobody.
    pub burn: f64,
}

impl<C> Default for Reign<C> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<C> Reign<C> {
    /// The newest champion, or nothing if the throne is empty.
    pub fn king(&self) -> Option<&C> {
        self.0.first()
    }

    /// Every champion, newest first.
    pub fn line(&self) -> &[C] {
        &self.0
    }

    /// Every champion, newest first, to be changed in place.
    pub fn line_mut(&mut self) -> &mut [C] {
        &mut self.0
    }

    /// Makes `champion` the King. No more than `remembered` champions stay in line.
    pub fn crown(&mut self, champion: C, remembered: usize) {
        self.0.insert(0, champion);
        self.keep(remembered);
    }

    /// Keeps the `newest` champions, and forgets the older ones.
    pub fn keep(&mut self, newest: usize) {
        self.0.truncate(newest);
    }

    /// Vacates the throne or retires a past champion. Those behind move up.
    pub fn remove(&mut self, leaves: impl Fn(&C) -> bool) {
        self.0.retain(|champion| !leaves(champion));
    }
}

impl Payout {
    /// Divides a reward among champions, given whether each one can be paid.
    ///
    /// `split` weighs the seats, newest first. Empty seats are shared among the filled ones, but
    /// the share of a champion who cannot be paid is burned, and so is everything if there is none.
    pub fn of(split: &[f64], payable: impl IntoIterator<Item = bool>) -> Self {
        let seats: Vec<_> = split.iter().zip(payable).collect();
        let total: f64 = seats.iter().map(|(weight, _)| *weight).sum();
        if total <= 0.0 {
            return Self { shares: vec![0.0; seats.len()], burn: 1.0 };
        }
        let part = |(weight, payable): &(&f64, bool), paid| {
            if *payable == paid { *weight / total } else { 0.0 }
        };
        Self {
            shares: seats.iter().map(|seat| part(seat, true)).collect(),
            burn: seats.iter().map(|seat| part(seat, false)).sum(),
        }
    }
}

/// The part of the whole reward that nobody gets, when a lane with `lane_share` of it burns `burn` of its own.
pub fn burned(burn: f64, lane_share: f64) -> f64 {
    1.0 - lane_share + burn * lane_share
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_moves_up_and_forgets_its_oldest() {
        let mut reign = Reign::default();
        "abcd".chars().for_each(|champion| reign.crown(champion, 3));
        assert_eq!(reign.line(), ['d', 'c', 'b']);
        reign.remove(|&champion| champion == 'c');
        reign.remove(|&champion| champion == 'd');
        assert_eq!(reign.line(), ['b']);
    }

    #[test]
    fn empty_seats_are_shared_and_unpayable_ones_burn() {
        let payout = |split: &[f64], payable: &[bool]| Payout::of(split, payable.iter().copied());
        assert_eq!(
            payout(&[3.0, 1.0, 1.0], &[true; 2]),
            Payout { shares: vec![0.75, 0.25], burn: 0.0 }
        );
        assert_eq!(
            payout(&[1.0; 2], &[true, false, true]),
            Payout { shares: vec![0.5, 0.0], burn: 0.5 }
        );
        assert_eq!(payout(&[1.0; 2], &[false]), Payout { shares: vec![0.0], burn: 1.0 });
        assert_eq!(payout(&[1.0; 2], &[]), Payout { shares: vec![], burn: 1.0 });
    }
}
