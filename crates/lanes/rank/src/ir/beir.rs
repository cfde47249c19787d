//! BEIR's `corpus.jsonl` and `queries.jsonl`.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::{quoted, rows};

/// Each id with its title and text, in the file's order.
pub struct Texts {
    pub(super) all: Vec<(String, String)>,
    pub(super) by_id: HashMap<String, usize>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(rename = "_id")]
    id: Value,
    title: Option<String>,
    text: String,
}

pub fn read_texts(text: &str) -> Result<Texts, String> {
    let read = |&(line, number): &(&str, usize)| {
        let Row { id, title, text } = serde_json::from_str(line).map_err(|error| {
            let problem = error.to_string();
            format!(
                "line {number}, column {}: {}. Give one JSON object on each line",
                error.column(),
                problem.rsplit_once(" at line").map_or(&*problem, |(what, _)| what)
            )
        })?;
        let id = match id {
            Value::String(id) => id,
            Value::Number(id) => id.to_string(),
            _ => return Err(format!("line {number}: _id must be text")),
        };
        Ok((id, format!("{} {text}", title.unwrap_or_default()).trim().to_owned()))
    };
    let lines = Vec::from_iter(rows(text));
    let all = Vec::from_par_iter(lines.par_iter().map(read))
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    let mut by_id = HashMap::with_capacity(all.len());
    for (at, (id, _)) in all.iter().enumerate() {
        if by_id.insert(id.clone(), at).is_some() {
            return Err(format!("line {} repeats the _id {}", lines[at].1, quoted(id)));
        }
    }
    if all.is_empty() { Err("it is empty".into()) } else { Ok(Texts { all, by_id }) }
}
