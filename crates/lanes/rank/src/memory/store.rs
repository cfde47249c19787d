//! A small, real memory: sources, and claims that cite their bytes. Every claim passes a review gate.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use dethrone_retrieval::{Index, sentences};
use dethrone_rules::ids;

use super::{FirstStage, Hit, Memory, MemoryError};

/// A shared, simulated clock, which counts days.
pub type Clock = Rc<Cell<f64>>;

/// The rule by which a store approves new claims.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// A claim is approved by a receipt that verifies, and otherwise waits for a person.
    Receipts,
    /// Every claim waits for a person.
    Manual,
}

/// Where a claim stands in review. Only live claims are searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It waits for a person's review, and cannot be fetched.
    Pending,
    /// It is approved, and searches can find it.
    Live,
    /// It is retired, because a later claim replaced it.
    Superseded,
    /// It is retired, and kept for the record.
    Archived,
    /// It is retired as withdrawn. Its text is not erased, and can still be fetched by id.
    Redacted,
}

/// A claim's citation. It verifies if the cited bytes are exactly the quote, which is not empty.
#[derive(Debug, Clone)]
pub struct Receipt {
    /// The number of the cited source, as [`Store::add_source`] returned it.
    pub source: usize,
    /// Where in the source the quote is.
    pub bytes: Range<usize>,
    /// The text that those bytes are said to hold.
    pub quote: String,
}

/// The benchmark's [`Memory`]: source texts, and reviewed claims that cite them.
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
    /// Makes an empty store, which dates its claims by `clock`.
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

    /// Keeps a source, and returns the number by which receipts cite it.
    pub fn add_source(&mut self, title: Option<&str>, bytes: &[u8]) -> usize {
        self.sources.push((title.map(str::to_owned), bytes.into()));
        self.sources.len() - 1
    }

    /// Puts a claim through the gate, which is the only way in, and returns its id and status.
    ///
    /// The id says nothing of the claim's place or age.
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

    /// Returns the ids of the claims that wait for review, oldest first.
    pub fn pending(&self) -> Vec<String> {
        self.claims
            .iter()
            .filter(|claim| claim.status == Status::Pending)
            .map(|claim| claim.id.clone())
            .collect()
    }

    /// Records a person's decision to approve a claim, or to retire it.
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
        let claims: Vec<_> = self.claims.iter().map(|claim| (&*claim.text, live(claim))).collect();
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
        let subjects: BTreeSet<_> =
            live.filter_map(|claim| self.sources.get(claim.receipt.source)?.0.clone()).collect();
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
