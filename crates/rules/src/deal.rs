//! The dealer: every random choice of a duel, drawn from its seed by SHA-256.
//!
//! Draw `n` of a stream is the first eight bytes, big-endian, of the hash of the stream's fields
//! and `n` joined by `|`. A few lines in any language reproduce it.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

/// SHA-256 of `fields` joined by `|`.
pub fn hash_fields(fields: &[&str]) -> [u8; 32] {
    let separated = fields.iter().flat_map(|field| ["|", field]).skip(1);
    separated.fold(Sha256::new(), Digest::chain_update).finalize().into()
}

/// One fair toss, decided by whether the first byte of the fields' hash is even.
pub fn toss(fields: &[&str]) -> bool {
    hash_fields(fields)[0].is_multiple_of(2)
}

/// `word` as a number in `0..span`. Nothing if it is from the last, partial cycle of `span`, which
/// would favour small numbers.
pub fn reduce(word: u64, span: u64) -> Option<u64> {
    let span = span.max(1);
    let number = word % span;
    (word - number).checked_add(span - 1).map(|_| number)
}

/// A stream of unbiased draws. Streams with different fields reveal nothing about each other.
#[derive(Debug, Clone)]
pub struct Dealer {
    /// Has taken in everything that comes before the draw's number.
    stream: Sha256,
    drawn: u64,
}

impl Dealer {
    /// Starts the stream that `fields` name. The same fields always give the same draws.
    pub fn new(fields: &[&str]) -> Self {
        Self { stream: Sha256::new_with_prefix(fields.join("|") + "|"), drawn: 0 }
    }

    /// A uniform number in `0..span`, or 0 if `span` is 0.
    pub fn below(&mut self, span: u64) -> u64 {
        loop {
            if let Some(number) = reduce(self.word(), span) {
                return number;
            }
        }
    }

    /// One of `items`, or nothing if there is none.
    pub fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u64) as usize)
    }

    /// One of `items`, in proportion to its weight.
    pub fn choose_weighted<'a, T>(&mut self, items: &'a [(T, u64)]) -> Option<&'a T> {
        let mut ticket = self.below(items.iter().map(|(_, weight)| weight).sum());
        items.iter().find_map(|(item, weight)| match ticket.checked_sub(*weight) {
            Some(rest) => {
                ticket = rest;
                None
            }
            None => Some(item),
        })
    }

    /// The first `count` positions of a Fisher-Yates shuffle of `0..len`.
    ///
    /// Its cost follows `count`, so dealing from a huge pool is as quick as from a small one.
    pub fn sample(&mut self, len: usize, count: usize) -> Vec<usize> {
        let mut moved = HashMap::new();
        (0..count.min(len))
            .map(|position| {
                let other = position + self.below((len - position) as u64) as usize;
                let displaced = moved.get(&position).copied().unwrap_or(position);
                moved.insert(other, displaced).unwrap_or(other)
            })
            .collect()
    }

    /// `items` in a uniformly random order.
    pub fn shuffled<T: Clone>(&mut self, items: &[T]) -> Vec<T> {
        self.sample(items.len(), items.len()).into_iter().map(|at| items[at].clone()).collect()
    }

    fn word(&mut self) -> u64 {
        let hash =
            self.stream.clone().chain_update(itoa::Buffer::new().format(self.drawn)).finalize();
        self.drawn += 1;
        hash[..8].iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_draw_is_the_documented_hash() {
        // printf 'a|b|0' | sha256sum
        assert_eq!(Dealer::new(&["a", "b"]).word(), 0xbfe2_bccb_9f3a_9ce3);
    }

    #[test]
    fn every_order_of_three_is_equally_likely() {
        let mut dealer = Dealer::new(&["orders"]);
        let mut seen = HashMap::new();
        for _ in 0..6000 {
            *seen.entry(dealer.sample(3, 3)).or_insert(0) += 1;
        }
        assert_eq!(seen.len(), 6);
        assert!(seen.values().all(|count| (880..1120).contains(count)), "{seen:?}");
    }

    #[test]
    fn weights_are_followed() {
        let mut dealer = Dealer::new(&["weights"]);
        let items = [('a', 1), ('b', 0), ('c', 3)];
        let drawn: String = (0..4000).filter_map(|_| dealer.choose_weighted(&items)).collect();
        assert!((900..1100).contains(&drawn.matches('a').count()));
        assert!(!drawn.contains('b'));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_sample_is_a_prefix_of_the_shuffle(seed in ".*", len in 0..50_usize, count in 0..60_usize) {
            let whole = Dealer::new(&[&seed]).sample(len, len);
            prop_assert_eq!(whole.iter().copied().collect::<BTreeSet<_>>(), (0..len).collect());
            prop_assert_eq!(&Dealer::new(&[&seed]).sample(len, count), &whole[..count.min(len)]);
        }
    }
}
