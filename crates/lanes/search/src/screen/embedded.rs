//! Questions from the pool, written into an entry so that it can answer them from memory.

use std::collections::HashSet;

use dethrone_bundle::screen::{Finding, Module};

use crate::epoch::{Questions, Renewal};

const LEAST_CHARACTERS: usize = 24;

/// A question is sought only if its last bytes occur somewhere. Questions start alike and end
/// differently, so hardly any of a large pool get that far.
const TAIL: usize = 12;

pub(super) fn find(modules: &[Module], pools: &[Questions]) -> Vec<Finding> {
    let mut findings = find_as(letters, modules, pools.iter());
    // Each duel gives these other names and numbers, so their wording is what an entry would learn.
    let reworded = pools.iter().filter(|pool| pool.renewal == Some(Renewal::FreshWorld));
    findings.extend(find_as(wording, modules, reworded));
    findings
}

/// The texts of `modules` that hold a question, when both are reduced to their `form`.
fn find_as<'a>(
    form: fn(&str) -> String,
    modules: &[Module],
    pools: impl Iterator<Item = &'a Questions>,
) -> Vec<Finding> {
    let texts = modules.iter().flat_map(|module| {
        module.texts.iter().map(|text| (&module.path, text.line, form(&text.value)))
    });
    let mut texts: Vec<_> = texts.filter(|(.., text)| text.len() >= TAIL).collect();
    let tails: HashSet<Vec<u8>> =
        texts.iter().flat_map(|(.., text)| text.as_bytes().windows(TAIL)).map(Vec::from).collect();
    let mut findings = Vec::new();
    let long_enough = |question: &&str| question.chars().nth(LEAST_CHARACTERS - 1).is_some();
    for question in pools.flat_map(Questions::texts).filter(long_enough).map(form) {
        if question.as_bytes().last_chunk::<TAIL>().is_some_and(|tail| tails.contains(&tail[..])) {
            for (path, line, _) in texts.extract_if(.., |(.., text)| text.contains(&question)) {
                let remedy = "Remove it. An agent must find its answers by searching.";
                findings.push(
                    Finding::reject(
                        "embedded-question",
                        path,
                        "this holds a question from the pool",
                        remedy,
                    )
                    .at(line),
                );
            }
        }
    }
    findings
}

/// Case, spacing and punctuation do not hide a question.
fn letters(text: &str) -> String {
    text.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The letters of the words that are all in lower case, or nothing if those are too few to tell a question by.
fn wording(text: &str) -> String {
    let words = text.split(|character: char| !character.is_alphanumeric());
    let kept = String::from_iter(words.filter(|word| word.chars().all(char::is_lowercase)));
    if kept.len() < LEAST_CHARACTERS { String::new() } else { kept }
}
