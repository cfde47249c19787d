//! The letter, from A to D, that a text settles on.

use super::lex::{Token, lex, spoken};
use super::number::{last_thought, past_label};

/// After "A", one of these shows that it is no article.
const AFTER_LETTER: [&str; 12] =
    ["is", "and", "or", "because", "since", "as", "was", "seems", "looks", "fits", "would", "must"];
const DENIALS: [&str; 12] = [
    "not",
    "isn't",
    "isn’t",
    "nor",
    "neither",
    "than",
    "over",
    "unlike",
    "except",
    "eliminate",
    "out",
    "vitamin",
];
const WRONG: [&str; 5] = ["wrong", "incorrect", "not", "false", "too"];
const RIGHT: [&str; 4] = ["correct", "right", "best", "answer"];

/// Reads the letter that a text gives as its answer to a multiple-choice question.
///
/// That is the last letter that it states as its answer; or else the one that it opens with; or
/// else the last that it does not rule out.
pub fn choice(text: &str) -> Option<char> {
    let text = spoken(text);
    let mut tokens = lex(&text);
    tokens.retain(|token| !matches!(token, Token::Bold | Token::Mark('*' | '\'')));
    let has_capital = (0..tokens.len()).any(|at| letter(&tokens, at, false).is_some());
    let start = last_thought(&tokens, |at| letter(&tokens, at, !has_capital).is_some());
    let tokens = &tokens[start..];
    let named: Vec<_> =
        (0..tokens.len()).filter(|&at| letter(tokens, at, !has_capital).is_some()).collect();

    // "Answer choice D refers to" only discusses an option.
    let is_subject = |label: usize, at: usize| {
        tokens[label].is_any(&["answer"])
            && tokens[label + 1..at].iter().all(|link| link.is_any(&["option", "choice"]))
            && tokens
                .get(at + 1)
                .is_some_and(|next| next.is_word() && !next.is_any(&["because", "since", "as"]))
    };
    let labelled = |label| {
        past_label(tokens, label)
            .filter(|&at| letter(tokens, at, true).is_some() && !is_subject(label, at))
    };
    let stated = (0..tokens.len()).rev().find_map(labelled);
    let praised = || named.iter().copied().rfind(|&at| is_called(tokens, at, &RIGHT));
    let opening = || {
        let heads_line = |at: &&usize| {
            let mut previous =
                tokens[..**at].iter().rev().take(2).filter(|token| **token != Token::Mark('('));
            previous.next().is_none_or(|token| *token == Token::Line)
        };
        match Vec::from_iter(named.iter().filter(heads_line))[..] {
            [&at] => Some(Some(at).filter(|at| *at <= 1)),
            // It lists the options, so only what follows the list can be its choice.
            [.., &last] if named.last() == Some(&last) && is_item(tokens, last) => None,
            _ => Some(None),
        }
    };
    let at = match stated.or_else(praised) {
        Some(at) => at,
        None => opening()?.or(named.last().copied())?,
    };
    letter(tokens, at, true).filter(|_| !is_hedged(tokens, at))
}

/// The letter at `at`, unless it is an article, a unit or ruled out.
fn letter(tokens: &[Token], at: usize, any_case: bool) -> Option<char> {
    let letter = bare(tokens.get(at)?).filter(|letter| any_case || letter.is_ascii_uppercase())?;
    let is_filler =
        |token: &&Token| **token == Token::Mark('(') || token.is_any(&["option", "choice"]);
    let last = tokens[..at].last();
    let next = tokens.get(at + 1);
    let takes_noun = next.is_some_and(|next| {
        (next.is_word() && !next.is_any(&AFTER_LETTER)) || next.number().is_some()
    });
    let is_article =
        takes_noun && (letter == 'a' || (letter == 'A' && last.is_none_or(|last| !last.is_word())));
    let is_unit = matches!(last, Some(Token::Number(_) | Token::Mark('°')));
    let previous = tokens[..at].iter().rev().take(3).find(|token| !is_filler(token));
    let is_denied =
        previous.is_some_and(|word| word.is_any(&DENIALS)) || is_called(tokens, at, &WRONG);
    (!is_article && !is_unit && !is_denied).then(|| letter.to_ascii_uppercase())
}

fn bare(token: &Token) -> Option<char> {
    let Token::Word(word) = token else { return None };
    word.parse().ok().filter(|letter| matches!(letter, 'A'..='D' | 'a'..='d'))
}

/// Whether "is", and then one of `words`, follows.
fn is_called(tokens: &[Token], at: usize, words: &[&str]) -> bool {
    let after = tokens[at + 1..].iter().take(4);
    let mut after = after.filter(|token| **token != Token::Mark(')') && !token.is_any(&["the"]));
    after.next().is_some_and(|verb| verb.is_any(&["is"]))
        && after.next().is_some_and(|word| word.is_any(words))
}

fn is_item(tokens: &[Token], at: usize) -> bool {
    tokens.get(at + 2).is_some_and(|text| !text.ends_sentence())
}

/// "A or B" and "A, B, C" are no answers.
fn is_hedged(tokens: &[Token], at: usize) -> bool {
    let is_rival = |link: Option<usize>, other: Option<usize>| {
        let link = tokens.get(link?)?;
        let rival = letter(tokens, other?, false)?;
        let is_link = link.is_any(&["or", "and"]) || matches!(link, Token::Mark(',' | '/'));
        Some(is_link && Some(rival) != letter(tokens, at, true))
    };
    [is_rival(at.checked_sub(1), at.checked_sub(2)), is_rival(Some(at + 1), Some(at + 2))]
        .contains(&Some(true))
}
