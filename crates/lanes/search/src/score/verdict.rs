//! Reading a judge's reply.

use std::sync::LazyLock;

use regex::{Match, Regex};

use super::{Cause, Check};
use crate::python::pattern;
use crate::python::text::{is_space, is_word};

// Python's case-insensitive `i` also matches the two Turkish forms.
static VERDICT: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)verd[iİı]ct"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)^[A-Zİı]+"));
static BARE_LABEL: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)H[iİı]GH|MED[iİı]UM|FA[iİı]L"));

/// The grade that a judge's reply gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grade {
    /// The reply says `HIGH`, which earns full credit.
    High,
    /// The reply says `MEDIUM`, which earns half.
    Medium,
    /// The reply says `LOW`, `FAIL` or anything else, which earns nothing.
    Nothing,
}

impl Grade {
    /// Reads the grade from the word after the last "verdict", or else from the last bare label.
    pub fn of(reply: &str) -> Self {
        match label(reply).as_str() {
            "HIGH" => Self::High,
            "MEDIUM" => Self::Medium,
            _ => Self::Nothing,
        }
    }

    /// Returns the credit that the grade earns: 1, 0.5 or 0.
    pub fn value(self) -> f64 {
        match self {
            Self::High => 1.0,
            Self::Medium => 0.5,
            Self::Nothing => 0.0,
        }
    }
}

/// Whether a reply gives one of the labels that a judge is asked for.
fn has_a_label(reply: &str) -> bool {
    ["HIGH", "MEDIUM", "LOW", "FAIL"].contains(&label(reply).as_str())
}

/// The word after the last "verdict", or failing that the last bare label.
fn label(reply: &str) -> String {
    let bare = || BARE_LABEL.find_iter(reply).filter(|label| stands_alone(reply, label)).last();
    last_verdict(reply)
        .or_else(|| bare().map(|label| label.as_str()))
        .unwrap_or_default()
        .to_uppercase()
}

/// The check that a reply, or the lack of one, makes for `subject`.
pub(super) fn judged(reply: Option<&str>, cause: Cause, subject: &str) -> Check {
    match reply {
        Some(reply) if !has_a_label(reply) => Check::failed(Cause::NoJudgeReply, subject, reply),
        Some(reply) => Check::earning(Grade::of(reply).value(), cause, subject, reply),
        None => Check::failed(Cause::NoJudgeReply, subject, "the judge gave no reply"),
    }
}

fn last_verdict(reply: &str) -> Option<&str> {
    let (mut last, mut consumed) = (None, 0);
    for keyword in VERDICT.find_iter(reply) {
        if keyword.start() < consumed || !stands_alone(reply, &keyword) {
            continue;
        }
        let rest = reply[keyword.end()..].trim_start_matches(is_space);
        let rest = rest.strip_prefix([':', '-']).unwrap_or(rest).trim_start_matches(is_space);
        if let Some(word) = WORD.find(rest) {
            (last, consumed) = (Some(word.as_str()), reply.len() - rest.len() + word.end());
        }
    }
    last
}

/// Python's `\b` on both sides.
fn stands_alone(text: &str, word: &Match) -> bool {
    !text[..word.start()].ends_with(is_word) && !text[word.end()..].starts_with(is_word)
}
