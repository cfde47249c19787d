//! Python 3.11's meanings for text, URLs, dates and values, which upstream's rules are written in.

pub mod coerce;
pub mod date;
pub mod html;
pub mod text;
pub mod url;
pub mod value;

/// An exception that upstream would raise, with its reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Raises(pub String);

/// Compiles a pattern that is a constant of this crate.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("every pattern is a constant that the tests compile")
}
