//! Words, index terms and sentences, for spaced and unspaced scripts alike.

use std::ops::Range;

use tantivy::tokenizer::{
    Language, LowerCaser, RemoveLongFilter, Stemmer, TextAnalyzer, Token, TokenStream, Tokenizer,
};

/// A run with no sentence end is cut after this many characters.
const LONGEST_SENTENCE: usize = 600;

/// Whether `character` is of a script that is written without spaces between words.
pub fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
        | '\u{3040}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}') // Han
}

/// Splits a text into lower-cased runs of letters and digits.
///
/// Each character of an unspaced script stands alone.
pub fn words(text: &str) -> Vec<String> {
    word_spans(text).map(|span| text[span].to_lowercase()).collect()
}

/// Returns what is indexed: stemmed [`words`], and each pair of neighbours in an unspaced script.
pub fn terms(text: &str) -> Vec<String> {
    terms_at(text).into_iter().map(|(term, _)| term).collect()
}

/// Returns each of [`terms`], with the range of bytes that it comes from.
pub fn terms_at(text: &str) -> Vec<(String, Range<usize>)> {
    let mut terms = Vec::new();
    analyzer()
        .token_stream(text)
        .process(&mut |token| terms.push((token.text.clone(), token.offset_from..token.offset_to)));
    terms
}

/// The byte ranges of the sentences of `text`, without the space between them.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut start, mut length) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices() {
        let end = at + character.len_utf8();
        length += 1;
        let is_last = match character {
            '\n' | '。' | '！' | '？' | '।' => true,
            '.' | '!' | '?' => ends_sentence(&text[start..at], &text[end..]),
            _ => {
                length >= LONGEST_SENTENCE || (length >= LONGEST_SENTENCE - 100 && character == ' ')
            }
        };
        if is_last || end == text.len() {
            let piece = &text[start..end];
            if piece.contains(char::is_alphanumeric) {
                spans.push(end - piece.trim_start().len()..start + piece.trim_end().len());
            }
            (start, length) = (end, 0);
        }
    }
    spans
}

pub(crate) fn analyzer() -> TextAnalyzer {
    TextAnalyzer::builder(Splitter)
        .filter(RemoveLongFilter::limit(64))
        .filter(LowerCaser)
        .filter(Stemmer::new(Language::English))
        .build()
}

/// A stop ends a sentence if a new one follows, unless it closes an initial or "St".
fn ends_sentence(before: &str, after: &str) -> bool {
    let word = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_short_form = word.len() <= 2 && word.starts_with(char::is_uppercase);
    after.starts_with(char::is_whitespace)
        && !after.trim_start().starts_with(char::is_lowercase)
        && !is_short_form
}

fn word_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = position + text[position..].find(char::is_alphanumeric)?;
        let rest = &text[start..];
        let length = match rest.find(|c: char| !c.is_alphanumeric() || is_unspaced(c)) {
            Some(0) => rest.chars().next()?.len_utf8(),
            found => found.unwrap_or(rest.len()),
        };
        position = start + length;
        Some(start..position)
    })
}

#[derive(Clone)]
struct Splitter;

struct Pieces<'a> {
    text: &'a str,
    spans: Box<dyn Iterator<Item = Range<usize>> + 'a>,
    token: Token,
}

impl Tokenizer for Splitter {
    type TokenStream<'a> = Pieces<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Pieces<'a> {
        let spans = word_spans(text).flat_map(|word| {
            let next = text[word.end..].chars().next().filter(|&next| is_unspaced(next));
            let pair = next.filter(|_| text[word.clone()].starts_with(is_unspaced));
            [pair.map(|next| word.start..word.end + next.len_utf8()), Some(word)]
                .into_iter()
                .flatten()
        });
        Pieces { text, spans: Box::new(spans), token: Token::default() }
    }
}

impl TokenStream for Pieces<'_> {
    fn advance(&mut self) -> bool {
        let Some(span) = self.spans.next() else { return false };
        self.token.position = self.token.position.wrapping_add(1);
        self.text[span].clone_into(&mut self.token.text);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn sentences_end_at_stops_but_not_at_initials_or_decimals() {
        let text = " St. Orr is 3.5 km off. It has approx. ten piers! 桥开了。船停了";
        let found: Vec<_> = sentences(text).into_iter().map(|span| &text[span]).collect();
        assert_eq!(
            found,
            ["St. Orr is 3.5 km off.", "It has approx. ten piers!", "桥开了。", "船停了"]
        );
    }

    #[test]
    fn unspaced_scripts_split_into_characters_and_pairs() {
        assert_eq!(words("NFL的308分"), ["nfl", "的", "308", "分"]);
        assert_eq!(terms("Ferries 渡船"), ["ferri", "渡船", "渡", "船"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn sentences_keep_every_word(text in "[aZ桥1 .。\n?é]{0,80}") {
            let kept: Vec<_> = sentences(&text).into_iter().flat_map(|span| words(&text[span])).collect();
            prop_assert_eq!(kept, words(&text));
        }
    }
}
