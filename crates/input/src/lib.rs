//! Reading the files that users give, in the forms that they have them.
//!
//! [`read_text`] opens a file, plain or gzipped. [`json_rows`] and [`delimited_rows`] split its text
//! into rows, each with its line. [`records`] takes either form, for data whose fields have names.

#![warn(missing_docs)]

mod file;
mod json;
mod python;
mod record;
mod table;

pub use file::{FileError, read_bytes, read_text};
pub use json::{JsonRow, json_rows};
pub use python::python_strings;
pub use record::{Record, is_json, records};
pub use table::{Row, delimited_rows};

/// A fault in one row of a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct RowError {
    /// Where it is, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: String,
}

impl RowError {
    /// The fault `problem`, at `line`.
    pub fn new(line: usize, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }
}
