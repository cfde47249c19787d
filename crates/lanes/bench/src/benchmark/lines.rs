//! The benchmarks whose files hold a JSON object on each line.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Benchmark, Kind, Task};
use crate::read::numbers;

pub struct Gsm8k;

/// SWE-bench, and SWE-bench Pro.
pub struct Swe;

#[derive(Deserialize)]
struct Problem {
    question: String,
    answer: String,
}

#[derive(Deserialize)]
struct Instance {
    instance_id: String,
    repo: String,
    base_commit: String,
    problem_statement: String,
    requirements: Option<String>,
    interface: Option<String>,
}

impl Benchmark for Gsm8k {
    fn name(&self) -> &'static str {
        "math"
    }

    fn title(&self) -> &'static str {
        "GSM8K"
    }

    fn kind(&self) -> Kind {
        Kind::Number
    }

    fn suffix(&self) -> &'static str {
        "test.jsonl"
    }

    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, String> {
        rows(text, |Problem { question, answer }, row| {
            let written = answer.rsplit_once("####").map_or("", |(_, gold)| gold.trim());
            let gold = written.replace(',', "");
            if !gold.parse().is_ok_and(|gold: f64| numbers(written) == [gold]) {
                return Err("its answer does not end in #### and a number, such as 1,250.5");
            } else if question.trim().is_empty() {
                return Err("its question is empty");
            }
            Ok(sum(format!("gsm8k-{}", first_row + row), &question, gold))
        })
    }
}

impl Benchmark for Swe {
    fn name(&self) -> &'static str {
        "swe"
    }

    fn title(&self) -> &'static str {
        "SWE"
    }

    fn kind(&self) -> Kind {
        Kind::Patch
    }

    fn suffix(&self) -> &'static str {
        ".jsonl"
    }

    fn read(&self, text: &str, _: usize) -> Result<Vec<Task>, String> {
        rows(text, |instance: Instance, _| {
            let Instance { instance_id, repo, base_commit, problem_statement, .. } = instance;
            let mut prompt = format!(
                "[SWE] Repository: {repo}\nCommit: {base_commit}\n\n{}\n\n",
                problem_statement.trim()
            );
            for (title, part) in
                [("Requirements", instance.requirements), ("Interface", instance.interface)]
            {
                let part = part.filter(|part| !part.trim().is_empty());
                prompt.extend(part.map(|part| format!("{title}:\n{}\n\n", part.trim())));
            }
            prompt += "Reply with a unified diff that resolves this, as `git diff` would print it.";
            Ok(Task { id: instance_id, prompt, gold: String::new() })
        })
    }
}

pub(super) fn sum(id: String, question: &str, gold: String) -> Task {
    let prompt = format!("{}\n\nWork it out, and end with the final number.", question.trim());
    Task { id, prompt, gold }
}

/// Objects may also span lines.
fn rows<T: DeserializeOwned>(
    text: &str,
    task: impl Fn(T, usize) -> Result<Task, &'static str>,
) -> Result<Vec<Task>, String> {
    if text.trim_start().starts_with('[') {
        return Err("line 1: it is a JSON list. Give one JSON object on each line".into());
    }
    let (mut stream, mut tasks) =
        (serde_json::Deserializer::from_str(text).into_iter(), Vec::new());
    while let Some(row) = stream.next() {
        let row = row.map_err(|error| {
            let words = error.to_string();
            let cause = words.rsplit_once(" at line ").map_or(&*words, |(cause, _)| cause);
            format!("line {}: {cause}. Give one JSON object on each line", error.line())
        })?;
        let line = || text[..stream.byte_offset()].lines().count();
        tasks.push(task(row, tasks.len()).map_err(|cause| format!("line {}: {cause}", line()))?);
    }
    Ok(tasks)
}
