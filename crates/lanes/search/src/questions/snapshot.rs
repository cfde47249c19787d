//! Making a question pool from local files.

use std::collections::HashMap;

use dethrone_input::{RowError, is_json, json_rows, records};
use dethrone_rules::canonical;
use dethrone_rules::deal::hash_fields;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Kind, LANES, Line, Meta, PoolError, check_counts};
use crate::epoch::UPSTREAM_COMMIT;
use crate::python::value::list;

/// Where SQuAD's layout keeps its articles, paragraphs and questions.
const CONTAINERS: [&str; 3] = ["data", "paragraphs", "qas"];

/// A question pool that is being built, one file at a time.
#[derive(Debug, Default)]
pub struct Snapshot {
    rows: String,
    counts: [usize; 4],
    /// The hash of each row's line, by id.
    seen: HashMap<String, [u8; 32]>,
    /// How many rows were left out because they were given twice.
    pub repeats: usize,
}

/// Why a file's rows cannot be added to a snapshot.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    /// The file cannot be parsed as rows.
    #[error("{0}. {FORMATS}")]
    Form(#[from] RowError),
    /// A row is invalid, or has the id of a different row.
    #[error("the row on line {line} cannot be used: {problem}")]
    Row {
        /// The line that the row is on.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// The file holds no question.
    #[error("it holds no question. {FORMATS}")]
    Empty,
}

const FORMATS: &str = "Give rows like {\"id\": \"1\", \"question\": \"...\"}, one a line or in a list, or SQuAD-format JSON";

impl Snapshot {
    /// Adds a file's rows. `lane` is for those that name none; a row with no id gets one from its text.
    pub fn add(&mut self, text: &str, lane: Option<&str>) -> Result<(), SnapshotError> {
        let before = self.seen.len() + self.repeats;
        let mut add = |line, value: Value| {
            self.add_value(&value, lane).map_err(|problem| SnapshotError::Row { line, problem })
        };
        if is_json(text) {
            json_rows(text)?.iter().try_for_each(|row| add(row.line, row.parse()?))?;
        } else {
            let rows = records(text, &["question", "query"])?;
            rows.into_iter().try_for_each(|row| add(row.line, row.fields.into()))?;
        }
        if self.seen.len() + self.repeats == before { Err(SnapshotError::Empty) } else { Ok(()) }
    }

    /// Returns the pool's text and its meta document.
    ///
    /// It fails if an upstream snapshot has too few rows in a lane.
    pub fn finish(self, pool_kind: Kind, source: String) -> Result<(String, Meta), PoolError> {
        check_counts(pool_kind, self.counts)?;
        let meta = Meta {
            sha256: hex::encode(Sha256::digest(&self.rows)),
            pool_kind,
            source,
            upstream_commit: UPSTREAM_COMMIT.into(),
            row_count: self.seen.len(),
            rows_per_lane: LANES.map(str::to_owned).into_iter().zip(self.counts).collect(),
        };
        Ok((self.rows, meta))
    }

    fn add_value(&mut self, value: &Value, lane: Option<&str>) -> Result<(), String> {
        let Some(object) = value.as_object() else {
            let members = value.as_array().ok_or("it is not a JSON object")?;
            return members.iter().try_for_each(|member| self.add_value(member, lane));
        };
        match CONTAINERS.iter().find_map(|key| object.get(*key)) {
            Some(members) if field(object, "question").is_none() => list(members)
                .iter()
                .try_for_each(|member| self.add_value(member, lane.or(Some("squad")))),
            _ => self.add_row(object, lane),
        }
    }

    fn add_row(&mut self, object: &Map<String, Value>, lane: Option<&str>) -> Result<(), String> {
        let text = |name| {
            field(object, name)
                .map(|value| value.as_str().ok_or(format!("its {name} is not text")))
                .transpose()
        };
        let question = text("question")?.or(text("query")?).ok_or("it has no question")?;
        let lane = text("lane")?.or(lane);
        let own_id =
            || hex::encode(&hash_fields(&[lane.unwrap_or_default(), question.trim()])[..8]).into();
        let given = Line {
            id: field(object, "id").cloned().unwrap_or_else(own_id),
            question: question.into(),
            lane: lane.map(Into::into),
            start_date: text("start_date")?.map(Into::into),
            end_date: text("end_date")?.map(Into::into),
        };
        let (id, lane, row) = given.into_row()?;
        let written = Line {
            id: id.as_str().into(),
            question: row.question.into(),
            lane: Some(LANES[lane].into()),
            start_date: row.start_date.map(Into::into),
            end_date: row.end_date.map(Into::into),
        };
        let line = canonical::compact(&written).map_err(|error| error.to_string())? + "\n";
        match self.seen.insert(id.clone(), hash_fields(&[&line])) {
            None => {
                self.counts[lane] += 1;
                self.rows += &line;
            }
            Some(earlier) if earlier == hash_fields(&[&line]) => self.repeats += 1,
            Some(_) => return Err(format!("an earlier, different row has the id {id:?} too")),
        }
        Ok(())
    }
}

/// A member that is not null, whatever the case of its key.
fn field<'a>(object: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    object
        .iter()
        .find(|(key, value)| key.trim().eq_ignore_ascii_case(name) && !value.is_null())
        .map(|(_, value)| value)
}
