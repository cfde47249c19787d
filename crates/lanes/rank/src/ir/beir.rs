//! BEIR's `corpus.jsonl` and `queries.jsonl`.

use std::collections::HashMap;

use dethrone_input::{JsonRow, json_rows};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::quoted;

/// A corpus or a set of queries: each id with its title and text, in the file's order.
pub struct Texts {
    pub(super) all: Vec<(String, String)>,
    pub(super) by_id: HashMap<String, usize>,
}

impl Texts {
    /// Each text, in the order of the file.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|(_, text)| &**text)
    }
}

#[derive(Deserialize)]
struct Row {
    #[serde(rename = "_id")]
    beir_id: Option<Value>,
    id: Option<Value>,
    title: Option<String>,
    text: String,
}

/// Reads a corpus or its queries from JSON objects, one after another or in one list.
pub fn read_texts(text: &str) -> Result<Texts, String> {
    let read = |row: &JsonRow| {
        let Row { beir_id, id, title, text } = row.parse().map_err(|error| error.to_string())?;
        let id = match beir_id.or(id) {
            Some(Value::String(id)) => id,
            Some(Value::Number(id)) => id.to_string(),
            _ => return Err(format!("line {}: its _id is missing, or is not text", row.line)),
        };
        Ok((id, format!("{} {text}", title.unwrap_or_default()).trim().to_owned()))
    };
    let lines = json_rows(text).map_err(|error| format!("{error}. Give JSON objects"))?;
    let all = Vec::from_par_iter(lines.par_iter().map(read))
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    let mut by_id = HashMap::with_capacity(all.len());
    for (at, (id, _)) in all.iter().enumerate() {
        if by_id.insert(id.clone(), at).is_some() {
            return Err(format!("line {} repeats the _id {}", lines[at].line, quoted(id)));
        }
    }
    if all.is_empty() { Err("it is empty".into()) } else { Ok(Texts { all, by_id }) }
}
