//! Rows whose fields have names: JSON objects, or a table under a header.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Row, RowError, delimited_rows, json_rows};

/// One row, with its fields by name.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// The line on which it starts.
    pub line: usize,
    /// Its values, by names that are trimmed and in lower case.
    ///
    /// A table's cells are all text, and an empty one is absent.
    pub fields: Map<String, Value>,
}

/// Whether a text is JSON rows, and not a table, whose first cell may start with a bracket too.
pub fn is_json(text: &str) -> bool {
    let start = text.trim_start();
    let first_member = start.strip_prefix('[').map_or(start, str::trim_start);
    first_member.starts_with(['{', ']'])
}

/// Reads JSON objects, or a table whose first row is a header that has one of the `known` names.
pub fn records(text: &str, known: &[&str]) -> Result<Vec<Record>, RowError> {
    if is_json(text) {
        let read = |row: &crate::JsonRow| Record::new(row.line, row.parse::<Map<_, _>>()?);
        return json_rows(text)?.iter().map(read).collect();
    }
    let is_known = |cell: &String| known.iter().any(|name| name.eq_ignore_ascii_case(cell));
    let is_header = |cells: &[String]| cells.iter().any(is_known);
    let mut rows = delimited_rows(text, is_header)?.into_iter();
    let Some(header) = rows.next() else { return Ok(Vec::new()) };
    if !is_header(&header.cells) {
        let wanted = known.join(" or ");
        let problem = format!("this is neither JSON nor a header with the column {wanted}");
        return Err(RowError::new(header.line, problem));
    }
    let read = |Row { line, cells }| {
        let count = Vec::len(&cells);
        let named = header.cells.len();
        if count > named {
            let problem = format!("it has {count} cells, and the header names {named}");
            return Err(RowError::new(line, problem));
        }
        let filled = header.cells.iter().cloned().zip(cells).filter(|(_, cell)| !cell.is_empty());
        Record::new(line, filled.map(|(name, cell)| (name, cell.into())))
    };
    rows.map(read).collect()
}

impl Record {
    fn new(
        line: usize,
        given: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<Self, RowError> {
        let mut fields = Map::new();
        for (name, value) in given {
            let name = name.trim().to_lowercase();
            if fields.insert(name.clone(), value).is_some() && !name.is_empty() {
                return Err(RowError::new(line, format!("it has two fields named {name:?}")));
            }
        }
        Ok(Self { line, fields })
    }

    /// The first of these fields that holds a text or a number, as trimmed text.
    pub fn text(&self, names: &[&str]) -> Option<String> {
        let text = |name: &&str| match self.fields.get(*name)? {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        names.iter().find_map(text)
    }

    /// Returns a field as [`text`](Self::text) does, but fails if the row has none of them.
    pub fn required(&self, names: &[&str]) -> Result<String, RowError> {
        let lacking = || self.fault(format!("its {} is missing or empty", names.join(" or ")));
        self.text(names).ok_or_else(lacking)
    }

    /// Reads all of its fields as one value.
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, RowError> {
        T::deserialize(self.fields).map_err(|error| RowError::new(self.line, error.to_string()))
    }

    /// Makes an error that reports `problem` at this row's line.
    pub fn fault(&self, problem: impl Into<String>) -> RowError {
        RowError::new(self.line, problem)
    }
}
