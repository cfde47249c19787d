//! What happened in one task, in a form that any lane can fill and any report can render.

use std::fmt;

use dethrone_command::terminal::one_line;
use serde::Serialize;

/// What happened in one task, and why it scored as it did.
#[derive(Debug, Clone, Serialize)]
pub struct TaskExplanation {
    /// The name that identifies the task in its round.
    pub task_id: String,
    /// The name of the [`Part`](crate::Part) that it belongs to.
    pub part: String,
    /// What the entry was asked to do.
    pub question: String,
    /// What was asked for, in a few words.
    pub kind: String,
    /// Whether its content was examined, and not only its form.
    pub checked_in_full: bool,
    /// The task's score from 0 to 1, or NaN if the task is void.
    pub value: f64,
    /// How the entry failed in it, if it did. It quotes none of the entry's or the task's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The details, in the order in which they are shown.
    pub sections: Vec<Section>,
    /// The videos that show the task being played.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clips: Vec<Clip>,
}

/// The figure that decides how much of its claim on one [`Part`](crate::Part) a side keeps.
#[derive(Debug, Clone, Serialize)]
pub struct Gate {
    /// The part's name.
    pub part: String,
    /// The side's figure.
    pub value: f64,
    /// The least figure that keeps the whole claim.
    pub threshold: f64,
    /// What a gate is and does, in whole sentences.
    #[serde(skip)]
    pub meaning: &'static str,
}

/// What happened in some of one side's jobs.
#[derive(Debug, Default)]
pub struct Explained {
    /// Each of their tasks.
    pub tasks: Vec<TaskExplanation>,
    /// The gate of each job that has one.
    pub gates: Vec<Gate>,
    /// How many calls to the entry failed, in a lane whose evidence does not say which.
    pub failed_calls: usize,
}

/// The public name and text of a task whose evidence has neither.
#[derive(Debug)]
pub struct RevealedTask {
    /// Its own name, if it has one.
    pub task_id: Option<String>,
    /// What the entry was asked.
    pub question: String,
}

/// A video that is shown with a task.
#[derive(Debug, Clone, Serialize)]
pub struct Clip {
    /// Its caption.
    pub label: String,
    /// The hash of the video file.
    pub sha256: String,
    /// Where it is within a duel's output folder. Without one, it is in a ledger's `media`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// A group of lines under one heading.
#[derive(Debug, Clone, Serialize)]
pub struct Section {
    /// Its heading.
    pub title: String,
    /// Its lines, in the order in which they are shown.
    pub lines: Vec<Line>,
}

/// One labelled fact in a [`Section`].
///
/// Its label and text may be a contestant's, and must be rendered as text.
#[derive(Debug, Clone, Serialize)]
pub struct Line {
    /// What the line is about.
    pub label: String,
    /// What it says.
    pub text: String,
    /// How it is shown.
    pub tone: Tone,
    /// What the entry's author can do about it, if there is any advice.
    pub remedy: Option<String>,
}

/// How a [`Line`] is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// Ordinary text, which is neither good nor bad.
    Plain,
    /// Text whose spacing and line breaks matter.
    Code,
    /// Something that went well.
    Good,
    /// Something that went only partly well.
    Partial,
    /// Something that went wrong.
    Bad,
}

impl Explained {
    /// Adds what happened in more jobs.
    pub fn extend(&mut self, more: Self) {
        self.tasks.extend(more.tasks);
        self.gates.extend(more.gates);
        self.failed_calls += more.failed_calls;
    }
}

impl TaskExplanation {
    /// Its id, kind and question, as lines for a terminal.
    pub fn heading(&self) -> String {
        format!("{} ({})\n{}\n", self.task_id, self.kind, one_line(&self.question, 1000))
    }
}

/// As lines for a terminal, after a blank one.
impl fmt::Display for Section {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\n{}\n", self.title)?;
        self.lines.iter().try_for_each(|line| write!(formatter, "{line}"))
    }
}

/// As indented lines for a terminal.
impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "  {}", one_line(&self.label, 300))?;
        // Every line of someone else's text is indented, so none can pass for one of ours.
        let body = if self.tone == Tone::Code {
            self.text.replace('\t', "    ")
        } else {
            one_line(&self.text, 600)
        };
        body.lines().try_for_each(|row| writeln!(formatter, "      {row}"))?;
        self.remedy.iter().try_for_each(|remedy| writeln!(formatter, "      fix: {remedy}"))
    }
}

impl Section {
    /// Makes a section of each title and its lines, and leaves out those that have no lines.
    pub fn all<const N: usize>(titled: [(&str, Vec<Line>); N]) -> Vec<Self> {
        let filled = titled.into_iter().filter(|(_, lines)| !lines.is_empty());
        let mut all =
            Vec::from_iter(filled.map(|(title, lines)| Self { title: title.into(), lines }));
        // A round can have a hundred thousand tasks, with one section each.
        all.shrink_to_fit();
        all
    }
}

impl Line {
    /// A line of ordinary text, with no remedy.
    pub fn plain(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into(), tone: Tone::Plain, remedy: None }
    }

    /// A line whose spacing and line breaks are kept, with no remedy.
    pub fn code(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { tone: Tone::Code, ..Self::plain(label, text) }
    }
}
