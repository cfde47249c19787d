//! The multiple-choice benchmarks, whose files are CSV.

use dethrone_rules::deal::Dealer;

use super::{Benchmark, Kind, Task};

pub(super) const LETTERS: [&str; 4] = ["A", "B", "C", "D"];

/// A spreadsheet may save any of these.
const SEPARATORS: [u8; 3] = *b",;\t";

const GPQA_COLUMNS: [&str; 5] = [
    "Question",
    "Correct Answer",
    "Incorrect Answer 1",
    "Incorrect Answer 2",
    "Incorrect Answer 3",
];

/// Its rows are a question, four options and a letter.
pub struct Mmlu;

/// Its header names the right answer, so the options are shuffled.
pub struct Gpqa;

/// With its line.
type Row = (u64, Vec<String>);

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

    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, String> {
        let mut rows = rows(text, |first| first.len() == 6)?;
        rows.retain(|(_, cells)| !cells[0].eq_ignore_ascii_case("question"));
        let task = |((line, cells), row): (&Row, usize)| {
            let [text, a, b, c, d, letter] = &cells[..] else {
                let count = cells.len();
                return Err(format!(
                    "line {line}: it has {count} cells, and needs a question, four options and a letter"
                ));
            };
            if text.is_empty() {
                return Err(format!("line {line}: its question is empty"));
            }
            let gold = LETTERS.iter().position(|gold| gold.eq_ignore_ascii_case(letter));
            let gold =
                gold.ok_or_else(|| format!("line {line}: its last cell is not A, B, C or D"))?;
            Ok(question(format!("mmlu-{row}"), "MMLU", text, [a, b, c, d], gold))
        };
        rows.iter().zip(first_row..).map(task).collect()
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

    fn read(&self, text: &str, first_row: usize) -> Result<Vec<Task>, String> {
        let column = |header: &[String], name: &str| {
            header.iter().position(|cell| cell.eq_ignore_ascii_case(name))
        };
        let rows = rows(text, |first| column(first, GPQA_COLUMNS[0]).is_some())?;
        let Some(((line, header), rows)) = rows.split_first() else { return Ok(Vec::new()) };
        let find = |name| {
            column(header, name).ok_or_else(|| format!("line {line}: the header has no {name:?}"))
        };
        let columns = GPQA_COLUMNS.into_iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let task = |((line, cells), row): (&Row, usize)| {
            let filled =
                columns.iter().filter_map(|&at| cells.get(at).filter(|cell| !cell.is_empty()));
            let [text, a, b, c, d] = Vec::from_iter(filled)[..] else {
                return Err(format!(
                    "line {line}: it lacks its question or one of its four answers"
                ));
            };
            // By the text, so that a row's number does not give its letter away.
            let order = Dealer::new(&["dethrone/bench/options/1", text, a]).sample(4, 4);
            let options = std::array::from_fn(|place| [a, b, c, d][order[place]]);
            let gold = order.iter().position(|&option| option == 0).unwrap_or_default();
            Ok(question(format!("gpqa-{row}"), "GPQA", text, options, gold))
        };
        rows.iter().zip(first_row..).map(task).collect()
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

/// The rows that are not blank, split by the first separator that makes the first of them `fit`.
fn rows(text: &str, fits: impl Fn(&[String]) -> bool) -> Result<Vec<Row>, String> {
    let split = |separator| {
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.has_headers(false).flexible(true).delimiter(separator);
        let rows = reader.from_reader(text.as_bytes()).into_records().map(|record| {
            let record = record.map_err(|error| error.to_string())?;
            let mut cells = Vec::from_iter(record.iter().map(|cell| cell.trim().to_owned()));
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            // The reader's position is where it began to look, before any blank lines.
            let start = record.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
            let blank =
                text.as_bytes()[start.1..].iter().take_while(|&&byte| byte == b'\n').count();
            Ok((start.0 + blank as u64, cells))
        });
        rows.filter(|row: &Result<Row, _>| !row.as_ref().is_ok_and(|(_, cells)| cells.is_empty()))
    };
    let fitting = SEPARATORS.into_iter().find(|&separator| {
        split(separator).next().is_some_and(|first| first.is_ok_and(|(_, cells)| fits(&cells)))
    });
    split(fitting.unwrap_or(SEPARATORS[0])).collect()
}
