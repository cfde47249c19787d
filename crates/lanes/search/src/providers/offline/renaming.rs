//! The names and numbers that a seed draws for the built-in corpus.
//!
//! An arena's deals go through this, so a change to what it draws needs a new kind of [`Renewal`](crate::epoch::Renewal).

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use dethrone_rules::deal::Dealer;
use regex::{Captures, Regex};

use super::posts::hashtag;
use crate::python::pattern;

/// The words of the built-in pages that make up their names.
const NAMES: &str = include_str!("names.txt");

const OPENINGS: [&str; 24] = [
    "Al", "Bram", "Cal", "Dor", "El", "Fal", "Gar", "Hal", "Is", "Jor", "Kes", "Lan", "Mar", "Nor",
    "Os", "Pen", "Quen", "Ros", "Sel", "Tor", "Ul", "Var", "Wen", "Yar",
];
const MIDDLES: [&str; 12] = ["", "a", "en", "i", "o", "er", "el", "in", "an", "ar", "ow", "is"];
const ENDINGS: [&str; 20] = [
    "by", "dale", "fell", "ford", "garth", "holm", "hurst", "ley", "low", "mere", "moor", "ness",
    "ridge", "stead", "stow", "thorpe", "ton", "vik", "wick", "worth",
];

/// Numbers in words that can stand for each other. "Eight" and "eleven" would need another article.
const NUMBER_WORDS: [&str; 14] = [
    "three",
    "four",
    "five",
    "six",
    "seven",
    "nine",
    "ten",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "nineteen",
];

/// A day of a month, any other number, or a word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)\b(?:\d\d?( (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec))|(\d+(?:[.,]\d+)*)\b|[A-Za-z]+\b)",
    )
});

/// What one world puts in place of the names and numbers that the pages are written with.
pub(crate) struct Renaming<'a> {
    seed: &'a str,
    names: HashMap<&'static str, String>,
}

impl<'a> Renaming<'a> {
    pub fn new(seed: &'a str) -> Self {
        Self { seed, names: names(seed) }
    }

    /// Whether `text` holds a name, and so is not the same in any two worlds.
    pub(super) fn has_name(text: &str) -> bool {
        TOKEN.find_iter(text).any(|word| NAMES.lines().any(|name| name == word.as_str()))
    }

    /// `text`, with this world's names and numbers.
    pub fn apply(&self, text: &str) -> String {
        let years_earlier = 1 + self.draw("years", 30);
        let word_shift = 1 + self.draw("words", NUMBER_WORDS.len() as u64 - 1) as usize;
        let replace = |found: &Captures| {
            let token = &found[0];
            if let Some(month) = found.get(1) {
                format!("{}{}", 1 + self.draw(token, 28), month.as_str())
            } else if found.get(2).is_none() {
                let number = NUMBER_WORDS.iter().position(|word| *word == token);
                let shifted = number.map(|at| NUMBER_WORDS[(at + word_shift) % NUMBER_WORDS.len()]);
                shifted.or(self.names.get(token).map(String::as_str)).unwrap_or(token).into()
            } else if let Ok(year @ 1200..2100) = token.parse::<u64>() {
                (year - years_earlier).to_string()
            } else {
                redrawn(token, |span| self.draw(token, span))
            }
        };
        TOKEN.replace_all(text, replace).into()
    }

    /// The same for an X query, which is an account, a title's hashtag or a title.
    pub fn apply_to_query(&self, query: &str) -> String {
        if let Some(tag) = query.strip_prefix('#') {
            let spaced = tag.chars().flat_map(|letter| {
                letter.is_uppercase().then_some(' ').into_iter().chain([letter])
            });
            format!("#{}", hashtag(&self.apply(&String::from_iter(spaced))))
        } else if query.starts_with("from:") {
            query.into()
        } else {
            self.apply(query)
        }
    }

    /// A number under `span`, which is the same wherever `token` stands.
    pub(super) fn draw(&self, token: &str, span: u64) -> u64 {
        Dealer::new(&["built-in-value", self.seed, token]).below(span)
    }
}

/// A different made-up word for each word of a name.
fn names(seed: &str) -> HashMap<&'static str, String> {
    let mut dealer = Dealer::new(&["built-in-names", seed]);
    let mut taken = HashSet::new();
    let fresh = std::iter::repeat_with(|| {
        [&OPENINGS[..], &MIDDLES, &ENDINGS]
            .map(|parts| dealer.choose(parts).copied().unwrap_or_default())
            .concat()
    });
    NAMES.lines().zip(fresh.filter(|name| taken.insert(name.clone()))).collect()
}

/// A number of the same form and about the same size: its first two digits move by up to a third.
fn redrawn(number: &str, below: impl Fn(u64) -> u64) -> String {
    let digits = String::from_iter(number.chars().filter(char::is_ascii_digit).take(2));
    let value: u64 = digits.parse().unwrap_or_default();
    let (least, most) = if digits.len() == 1 { (2, 9) } else { (10, 99) };
    if value < least {
        return number.into();
    }
    let low = (value * 2 / 3).max(least);
    let high = (value * 4 / 3).min(most);
    let drawn = (low + below(high - low + 1)).to_string();
    let mut drawn = drawn.chars();
    number
        .chars()
        .map(|old| if old.is_ascii_digit() { drawn.next().unwrap_or(old) } else { old })
        .collect()
}
