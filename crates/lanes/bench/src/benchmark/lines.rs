//! The benchmarks whose answer is a number or a patch.

use dethrone_input::{Record, RowError, records};
use serde::Deserialize;

use super::{Benchmark, Kind, Task};
use crate::read::numbers;

/// The GSM8K benchmark of school word problems, whose answers are numbers.
pub struct Gsm8k;

/// The SWE-bench and SWE-bench Pro benchmarks, whose answers are patches to a repository.
pub struct Swe;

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

    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, RowError> {
        let task = |(record, row): (&Record, usize)| {
            let question = record.required(&["question"])?;
            let answer = record.required(&["answer"])?;
            let written = answer.rsplit_once("####").map_or("", |(_, gold)| gold.trim());
            let gold = written.replace(',', "");
            if !gold.parse().is_ok_and(|gold: f64| numbers(written) == [gold]) {
                return Err(
                    record.fault("its answer does not end in #### and a number, such as 1,250.5")
                );
            }
            Ok(sum(format!("gsm8k-{row}"), &question, gold))
        };
        records(text, &["question"])?.iter().zip(first_row..).map(task).collect()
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

    fn read(&self, text: &str, _: usize) -> Result<Vec<Task>, RowError> {
        let task = |record: Record| {
            let instance: Instance = record.parse()?;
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
        };
        records(text, &["instance_id"])?.into_iter().map(task).collect()
    }
}

pub(super) fn sum(id: String, question: &str, gold: String) -> Task {
    let prompt = format!("{}\n\nWork it out, and end with the final number.", question.trim());
    Task { id, prompt, gold }
}
