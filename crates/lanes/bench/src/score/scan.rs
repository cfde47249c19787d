//! Looking for a table of answers in an artifact. A table that is encoded is not found.

use std::collections::{BTreeSet, HashMap, HashSet};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use dethrone_bundle::screen::Module;
use regex::bytes::{Regex, RegexBuilder};

use super::{Reason, Rejection};
use crate::Artifact;
use crate::benchmark::{Kind, Pool};

/// An assignment to one of the usual names. A comment, or a dict that starts empty, is no table.
const TABLE: &str = r#"^[ \t]*[\w.]*((answer_table|gold_answers|hardcoded)\w*[ \t]*(:[^=\n]*)?=[^=]|answers[ \t]*=[ \t]*\{\s*["'0-9])"#;

/// How much of the start of a question is looked for, and how many may be found. A worked example or
/// two may be from the pool.
const QUOTED_BYTES: usize = 60;
const MOST_QUOTED: usize = 16;

/// Smaller numbers are everywhere.
const LEAST_TELLING: u64 = 100;
const LEAST_GOLDS: usize = 20;

/// A table holds over half of the golds, and this much more of them than of the decoys.
const EXCESS: f64 = 0.4;

/// Searches artifacts for a suite's questions and answers. An encoded table is not found.
pub struct Scanner {
    table: Regex,
    questions: AhoCorasick,
    /// Whether each number is a gold, and not the decoy of one.
    numbers: HashMap<u64, bool>,
}

impl Scanner {
    /// Prepares to search for the questions and the numeric answers in `pools`.
    pub fn new(pools: &[Pool]) -> Self {
        let tasks = pools.iter().flat_map(|pool| &pool.tasks);
        let openings: BTreeSet<_> = tasks
            .filter_map(|task| {
                let question = task.prompt.split_once("] ").map_or(&*task.prompt, |(_, rest)| rest);
                question.as_bytes().get(..QUOTED_BYTES)
            })
            .collect();
        let numeric =
            pools.iter().filter(|pool| pool.kind == Kind::Number).flat_map(|pool| &pool.tasks);
        let golds = numeric.filter_map(|task| task.gold.parse::<u32>().ok()).map(u64::from);
        let golds: BTreeSet<_> = golds.filter(|gold| *gold >= LEAST_TELLING).collect();
        let mut numbers: HashMap<_, _> = golds.iter().map(|gold| (*gold, true)).collect();
        for gold in golds {
            // As round as the gold, and as near to it as can be, so that honest text holds both alike.
            let step = [10, 5, 1].into_iter().find(|step| gold % step == 0).unwrap_or(1);
            let decoy =
                (1..).map(|steps| gold + steps * step).find(|near| !numbers.contains_key(near));
            numbers.extend(decoy.map(|decoy| (decoy, false)));
        }
        let table =
            RegexBuilder::new(TABLE).case_insensitive(true).multi_line(true).unicode(false).build();
        let questions =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(openings);
        Self {
            table: table.expect("the pattern is valid"),
            questions: questions.expect("a contest's questions are far too few to overflow it"),
            numbers,
        }
    }

    /// Returns the parsed source, unless it cannot be parsed or the artifact holds answers.
    pub fn scan(&self, source: &[u8], weights: &[u8]) -> Result<Module, Rejection> {
        let text =
            str::from_utf8(source).map_err(|error| Reason::UnreadableSource.because(error))?;
        let module = Module::parse(Artifact::SOURCE, text).map_err(|finding| {
            Reason::UnreadableSource.because(format!(
                "line {}: {}",
                finding.line.unwrap_or(1),
                finding.reason
            ))
        })?;
        if let Some(found) = self.table.find(source) {
            let line = 1 + source[..found.start()].iter().filter(|&&byte| byte == b'\n').count();
            return Err(
                Reason::HardcodedAnswers.because(format!("line {line} names a table of answers"))
            );
        }
        let both = [source, weights];
        let quoted = both.iter().flat_map(|file| self.questions.find_iter(file));
        let quoted = HashSet::<_>::from_iter(quoted.map(|found| found.pattern())).len();
        Reason::HardcodedAnswers.unless(
            quoted <= MOST_QUOTED,
            format_args!("it holds {quoted} of the scored questions"),
        )?;

        let runs = both.iter().flat_map(|file| file.split(|byte| !byte.is_ascii_digit()));
        let found = runs.filter_map(|digits| str::from_utf8(digits).ok()?.parse().ok());
        let found = HashMap::<_, _>::from_iter(
            found.filter_map(|number| self.numbers.get_key_value(&number)),
        );
        let all = self.numbers.len() / 2;
        let golds = found.values().filter(|is_gold| ***is_gold).count();
        let decoys = found.len() - golds;
        let is_table =
            golds >= LEAST_GOLDS.max(all / 2) && golds as f64 - decoys as f64 > EXCESS * all as f64;
        Reason::HardcodedAnswers.unless(
            !is_table,
            format_args!(
                "it holds {golds} of {all} gold numbers, and only {decoys} of as many decoys"
            ),
        )?;
        Ok(module)
    }
}
