//! All output passes through here, so that no agent's or corpus's text can steer the terminal.

use std::io::{self, Write};
use std::path::Path;

use dethrone_bundle::screen::{Finding, Severity};
use dethrone_rules::canonical;
use serde::Serialize;

use crate::Error;

/// Writes a result to standard output.
pub fn print(text: &str) -> Result<(), Error> {
    match io::stdout().write_all(escape_control(text).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::host(error)),
        _ => Ok(()),
    }
}

/// Writes a result to standard output, as one JSON document.
pub fn print_json(value: &impl Serialize) -> Result<(), Error> {
    print(&canonical::pretty(value).map_err(Error::bug)?)
}

/// Writes a line of diagnostics to standard error.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escape_control(text));
}

/// Someone else's text on one line, of at most `most` characters.
pub fn one_line(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

/// A path as a shell would need it typed.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into() };
    let is_plain =
        text.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// One of screening's findings, as a paragraph.
pub fn describe_finding(finding: &Finding<impl std::fmt::Display>) -> String {
    let severity = match finding.severity {
        Severity::Reject => "reject",
        Severity::Review => "review",
        Severity::Note => "note",
    };
    let line = finding.line.map_or(String::new(), |line| format!(":{line}"));
    let place = if finding.path.is_empty() {
        "the entry".into()
    } else {
        one_line(&finding.path, 200) + &line
    };
    format!(
        "{severity} [{}] {place}: {}\n  {}\n\n",
        finding.rule,
        one_line(&finding.reason, 400),
        one_line(&finding.remedy, 400)
    )
}

/// `text` with control characters, and those that reorder a line, spelled out.
pub fn escape_control(text: &str) -> String {
    // Without a branch, so that it takes many bytes at a time.
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n')) {
        return text.into();
    }
    let is_active = |character: char| {
        matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            || (character.is_control() && character != '\n')
    };
    let mut safe = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, active) in text.match_indices(is_active) {
        safe.push_str(&text[copied..at]);
        safe.extend(active.escape_default());
        copied = at + active.len();
    }
    safe + &text[copied..]
}
