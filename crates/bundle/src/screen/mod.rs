//! Screening that any lane with Python entries shares. It reads source and never runs it.

mod copy;
mod keys;
mod layout;
mod names;
mod outline;
mod pieces;
mod raised;
mod reach;
mod source;

pub use copy::{NEAR_COPY, copies};
pub use keys::{find as find_keys, redact};
pub use layout::{Layout, MAX_FILE_BYTES, Screened};
pub use outline::{Binding, Method};
pub use reach::{Code, EntryPoints};
use serde::{Deserialize, Serialize};
pub use source::{Module, Text};

/// What a finding means for the entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Refuses the entry.
    Reject,
    /// Holds the entry until an operator has looked.
    Review,
    /// Only tells the author. It changes nothing.
    Note,
}

/// One problem that screening found in an entry. One that is read back from JSON has a `String` as its rule.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding<Rule = &'static str> {
    /// Whether it rejects the entry or holds it for review.
    pub severity: Severity,
    /// The file that it is about. This is empty for a finding about the whole entry.
    pub path: String,
    /// The line that it is about, counted from 1, if there is one.
    pub line: Option<usize>,
    /// The short name of the broken rule, such as `stray-file`.
    pub rule: Rule,
    /// What is wrong.
    pub reason: String,
    /// What the author can do about it.
    pub remedy: String,
    /// The reason and the line to give in place of those, if they could tell the author about private tasks.
    #[serde(skip)]
    pub discreet: Option<Box<(String, Option<usize>)>>,
}

impl Finding {
    /// Whether it refuses the entry.
    pub fn rejects(&self) -> bool {
        self.severity == Severity::Reject
    }

    /// Makes a finding that rejects the entry.
    ///
    /// Anything that looks like a key is taken out of the path and the reason.
    pub fn reject(
        rule: &'static str,
        path: &str,
        reason: impl AsRef<str>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            severity: Severity::Reject,
            path: redact(path),
            line: None,
            rule,
            reason: redact(reason.as_ref()),
            remedy: remedy.into(),
            discreet: None,
        }
    }

    /// Makes a finding that rejects `entry` for failing its trial run.
    ///
    /// `what` is the lane's own account of the failure. `error` and `output` are what the entry raised and printed.
    pub fn of_trial(
        entry: &crate::Bundle,
        what: &str,
        error: &str,
        output: &str,
        remedy: &str,
    ) -> Self {
        let (path, line) = entry.last_own_frame(output).unzip();
        let discreet =
            entry.exception_type(error).map_or(what.into(), |name| format!("{what}: {name}"));
        let finding =
            Self::reject("trial", path.unwrap_or_default(), format!("{what}: {error}"), remedy);
        Self { line, discreet: Some(Box::new((discreet, line))), ..finding }
    }

    /// The finding as its entry's author may read it. Without `shows_tasks`, it quotes nothing that is private.
    pub fn for_author(self, shows_tasks: bool) -> Finding<String> {
        let Self { severity, path, line, rule, reason, remedy, discreet } = self;
        let (reason, line) =
            discreet.filter(|_| !shows_tasks).map_or((reason, line), |discreet| *discreet);
        Finding { severity, path, line, rule: rule.into(), reason, remedy, discreet: None }
    }

    /// Points the finding at a line of its file.
    pub fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Makes the finding a note, which neither rejects nor holds the entry.
    pub fn into_note(self) -> Self {
        Self { severity: Severity::Note, ..self }
    }

    /// Makes the finding hold the entry for review, instead of rejecting it.
    pub fn for_review(self) -> Self {
        Self { severity: Severity::Review, ..self }
    }
}
