//! Text as words, numbers and marks, with Markdown's and LaTeX's dressing taken off.

use std::borrow::Cow;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Number(f64),
    Mark(char),
    /// The end of a sentence.
    Stop,
    Line,
    Bold,
    /// GSM8K's `####`.
    Hashes,
}

const DRESSING: [char; 14] =
    [' ', '\t', '\r', '\u{a0}', '$', '€', '£', '`', '"', '{', '}', '[', ']', '_'];
const MINUS: [char; 3] = ['-', '−', '–'];
const GROUPERS: [&str; 5] = [",", "{,}", ",\\!", "\\,", "\u{202f}"];
const SPACES: [&str; 3] = [" ", "\u{a0}", "\u{2009}"];

impl Token<'_> {
    /// Whether it is one of these words, which are in lower case.
    #[inline]
    pub fn is_any(&self, words: &[&str]) -> bool {
        matches!(self, Self::Word(word) if words.iter().any(|each| each.eq_ignore_ascii_case(word)))
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(value) = self { Some(*value) } else { None }
    }

    pub fn is_word(&self) -> bool {
        matches!(self, Self::Word(_))
    }

    pub fn ends_sentence(&self) -> bool {
        matches!(self, Self::Stop | Self::Line)
    }
}

/// What follows any private reasoning.
pub fn spoken(text: &str) -> Cow<'_, str> {
    let after = text.rfind("</think>").map(|at| &text[at + "</think>".len()..]);
    narrow(after.filter(|after| !after.trim().is_empty()).unwrap_or(text))
}

/// With full-width letters, digits and marks as ASCII.
fn narrow(text: &str) -> Cow<'_, str> {
    let ascii = |each: char| match each {
        '！'..='～' => char::from((u32::from(each) - 0xFEE0) as u8),
        _ => each,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(ascii).collect() }
}

/// Finds every number that is written in digits in `text`, in order.
pub fn numbers(text: &str) -> Vec<f64> {
    lex(&narrow(text)).iter().filter_map(Token::number).collect()
}

pub fn lex(text: &str) -> Vec<Token<'_>> {
    let is_list = text.contains("\n2. ") || text.contains("\n2) ");
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let previous = &text[..text.len() - rest.len()];
        let after = &rest[first.len_utf8()..];
        let (token, left) = match first {
            ' ' => (None, after),
            'a'..='z' | 'A'..='Z' => word(rest),
            '0'..='9' => match list_item(rest) {
                Some(item) if is_list && matches!(tokens.last(), None | Some(Token::Line)) => {
                    (None, item)
                }
                _ => as_token(quantity(rest), (None, after)),
            },
            '.' if !ends_operand(previous)
                && !previous.ends_with('.')
                && starts_with_digit(after) =>
            {
                as_token(quantity(rest), (None, after))
            }
            _ if MINUS.contains(&first) => {
                let signed = (!ends_operand(previous)).then(|| negative(after)).flatten();
                as_token(signed, (Some(Token::Mark('-')), after))
            }
            '\\' => command(rest),
            '^' => (None, past_script(after)),
            '_' if ends_operand(previous) => (None, past_script(after)),
            '.' | '!' | '?' if !after.starts_with(|next: char| next.is_ascii_alphanumeric()) => {
                (Some(Token::Stop), after)
            }
            '。' => (Some(Token::Stop), after),
            '\n' => (Some(Token::Line), after),
            '*' if after.starts_with('*') => (Some(Token::Bold), &after[1..]),
            '#' if after.starts_with("###") => (Some(Token::Hashes), after.trim_start_matches('#')),
            _ if DRESSING.contains(&first) => (None, after),
            _ => (Some(Token::Mark(first)), after),
        };
        tokens.extend(token);
        rest = left;
    }
    tokens
}

type Lexed<'a> = (Option<Token<'a>>, &'a str);
type Valued<'a> = Option<(f64, &'a str)>;

fn as_token<'a>(valued: Valued<'a>, otherwise: Lexed<'a>) -> Lexed<'a> {
    valued.map_or(otherwise, |(value, rest)| {
        (value.is_finite().then_some(Token::Number(value)), rest)
    })
}

/// `CO2` and `I'd` are each one word.
fn word(text: &str) -> Lexed<'_> {
    let length = |text: &str| text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let mut end = length(text);
    if let Some(rest) = text[end..].strip_prefix(['\'', '’']).filter(|rest| length(rest) > 0) {
        end = text.len() - rest.len() + length(rest);
    }
    (Some(Token::Word(&text[..end])), &text[end..])
}

