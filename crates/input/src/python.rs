//! Lists as a data frame writes them into one cell: in Python's notation, or numpy's.

use std::sync::LazyLock;

use regex::Regex;

/// A string literal, and the colon that makes it a key.
static STRING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")(\s*:)?"#).expect("it is a constant")
});

/// Returns the strings in a cell like `['a' 'b']` or `{'text': array(['a'])}`, without any keys.
///
/// It returns nothing for a cell that is no list or mapping, or that has an unknown escape.
pub fn python_strings(cell: &str) -> Option<Vec<String>> {
    let is_wrapped = |open, close| cell.starts_with(open) && cell.ends_with(close);
    if !is_wrapped('[', ']') && !is_wrapped('{', '}') {
        return None;
    }
    let values = STRING.captures_iter(cell).filter(|found| found.get(3).is_none());
    values.map(|found| unescaper::unescape(found.get(1).or(found.get(2))?.as_str()).ok()).collect()
}
