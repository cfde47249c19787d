//! What happened in one task, in a form that any lane can fill and any report can render.

use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct TaskExplanation {
    pub task_id: String,
    /// The name of the [`Part`](crate::Part) that it belongs to.
    pub part: String,
    pub question: String,
    /// What was asked for, in a few words.
    pub kind: String,
    /// Whether its content was examined, and not only its form.
    pub checked_in_full: bool,
    /// From 0 to 1, or NaN for a task that is void.
    pub value: f64,
    pub sections: Vec<Section>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clips: Vec<Clip>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Clip {
    pub label: String,
    pub sha256: String,
    /// Where it is within a duel's output folder. Without one, it is in a ledger's `media`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Section {
    pub title: String,
    pub lines: Vec<Line>,
}

/// Its label and text may be a contestant's, and must be rendered as text.
#[derive(Debug, Clone, Serialize)]
pub struct Line {
    pub label: String,
    pub text: String,
    pub tone: Tone,
    pub remedy: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Plain,
    /// Its spacing and line breaks matter.
    Code,
    Good,
    Partial,
    Bad,
}

impl Section {
    /// Those that have any lines.
    pub fn all<const N: usize>(titled: [(&str, Vec<Line>); N]) -> Vec<Self> {
        let filled = titled.into_iter().filter(|(_, lines)| !lines.is_empty());
        filled.map(|(title, lines)| Self { title: title.into(), lines }).collect()
    }
}

impl Line {
    pub fn plain(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into(), tone: Tone::Plain, remedy: None }
    }

    pub fn code(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { tone: Tone::Code, ..Self::plain(label, text) }
    }
}
