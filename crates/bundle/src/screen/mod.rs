//! Screening that any lane with Python entries shares. It reads source and never runs it.

mod copy;
mod keys;
mod layout;
mod outline;
mod source;

use serde::Serialize;

pub use copy::{NEAR_COPY, copies};
pub use keys::{find as find_keys, redact};
pub use layout::{Layout, Screened};
pub use outline::{Binding, Method};
pub use source::{Module, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Reject,
    /// Holds the entry until an operator has looked.
    Review,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// Empty for a finding about the whole entry.
    pub path: String,
    pub line: Option<usize>,
    pub rule: &'static str,
    pub reason: String,
    pub remedy: String,
}

impl Finding {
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
        }
    }

    pub fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn for_review(self) -> Self {
        Self { severity: Severity::Review, ..self }
    }
}
