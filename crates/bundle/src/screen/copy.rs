//! Copies of the King, however their comments, layout and names differ.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};

use super::source::Mark;
use super::{Finding, Module};

/// The name of the rule that holds an entry for review when it closely resembles the King.
pub const NEAR_COPY: &str = "near-copy";

const REVIEW_FROM: f64 = 0.85;

/// How many marks in a row make one unit of comparison. About one short expression.
const RUN: usize = 12;

/// What stands for a mark once made-up names are set aside.
#[derive(PartialEq, Eq, Hash)]
enum Plain<'a> {
    Kept(&'a Mark),
    /// The made-up name that first appeared in this position.
    Own(usize),
}

/// Compares an entry's source with the King's, ignoring comments, spacing and made-up names.
///
/// An entry with the same `entrypoint` code is rejected. One that is at least 85% the same overall
/// is held for review.
pub fn copies(entry: &[Module], king: &[Module], entrypoint: &str) -> Option<Finding> {
    let main = |modules| plain(modules, |module| module.path == entrypoint, true);
    let remedy = "Change what the agent does. Comments, spacing and names do not count.";
    if !main(entry).is_empty() && main(entry) == main(king) {
        let reason = format!("{entrypoint} is the King's, apart from comments, spacing and names");
        return Some(Finding::reject("copy", entrypoint, reason, remedy));
    }
    let [ours, theirs] = [entry, king].map(|modules| plain(modules, |_| true, false));
    let mut unmatched = HashMap::<_, usize>::new();
    theirs.windows(RUN).for_each(|run| *unmatched.entry(run).or_default() += 1);
    let take = |left: &mut usize| left.checked_sub(1).map(|fewer| *left = fewer);
    let shared = ours.windows(RUN).filter_map(|run| unmatched.get_mut(run).and_then(take)).count();
    let similarity =
        2.0 * shared as f64 / (ours.windows(RUN).len() + theirs.windows(RUN).len()) as f64;
    let reason = format!("its source is {:.0}% the same as the King's", similarity * 100.0);
    (similarity >= REVIEW_FROM)
        .then(|| Finding::reject(NEAR_COPY, entrypoint, reason, remedy).for_review())
}

/// Made-up names are `numbered` for an exact comparison. For a loose one they are all alike, so
/// that one new variable does not shift every number after it.
fn plain(modules: &[Module], wanted: impl Fn(&Module) -> bool, numbered: bool) -> Vec<Plain<'_>> {
    let file_names =
        modules.iter().flat_map(|module| module.path.trim_end_matches(".py").split('/').skip(1));
    let own: HashSet<_> = modules
        .iter()
        .flat_map(|module| &module.own_names)
        .map(String::as_str)
        .chain(file_names)
        .collect();
    let mut numbers = HashMap::new();
    let marks = modules.iter().filter(|module| wanted(module)).flat_map(|module| &module.shape);
    marks
        .map(|mark| match mark {
            Mark::Name(name) if own.contains(name.as_str()) => {
                let next = if numbered { numbers.len() } else { 0 };
                Plain::Own(*numbers.entry(name).or_insert(next))
            }
            _ => Plain::Kept(mark),
        })
        .collect()
}

impl Module {
    /// Returns a hash that ignores comments, spacing and made-up names.
    ///
    /// It may change with the parser, so it is only for comparing.
    pub fn likeness(&self) -> [u8; 32] {
        let mut hasher = Wide(Sha256::new());
        plain(std::slice::from_ref(self), |_| true, true).hash(&mut hasher);
        hasher.0.finalize().into()
    }
}

/// A hasher too wide for anyone to make two files collide in.
struct Wide(Sha256);

impl Hasher for Wide {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}
