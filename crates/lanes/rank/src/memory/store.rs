//! A small, real memory: sources, and claims that cite their bytes. Every claim passes a review gate.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use dethrone_retrieval::{Index, sentences};
use dethrone_rules::ids;

use super::{FirstStage, Hit, Memory, MemoryError};

/// Simulated, in days.
pub type Clock = Rc<Cell<f64>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// A claim is approved by a receipt that verifies, and otherwise waits for a person.
    Receipts,
    /// Every claim waits for a person.
    Manual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Pending,
    Live,
    Superseded,
    Archived,
    Redacted,
}

#[derive(Debug, Clone)]
pub struct Receipt {
    /// As [`Store::add_source`] returned it.
    pub source: usize,
    pub bytes: Range<usize>,
    pub quote: String,
}

pub struct Store {
    gate: Gate,
    first_stage: FirstStage,
    clock: Clock,
    /// Each one's title and bytes.
    sources: Vec<(Option<String>, Vec<u8>)>,
    claims: Vec<Claim>,
    /// Of every claim, and built when it is first needed.
    index: OnceCell<Result<Index, MemoryError>>,
}

struct Claim {
    id: String,
    text: String,
    receipt: Receipt,
    status: Status,
    saved_at: f64,
}

impl Store {
    pub fn new(gate: Gate, first_stage: FirstStage, clock: Clock) -> Self {
        Self {
            gate,
            first_stage,
            clock,
            sources: Vec::new(),
            claims: Vec::new(),
            index: OnceCell::new(),
        }
    }

    pub fn add_source(&mut self, title: Option<&str>, bytes: &[u8]) -> usize {
        self.sources.push((title.map(str::to_owned), bytes.into()));
        self.sources.len() - 1
    }

    /// The only way in. Returns the claim's id, which says nothing of its place or age.
    pub fn propose(&mut self, text: &str, receipt: Receipt) -> (String, Status) {
        let is_approved = self.gate == Gate::Receipts && self.verifies(&receipt);
        let status = if is_approved { Status::Live } else { Status::Pending };
        let title = self.sources.get(receipt.source).and_then(|(title, _)| title.as_deref());
        let id = format!(
            "claim-{}",
            &ids::hash(&[title.unwrap_or_default(), text, &self.claims.len().to_string()])[..16]
        );
        self.claims.push(Claim {
            id: id.clone(),
            text: text.into(),
            receipt,
            status,
            saved_at: self.clock.get(),
        });
        self.index.take();
        (id, status)
    }

    pub fn pending(&self) -> Vec<String> {
        self.claims
            .iter()
            .filter(|claim| claim.status == Status::Pending)
            .map(|claim| claim.id.clone())
            .collect()
    }

    /// A person's decision: to approve a claim, or to retire it.
    pub fn review(&mut self, id: &str, status: Status) -> Result<(), MemoryError> {
        let claim = self.claims.iter_mut().find(|claim| claim.id == id);
        claim.ok_or_else(|| MemoryError::UnknownId(id.into())).map(|claim| claim.status = status)
    }

    /// The source's bytes must be exactly the quote, which must not be empty.
    fn verifies(&self, Receipt { source, bytes, quote }: &Receipt) -> bool {
        let cited = self.sources.get(*source).and_then(|(_, source)| source.get(bytes.clone()));
        !quote.is_empty() && cited == Some(quote.as_bytes())
    }

    fn hit(&self, claim: &Claim, score: f64) -> Hit {
        Hit {
            id: claim.id.clone(),
            text: claim.text.clone(),
            score,
            subject: self.sources.get(claim.receipt.source).and_then(|(title, _)| title.clone()),
            quote: self.verifies(&claim.receipt).then(|| claim.receipt.quote.clone()),
        }
    }
}

impl Memory for Store {
    fn save_memory(&mut self, text: &str, subject: Option<&str>) -> Vec<String> {
        let source = self.add_source(subject, text.as_bytes());
        let propose = |bytes: Range<usize>| {
            let quote = &text[bytes.clone()];
            let (id, status) = self.propose(quote, Receipt { source, bytes, quote: quote.into() });
            (status == Status::Live).then_some(id)
        };
        sentences(text).into_iter().filter_map(propose).collect()
    }

    fn search_memories(&self, query: &str, limit: usize) -> Result<Vec<Hit>, MemoryError> {
        let failed = |error: dethrone_retrieval::IndexError| MemoryError::Search(error.to_string());
        let index = self.index.get_or_init(|| {
            Index::build(self.claims.iter().map(|claim| claim.text.clone())).map_err(failed)
        });
        let live = |claim: &'_ Claim| {
            (claim.status == Status::Live).then(|| self.clock.get() - claim.saved_at)
        };
        let claims = Vec::from_iter(self.claims.iter().map(|claim| (&*claim.text, live(claim))));
        let found = self
            .first_stage
            .search(index.as_ref().map_err(Clone::clone)?, &claims, query)
            .map_err(failed)?;
        Ok(found
            .into_iter()
            .take(limit)
            .map(|(at, score)| self.hit(&self.claims[at], score))
            .collect())
    }

    fn search_subjects(&self, query: &str, limit: usize) -> Vec<String> {
        let live = self.claims.iter().filter(|claim| claim.status == Status::Live);
        let subjects = BTreeSet::from_iter(
            live.filter_map(|claim| self.sources.get(claim.receipt.source)?.0.clone()),
        );
        subjects
            .into_iter()
            .filter(|subject| subject.to_lowercase().contains(&query.to_lowercase()))
            .take(limit)
            .collect()
    }

    fn fetch_by_id(&self, id: &str) -> Result<Hit, MemoryError> {
        let claim =
            self.claims.iter().find(|claim| claim.id == id && claim.status != Status::Pending);
        claim.map(|claim| self.hit(claim, 1.0)).ok_or_else(|| MemoryError::UnknownId(id.into()))
    }
}
