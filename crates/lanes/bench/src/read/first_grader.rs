//! How the first grader chose a number in a concluding sentence. Epochs that it scored are audited
//! with it, so nothing here may change.

use super::is_near;
use super::lex::Token;
use super::number::{DENIALS, THEREFORE, is_aside};

/// After a number, these open a clause that only explains it.
const CLAUSES: [&str; 5] = ["since", "because", "when", "while", "out"];

/// The place in `sentence` of its likeliest number.
pub(super) fn likeliest(sentence: &[Token], givens: &[f64]) -> Option<usize> {
    let (mut depth, mut is_bold, mut results) = (0, false, 0);
    let (mut has_claimed, mut in_clause) = (false, false);
    let ranked = sentence.iter().enumerate().filter_map(|(at, token)| {
        match token {
            Token::Mark('(') => depth += 1,
            Token::Mark(')') => depth -= 1,
            Token::Mark('=') if depth <= 0 => results += 1,
            Token::Bold => is_bold = !is_bold,
            Token::Mark(',') => in_clause = false,
            _ if token.is_any(&THEREFORE) => in_clause = false,
            _ => in_clause |= has_claimed && token.is_any(&CLAUSES),
        }
        let value = token
            .number()
            .filter(|_| !sentence[..at].last().is_some_and(|last| last.is_any(&DENIALS)))?;
        let is_new = !givens.iter().any(|given| is_near(*given, value));
        has_claimed |= is_new && !is_aside(sentence, at);
        Some((depth <= 0, !in_clause, results, is_bold, is_new, !is_aside(sentence, at), at))
    });
    ranked.max().map(|(.., at)| at)
}
