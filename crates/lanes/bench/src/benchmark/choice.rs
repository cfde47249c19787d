//! The multiple-choice benchmarks.

use dethrone_input::{Record, Row, RowError, delimited_rows, is_json, python_strings, records};
use dethrone_rules::deal::Dealer;
use serde_json::Value;

use super::{Benchmark, Kind, Task};

pub(super) const LETTERS: [&str; 4] = ["A", "B", "C", "D"];

/// The names that exports of MMLU give their columns.
const QUESTION: [&str; 3] = ["question", "input", "prompt"];
const ANSWER: [&str; 2] = ["answer", "target"];

const GPQA_OPTIONS: [&str; 4] =
    ["correct answer", "incorrect answer 1", "incorrect answer 2", "incorrect answer 3"];

/// The MMLU benchmark of multiple-choice questions.
///
/// Its authors' rows are a question, four options and a letter. An export names its fields.
pub struct Mmlu;

/// The GPQA benchmark of graduate-level multiple-choice questions.
///
/// Its header names the right answer, so the options are shuffled.
pub struct Gpqa;

/// A question as a file gives it.
struct Choice {
    text: String,
    options: [String; 4],
    /// The place of the right option.
    gold: usize,
}

impl Benchmark for Mmlu {
    fn name(&self) -> &'static str {
        "mmlu"
    }

    fn title(&self) -> &'static str {
        "MMLU"
    }

    fn kind(&self) -> Kind {
        Kind::Choice
    }

    fn suffix(&self) -> &'static str {
        "_test.csv"
    }

    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, RowError> {
        let task = |(Choice { text, options, gold }, row)| {
            question(format!("mmlu-{row}"), "MMLU", &text, options.each_ref(), gold)
        };
        Ok(mmlu_choices(text)?.into_iter().zip(first_row..).map(task).collect())
    }
}

impl Benchmark for Gpqa {
    fn name(&self) -> &'static str {
        "gpqa"
    }

    fn title(&self) -> &'static str {
        "GPQA"
    }

    fn kind(&self) -> Kind {
        Kind::Choice
    }

    fn suffix(&self) -> &'static str {
        "gpqa_main.csv"
    }

    fn is_withheld(&self) -> bool {
        true
    }

    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, RowError> {
        let task = |(record, row): (&Record, usize)| {
            let text = record.required(&["question"])?;
            let [a, b, c, d] = GPQA_OPTIONS.map(|name| record.required(&[name]));
            let given = [a?, b?, c?, d?];
            // By the text, so that a row's number does not give its letter away.
            let order = Dealer::new(&["dethrone/bench/options/1", &text, &given[0]]).sample(4, 4);
            let options = std::array::from_fn(|place| &given[order[place]]);
            let gold = order.iter().position(|&option| option == 0).unwrap_or_default();
            Ok(question(format!("gpqa-{row}"), "GPQA", &text, options, gold))
        };
        records(text, &["question"])?.iter().zip(first_row..).map(task).collect()
    }
}

pub(super) fn question(
    id: String,
    tag: &str,
    text: &str,
    options: [&String; 4],
    gold: usize,
) -> Task {
    let options =
        LETTERS.iter().zip(options).map(|(letter, option)| format!("{letter}) {option}\n"));
    let prompt =
        format!("[{tag}] {text}\n{}\nReply with the letter alone.", String::from_iter(options));
    Task { id, prompt, gold: LETTERS[gold].into() }
}

fn mmlu_choices(text: &str) -> Result<Vec<Choice>, RowError> {
    let has = |cells: &[String], names: &[&str]| {
        cells.iter().any(|cell| names.iter().any(|name| name.eq_ignore_ascii_case(cell)))
    };
    let is_header = |cells: &[String]| {
        has(cells, &QUESTION) && has(cells, &ANSWER) && has(cells, &["a", "choices"])
    };
    if !is_json(text) {
        let mut rows = delimited_rows(text, |first| first.len() == 6 || is_header(first))?;
        if !rows.first().is_some_and(|first| is_header(&first.cells)) {
            rows.retain(|row| !row.cells[0].eq_ignore_ascii_case("question"));
            return rows.into_iter().map(Choice::by_position).collect();
        }
    }
    // Files that were joined end to end repeat their header.
    let is_data = |record: &&Record| !has(&Vec::from_iter(record.text(&ANSWER)), &ANSWER);
    records(text, &QUESTION)?.iter().filter(is_data).map(Choice::by_name).collect()
}

impl Choice {
    fn by_position(Row { line, cells }: Row) -> Result<Self, RowError> {
        let [text, a, b, c, d, letter] = cells.try_into().map_err(|cells: Vec<_>| {
            let wanted = "a question, four options and a letter";
            RowError::new(line, format!("it has {} cells, and needs {wanted}", cells.len()))
        })?;
        if text.is_empty() {
            return Err(RowError::new(line, "its question is empty"));
        }
        let gold = place_of(&letter)
            .ok_or_else(|| RowError::new(line, "its last cell is not A, B, C or D"))?;
        Ok(Self { text, options: [a, b, c, d], gold })
    }

    /// The options are a list under `choices`, or the fields A to D. A number can be the answer only
    /// beside a list, where it counts from 0.
    fn by_name(record: &Record) -> Result<Self, RowError> {
        let answer = record.required(&ANSWER)?;
        let (options, gold) = if let Some(choices) = record.fields.get("choices") {
            let listed: Option<Vec<String>> = match choices {
                Value::String(cell) => python_strings(cell),
                list => serde_json::from_value(list.clone()).ok(),
            };
            let options = listed.and_then(|listed| <[String; 4]>::try_from(listed).ok());
            let options = options.ok_or_else(|| record.fault("its choices are not four texts"))?;
            let gold = place_of(&answer).or(answer.parse().ok().filter(|place| *place < 4));
            let unknown = || record.fault("its answer is not A to D, or 0 to 3");
            (options.map(|option| option.trim().to_owned()), gold.ok_or_else(unknown)?)
        } else {
            let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| record.required(&[name]));
            let unknown = || record.fault("its answer is not A, B, C or D");
            ([a?, b?, c?, d?], place_of(&answer).ok_or_else(unknown)?)
        };
        Ok(Self { text: record.required(&QUESTION)?, options, gold })
    }
}

fn place_of(letter: &str) -> Option<usize> {
    LETTERS.iter().position(|each| each.eq_ignore_ascii_case(letter))
}
