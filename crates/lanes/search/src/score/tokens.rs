//! Cutting a text into `o200k_base` tokens.
//!
//! The vocabulary and the pattern are tiktoken's, and a test compares the results with tiktoken's own. The cutting is
//! done here because every command that scores would otherwise start by loading a large table.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

/// Each token's length and then its bytes, in order of rank.
const VOCABULARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/vocabulary"));
const PATTERN: &str = include_str!(concat!(env!("OUT_DIR"), "/pattern"));

static RANKS: LazyLock<FxHashMap<&[u8], u32>> =
    LazyLock::new(|| Vec::from_iter(vocabulary().zip(0..)).into_iter().collect());

/// The pattern without its look-ahead, which [`first_piece`] applies.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("^(?:{})", PATTERN.replace(r"|\s+(?!\S)", "")))
        .expect("tiktoken's pattern is valid")
});

/// Loads the token table, so that a caller can have that done while it waits for something else.
pub fn load_tokenizer() {
    LazyLock::force(&RANKS);
    LazyLock::force(&PIECE);
}

/// Every token's bytes, in order of rank.
pub(crate) fn vocabulary() -> impl Iterator<Item = &'static [u8]> {
    let mut rest = VOCABULARY;
    std::iter::from_fn(move || {
        let length = *rest.split_off_first()?;
        rest.split_off(..usize::from(length))
    })
}

/// The offset at which each token of `text` ends.
pub(super) fn token_ends(text: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut start = 0;
    while let Some(piece) = first_piece(&text[start..]) {
        match RANKS.contains_key(piece.as_bytes()) {
            true => ends.push(start + piece.len()),
            false => ends.extend(merge(piece.as_bytes()).map(|end| start + end)),
        }
        start += piece.len();
    }
    ends
}

/// The word, number, punctuation or space that starts `text`. No token reaches past it.
fn first_piece(text: &str) -> Option<&str> {
    let piece = PIECE.find(text)?.as_str();
    let is_space_before_more =
        piece.trim().is_empty() && !piece.ends_with(['\r', '\n']) && piece.len() < text.len();
    // The last of several spaces belongs to what follows them.
    match piece.char_indices().next_back() {
        Some((last @ 1.., _)) if is_space_before_more => Some(&piece[..last]),
        _ => Some(piece),
    }
}

/// Joins neighbouring parts of `piece`, lowest rank first and then leftmost, and gives the end of each that is left.
fn merge(piece: &[u8]) -> impl Iterator<Item = usize> {
    // The end of the part that starts at each byte, and the start of the part that ends before it.
    let mut end_of = Vec::from_iter((1..=piece.len()).map(Some));
    let mut start_before = Vec::from_iter((0..=piece.len()).map(|at| at.checked_sub(1)));
    let end_of_pair = |end_of: &[Option<usize>], start: usize| *end_of.get(end_of[start]?)?;
    let candidate = |end_of: &[Option<usize>], start: usize| {
        let end = end_of_pair(end_of, start)?;
        Some(Reverse((*RANKS.get(&piece[start..end])?, start, end)))
    };
    let mut candidates =
        BinaryHeap::from_iter((0..piece.len()).filter_map(|start| candidate(&end_of, start)));
    while let Some(Reverse((_, start, end))) = candidates.pop() {
        // An earlier join may have taken one of its parts.
        let Some(middle) = end_of[start].filter(|_| end_of_pair(&end_of, start) == Some(end))
        else {
            continue;
        };
        end_of[middle] = None;
        end_of[start] = Some(end);
        start_before[end] = Some(start);
        let changed = [start_before[start], Some(start)].into_iter().flatten();
        candidates.extend(changed.filter_map(|start| candidate(&end_of, start)));
    }
    end_of.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const FRAGMENTS: &str = r"(a|Z|the|ing| |  |\n|\r\n|\t|'s|'LL|'ſ|1|234|/|\.|=====|ǅ|中|ʰ|\u{301}|😀|\u{a0}|\u{85}|\u{1c}|<\|endoftext\|>|\PC|\p{Any}){0,40}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..Default::default() })]

        #[test]
        fn every_token_ends_where_tiktokens_does(text in FRAGMENTS, repeats in 1..4_usize) {
            let text = text.repeat(repeats * repeats);
            let tiktoken = tiktoken_rs::o200k_base_singleton();
            let mut end = 0;
            let ends = tiktoken.encode_ordinary(&text).into_iter().map(|token| {
                end += tiktoken.decode_bytes(&[token]).unwrap().len();
                end
            });
            prop_assert_eq!(token_ends(&text), Vec::from_iter(ends));
        }
    }
}
