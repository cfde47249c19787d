//! Numbers that are written in words, wholly or in part.

use super::lex::Token;

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] =
    ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [(&str, f64); 4] =
    [("hundred", 1e2), ("thousand", 1e3), ("million", 1e6), ("billion", 1e9)];

/// After any other word, "one" is a pronoun.
const BEFORE_ONE: [&str; 9] = ["is", "are", "be", "was", "has", "have", "only", "just", "exactly"];

/// Makes one number of `1.5 million`, and from `from` on, of `sixty-two`.
pub fn spell_out<'a>(tokens: &[Token<'a>], from: usize) -> Vec<Token<'a>> {
    let mut out = Vec::with_capacity(tokens.len());
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let is_pronoun = || {
            token.is_any(&["one"])
                && out
                    .last()
                    .is_some_and(|last: &Token| last.is_word() && !last.is_any(&BEFORE_ONE))
                && tokens.get(at + 1).and_then(scale).is_none()
        };
        let (token, used) = match token.number().zip(tokens.get(at + 1).and_then(scale)) {
            Some((value, scale)) => (Token::Number(value * scale), 2),
            None if at >= from && small(token).is_some() && !is_pronoun() => phrase(&tokens[at..]),
            None => (*token, 1),
        };
        out.push(token);
        at += used;
    }
    out
}

/// With how many tokens it took.
fn phrase<'a>(tokens: &[Token]) -> (Token<'a>, usize) {
    let (mut total, mut group, mut room, mut used) = (0.0, 0.0, 100.0, 0);
    for (at, token) in tokens.iter().enumerate() {
        match (small(token), scale(token)) {
            (Some(value), _) if value < room => {
                (group, room) = (group + value, if value >= 20.0 { 10.0 } else { 0.0 })
            }
            (_, Some(100.0)) => (group, room) = (group * 100.0, 100.0),
            (_, Some(scale)) => (total, group, room) = (total + group * scale, 0.0, 100.0),
            _ if at == used && (*token == Token::Mark('-') || token.is_any(&["and"])) => continue,
            _ => break,
        }
        used = at + 1;
    }
    (Token::Number(total + group), used)
}

fn small(token: &Token) -> Option<f64> {
    let place = |words: &[&str]| words.iter().position(|word| token.is_any(&[word]));
    place(&SMALL).or_else(|| Some(20 + 10 * place(&TENS)?)).map(|value| value as f64)
}

fn scale(token: &Token) -> Option<f64> {
    SCALES.iter().find(|(word, _)| token.is_any(&[word])).map(|(_, scale)| *scale)
}
