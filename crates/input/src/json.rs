//! JSON values, one after another or in one list.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::RowError;

/// One value of a JSON file, not yet parsed.
#[derive(Debug, Clone, Copy)]
pub struct JsonRow<'a> {
    /// The line on which it starts.
    pub line: usize,
    text: &'a str,
}

/// Splits a text into its values, which may span lines. A list gives its members.
pub fn json_rows(text: &str) -> Result<Vec<JsonRow<'_>>, RowError> {
    let mut rows = Vec::new();
    let (mut line, mut counted) = (1, 0);
    let mut add = |value: &RawValue| {
        let start = value.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].bytes().filter(|&byte| byte == b'\n').count();
        counted = start;
        rows.push(JsonRow { line, text: &text[start..start + value.get().len()] });
    };
    let values = serde_json::Deserializer::from_str(text);
    if text.trim_start().starts_with('[') {
        for list in values.into_iter::<Vec<&RawValue>>() {
            list.map_err(|error| located(&error, 1))?.into_iter().for_each(&mut add);
        }
    } else {
        for value in values.into_iter() {
            add(value.map_err(|error| located(&error, 1))?);
        }
    }
    Ok(rows)
}

impl<'a> JsonRow<'a> {
    /// Parses it. An error has its line in the whole file.
    pub fn parse<T: Deserialize<'a>>(&self) -> Result<T, RowError> {
        serde_json::from_str(self.text).map_err(|error| located(&error, self.line))
    }
}

/// serde_json ends each message with a place, which is within the text that it was given.
fn located(error: &serde_json::Error, first_line: usize) -> RowError {
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
    let line = first_line + error.line().saturating_sub(1);
    RowError::new(line, format!("{problem}, at column {}", error.column()))
}
