//! Shares of a reward as a chain takes them.

use std::collections::BTreeMap;

/// Turns shares into the 16-bit weights that a chain takes.
///
/// Shares with one key are summed. The largest becomes 65,535, and any that rounds to zero is
/// dropped.
pub fn scale<K: Ord>(shares: impl IntoIterator<Item = (K, f64)>) -> BTreeMap<K, u16> {
    let mut sums = BTreeMap::<K, f64>::new();
    shares.into_iter().for_each(|(key, share)| *sums.entry(key).or_default() += share);
    let top = sums.values().copied().fold(f64::MIN_POSITIVE, f64::max);
    let scaled = sums
        .into_iter()
        .map(|(key, sum)| (key, (sum / top * f64::from(u16::MAX)).round_ties_even() as u16));
    scaled.filter(|(_, weight)| *weight > 0).collect()
}
