//! The memory's first stage, and the candidates that it hands to a strategy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dethrone_retrieval::{Index, IndexError, terms, terms_at, words};
use serde::Serialize;

use super::Hit;
use crate::Candidate;

/// Reciprocal-rank fusion's constant.
const K: f64 = 60.0;

/// How the memory retrieves and scores claims, before an entry reorders them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct FirstStage {
    /// How claims are matched to a query.
    pub backend: Backend,
    /// The days in which a claim's score halves. `None` if age does not count.
    pub half_life_days: Option<f64>,
}

/// A way to match claims to a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Backend {
    /// Ranks claims by BM25 over a full-text index.
    Bm25,
    /// Ranks claims by the total length of the query's words that each contains.
    Substring,
    /// Merges the other two rankings by reciprocal-rank fusion.
    Hybrid,
}

impl FirstStage {
    /// The default half-life of a claim's score, in days.
    pub const HALF_LIFE_DAYS: f64 = 90.0;

    /// Each claim comes with its age, unless it is not live. Returns positions and scores, best first.
    pub(super) fn search(
        &self,
        index: &Index,
        claims: &[(&str, Option<f64>)],
        query: &str,
    ) -> Result<Vec<(usize, f64)>, IndexError> {
        let mut lists = Vec::new();
        if self.backend != Backend::Substring {
            lists.push(index.search(query, claims.len(), |at| claims[at].1.is_some())?);
        }
        if self.backend != Backend::Bm25 {
            let wanted = BTreeSet::from_iter(words(query));
            let letters = |text: String| {
                wanted.iter().filter(|word| text.contains(*word)).map(String::len).sum::<usize>()
            };
            let live = claims.iter().enumerate().filter(|(_, (_, age))| age.is_some());
            let found: BTreeSet<_> =
                live.map(|(at, (text, _))| (Reverse(letters(text.to_lowercase())), at)).collect();
            lists.push(
                found.into_iter().filter(|(letters, _)| letters.0 > 0).map(|(_, at)| at).collect(),
            );
        }
        let mut fused = BTreeMap::<usize, f64>::new();
        for (at, rank) in lists.into_iter().flat_map(|list| list.into_iter().zip(1..)) {
            let decay = claims[at]
                .1
                .zip(self.half_life_days)
                .map_or(1.0, |(age, half_life)| (-age / half_life).exp2());
            *fused.entry(at).or_default() += decay / (K + f64::from(rank));
        }
        let mut fused = Vec::from_iter(fused);
        fused.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(fused)
    }
}

impl Default for FirstStage {
    fn default() -> Self {
        Self { backend: Backend::Hybrid, half_life_days: Some(Self::HALF_LIFE_DAYS) }
    }
}

/// A summary marks the words that match `query`. Grading never sees the marks.
pub(crate) fn candidates(query: &str, hits: &[Hit]) -> Vec<Candidate> {
    let wanted = terms(query);
    let candidate = |hit: &Hit| {
        let mut summary = String::new();
        let mut copied = 0;
        for (_, word) in terms_at(&hit.text).into_iter().filter(|(term, _)| wanted.contains(term)) {
            if word.start >= copied {
                summary +=
                    &format!("{}«{}»", &hit.text[copied..word.start], &hit.text[word.clone()]);
                copied = word.end;
            }
        }
        Candidate {
            kind: "claim".into(),
            id: hit.id.clone(),
            summary: summary + &hit.text[copied..],
            score: hit.score,
        }
    };
    hits.iter().map(candidate).collect()
}
