//! Judgments and runs as a spreadsheet or a data frame saves them: quoted, in JSON, or with their
//! columns in any order under a header.
//!
//! Each is rewritten in the standard columns, with every row on its own line still, so that one
//! parser serves and its errors name the right line.

use dethrone_input::{Row, RowError, delimited_rows, is_json, records};

use super::{quoted, rows};

/// The names that tools give each column, with only their letters.
const QUERY: &[&str] = &["queryid", "qid", "topicid", "topic", "query", "questionid"];
const DOCUMENT: &[&str] =
    &["corpusid", "docid", "docno", "documentid", "pid", "passageid", "did", "document", "doc"];
const GRADE: &[&str] = &["relevance", "rel", "grade", "label", "judgment", "score"];
const SCORE: &[&str] = &["score", "sim", "similarity"];

/// A row's line, and its query, its document and its grade or score.
type Triple = (usize, [String; 3]);

/// Returns judgments in BEIR's columns, unless they are in a standard form already.
pub fn standard_qrels(text: String) -> Result<String, RowError> {
    let by_position = |cells: &[String]| match cells.len() {
        3 => Some([0, 1, 2]),
        4 => Some([0, 2, 3]),
        _ => None,
    };
    let Some(triples) = triples(&text, GRADE, by_position)? else { return Ok(text) };
    rewrite(&triples, |id| id.contains(['\t', '\n']), |row| row.join("\t"))
}

/// Returns a run in TREC's columns, unless it is in them already.
pub fn standard_run(text: String) -> Result<String, RowError> {
    let by_position = |cells: &[String]| (cells.len() >= 6).then_some([0, 2, 4]);
    let Some(triples) = triples(&text, SCORE, by_position)? else { return Ok(text) };
    let write =
        |[query, document, score]: &[String; 3]| format!("{query} Q0 {document} 0 {score} run");
    rewrite(&triples, |id| id.contains(char::is_whitespace), write)
}

/// Nothing for a text with no header, no quotes and only white space between its columns.
fn triples(
    text: &str,
    last_column: &[&str],
    by_position: impl Fn(&[String]) -> Option<[usize; 3]>,
) -> Result<Option<Vec<Triple>>, RowError> {
    let by_name = |header: &[String]| {
        let place = |names: &[&str]| {
            names.iter().find_map(|name| header.iter().position(|cell| letters(cell) == *name))
        };
        Some([place(QUERY)?, place(DOCUMENT)?, place(last_column)?])
    };
    if is_json(text) {
        let read = |record: dethrone_input::Record| {
            let names: Vec<_> = record.fields.keys().cloned().collect();
            let wanted = format!("{}, {} and {}", QUERY[1], DOCUMENT[1], last_column[0]);
            let places =
                by_name(&names).ok_or_else(|| record.fault(format!("it lacks one of {wanted}")))?;
            let [query, document, last] = places.map(|place| record.required(&[&names[place]]));
            Ok((record.line, [query?, document?, last?]))
        };
        return records(text, &[])?.into_iter().map(read).collect::<Result<_, _>>().map(Some);
    }
    let Some((first, _)) = rows(text).next() else { return Ok(None) };
    let fits = |cells: &[String]| by_name(cells).or_else(|| by_position(cells)).is_some();
    let words = |line: &str| -> Vec<_> {
        line.split_whitespace().map(|it| it.trim_matches('"').into()).collect()
    };
    let first_cells = delimited_rows(first, fits)?.pop().map(|row| row.cells).unwrap_or_default();
    let is_marked =
        first.contains('"') || by_name(&first_cells).is_some() || by_name(&words(first)).is_some();
    let table = match (is_marked, fits(&first_cells), fits(&words(first))) {
        (false, _, true) | (_, false, false) => return Ok(None),
        (_, true, _) => {
            let is_comment = |line: &str| line.trim_start().starts_with('#');
            let lines = text.lines().map(|line| if is_comment(line) { "" } else { line });
            delimited_rows(&lines.collect::<Vec<_>>().join("\n"), fits)?
        }
        (true, false, true) => {
            rows(text).map(|(row, line)| Row { line, cells: words(row) }).collect()
        }
    };
    let Some((first, rest)) = table.split_first() else { return Ok(None) };
    let (places, body) = match (by_name(&first.cells), by_position(&first.cells)) {
        (Some(places), _) => (places, rest),
        (None, Some(places)) => (places, &table[..]),
        (None, None) => return Ok(None),
    };
    let read = |Row { line, cells }: &Row| {
        let [query, document, last] =
            places.map(|place| cells.get(place).filter(|it| !it.is_empty()));
        match (query, document, last) {
            (Some(query), Some(document), Some(last)) if cells.len() <= first.cells.len() => {
                Ok((*line, [query, document, last].map(String::clone)))
            }
            _ => Err(RowError::new(
                *line,
                format!("its cells do not match those of line {}", first.line),
            )),
        }
    };
    body.iter().map(read).collect::<Result<_, _>>().map(Some)
}

fn rewrite(
    triples: &[Triple],
    is_unwritable: impl Fn(&str) -> bool,
    write: impl Fn(&[String; 3]) -> String,
) -> Result<String, RowError> {
    let mut text = String::new();
    let mut lines = 0;
    for (line, triple) in triples {
        if let Some(cell) = triple.iter().find(|cell| is_unwritable(cell)) {
            return Err(RowError::new(*line, format!("{} holds white space", quoted(cell))));
        }
        let blank = line.saturating_sub(lines + 1);
        text.extend(std::iter::repeat_n('\n', blank));
        text += &write(triple);
        text.push('\n');
        lines += blank + 1;
    }
    Ok(text)
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}
