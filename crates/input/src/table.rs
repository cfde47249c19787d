//! Rows of cells, as a spreadsheet or a data frame saves them.

use crate::RowError;

const SEPARATORS: [u8; 3] = *b",;\t";

/// One row of a table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// The line on which it starts.
    pub line: usize,
    /// Its cells, each unquoted and trimmed. Empty ones at the end are left out.
    pub cells: Vec<String>,
}

/// Returns the rows that are not blank. The separator is the first of comma, semicolon and tab
/// under which the first row `fits`, or else a comma.
pub fn delimited_rows(text: &str, fits: impl Fn(&[String]) -> bool) -> Result<Vec<Row>, RowError> {
    let is_fitting = |&separator: &u8| {
        split(text, separator).next().is_some_and(|first| first.is_ok_and(|row| fits(&row.cells)))
    };
    split(text, SEPARATORS.into_iter().find(is_fitting).unwrap_or(SEPARATORS[0])).collect()
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = Result<Row, RowError>> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(separator);
    // The reader's position is where it began to look, before any blank lines.
    let line_at = move |position: Option<&csv::Position>| {
        let (line, byte) = position.map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let blank = text.as_bytes()[byte..].iter().take_while(|byte| b"\r\n".contains(byte));
        line + blank.filter(|&&byte| byte == b'\n').count()
    };
    let rows = reader.from_reader(text.as_bytes()).into_records().map(move |record| {
        let record =
            record.map_err(|error| RowError::new(line_at(error.position()), error.to_string()))?;
        let mut cells: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Ok(Row { line: line_at(record.position()), cells })
    });
    rows.filter(|row: &Result<Row, _>| !row.as_ref().is_ok_and(|row| row.cells.is_empty()))
}
