//! Copies of a champion, however their comments, layout, names and unused code differ.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};

use super::source::Mark;
use super::{Code, Finding, Module};

/// The name of the rule that holds an entry for review when it closely resembles a champion.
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

/// Compares an entry's code with a champion's. `whose` names that, as in "the King's", and `path`
/// is the file that a finding is about.
///
/// The same code is rejected. An entry that holds 85% of the champion's code is a near copy, whatever
/// else it holds, since code that never runs can be made to look as if it might.
pub fn copies(entry: &Code, champion: &Code, whose: &str, path: &str) -> Option<Finding> {
    if !entry.marks.is_empty() && entry.numbered == champion.numbered {
        let reason = format!("the code that it can run is {whose}");
        let remedy = "Change what it does. Comments, spacing, names and unused code do not count.";
        return Some(Finding::reject("copy", path, reason, remedy));
    }
    let is_own = |name: &str| entry.own_names.contains(name) || champion.own_names.contains(name);
    let [ours, theirs] = [entry, champion].map(|code| plain(&code.marks, is_own, false));
    let mut unmatched = HashMap::<_, usize>::new();
    theirs.windows(RUN).for_each(|run| *unmatched.entry(run).or_default() += 1);
    let take = |left: &mut usize| left.checked_sub(1).map(|fewer| *left = fewer);
    let shared = ours.windows(RUN).filter_map(|run| unmatched.get_mut(run).and_then(take)).count();
    let share = shared as f64 / theirs.windows(RUN).len() as f64;
    let reason = format!("it holds {:.0}% of the code that is {whose}", share * 100.0);
    let remedy = "This matters only under a rule such as higher, where luck could crown a copy.";
    (share >= REVIEW_FROM).then(|| Finding::reject(NEAR_COPY, path, reason, remedy).for_review())
}

/// Made-up names are `numbered` for an exact comparison. For a loose one they are all alike, so
/// that one new variable does not shift every number after it.
fn plain(marks: &[Mark], is_own: impl Fn(&str) -> bool, numbered: bool) -> Vec<Plain<'_>> {
    let mut numbers = HashMap::new();
    marks
        .iter()
        .filter(|mark| !matches!(mark, Mark::Sign(_)))
        .map(|mark| match mark {
            Mark::Name(name) if is_own(name) => {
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
        let own: HashSet<_> = self.own_names.iter().map(|(_, name)| &**name).collect();
        plain(&self.shape, |name| own.contains(name), true).hash(&mut hasher);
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
