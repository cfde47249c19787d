//! Where Kata's screening differs from ours. It looks for substrings where we parse, and wants an `agent_main`.

mod agent_main;

use std::path::Path;
use std::sync::LazyLock;

use dethrone_bundle::screen::{Finding, Module, NEAR_COPY};
use dethrone_bundle::{Bundle, is_ignored_file};
use regex::Regex;
use ruff_python_ast::ModModule;
use ruff_python_ast::comparable::ComparableModModule;
use walkdir::WalkDir;

use crate::ENTRYPOINT;
use crate::python::pattern;
use crate::target::Target;

const BANNED_TEXT: [&str; 6] = [
    "import socket",
    "import requests",
    "import httpx",
    "import subprocess",
    "urllib.request",
    "http.client",
];

/// The largest file that is parsed, as in our own screening.
const MAX_SOURCE_BYTES: usize = 128 << 10;

/// What Kata takes for a key in Python source, even in the middle of a word, and what in any file.
static KEY_IN_SOURCE: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?:sk-|ghp_|hf_|cpk_)[A-Za-z0-9]{10}"));
static KEY_ANYWHERE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:sk-[A-Za-z0-9]{16}|ghp_[A-Za-z0-9]{20}|(?i:apify_api_)[A-Za-z0-9]{16}|A[KS]IA[0-9A-Z]{16}\b)|-----BEGIN [A-Z ]*PRIVATE KEY-----",
    )
});

/// Adds Kata's findings to ours. Those of the `target` room stand, and the other room's become notes.
pub(crate) fn adjust(
    ours: Vec<Finding>,
    target: Target,
    entry: &Bundle,
    location: &Path,
) -> Vec<Finding> {
    let katas = [in_files(entry), leftovers(location)].concat();
    let mut findings = match target {
        Target::Kata => ours.into_iter().map(as_kata_would).chain(katas).collect(),
        Target::Dethrone => {
            let is_new = |kata: &Finding| {
                kata.line.is_none()
                    || !ours.iter().any(|own| own.path == kata.path && own.line == kata.line)
            };
            [Vec::from_iter(katas.into_iter().filter(is_new).map(Finding::into_note)), ours]
                .concat()
        }
    };
    findings.sort();
    findings
}

/// Adds Kata's view to `ours` on whether an entry copies the King. It compares agent.py alone, as it is parsed.
pub(crate) fn adjust_copy(
    ours: Option<Finding>,
    target: Target,
    entry: &Bundle,
    king: &Bundle,
) -> Vec<Finding> {
    let [own, kings] = [entry, king].map(syntax_tree);
    let is_same = own.is_some()
        && own.as_ref().map(ComparableModModule::from)
            == kings.as_ref().map(ComparableModModule::from);
    let reason =
        "Kata takes an entry whose agent.py is the King's for a copy, whatever its helpers do";
    let katas =
        Finding::reject("kata-copy", ENTRYPOINT, reason, "Change something in agent.py too.");
    match (ours, target) {
        (Some(copy), Target::Kata) if copy.rejects() && !is_same => {
            vec![Finding { rule: NEAR_COPY, ..copy }.for_review()]
        }
        (Some(copy), _) if copy.rejects() => vec![copy],
        (_, Target::Kata) if is_same => vec![katas],
        (ours, _) => ours.into_iter().chain(is_same.then(|| katas.into_note())).collect(),
    }
}

/// What Kata's screening would reject in these files, a sentence for each of its rules.
pub(crate) fn rejections(entry: &Bundle) -> Vec<String> {
    let mut findings = in_files(entry);
    findings.sort_by_key(|finding| finding.rule);
    findings.dedup_by_key(|finding| finding.rule);
    let sentence = |Finding { path, rule, reason, remedy, .. }| {
        format!("In {path}, {reason} [{rule}]. {remedy}")
    };
    findings.into_iter().map(sentence).collect()
}

/// One of our findings, as much as it matters to Kata.
fn as_kata_would(finding: Finding) -> Finding {
    match finding.rule {
        "forbidden-import" | "agent-class" | "handler-not-async" => finding.into_note(),
        // Kata may not notice it, but the entry is still published.
        "plaintext-key" => finding.for_review(),
        _ => finding,
    }
}

fn in_files(entry: &Bundle) -> Vec<Finding> {
    let mut findings = Vec::from_iter(syntax_tree(entry).and_then(|tree| {
        agent_main::check(&tree, &String::from_utf8_lossy(entry.get(ENTRYPOINT)?))
    }));
    for (path, content) in entry.files() {
        let text = String::from_utf8_lossy(content);
        let is_source = path.ends_with(".py");
        if text.starts_with('\u{feff}') {
            let reason = "Kata's screening cannot read a file that starts with a byte order mark";
            findings.push(Finding::reject(
                "kata-byte-order-mark",
                path,
                reason,
                "Save it as UTF-8 without one.",
            ));
        }
        let on_line = |(line, number): (&str, usize)| {
            let finding = if let Some(banned) =
                BANNED_TEXT.iter().find(|banned| is_source && line.contains(*banned))
            {
                let reason = format!(
                    "Kata's screening rejects the words `{banned}`, even in a comment or a string"
                );
                Finding::reject(
                    "kata-banned-text",
                    path,
                    reason,
                    "Remove them, or word it differently.",
                )
            } else if (is_source && KEY_IN_SOURCE.is_match(line)) || KEY_ANYWHERE.is_match(line) {
                let reason = "Kata's screening takes sk-, hf_, ghp_ or cpk_ before ten letters for a key, even inside a word";
                Finding::reject(
                    "kata-key-pattern",
                    path,
                    reason,
                    "Rename it. If it is a key, revoke it too.",
                )
            } else {
                return None;
            };
            Some(finding.at(number))
        };
        findings.extend(text.lines().zip(1..).filter_map(on_line).take(100));
    }
    findings
}

/// The hidden files and bytecode that we ignore. Kata ignores only bytecode under `helpers`.
fn leftovers(location: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut walk = WalkDir::new(location).min_depth(1).sort_by_file_name().into_iter();
    while let Some(Ok(file)) = walk.next() {
        let name = file.file_name().to_string_lossy();
        let is_ignored = is_ignored_file(&name);
        if file.file_type().is_dir() && (is_ignored || (file.depth() == 1 && name != "helpers")) {
            walk.skip_current_dir();
        }
        let is_bytecode = name == "__pycache__" || name.ends_with(".pyc") || name.ends_with(".pyo");
        if is_ignored && (file.depth() == 1 || !is_bytecode) {
            let path = file.path().strip_prefix(location).unwrap_or(file.path()).to_string_lossy();
            let reason = "Kata's screening rejects hidden files, backups and bytecode";
            findings.push(Finding::reject(
                "kata-stray-file",
                &path,
                reason,
                "Delete it before you enter.",
            ));
        }
    }
    findings
}

/// The syntax tree of `agent.py`, if our own parsing finds it small and shallow enough to hold.
fn syntax_tree(entry: &Bundle) -> Option<ModModule> {
    let source = str::from_utf8(entry.get(ENTRYPOINT)?)
        .ok()
        .filter(|source| source.len() <= MAX_SOURCE_BYTES)?;
    Module::parse(ENTRYPOINT, source).ok()?;
    Some(ruff_python_parser::parse_module(source).ok()?.into_syntax())
}
