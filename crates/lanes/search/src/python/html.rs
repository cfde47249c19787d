//! `html.unescape`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::pattern;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern("&(?:#([0-9]+)|#[xX]([0-9a-fA-F]+)|[a-zA-Z0-9]{1,32});?"));

/// Replaces HTML5 character references, in one pass. Where a browser would keep a control character
/// or a noncharacter, Python drops it.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('&') {
        return text.into();
    }
    REFERENCE.replace_all(text, |reference: &Captures| {
        let number = |group, radix| {
            let digits = reference.get(group)?.as_str();
            Some(u32::from_str_radix(digits, radix).unwrap_or(u32::MAX))
        };
        match number(1, 10).or_else(|| number(2, 16)) {
            Some(code) if vanishes(code) => String::new(),
            Some(code) => htmlize::unescape(format!("&#{code};")).into_owned(),
            None => htmlize::unescape(&reference[0]).into_owned(),
        }
    })
}

fn vanishes(code: u32) -> bool {
    matches!(code, 1..=8 | 11 | 14..=31 | 127 | 0xfdd0..=0xfdef)
        || (code <= 0x10ffff && code & 0xfffe == 0xfffe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_once_as_in_python() {
        let text = "&notit; &amp;lt; &#128 &#x1; &#0; &#99999999999999999999; &nosuch; &#xFFFF;";
        assert_eq!(unescape(text), "¬it; &lt; €  \u{fffd} \u{fffd} &nosuch; ");
    }
}
