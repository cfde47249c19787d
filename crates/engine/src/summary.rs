//! One side's scores in several rounds, taken as one.

use std::collections::HashSet;

use dethrone_lane::{FailedTasks, Loss, Part, SideScore, UnitScore};

const MAX_NOTES: usize = 20;

/// A task's name among all those of that many `rounds`. `number` is its round's, counted from 1.
pub fn task_name(number: usize, rounds: usize, task: &str) -> String {
    if rounds == 1 { task.into() } else { format!("{number}/{task}") }
}

/// The notes of all these rounds. Two that differ only in their numbers are the same note.
pub(crate) fn notes<'a>(rounds: impl Iterator<Item = &'a SideScore>) -> Vec<String> {
    let mut seen = HashSet::new();
    let all = rounds.flat_map(|card| &card.notes);
    all.filter(|note| seen.insert(note.replace(char::is_numeric, "")))
        .take(MAX_NOTES)
        .cloned()
        .collect()
}

/// The mean of `rounds`, with all of their units, losses and failures. A void round is left out of each mean.
pub(crate) fn summarise(rounds: &[&SideScore]) -> SideScore {
    let is_void = |card: &SideScore| {
        !card.units.is_empty() && card.units.iter().all(|unit| unit.score.is_none())
    };
    let counted = rounds.iter().filter(|card| !is_void(card)).count().max(1);
    let numbered = || rounds.iter().zip(1..);
    let named = |number, tasks: &[String]| {
        Vec::from_iter(tasks.iter().map(|task| task_name(number, rounds.len(), task)))
    };
    let losses = numbered().flat_map(|(card, number)| {
        card.losses.iter().map(move |loss| Loss {
            tasks: named(number, &loss.tasks),
            ..loss.clone().share_of(counted)
        })
    });
    let failures = numbered().flat_map(|(card, number)| {
        card.failed_tasks.iter().map(move |failed| FailedTasks {
            tasks: named(number, &failed.tasks),
            ..failed.clone()
        })
    });
    let units = numbered().flat_map(|(card, number)| {
        card.units.iter().map(move |unit| UnitScore {
            id: task_name(number, rounds.len(), &unit.id),
            ..unit.clone()
        })
    });
    SideScore {
        score: rounds.iter().map(|card| card.score).sum::<f64>() / counted as f64,
        notes: notes(rounds.iter().copied()),
        parts: Part::means(rounds.iter().map(|card| &*card.parts)),
        losses: Loss::combine(losses),
        failed_tasks: FailedTasks::combine(failures),
        units: units.collect(),
        ..SideScore::default()
    }
}
