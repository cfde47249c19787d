//! The five tools through which the benchmark uses a memory.

use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    pub id: String,
    pub text: String,
    pub score: f64,
    /// The title of the source that it cites.
    pub subject: Option<String>,
    /// What its receipt quotes, if the source's bytes bear that out.
    pub quote: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MemoryError {
    UnknownId(String),
    Search(String),
}

/// Only live memories are ever searched.
pub trait Memory {
    /// The ids that were made durable. None are while a review is pending.
    fn save_memory(&mut self, text: &str, subject: Option<&str>) -> Vec<String>;

    fn search_memories(&self, query: &str, limit: usize) -> Result<Vec<Hit>, MemoryError>;

    /// Sorted and distinct: those that contain `query`, in any letter case.
    fn search_subjects(&self, query: &str, limit: usize) -> Vec<String>;

    /// Even one that is retired. Its score is 1.
    fn fetch_by_id(&self, id: &str) -> Result<Hit, MemoryError>;

    /// Those of the best `max(5 × limit, 25)` hits that have exactly this subject.
    fn search_in_subject(
        &self,
        subject: &str,
        query: &str,
        limit: usize,
    ) -> Result<Vec<Hit>, MemoryError> {
        let hits = self.search_memories(query, limit.saturating_mul(5).max(25))?;
        Ok(hits
            .into_iter()
            .filter(|hit| hit.subject.as_deref() == Some(subject))
            .take(limit)
            .collect())
    }
}

impl Hit {
    pub fn receipt_backed(&self) -> bool {
        self.quote.is_some()
    }
}

impl fmt::Display for MemoryError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnknownId(id) => write!(formatter, "no memory has the id {id:?}"),
            Self::Search(cause) => write!(formatter, "the memory cannot be searched: {cause}"),
        }
    }
}
