//! The number that a text settles on.

use super::lex::{Token, lex, spoken};
use super::spelled::spell_out;
use super::{Grader, conclusion, first_grader, is_near};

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
pub(super) const DENIALS: [&str; 3] = ["not", "isn't", "isn’t"];
/// These draw a conclusion.
pub(super) const THEREFORE: [&str; 5] = ["so", "therefore", "thus", "hence", "then"];
const ORDINALS: [&str; 4] = ["st", "nd", "rd", "th"];
const AFTERTHOUGHTS: [&str; 4] = ["check", "checking", "verification", "note"];

/// How far a link may run, and how many words of unit may follow a stated answer.
const MOST_LINKS: usize = 8;
const MOST_UNITS: usize = 2;

/// Reads the number that a text gives as its answer.
///
/// That is the last answer that it states as such, or else what its last sentence comes to.
/// `givens` are the numbers in the question, which a conclusion often repeats.
pub fn number(text: &str, givens: &[f64], grader: Grader) -> Option<f64> {
    let text = spoken(text);
    let tokens = lex(&text);
    let label = tokens.iter().rposition(|token| token.is_any(&["answer"])).unwrap_or(0);
    let has_digits = tokens[label..].iter().any(|token| token.number().is_some());
    let tokens = spell_out(&tokens, if has_digits { usize::MAX } else { label });
    let is_claim = |at: usize| tokens[at].number().is_some() && !is_aside(&tokens, at);
    let tokens = &tokens[last_thought(&tokens, is_claim)..];
    let stated = (0..tokens.len()).rev().find_map(|at| stated(tokens, at));
    let stated = stated.map(|at| rounded(tokens, at).unwrap_or(at)).or_else(|| opening(tokens));
    match stated {
        Some(at) => unhedged(tokens, at),
        None => concluded(tokens, givens, grader),
    }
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
    let is_praised =
        || tokens[..at].last().is_some_and(|last| last.is_any(&["correct", "right", "best"]));
    (tokens[at].is_any(&["answer", "boxed"])
        || (tokens[at].is_any(&["choice", "option"]) && is_praised()))
    .then(|| at + 1 + links())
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

/// In "61.8, which rounds up to 62", the second.
fn rounded(tokens: &[Token], at: usize) -> Option<usize> {
    let value = tokens[at].number()?;
    let sentence = (at..tokens.len()).take_while(|&at| !tokens[at].ends_sentence());
    let mut rest =
        sentence.skip_while(|&at| !tokens[at].is_any(&["round", "rounds", "rounded", "rounding"]));
    rest.find(|&at| {
        tokens[at].number().is_some_and(|other| (other - value).abs() < 1.0)
            && !tokens
                .get(at + 1)
                .is_some_and(|next| next.is_any(&["decimal", "significant", "place", "places"]))
    })
}

/// A number that is a paragraph by itself at the start, unless what follows works towards another.
fn opening(tokens: &[Token]) -> Option<usize> {
    let at = tokens.iter().position(|token| !matches!(token, Token::Bold | Token::Line))?;
    tokens[at].number()?;
    let dressing = tokens[at + 1..]
        .iter()
        .take(MOST_UNITS + 2)
        .take_while(|token| token.is_word() || matches!(token, Token::Bold | Token::Stop));
    let rest = tokens[at + 1 + dressing.count()..].strip_prefix(&[Token::Line; 2])?;
    let last = rest
        .rsplit(Token::ends_sentence)
        .find(|sentence| sentence.iter().any(|token| token.number().is_some()))?;
    (!last.iter().any(|token| *token == Token::Mark('=') || token.is_any(&THEREFORE))).then_some(at)
}

/// The number that the last sentence with a claim in it comes to.
fn concluded(tokens: &[Token], givens: &[f64], grader: Grader) -> Option<f64> {
    let is_main = |sentence: &[Token]| {
        let first = sentence.iter().find(|token| **token != Token::Bold);
        first.is_some_and(|first| *first != Token::Mark('(') && !first.is_any(&AFTERTHOUGHTS))
            && (grader == Grader::First || !conclusion::is_all_premise(sentence))
    };
    let mut sentences = sentences_from_last(tokens)
        .filter(|(_, sentence)| sentence.iter().any(|token| token.number().is_some()));
    let main = sentences.clone().find(|(_, sentence)| is_main(sentence));
    let (working, sentence) = main.or_else(|| sentences.next())?;
    let has = |words: &[&str]| sentence.iter().any(|token| token.is_any(words));
    if has(&["cannot", "can't", "can’t", "unable"]) && has(&["determine", "determined"]) {
        return None;
    }
    match grader {
        Grader::First => unhedged(sentence, first_grader::likeliest(sentence, givens)?),
        Grader::Second => match conclusion::likeliest(sentence, working, givens)? {
            at if conclusion::restates_sum(sentence, at) => sentence[at].number(),
            at => unhedged(sentence, at),
        },
    }
}

/// Each sentence, after all the tokens that come before it.
fn sentences_from_last<'a, 'b>(
    tokens: &'a [Token<'b>],
) -> impl Iterator<Item = (&'a [Token<'b>], &'a [Token<'b>])> + Clone {
    tokens.rsplit(Token::ends_sentence).scan(tokens.len() + 1, |start, sentence| {
        *start -= sentence.len() + 1;
        Some((&tokens[..*start], sentence))
    })
}

fn unhedged(tokens: &[Token], at: usize) -> Option<f64> {
    tokens[at].number().filter(|value| !is_hedged(tokens, at, *value))
}

pub(super) fn is_aside(tokens: &[Token], at: usize) -> bool {
    let mut previous =
        tokens[..at].iter().rev().take(3).filter(|token| !token.is_any(&["the", "all"]));
    previous.next().is_some_and(|word| word.is_any(&ASIDES))
        || tokens.get(at + 1).is_some_and(|next| next.is_any(&ORDINALS))
}

/// "62 or 63", a range and a list are no answers, though "0.5 or 50%" is one.
fn is_hedged(tokens: &[Token], at: usize, value: f64) -> bool {
    let near = |offset: isize| tokens.get(at.checked_add_signed(offset)?).copied();
    let is = |offset, words: &[&str]| near(offset).is_some_and(|token| token.is_any(words));
    let is_mark = |offset, mark| near(offset) == Some(Token::Mark(mark));
    let is_rival = |offset| {
        let other = near(offset).and_then(|token| token.number());
        other.is_some_and(|other| {
            ![1.0, 100.0, 0.01].iter().any(|factor| is_near(other * factor, value))
        })
    };
    let is_last = |offset| {
        near(offset).is_none_or(|token| token.ends_sentence() || token == Token::Mark(','))
    };
    let previous = is(-1, &["or", "boxed"]) && is_rival(-2)
        || is(-1, &["boxed"]) && is(-2, &["or"]) && is_rival(-3)
        || is_rival(-2)
            && (is(-1, &["to"]) && is(-3, &["is", "about"])
                || is(-1, &["and"]) && is(-3, &["between"]))
        || is_rival(-2) && is_mark(-1, '-');
    let after = is(1, &["or"]) || (is(1, &["to"]) || is_mark(1, ',')) && is_last(3);
    previous || after && is_rival(2)
}
