//! A page's bytes as text, by the charset that it declares.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use html5gum::Token;
use regex::Regex;

use super::markup::{attribute, tokens};
use crate::python::pattern;

/// A browser starts again if it meets a declaration late, so one counts well past the first KiB.
const DECLARATION_BYTES: usize = 64 << 10;

static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)\b(?:charset|encoding)\s*=\s*["']?([^\s"';?]+)"#));

/// Decodes a page in the HTML standard's order: by its byte order mark, by its `Content-Type`, by
/// its own declaration, or else as UTF-8.
pub fn decode(page: &[u8], content_type: &str) -> String {
    let declared = named_in(content_type).or_else(|| declared_in(page));
    declared.unwrap_or(UTF_8).decode(page).0.into_owned()
}

fn declared_in(page: &[u8]) -> Option<&'static Encoding> {
    let declaration = |token| match token {
        Token::StartTag(tag) if *tag.name == b"meta" => match attribute(&tag, "charset") {
            Some(label) => Encoding::for_label_no_replacement(label.as_bytes()),
            None => attribute(&tag, "http-equiv").and(named_in(&attribute(&tag, "content")?)),
        },
        // To an HTML tokenizer, an XML declaration is a comment.
        Token::Comment(text) if text.starts_with(b"?xml") => named_in(str::from_utf8(&text).ok()?),
        _ => None,
    };
    let start = &page[..page.len().min(DECLARATION_BYTES)];
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    tokens(start).find_map(declaration).map(Encoding::output_encoding)
}

fn named_in(text: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(LABEL.captures(text)?[1].as_bytes())
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn a_page_is_decoded_as_it_declares() {
        let late = format!("<style>{}</style><meta charset=gb2312>", "p{}".repeat(2000));
        let equivalent = "<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=windows-1251'>";
        for (encoding, content_type, head, text) in [
            (WINDOWS_1252, "text/html; Charset=\"ISO-8859-1\"", "", "Fähre – €"),
            (UTF_8, "text/html; charset=utf-8", "<meta charset=iso-8859-1>", "Fähre"),
            (UTF_8, "text/html; charset=latin1", "\u{feff}", "Fähre"),
            (UTF_8, "text/html", "<!-- <meta charset=latin1> --><meta charset=utf-16>", "Fähre"),
            (UTF_8, "", "<meta name=description content='charset=latin1'>", "Fähre"),
            (WINDOWS_1251, "text/html; charset=none", equivalent, "Паром"),
            (SHIFT_JIS, "", "<?xml version=\"1.0\" encoding=\"Shift_JIS\"?>", "渡し船"),
            (GBK, "text/html", &late, "渡轮"),
        ] {
            let page = format!("{head}<p>{text}");
            assert!(decode(&encoding.encode(&page).0, content_type).ends_with(text), "{head}");
        }
    }
}
