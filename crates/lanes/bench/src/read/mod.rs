//! Reading an answer as a careful person would. No reader ever sees the gold.
//!
//! Audits run these again, so what they read may change only with [`crate::contest::VERSION`].

mod choice;
mod lex;
mod number;
mod spelled;

pub use choice::choice;
pub use lex::numbers;
pub use number::number;

use crate::benchmark::{Kind, Task};

const TOLERANCE: f64 = 1e-4;

/// What an answer comes to.
#[derive(Debug, Clone, PartialEq)]
pub enum Reading {
    Number(f64),
    Choice(char),
    Patch(String),
    Unreadable,
}

/// A task, ready to have its answers read.
pub struct Question<'a> {
    pub task: &'a Task,
    pub kind: Kind,
    /// The numbers in the owner's text.
    pub givens: Vec<f64>,
}

impl<'a> Question<'a> {
    pub fn new(task: &'a Task, kind: Kind) -> Self {
        let givens = if kind == Kind::Number { numbers(&task.prompt) } else { Vec::new() };
        Self { task, kind, givens }
    }

    pub fn read(&self, text: &str) -> Reading {
        let read = match self.kind {
            Kind::Number => number(text, &self.givens).map(Reading::Number),
            Kind::Choice => choice(text).map(Reading::Choice),
            Kind::Patch => patch(text).map(Reading::Patch),
        };
        read.unwrap_or(Reading::Unreadable)
    }

    /// Nothing for a patch, which only its tests can grade.
    pub fn grade(&self, reading: &Reading) -> Option<bool> {
        let gold = &self.task.gold;
        Some(match reading {
            Reading::Number(found) => {
                gold.parse().is_ok_and(|gold: f64| (found - gold).abs() <= TOLERANCE)
            }
            Reading::Choice(letter) => gold.starts_with(*letter),
            Reading::Patch(_) => return None,
            Reading::Unreadable => false,
        })
    }
}

impl Reading {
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

/// To six significant digits.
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
