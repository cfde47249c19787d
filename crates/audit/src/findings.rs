//! Collecting what is wrong, from any thread.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use dethrone_ledger::{LedgerError, Shelf};
use dethrone_rules::compare::{Difference, differences, same};
use serde::Serialize;
use serde_json::Value;

const MAX_LISTED: usize = 1000;

/// One place where a store differs from what it should hold.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// The `seq` of the record that it is about, or nothing if it is about the store as a whole.
    pub record: Option<u64>,
    /// The file that it is in, or the option whose value the store contradicts.
    pub file: String,
    /// The field or property that differs.
    pub what: String,
    /// What the store has there.
    pub found: Value,
    /// What it should have, as a value or in words.
    pub expected: Value,
}

/// Keeps the earliest, since one fault can upset every record after it.
#[derive(Default)]
pub(super) struct Findings(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    earliest: BTreeMap<(u64, usize), Finding>,
    count: usize,
}

/// A record or file that findings are about.
#[derive(Clone)]
pub(super) struct Place<'a> {
    findings: &'a Findings,
    record: Option<u64>,
    file: String,
}

impl Findings {
    pub fn at(&self, record: Option<u64>, file: impl Into<String>) -> Place<'_> {
        Place { findings: self, record, file: file.into() }
    }

    /// The earliest findings in order, and how many more there were.
    pub fn into_sorted(self) -> (Vec<Finding>, usize) {
        let Kept { earliest, count } = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let more = count - earliest.len();
        (earliest.into_values().collect(), more)
    }
}

impl Place<'_> {
    /// Another file of the same record.
    pub fn file(&self, file: impl Into<String>) -> Self {
        self.findings.at(self.record, file)
    }

    pub fn report(&self, what: &str, found: impl Serialize, expected: impl Serialize) {
        self.add(*Difference::new(what, found, expected));
    }

    pub fn add(&self, Difference { place, recorded, expected }: Difference) {
        let finding = Finding {
            record: self.record,
            file: self.file.clone(),
            what: place,
            found: recorded,
            expected,
        };
        let mut kept = self.findings.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.count += 1;
        let order = (self.record.unwrap_or(u64::MAX), kept.count);
        kept.earliest.insert(order, finding);
        if kept.earliest.len() > MAX_LISTED {
            kept.earliest.pop_last();
        }
    }

    pub fn same<T: Serialize + PartialEq + ?Sized>(&self, what: &str, found: &T, expected: &T) {
        self.passed(same(what, found, expected));
    }

    /// Reports every difference, and allows floats their tolerance.
    pub fn compare(&self, what: &str, found: &Value, expected: &Value) {
        differences(what, found, expected).into_iter().for_each(|difference| self.add(difference));
    }

    pub fn passed<T>(&self, checked: Result<T, Box<Difference>>) -> Option<T> {
        checked.map_err(|difference| self.add(*difference)).ok()
    }

    pub fn parsed<'de, T: serde::Deserialize<'de>>(&self, bytes: &'de [u8]) -> Option<T> {
        serde_json::from_slice(bytes)
            .map_err(|error| self.report("its content", error.to_string(), "well formed"))
            .ok()
    }

    pub fn read<T>(&self, read: Result<T, LedgerError>) -> Option<T> {
        let report = |error| match error {
            LedgerError::Read { source, .. } => {
                self.report("the file", source.to_string(), "readable")
            }
            other => self.report("the file", other.to_string(), "readable"),
        };
        read.map_err(report).ok()
    }

    /// As [`read`](Self::read), for a file that is named by its hash.
    pub fn fetched<T>(&self, shelf: Shelf, hash: &str, read: Result<T, LedgerError>) -> Option<T> {
        match read {
            Ok(content) => return Some(content),
            Err(LedgerError::Changed { found, .. }) => {
                self.file(shelf.name(hash)).report("its SHA-256", found, hash)
            }
            Err(other) => drop(self.file(shelf.name(hash)).read::<()>(Err(other))),
        }
        None
    }
}
