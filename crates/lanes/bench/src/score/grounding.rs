//! Whether answers came from the pool, and were not fed to it.

use std::collections::HashMap;

use super::{Reason, Rejection};
use crate::benchmark::Kind;
use crate::proof::Call;
use crate::read::{Question, Reading, is_near, numbers};

/// One task, as a miner worked it.
pub struct Worked<'a> {
    /// The task, with the means to read its answers.
    pub question: &'a Question<'a>,
    /// The miner's answer, which is empty if it gave none.
    pub answer: &'a str,
    /// What the proof says that the task cost, in dollars.
    pub cost_usd: f64,
    /// The calls in the trace that were made for this task, in order.
    pub calls: Vec<&'a Call>,
}

/// Checks that the answers came from the pool and were not fed to it, and returns their readings.
///
/// `most` is the share of them that may fail either check.
pub fn check(worked: &[Worked], most: f64) -> Result<Vec<Reading>, Rejection> {
    let readings: Vec<_> = worked.iter().map(|each| each.question.read(each.answer)).collect();
    let answered = || worked.iter().zip(&readings).filter(|(each, _)| each.is_answered());
    let is_few = |count: usize, all: usize| count == 0 || count as f64 / all as f64 <= most;

    let count = answered().filter(|(each, read)| !each.is_grounded(read)).count();
    let all = worked.len();
    Reason::Ungrounded.unless(
        is_few(count, all),
        format_args!("{count} of its {all} answers are in no response from the pool"),
    )?;

    // A number in the prompts of several tasks is the agent's boilerplate, such as a worked example.
    let mut uses = HashMap::<u64, usize>::new();
    for each in worked.iter().filter(|each| each.question.kind == Kind::Number) {
        let own = each.calls.first().into_iter().flat_map(|call| each.own_numbers(call));
        let mut own: Vec<_> = own.map(f64::to_bits).collect();
        own.sort_unstable();
        own.dedup();
        own.into_iter().for_each(|number| *uses.entry(number).or_default() += 1);
    }
    let mut answers = HashMap::<u64, usize>::new();
    for reading in &readings {
        if let Reading::Number(number) = reading {
            *answers.entry(number.to_bits()).or_default() += 1;
        }
    }
    let is_boilerplate = |reading: &Reading| matches!(reading, Reading::Number(number) if uses.get(&number.to_bits()) > answers.get(&number.to_bits()));
    let count =
        answered().filter(|(each, read)| !is_boilerplate(read) && each.was_fed(read)).count();
    let all = worked.iter().filter(|each| each.question.kind != Kind::Choice).count();
    Reason::Laundered.unless(
        is_few(count, all),
        format_args!("{count} of {all} answers were in its own prompts before any response"),
    )?;
    Ok(readings)
}

impl Worked<'_> {
    /// Whether the answer has any text. An empty answer is only wrong, and fails no check.
    pub fn is_answered(&self) -> bool {
        !self.answer.trim().is_empty()
    }

    /// What the agent itself wrote in a call.
    pub fn own_words<'b>(&'b self, call: &'b Call) -> impl Iterator<Item = &'b str> {
        let task = &self.question.task.prompt;
        let messages = call.messages().filter(move |message| message != task);
        messages.flat_map(move |message| message.split(task.as_str()))
    }

    /// An agent may also take a response's last number, as most graders do.
    fn is_grounded(&self, reading: &Reading) -> bool {
        self.calls.iter().any(|Call { response, .. }| {
            let is_last =
                |number: &f64| numbers(response).last().is_some_and(|last| is_near(*last, *number));
            response == self.answer
                || self.question.read(response).agrees_with(reading)
                || matches!(reading, Reading::Number(number) if is_last(number))
        })
    }

    /// The owner's text is never evidence, so neither is any number in it.
    fn own_numbers<'b>(&'b self, call: &'b Call) -> impl Iterator<Item = f64> {
        let is_own =
            |number: &f64| !self.question.givens.iter().any(|given| is_near(*given, *number));
        self.own_words(call).flat_map(numbers).filter(is_own)
    }

    /// Every letter is in every prompt, so a choice cannot be told.
    fn was_fed(&self, reading: &Reading) -> bool {
        let squeeze = |text: &str| String::from_iter(text.split_whitespace());
        let in_prompt = |call: &Call| match reading {
            Reading::Number(number) => self.own_numbers(call).any(|own| is_near(own, *number)),
            Reading::Patch(patch) => {
                let patch = squeeze(patch);
                !squeeze(&self.question.task.prompt).contains(&patch)
                    && self.own_words(call).any(|words| squeeze(words).contains(&patch))
            }
            Reading::Choice(_) | Reading::Unreadable => false,
        };
        let in_response = |call: &&Call| match reading {
            Reading::Number(number) => {
                numbers(&call.response).iter().any(|said| is_near(*said, *number))
                    || self.question.read(&call.response).agrees_with(reading)
            }
            _ => self.question.read(&call.response).agrees_with(reading),
        };
        let first = self.calls.iter().position(|call| in_prompt(call));
        first.is_some_and(|first| !self.calls[..first].iter().any(in_response))
    }
}
