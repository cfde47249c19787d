//! The number that a text settles on.

use super::is_near;
use super::lex::{Token, lex};
use super::spelled::spell_out;

/// What may stand between "answer" and the answer.
pub(super) const LINKS: [&str; 18] = [
    "is",
    "was",
    "be",
    "would",
    "should",
    "must",
    "remains",
    "equals",
    "to",
    "the",
    "this",
    "question",
    "problem",
    "about",
    "approximately",
    "therefore",
    "option",
    "choice",
];

/// A number after one of these only says when, how or what for.
const ASIDES: [&str; 17] = [
    "after", "in", "for", "over", "within", "per", "with", "from", "on", "across", "during",
    "than", "not", "step", "every", "each", "using",
];
const CLOSERS: [&str; 4] = ["because", "since", "as", "or"];
const ORDINALS: [&str; 4] = ["st", "nd", "rd", "th"];
const AFTERTHOUGHTS: [&str; 4] = ["check", "checking", "verification", "note"];

/// How far a link may run, and how many words of unit may follow a stated answer.
const MOST_LINKS: usize = 8;
const MOST_UNITS: usize = 2;

/// The last answer that it states as such, or else what its last sentence comes to. `givens` are the
/// numbers in the question, which a conclusion often repeats.
pub fn number(text: &str, givens: &[f64]) -> Option<f64> {
    let tokens = lex(text);
    let label = tokens.iter().rposition(|token| token.is_any(&["answer"])).unwrap_or(0);
    let has_digits = tokens[label..].iter().any(|token| token.number().is_some());
    let tokens = spell_out(&tokens, if has_digits { usize::MAX } else { label });
    let is_claim = |at: usize| tokens[at].number().is_some() && !is_aside(&tokens, at);
    let tokens = &tokens[last_thought(&tokens, is_claim)..];
    let stated = (0..tokens.len()).rev().find_map(|at| stated(tokens, at));
    let (tokens, at) = stated.map(|at| (tokens, at)).or_else(|| conclusion(tokens, givens))?;
    tokens[at].number().filter(|value| !is_hedged(tokens, at, *value))
}

/// Where the last change of mind that leads to a claim begins.
pub(super) fn last_thought(tokens: &[Token], is_claim: impl Fn(usize) -> bool) -> usize {
    let is_turn = |at: &usize| {
        let is_alone =
            !tokens.get(at + 1).is_some_and(|next| next.is_word() || next.number().is_some());
        let is_first = tokens[..*at].last().is_none_or(|last| !last.is_word());
        (tokens[*at].is_any(&["wait", "correction"]) && is_alone)
            || (tokens[*at].is_any(&["actually"]) && is_first)
    };
    let last_claim = (0..tokens.len()).rfind(|&at| is_claim(at)).unwrap_or(0);
    (0..last_claim).rfind(is_turn).unwrap_or(0)
}

/// Where what follows a label at `at` begins, past "is", ":" and the like.
pub(super) fn past_label(tokens: &[Token], at: usize) -> Option<usize> {
    let is_link = |token: &&Token| {
        token.is_any(&LINKS)
            || matches!(
                token,
                Token::Bold | Token::Line | Token::Mark(':' | '=' | '(' | '\'' | '*')
            )
    };
    let links = || tokens[at + 1..].iter().take(MOST_LINKS).take_while(is_link).count();
    tokens[at].is_any(&["answer", "boxed"]).then(|| at + 1 + links())
}

/// The number that a label at `at` gives, unless the working goes on from it.
fn stated(tokens: &[Token], at: usize) -> Option<usize> {
    let place = if tokens[at] == Token::Hashes { at + 1 } else { past_label(tokens, at)? };
    tokens.get(place)?.number()?;
    let after = &tokens[place + 1..];
    let units = after.iter().take(MOST_UNITS).take_while(|token| token.is_word()).count();
    let is_closed = after.iter().take(units + 1).any(|word| word.is_any(&CLOSERS));
    let goes_on = match after.get(units) {
        _ if is_closed => false,
        Some(Token::Mark('-')) => after.get(units + 1).is_some_and(|next| next.number().is_some()),
        Some(Token::Mark(mark)) => "+*×÷=".contains(*mark),
        Some(Token::Number(_)) => true,
        // A heading that is numbered.
        Some(Token::Stop) => {
            tokens[at] == Token::Hashes && after.get(units + 1).is_some_and(Token::is_word)
        }
        Some(other) => other.is_word(),
        None => false,
    };
    (!goes_on || (tokens[at].is_any(&["boxed"]) && units > 0)).then_some(place)
}

/// The last sentence that claims anything, and the place in it of the likeliest number.
fn conclusion<'a, 'b>(tokens: &'a [Token<'b>], givens: &[f64]) -> Option<(&'a [Token<'b>], usize)> {
    let has_number = |tokens: &&[Token]| tokens.iter().any(|token| token.number().is_some());
    let is_main = |sentence: &&[Token]| {
        let first = sentence.iter().find(|token| **token != Token::Bold);
        first.is_some_and(|first| *first != Token::Mark('(') && !first.is_any(&AFTERTHOUGHTS))
    };
    let mut sentences = tokens.rsplit(Token::ends_sentence).filter(has_number);
    let sentence = sentences.clone().find(is_main).or_else(|| sentences.next())?;
    let (mut depth, mut is_bold, mut results) = (0, false, 0);
    let ranked = sentence.iter().enumerate().filter_map(|(at, token)| {
        match token {
            Token::Mark('(') => depth += 1,
            Token::Mark(')') => depth -= 1,
            Token::Mark('=') if depth <= 0 => results += 1,
            Token::Bold => is_bold = !is_bold,
            _ => {}
        }
        let value = token.number()?;
        let is_new = !givens.iter().any(|given| is_near(*given, value));
        Some((depth <= 0, results, is_bold, is_new, !is_aside(sentence, at), at))
    });
    ranked.max().map(|(.., at)| (sentence, at))
}

fn is_aside(tokens: &[Token], at: usize) -> bool {
    let mut before =
        tokens[..at].iter().rev().take(3).filter(|token| !token.is_any(&["the", "all"]));
    before.next().is_some_and(|word| word.is_any(&ASIDES))
        || tokens.get(at + 1).is_some_and(|next| next.is_any(&ORDINALS))
}

/// "62 or 63" is no answer, though "0.5 or 50%" is one.
fn is_hedged(tokens: &[Token], at: usize, value: f64) -> bool {
    let rival = |link: Option<usize>, other: Option<usize>| {
        tokens.get(link?).filter(|link| link.is_any(&["or"]))?;
        tokens.get(other?)?.number()
    };
    let rivals = [rival(at.checked_sub(1), at.checked_sub(2)), rival(Some(at + 1), Some(at + 2))];
    rivals
        .into_iter()
        .flatten()
        .any(|other| ![1.0, 100.0, 0.01].iter().any(|factor| is_near(other * factor, value)))
}
