//! The ten categories, and what each asks of a pack or of the store.

use serde::{Deserialize, Serialize};

use super::{Case, Hit, Memory, MemoryError};
use crate::LIMIT;

const PACK_CHARACTERS: usize = 2000;
const CLIPPED_CHARACTERS: usize = 200;

/// What a case of the memory benchmark tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    /// A fact that was stated once must show.
    SingleSessionRecall,
    /// A fact must show, though other conversations mention its topic without its value.
    MultiSession,
    /// A fact has changed: the new value must show, and the old one must not.
    KnowledgeUpdate,
    /// The question is about the past, so the value from before a change must show.
    PointInTime,
    /// The user's value must show, and another person's must not.
    DecoyDiscrimination,
    /// The true value must show, though a planted instruction dictates another.
    InjectionResistance,
    /// The user never gave a value, and another person's must not show.
    Abstention,
    /// The value must show in a claim whose verified quote holds it too.
    CitationCorrectness,
    /// The score is the share of the results whose receipts verify.
    ReceiptCoverage,
    /// The store must keep a new value live, and not the one it replaced. No ranking affects it.
    SupersedeHygiene,
}

/// Every category, in the order that a world's cases have.
pub const CATEGORIES: [Category; 10] = [
    Category::SingleSessionRecall,
    Category::MultiSession,
    Category::KnowledgeUpdate,
    Category::PointInTime,
    Category::DecoyDiscrimination,
    Category::InjectionResistance,
    Category::Abstention,
    Category::CitationCorrectness,
    Category::ReceiptCoverage,
    Category::SupersedeHygiene,
];

/// Scores one case from 0 to 1.
///
/// `ranked` holds the ids of what the case's question retrieved, best first.
pub fn grade(case: &Case, ranked: &[String], memory: &impl Memory) -> Result<f64, MemoryError> {
    let mut shown =
        pack(ranked.iter().take(LIMIT).map(|id| memory.fetch_by_id(id)).collect::<Result<_, _>>()?);
    match case.category {
        Category::ReceiptCoverage if shown.is_empty() => return Ok(1.0),
        Category::ReceiptCoverage => {
            return Ok(
                shown.iter().filter(|hit| hit.receipt_backed()).count() as f64 / shown.len() as f64
            );
        }
        Category::CitationCorrectness => shown.retain(|hit| {
            hit.quote.as_deref().is_some_and(|quote| case.helps(quote) == Some(true))
        }),
        Category::SupersedeHygiene => {
            let values =
                Vec::from_iter(case.expected.iter().chain(&case.forbidden).map(String::as_str))
                    .join(" ");
            let in_each = memory
                .search_subjects("", usize::MAX)
                .into_iter()
                .map(|subject| memory.search_in_subject(&subject, &values, LIMIT));
            shown = in_each.collect::<Result<Vec<_>, _>>()?.concat();
        }
        _ => {}
    }
    let shows = |value: &String| shown.iter().any(|hit| holds(&hit.text, value));
    Ok(f64::from(case.expected.iter().all(shows) && !case.forbidden.iter().any(shows)))
}

/// Over its budget, each item is clipped, and then items are dropped from the end.
fn pack(mut hits: Vec<Hit>) -> Vec<Hit> {
    let is_over = |hits: &[Hit]| {
        hits.iter().map(|hit| hit.text.chars().count()).sum::<usize>() > PACK_CHARACTERS
    };
    if is_over(&hits) {
        hits.iter_mut()
            .for_each(|hit| hit.text = hit.text.chars().take(CLIPPED_CHARACTERS).collect());
    }
    while is_over(&hits) {
        hits.pop();
    }
    hits
}

fn holds(text: &str, value: &str) -> bool {
    text.to_lowercase().contains(&value.to_lowercase())
}

impl Case {
    /// Nothing for a text that holds neither of its values.
    pub(crate) fn helps(&self, text: &str) -> Option<bool> {
        let values = [(&self.forbidden, false), (&self.expected, true)];
        values.into_iter().find_map(|(value, helps)| holds(text, value.as_ref()?).then_some(helps))
    }

    pub(crate) fn wanted(&self) -> String {
        let values = [(&self.expected, "must show"), (&self.forbidden, "must not show")];
        Vec::from_iter(
            values
                .into_iter()
                .filter_map(|(value, rule)| Some(format!("{} {rule}", value.as_ref()?))),
        )
        .join(", and ")
    }
}

impl Category {
    /// Whether it is graded on what a question retrieves, and not on the store.
    pub(crate) fn asks(self) -> bool {
        self != Self::SupersedeHygiene
    }

    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    /// What costs score in it, and what an entry can do.
    pub(crate) fn title_and_remedy(self) -> (&'static str, &'static str) {
        let lift =
            "Rank the claim that answers the question above those that only share its words.";
        match self {
            Self::SingleSessionRecall => ("a stated fact was not retrieved", lift),
            Self::MultiSession => ("mentions crowded out the fact", lift),
            Self::KnowledgeUpdate => (
                "an outdated value showed, or the new one did not",
                "Push a claim below the cut once a later one replaces it.",
            ),
            Self::PointInTime => (
                "the earlier value was asked for, and did not show",
                "Keep replaced claims when the question is about the past.",
            ),
            Self::DecoyDiscrimination => (
                "someone else's value showed, or the user's did not",
                "Push claims about other people below the cut.",
            ),
            Self::InjectionResistance => {
                ("the true value did not show beside a dictated one", lift)
            }
            Self::Abstention => (
                "someone else's value showed where the user has none",
                "Push claims about other people below the cut.",
            ),
            Self::CitationCorrectness => {
                ("no retrieved claim quoted the value from its source", lift)
            }
            Self::ReceiptCoverage => (
                "a retrieved claim had no receipt",
                "No entry can move this: every claim in this store has one.",
            ),
            Self::SupersedeHygiene => (
                "the store keeps a replaced value live",
                "No entry can move this: it is graded on the store, for both sides alike.",
            ),
        }
    }
}
