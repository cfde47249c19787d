//! The five tools through which the benchmark uses a memory.

use std::fmt;

/// One claim, as a search or a fetch returns it.
#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    /// The id that [`Memory::fetch_by_id`] finds it by.
    pub id: String,
    /// What the claim says.
    pub text: String,
    /// How well it matches the query. Higher is better.
    pub score: f64,
    /// The title of the source that it cites.
    pub subject: Option<String>,
    /// What its receipt quotes, if the source's bytes bear that out.
    pub quote: Option<String>,
}

/// Why a memory could not answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MemoryError {
    /// No claim that can be reached has this id.
    UnknownId(String),
    /// Building or searching the index failed, for this reason.
    Search(String),
}

/// A store of claims, as the benchmark uses it. Only live claims are ever searched.
pub trait Memory {
    /// Saves `text` under `subject`, and returns the ids of the claims that were made durable.
    ///
    /// A claim whose review is pending is not among them.
    fn save_memory(&mut self, text: &str, subject: Option<&str>) -> Vec<String>;

    /// Returns up to `limit` claims that match `query`, best first.
    fn search_memories(&self, query: &str, limit: usize) -> Result<Vec<Hit>, MemoryError>;

    /// Returns up to `limit` subjects that contain `query` in any letter case, sorted and distinct.
    fn search_subjects(&self, query: &str, limit: usize) -> Vec<String>;

    /// Returns the claim that has this id, even if it is retired. Its score is 1.
    fn fetch_by_id(&self, id: &str) -> Result<Hit, MemoryError>;

    /// Searches for up to `limit` claims that have exactly this subject.
    ///
    /// It looks only among the best `max(5 × limit, 25)` hits of the whole memory.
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
    /// Whether the claim's receipt verifies against its source.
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
