//! Python's character classes and string methods.
//!
//! Classes are cut off at Unicode 14, as in Python 3.11, so that newer tables in a dependency
//! cannot change a recorded score.

use std::sync::LazyLock;

use caseless::Caseless;
use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

static WORD: LazyLock<Characters> = LazyLock::new(|| Characters::of(r"\p{L}\p{N}_"));
static DIGIT: LazyLock<Characters> = LazyLock::new(|| Characters::of(r"\p{Nd}"));
static PRINTABLE: LazyLock<Characters> = LazyLock::new(|| Characters::of(r"[^\p{C}\p{Z}]"));

/// Whether a character is whitespace to Python's `\s` and `str.isspace`.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&character)
}

/// Whether a character matches Python's `\w`.
///
/// Unlike in the `regex` crate, marks and joiners are out, and `²` is in.
pub fn is_word(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || character == '_';
    }
    WORD.range_of(character).is_some()
}

/// The value of a `\d` character, in any script.
pub fn digit(character: char) -> Option<u32> {
    if character.is_ascii() {
        return character.to_digit(10);
    }
    // Every script's digits run from zero to nine.
    DIGIT.range_of(character).map(|range| (character as u32 - range.start() as u32) % 10)
}

pub fn strip(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// Returns the first `count` characters, as Python's `text[:count]` does.
pub fn head(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// Folds case as Python's `str.casefold` does, keeping only the `\w` characters of the result.
pub fn folded_words(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii() {
            folded.extend(is_word(character).then_some(character.to_ascii_lowercase()));
        } else if is_printable(character) {
            folded.extend(std::iter::once(character).default_case_fold().filter(|&c| is_word(c)));
        }
    }
    folded
}

/// Whether `repr(text)` holds `text` unchanged.
pub fn survives_repr(text: &str) -> bool {
    let escapes_a_quote = text.contains('\'') && text.contains('"');
    !escapes_a_quote && text.chars().all(|character| character != '\\' && is_printable(character))
}

/// Parses an integer as Python's `int(text)` does, but saturates if it is too large.
pub fn integer(text: &str) -> Option<i128> {
    let text = strip(text);
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.split('_').any(str::is_empty) {
        return None;
    }
    let magnitude = digits.chars().filter(|&c| c != '_').try_fold(0_i128, |sum, character| {
        Some(sum.saturating_mul(10).saturating_add(digit(character)?.into()))
    })?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn is_printable(character: char) -> bool {
    (' '..='~').contains(&character) || PRINTABLE.range_of(character).is_some()
}

struct Characters(Vec<ClassUnicodeRange>);

impl Characters {
    fn of(class: &str) -> Self {
        let parsed = regex_syntax::parse(&format!(r"[[{class}]&&\p{{Age=14.0}}]"));
        match parsed.map(|expression| expression.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => Self(class.ranges().to_vec()),
            other => unreachable!("{class} is a constant character class, not {other:?}"),
        }
    }

    fn range_of(&self, character: char) -> Option<&ClassUnicodeRange> {
        let next = self.0.partition_point(|range| range.end() < character);
        self.0.get(next).filter(|range| range.start() <= character)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_is_full_and_drops_what_python_does_not_call_a_word() {
        assert_eq!(folded_words("Straße ﬁn İ, x² e\u{301}‿ 王"), "strassefinix²e王");
        // A letter of Unicode 16 whose lower case is older.
        assert_eq!(folded_words("\u{a7cb}"), "");
    }

    #[test]
    fn integers_follow_python() {
        assert_eq!(integer(" -1_000 "), Some(-1000));
        assert_eq!(integer("٤٢"), Some(42));
        for refused in ["", "_1", "1__0", "1.0", "+-1"] {
            assert_eq!(integer(refused), None, "{refused}");
        }
    }
}
