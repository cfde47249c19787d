//! Judgments and runs. Every error names its line.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::{quoted, rows};

/// Relevance judgments: each query's grades, by document.
#[derive(Debug, PartialEq)]
pub struct Qrels<'a>(pub BTreeMap<&'a str, BTreeMap<&'a str, i32>>);

/// A retrieval system's results: each query's documents, in trec_eval's order.
#[derive(Debug)]
pub struct Run<'a>(pub HashMap<&'a str, Vec<Retrieved<'a>>>);

#[derive(Debug, Clone, Copy)]
pub struct Retrieved<'a> {
    pub document: &'a str,
    pub score: f64,
    pub line: u32,
}

impl<'a> Qrels<'a> {
    /// Reads judgments in TREC's four columns, or BEIR's three with or without their header.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let mut rows = rows(text).peekable();
        let is_header = |line: &str| {
            let last = line.split_ascii_whitespace().last().unwrap_or_default().to_lowercase();
            ["score", "grade", "relevance", "rel", "label"].contains(&&*last)
        };
        let header = rows.next_if(|(line, _)| is_header(line));
        let has_three = |(line, _): &(&str, usize)| {
            line.split_ascii_whitespace().count() == 3 || line.split('\t').count() == 3
        };
        let is_beir = header.iter().chain(rows.peek()).any(has_three);
        let mut judged = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (line, number) in rows {
            let mut fields = Vec::from_iter(line.split_ascii_whitespace());
            // BEIR's ids may hold spaces.
            if is_beir && fields.len() > 3 {
                fields = line.split('\t').map(str::trim).collect();
            }
            let (query, document, grade) = match (is_beir, &fields[..]) {
                (true, &[query, document, grade]) | (false, &[query, _, document, grade]) => {
                    (query, document, grade)
                }
                _ => {
                    let columns = if is_beir {
                        "query, document and grade"
                    } else {
                        "query, 0, document and grade"
                    };
                    return Err(format!(
                        "line {number} must be {columns}, with tabs or spaces between, but is {}",
                        quoted(line)
                    ));
                }
            };
            let whole =
                grade.parse::<f64>().ok().filter(|grade| f64::from(*grade as i32) == *grade);
            let grade = whole.ok_or_else(|| {
                format!("line {number}: the grade {} is not a whole number", quoted(grade))
            })?;
            if judged.entry(query).or_default().insert(document, grade as i32).is_some() {
                return Err(repeated(number, query, document));
            }
        }
        if judged.is_empty() { Err("it holds no judgments".into()) } else { Ok(Self(judged)) }
    }
}

impl<'a> Run<'a> {
    /// Reads a run in TREC's six columns, and sorts it by score and then by id, both descending.
    ///
    /// As trec_eval does, it ignores ranks, the order of lines and any column after the tag.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (mut queries, mut current) = (HashMap::<_, Vec<_>>::new(), ("", Vec::new()));
        for (line, number) in rows(text) {
            let mut fields = line.split_ascii_whitespace();
            let [Some(query), Some(_), Some(document), Some(_), Some(score), Some(_)] =
                [(); 6].map(|()| fields.next())
            else {
                return Err(format!(
                    "line {number} must be query, Q0, document, rank, score and tag, with tabs or spaces between, but is {}",
                    quoted(line)
                ));
            };
            let parsed = score.parse::<f64>().ok().filter(|score| !score.is_nan());
            let score = parsed.ok_or_else(|| {
                format!("line {number}: the score {} is not a number", quoted(score))
            })?;
            // A query's lines are nearly always together, which saves a lookup for each.
            if query != current.0 {
                let (last, documents) = std::mem::replace(
                    &mut current,
                    (query, queries.remove(query).unwrap_or_default()),
                );
                queries.insert(last, documents);
            }
            // Adding zero makes the two zeros one.
            current.1.push(Retrieved { document, score: score + 0.0, line: number as u32 });
        }
        queries.insert(current.0, current.1);
        queries.remove("");
        let repeats = queries.par_iter_mut().filter_map(|(query, documents)| {
            documents.sort_by(|a, b| b.document.cmp(a.document));
            let repeats = documents.windows(2).filter(|pair| pair[0].document == pair[1].document);
            let first = repeats.map(|pair| (pair[1].line, *query, pair[1].document)).min();
            documents.sort_by(|a, b| b.score.total_cmp(&a.score));
            first
        });
        match repeats.min() {
            Some((line, query, document)) => Err(repeated(line as usize, query, document)),
            None if queries.is_empty() => Err("it holds no results".into()),
            None => Ok(Self(queries)),
        }
    }

    /// Refuses files that have no query in common, which would otherwise score a quiet zero.
    pub fn check_against(&self, qrels: &Qrels) -> Result<(), String> {
        if qrels.0.keys().any(|query| self.0.contains_key(query)) {
            return Ok(());
        }
        let [ours, judged] = [self.0.keys().min(), qrels.0.keys().next()]
            .map(|id| quoted(id.copied().unwrap_or_default()));
        Err(format!(
            "none of its queries is judged. Its ids are like {ours}, and the judgments' like {judged}"
        ))
    }
}

fn repeated(line: usize, query: &str, document: &str) -> String {
    format!("line {line} repeats document {} for query {}", quoted(document), quoted(query))
}
