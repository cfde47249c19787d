//! All output passes through here, so that no agent's or corpus's text can steer the terminal.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use dethrone_bundle::screen::{Finding, Severity};
use dethrone_rules::{canonical, ids};
use serde::Serialize;

use crate::Error;

/// The labels that say the most about a result, and that are shown whole and without their names.
const LEADING_LABELS: [&str; 2] = ["mode", "platform"];

/// The labels that only `-v` and `--json` show.
const FINE_LABELS: [&str; 3] = ["confinement", "packages", "policy"];

static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

/// Sets whether results show their hashes and every label, as `-v` asks.
pub fn set_verbose(is_verbose: bool) {
    IS_VERBOSE.store(is_verbose, Ordering::Relaxed);
}

/// A hash in brackets, after a space, if `-v` was given. Otherwise it is nothing.
pub fn hash_if_verbose(hash: &str) -> String {
    if IS_VERBOSE.load(Ordering::Relaxed) {
        format!(" ({})", one_line(hash, 64))
    } else {
        String::new()
    }
}

/// What produced a result, in one line. With `-v`, each label follows in full.
pub fn provenance(seed: Option<&str>, labels: &BTreeMap<String, String>) -> String {
    let leading =
        LEADING_LABELS.iter().filter_map(|name| labels.get(*name)).map(|value| one_line(value, 60));
    let others = labels
        .iter()
        .filter(|(name, _)| !LEADING_LABELS.iter().chain(&FINE_LABELS).any(|known| known == name));
    let others = others.map(|(name, value)| {
        let clause = [", ", ": ", " ("]
            .iter()
            .fold(&**value, |text, mark| text.split(mark).next().unwrap_or(text));
        let words =
            clause.split(' ').filter(|word| word.len() < 12 || !ids::is_hex(word, word.len()));
        one_line(&format!("{name}: {}", Vec::from_iter(words).join(" ")), 80)
    });
    let seed = seed.map(|seed| format!("seed: {}", one_line(seed, 200)));
    let line =
        format!("Produced by: {}.", Vec::from_iter(leading.chain(others).chain(seed)).join("; "));
    let in_full = labels.iter().filter(|_| IS_VERBOSE.load(Ordering::Relaxed));
    in_full.fold(line, |text, (name, value)| {
        format!("{text}\n  {}: {}", one_line(name, 60), one_line(value, 200))
    })
}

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
