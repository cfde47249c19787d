//! Reading an answer as a careful person would. No reader ever sees the gold.
//!
//! Audits run these again, so what they read may change only with a new [`Grader`].

mod choice;
mod conclusion;
mod first_grader;
mod lex;
mod number;
mod spelled;

pub use choice::choice;
pub use lex::numbers;
pub use number::number;

use crate::benchmark::{Kind, Task};

const TOLERANCE: f64 = 1e-4;

/// Units that a question may ask its answer in, each with how many of them make one.
const UNITS: [(&str, f64); 3] = [("cents", 100.0), ("million", 1e-6), ("billion", 1e-9)];

/// A version of the readers. An epoch is always graded by the one that its contract names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grader {
    /// The readers of version 1, with which its epochs are still audited.
    First,
    /// The readers of version 2, which follow a sentence's last sum and take $0.25 for 25 cents.
    Second,
}

/// What an answer comes to.
#[derive(Debug, Clone, PartialEq)]
pub enum Reading {
    /// The number that the answer concludes with.
    Number(f64),
    /// The letter of the option that it picks.
    Choice(char),
    /// The unified diff that it holds.
    Patch(String),
    /// It holds no answer of the kind that the task takes, so it is wrong.
    Unreadable,
}

/// A task, ready to have its answers read.
pub struct Question<'a> {
    /// The prompt and its right answer.
    pub task: &'a Task,
    /// The kind of answer that the task takes.
    pub kind: Kind,
    /// The numbers in the prompt. It is empty unless the answer is a number.
    pub givens: Vec<f64>,
    grader: Grader,
}

impl<'a> Question<'a> {
    /// Prepares `task` to have its answers read by this version of the readers.
    pub fn new(task: &'a Task, kind: Kind, grader: Grader) -> Self {
        let givens = if kind == Kind::Number { numbers(&task.prompt) } else { Vec::new() };
        Self { task, kind, givens, grader }
    }

    /// Finds the answer that `text` gives, without looking at the right one.
    pub fn read(&self, text: &str) -> Reading {
        let read = match self.kind {
            Kind::Number => number(text, &self.givens, self.grader).map(Reading::Number),
            Kind::Choice => choice(text).map(Reading::Choice),
            Kind::Patch => patch(text).map(Reading::Patch),
        };
        read.unwrap_or(Reading::Unreadable)
    }

    /// Whether a reading is right. It is `None` for a patch, which only its tests can grade.
    pub fn grade(&self, reading: &Reading) -> Option<bool> {
        let gold = &self.task.gold;
        Some(match reading {
            Reading::Number(found) => {
                let is_gold = |value: f64| {
                    gold.parse().is_ok_and(|gold: f64| (value - gold).abs() <= TOLERANCE)
                };
                is_gold(*found) || self.conversions().any(|factor| is_gold(found * factor))
            }
            Reading::Choice(letter) => gold.starts_with(*letter),
            Reading::Patch(_) => return None,
            Reading::Unreadable => false,
        })
    }

    /// The factors that put an answer in the units that the question speaks of.
    fn conversions(&self) -> impl Iterator<Item = f64> {
        let words = || self.task.prompt.split(|letter: char| !letter.is_alphabetic());
        let is_spoken_of = move |unit: &str| words().any(|word| word.starts_with(unit));
        let units = UNITS.into_iter().filter(|_| self.grader != Grader::First);
        units.filter(move |(unit, _)| is_spoken_of(unit)).map(|(_, factor)| factor)
    }
}

impl Reading {
    /// Whether two readings are the same answer, apart from rounding or a patch's spacing.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => is_near(*one, *other),
            (Self::Patch(one), Self::Patch(other)) => {
                one.split_whitespace().eq(other.split_whitespace())
            }
            _ => self == other,
        }
    }
}

/// Whether two numbers agree to six significant digits.
pub fn is_near(one: f64, other: f64) -> bool {
    (one - other).abs() <= 5e-7 * one.abs().max(other.abs())
}

/// The last diff in `text`, without any fence or prose around it.
pub fn patch(text: &str) -> Option<String> {
    let is_start = |line: &&str| line.starts_with("diff --git ") || line.starts_with("--- ");
    let blocks = text.trim_start().rsplit("\n```");
    let diff = |block: &str| {
        let mut lines = Vec::from_iter(block.split('\n').skip_while(|line| !is_start(line)));
        let is_prose = |line: &mut &str| {
            line.is_empty()
                || !(line.starts_with(['+', '-', ' ', '\\']) || line.starts_with("rename "))
        };
        while lines.pop_if(is_prose).is_some() {}
        let changes =
            lines.iter().any(|line| line.starts_with("@@") || line.starts_with("rename "));
        changes.then(|| lines.join("\n") + "\n")
    };
    blocks.filter_map(diff).next()
}
