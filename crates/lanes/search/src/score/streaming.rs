//! The streaming penalty, which charges for chunks of more than two `o200k_base` tokens.

use std::collections::BTreeMap;

use super::tokens::token_ends;

const FREE_TOKENS: usize = 2;

/// The penalty, or nothing if no chunk was emitted at all.
pub(super) fn penalty(roles: &BTreeMap<&str, Vec<&str>>) -> Option<f32> {
    if roles.values().all(Vec::is_empty) {
        return None;
    }
    let mut penalty = 0.0_f32;
    for text in roles.values().map(|chunks| chunks.concat()).filter(|text| !text.is_empty()) {
        // A chunk no longer than two bytes cannot be more than two tokens.
        for chunk in rechunk(&text).into_iter().filter(|chunk| chunk.len() > FREE_TOKENS) {
            let excess = token_ends(chunk).len().saturating_sub(FREE_TOKENS);
            penalty = (penalty + (excess as f64 * 0.01) as f32).min(1.0);
        }
    }
    Some(penalty)
}

/// Cuts `text` wherever two or more tokens end on a character boundary. How the agent divided its
/// text is therefore of no account.
pub(super) fn rechunk(text: &str) -> Vec<&str> {
    let (mut chunks, mut start, mut held) = (Vec::new(), 0, 0);
    for end in token_ends(text) {
        held += 1;
        if held >= FREE_TOKENS && text.is_char_boundary(end) {
            chunks.push(&text[start..end]);
            (start, held) = (end, 0);
        }
    }
    chunks.extend(Some(&text[start..]).filter(|rest| !rest.is_empty()));
    chunks
}
