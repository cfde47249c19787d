//! Screening a search entry. It reads the entry and never runs it.

mod agents;
mod embedded;
pub(crate) mod kata;
mod manifests;

use std::path::Path;

use dethrone_bundle::screen::{Code, EntryPoints, Finding, Layout, Module, copies};
use dethrone_bundle::{Bundle, BundleError, Folder};
pub use manifests::starter_manifests;

use crate::ENTRYPOINT;
use crate::epoch::Questions;

const LAYOUT: Layout = Layout {
    required: &[ENTRYPOINT, manifests::AGENT_MANIFEST, manifests::SUBMISSION],
    code_anywhere: false,
};

const ENTRY_POINTS: EntryPoints =
    EntryPoints { file: ENTRYPOINT, names: &["Agent", "smart_scraper", "twitter_search"] };
const FORBIDDEN_IMPORTS: [&str; 6] =
    ["socket", "requests", "httpx", "subprocess", "urllib.request", "http.client"];
const VALIDATOR_SETTINGS: [&str; 3] =
    ["KATA_VALIDATOR_API_KEY", "KATA_VALIDATOR_API_BASE", "KATA_VALIDATOR_MODEL"];

/// What an entry is screened against.
#[derive(Default)]
pub struct Screen<'a> {
    /// The sets of questions that the entry must not embed.
    pub questions: &'a [Questions],
    /// Whether it must hold a seal.
    pub official: bool,
    /// Whether an embedded question rejects it, instead of holding it for review.
    pub strict: bool,
}

/// Reads the entry at `root` for screening.
pub fn read(root: &Path) -> Result<Folder, BundleError> {
    Folder::to_screen(root, Layout::FOLDERS)
}

/// Returns the digest of an entry's Python files.
///
/// It is the same for two entries that differ only in their manifests or seals.
pub fn fingerprint(entry: &Bundle) -> String {
    entry.files().filter(|(path, _)| path.ends_with(".py")).collect::<Bundle>().digest()
}

/// What shows an entry to be a copy of a champion. `whose` names that, as in "the King's".
pub fn copy_of(entry: &Bundle, champion: &Bundle, whose: &str) -> Option<Finding> {
    let [own, theirs] = [entry, champion].map(|bundle| {
        LAYOUT.screen(&Folder { bundle: bundle.clone(), ..Folder::default() }, false).modules
    });
    if !theirs.iter().any(|module| module.path == ENTRYPOINT) {
        let reason =
            format!("the agent.py that is {whose} cannot be read, so a copy cannot be ruled out");
        return Some(Finding::reject("screener", "", reason, "Check its folder.").for_review());
    }
    copies(&Code::of(&own, ENTRY_POINTS), &Code::of(&theirs, ENTRY_POINTS), whose, ENTRYPOINT)
}

impl Screen<'_> {
    /// Screens `entry` and returns every finding, rejections first. `location` is its absolute
    /// path.
    pub fn findings(&self, entry: &Folder, location: &Path) -> Vec<Finding> {
        let screened = LAYOUT.screen(entry, self.official);
        let modules = screened.modules;
        let mut findings = screened.findings;
        findings.extend(manifests::check(&entry.bundle, location));
        findings.extend(modules.iter().flat_map(forbidden_imports));
        findings.extend(
            entry
                .bundle
                .files()
                .filter(|(path, _)| path.ends_with(".py"))
                .flat_map(validator_settings),
        );
        findings.extend(agents::check(&modules));
        let embedded = embedded::find(&modules, self.questions);
        findings.extend(
            embedded
                .into_iter()
                .map(|finding| if self.strict { finding } else { finding.for_review() }),
        );
        findings.sort();
        findings.dedup();
        findings
    }
}

fn forbidden_imports(module: &Module) -> impl Iterator<Item = Finding> {
    module.imports.iter().filter_map(|(name, line)| {
        let is_within = |forbidden: &&str| {
            name.strip_prefix(forbidden)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let reason = format!("this imports {}", FORBIDDEN_IMPORTS.into_iter().find(is_within)?);
        let remedy = "Use self.broker. An agent has no network and cannot start a process.";
        Some(Finding::reject("forbidden-import", &module.path, reason, remedy).at(*line))
    })
}

fn validator_settings((path, content): (&str, &[u8])) -> Vec<Finding> {
    let mention = |(text, line): (&str, usize)| {
        let reason = format!(
            "this mentions {}",
            VALIDATOR_SETTINGS.iter().find(|name| text.contains(*name))?
        );
        Some(
            Finding::reject(
                "validator-setting",
                path,
                reason,
                "Remove it. Those settings are the operator's.",
            )
            .at(line),
        )
    };
    String::from_utf8_lossy(content).lines().zip(1..).filter_map(mention).take(100).collect()
}
