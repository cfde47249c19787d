//! Screening an entry. Nothing here runs it.

use std::collections::{BTreeSet, HashSet};

use dethrone_bundle::screen::{
    Code, EntryPoints, Finding, Layout, Module, NEAR_COPY, Screened, copies, find_keys,
};
use dethrone_bundle::{ATTACHED, Bundle, Folder};
use dethrone_retrieval::words;

use crate::entry::{KIT, STRATEGY, fingerprint, is_documentation, is_kit};
use crate::kit::Kit;
use crate::memory;

/// A run of this many words that a strategy shares with the generator, or with a query, is suspect.
const GENERATORS_WORDS: usize = 3;
const QUERYS_WORDS: usize = 6;
const MAX_SHARED_LITERALS: usize = 100;

const ENTRY_POINTS: EntryPoints = EntryPoints { file: STRATEGY, names: &["rank", "STRATEGY"] };
const LAYOUT: Layout = Layout { required: &[STRATEGY], code_anywhere: true };

/// The texts of a collection's queries, as far as they are known here. The memory benchmark has `None`.
pub type Queries<'a> = Option<&'a [&'a str]>;

/// Lists what is wrong with a kit. The list is empty for a strategy.
pub fn kit_faults(entry: &Bundle, queries: Queries) -> Vec<String> {
    entry.get(KIT).and_then(|bytes| Kit::parse(bytes, queries.is_none()).err()).unwrap_or_default()
}

/// Screens an entry without running it, and returns every finding, rejections first.
pub fn findings(entry: &Bundle, queries: Queries) -> Vec<Finding> {
    let finding = |fault| Finding::reject("kit", KIT, fault, "Mend or remove that key.");
    let mut findings = match is_kit(entry) {
        true => kit_faults(entry, queries).into_iter().map(finding).collect(),
        false => strategy_findings(entry, queries),
    };
    findings.sort();
    findings
}

/// What shows an entry to be a copy of a champion. `whose` names that, as in "the King's".
pub fn copy_of(entry: &Bundle, champion: &Bundle, whose: &str) -> Option<Finding> {
    if is_kit(entry) {
        let reason = format!("what its settings come to is {whose}");
        let copy = Finding::reject("copy", KIT, reason, "Change a key that is in effect.");
        return (fingerprint(champion) == fingerprint(entry)).then_some(copy);
    }
    let [own, theirs] = [entry, champion].map(data_hashes);
    // A champion's code with another model is another entry. Beside one more file, it may be.
    if !own.is_superset(&theirs) {
        return None;
    }
    let code = |bundle| Code::of(&screen_code(bundle).modules, ENTRY_POINTS);
    let copy = copies(&code(entry), &code(champion), whose, STRATEGY)?;
    Some(if own == theirs { copy } else { Finding { rule: NEAR_COPY, ..copy }.for_review() })
}

fn strategy_findings(entry: &Bundle, queries: Queries) -> Vec<Finding> {
    let Screened { mut findings, modules } = screen_code(entry);
    let data = entry.files().filter(|(path, _)| !is_code(path) && *path != ATTACHED);
    let data: Vec<_> =
        data.filter_map(|(path, content)| Some((path, str::from_utf8(content).ok()?))).collect();
    // A token in a vocabulary can look like a key, so a person decides.
    let keys = data.iter().flat_map(|(path, text)| find_keys(path, text, 1));
    findings.extend(keys.map(Finding::for_review));
    findings.extend(shared_literals(&modules, &data, queries));
    findings
}

fn screen_code(entry: &Bundle) -> Screened {
    let attached = entry.attachments().into_iter().filter(|file| is_code(&file.name));
    let code = Folder {
        bundle: entry.files().filter(|(path, _)| is_code(path)).collect(),
        unread: attached.map(|file| (file.name, Some(file.bytes))).collect(),
        irregular: Vec::new(),
    };
    LAYOUT.screen(&code, false)
}

/// The hashes of the files that its code may read.
fn data_hashes(entry: &Bundle) -> BTreeSet<String> {
    let files = entry.listing().into_iter();
    files
        .filter(|it| !is_code(&it.name) && !is_documentation(&it.name))
        .map(|it| it.sha256)
        .collect()
}

fn is_code(path: &str) -> bool {
    path.ends_with(".py")
}

/// A lookup table or a matched template scores without ranking any better.
///
/// `data` holds each text file, with its path. Comments, docstrings and documentation are not read.
fn shared_literals(modules: &[Module], data: &[(&str, &str)], queries: Queries) -> Vec<Finding> {
    let (length, whose, texts): (_, _, Vec<_>) = match queries {
        Some(queries) => {
            (QUERYS_WORDS, "a query", queries.iter().map(|query| words(query)).collect())
        }
        None => (GENERATORS_WORDS, "the generator", memory::phrases().map(words).collect()),
    };
    let known: HashSet<_> = texts.iter().flat_map(|text| text.windows(length)).collect();
    let in_code = modules.iter().flat_map(|module| {
        let literals = module.texts.iter().filter(|text| !text.is_prose);
        literals.map(|text| (&*module.path, &*text.value, text.line))
    });
    let data = data.iter().filter(|(path, _)| !is_documentation(path));
    let in_data =
        data.flat_map(|(path, text)| text.lines().zip(1..).map(|(text, line)| (*path, text, line)));
    let shared = |(path, text, line): (&str, &str, usize)| {
        let run = words(text).windows(length).find(|run| known.contains(run))?.join(" ");
        let reason = format!("it shares the words {run:?} with {whose}");
        let remedy = "Rank by what a text means, and not by how this benchmark words it.";
        // Which words match would let an author search for the private queries.
        let discreet = Some(Box::new((format!("it shares a run of words with {whose}"), None)));
        Some(Finding {
            discreet,
            ..Finding::reject("shared-literal", path, reason, remedy).at(line).for_review()
        })
    };
    in_code.chain(in_data).filter_map(shared).take(MAX_SHARED_LITERALS).collect()
}
