//! Reading and screening an entry: one Python file, or one kit. Nothing here runs it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use dethrone_bundle::screen::{Finding, Layout, Module, copies};
use dethrone_bundle::{Bundle, Folder, is_dropping};
use dethrone_retrieval::words;
use dethrone_rules::canonical;

use crate::ir::Collection;
use crate::kit::Kit;
use crate::memory;

pub const STRATEGY: &str = "strategy.py";
pub const KIT: &str = "kit.yaml";

/// Far more than screening admits, so that unfinished work can be tried.
const MAX_BYTES: u64 = 4 << 20;

/// A run of this many words that a strategy shares with the generator, or with a query, is suspect.
const GENERATORS_WORDS: usize = 3;
const QUERYS_WORDS: usize = 6;

const LAYOUT: Layout = Layout { required: &[STRATEGY] };

/// `path` is the file, or a folder that holds it. Whatever it is called there, it gets the usual name.
pub fn read(path: &Path) -> Result<Bundle, String> {
    let file = if path.is_dir() { only_entry_in(path)? } else { path.into() };
    let name = name_of(&file).ok_or_else(|| {
        format!("{}: give a .py strategy, a .yaml kit, or a folder that holds one", file.display())
    })?;
    let mut content = Vec::new();
    let read =
        File::open(&file).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content));
    if read.map_err(|error| format!("cannot read {}: {error}. Check the path", file.display()))?
        as u64
        > MAX_BYTES
    {
        return Err(format!("{}: it is over the limit of {} MiB", file.display(), MAX_BYTES >> 20));
    }
    Ok(Bundle::from_iter([(name, content)]))
}

pub fn is_kit(entry: &Bundle) -> bool {
    entry.files().map(|(name, _)| name).eq([KIT])
}

/// The same for two kits that come to the same settings.
pub fn fingerprint(entry: &Bundle) -> String {
    let kit = entry.get(KIT).and_then(|bytes| Kit::parse(bytes, true).ok());
    kit.and_then(|kit| canonical::digest(&kit).ok()).unwrap_or_else(|| entry.digest())
}

/// What is wrong with a kit. Nothing for a strategy.
pub fn kit_faults(entry: &Bundle, collection: Option<&Collection>) -> Vec<String> {
    entry
        .get(KIT)
        .and_then(|bytes| Kit::parse(bytes, collection.is_none()).err())
        .unwrap_or_default()
}

/// Every finding, rejections first.
pub fn findings(
    entry: &Bundle,
    king: Option<&Bundle>,
    collection: Option<&Collection>,
) -> Vec<Finding> {
    let screen = |bundle: &Bundle| {
        LAYOUT.screen(&Folder { bundle: bundle.clone(), ..Folder::default() }, false)
    };
    let mut findings = Vec::from_iter(
        kit_faults(entry, collection)
            .into_iter()
            .map(|fault| Finding::reject("kit", KIT, fault, "Mend or remove that key.")),
    );
    if !is_kit(entry) {
        let screened = screen(entry);
        findings.extend(screened.findings);
        findings
            .extend(screened.modules.iter().flat_map(|module| shared_literals(module, collection)));
        findings.extend(
            king.and_then(|king| copies(&screened.modules, &screen(king).modules, STRATEGY)),
        );
    } else if findings.is_empty()
        && king.is_some_and(|king| fingerprint(king) == fingerprint(entry))
    {
        findings.push(Finding::reject(
            "copy",
            KIT,
            "it comes to the King's settings",
            "Change a key that is in effect.",
        ));
    }
    findings.sort();
    findings
}

/// A lookup table or a matched template scores without ranking any better.
fn shared_literals(module: &Module, collection: Option<&Collection>) -> Vec<Finding> {
    let (length, whose, texts): (_, _, Vec<_>) = match collection {
        Some(collection) => (
            QUERYS_WORDS,
            "a query",
            collection.judgments.queries.iter().map(|query| words(&query.text)).collect(),
        ),
        None => (GENERATORS_WORDS, "the generator", memory::phrases().map(words).collect()),
    };
    let known: HashSet<_> = texts.iter().flat_map(|text| text.windows(length)).collect();
    let shared = |(text, line): &(String, usize)| {
        let own = Some(words(text)).filter(|_| !text.starts_with('#'))?;
        let reason = format!(
            "it shares the words {:?} with {whose}",
            own.windows(length).find(|run| known.contains(run))?.join(" ")
        );
        Some(
            Finding::reject(
                "shared-literal",
                STRATEGY,
                reason,
                "Rank by what a text means, and not by how this benchmark words it.",
            )
            .at(*line)
            .for_review(),
        )
    };
    module.texts.iter().filter_map(shared).take(100).collect()
}

fn name_of(file: &Path) -> Option<&'static str> {
    match &*file.extension()?.to_str()?.to_lowercase() {
        "py" => Some(STRATEGY),
        "yaml" | "yml" => Some(KIT),
        _ => None,
    }
}

fn only_entry_in(folder: &Path) -> Result<PathBuf, String> {
    let listed = fs::read_dir(folder)
        .map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    let is_own = |name: &str| !name.starts_with('.') && !is_dropping(name) && name != "__init__.py";
    let listed = listed.flatten().filter(|file| is_own(&file.file_name().to_string_lossy()));
    let found =
        Vec::from_iter(listed.map(|file| file.path()).filter(|path| name_of(path).is_some()));
    match &found[..] {
        // A link in a stranger's folder could publish a file of ours.
        [only] if only.is_symlink() => {
            Err(format!("{} is a link. Copy the real file in", only.display()))
        }
        [only] => Ok(only.clone()),
        _ => Err(format!(
            "{} holds {} strategies or kits, and an entry is one file. Give that file",
            folder.display(),
            found.len()
        )),
    }
}