/// Of LaTeX's commands, only a box, a fraction and a product say anything.
fn command(text: &str) -> Lexed<'_> {
    let (name, rest) =
        text[1..].split_at(text[1..].bytes().take_while(u8::is_ascii_alphabetic).count());
    match name {
        "boxed" => (Some(Token::Word(name)), rest),
        "times" | "cdot" | "div" => (Some(Token::Mark('×')), rest),
        "" => (None, rest.strip_prefix(['(', ')', '!', ',']).unwrap_or(rest)),
        _ => as_token(stacked_fraction(text), (None, rest)),
    }
}

fn stacked_fraction(text: &str) -> Valued<'_> {
    let names = ["\\frac{", "\\dfrac{", "\\tfrac{"];
    let (top, rest) = decimal(names.iter().find_map(|name| text.strip_prefix(name))?)?;
    let (bottom, rest) = decimal(rest.strip_prefix("}{")?)?;
    Some((top / bottom, rest.strip_prefix('}')?))
}

fn negative(text: &str) -> Valued<'_> {
    let bare = text.strip_prefix("\\$").or(text.strip_prefix(['$', '€', '£'])).unwrap_or(text);
    quantity(bare).or_else(|| stacked_fraction(bare)).map(|(value, rest)| (-value, rest))
}

/// A decimal, a fraction, a mixed number, a time of day, or thousands as in `62k`.
fn quantity(text: &str) -> Valued<'_> {
    let (value, rest) = decimal(text)?;
    let over = |top: f64, rest| {
        let (bottom, rest) = decimal(str::strip_prefix(rest, '/')?)?;
        (bottom != 0.0).then_some((top / bottom, rest))
    };
    let mixed = || {
        let (part, rest) =
            decimal(rest.strip_prefix(' ')?).and_then(|(top, rest)| over(top, rest))?;
        (part < 1.0 && value.fract() == 0.0).then_some((value + part, rest))
    };
    let time = || {
        let (minutes, rest) = split_digits(rest.strip_prefix(':')?);
        let minutes = minutes.parse::<f64>().ok().filter(|_| minutes.len() == 2)?;
        Some((value + minutes / 60.0, rest))
    };
    let thousands = || {
        let rest =
            rest.strip_prefix('k').filter(|rest| !rest.starts_with(char::is_alphanumeric))?;
        Some((value * 1000.0, rest))
    };
    over(value, rest).or_else(mixed).or_else(time).or_else(thousands).or(Some((value, rest)))
}

fn decimal(text: &str) -> Valued<'_> {
    let (whole, mut rest) = split_digits(text);
    let mut is_grouped = false;
    let spaces = if whole.len() <= 3 { &SPACES[..] } else { &[] };
    while let Some(after) = (GROUPERS.iter().chain(spaces).filter(|_| !whole.is_empty()))
        .map(|grouper| split_digits(rest.strip_prefix(grouper).unwrap_or_default()))
        .find_map(|(group, after)| (group.len() == 3).then_some(after))
    {
        (is_grouped, rest) = (true, after);
    }
    if let Some(fraction) = rest.strip_prefix('.').filter(|rest| starts_with_digit(rest)) {
        rest = split_digits(fraction).1;
    }
    let power =
        rest.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    if let Some(power) = power.filter(|power| starts_with_digit(power)) {
        rest = split_digits(power).1;
    }
    let written = &text[..text.len() - rest.len()];
    let is_dressing = |each: char| !each.is_ascii_alphanumeric() && !".+-".contains(each);
    let value = if is_grouped { written.replace(is_dressing, "").parse() } else { written.parse() };
    Some((value.ok()?, rest))
}

/// What follows the `3. ` of a numbered list.
fn list_item(text: &str) -> Option<&str> {
    let (digits, rest) = split_digits(text);
    rest.strip_prefix(['.', ')'])?.strip_prefix(' ').filter(|_| digits.len() <= 2)
}

/// A power or an index is no number of its own.
fn past_script(text: &str) -> &str {
    let inner = text.strip_prefix('{').unwrap_or(text);
    let inner = inner.strip_prefix('-').unwrap_or(inner);
    if starts_with_digit(inner) { split_digits(inner).1 } else { text }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

fn ends_operand(text: &str) -> bool {
    text.ends_with(|last: char| last.is_ascii_alphanumeric() || ")%".contains(last))
}
