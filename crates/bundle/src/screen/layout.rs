//! Which files an entry may hold, how large they may be, and whether its Python can be read.

use super::source::{Module, parse_all};
use super::{Finding, keys};
use crate::{ArchiveLimits, Folder, SEAL};

/// The size of the largest file that passes screening.
pub const MAX_FILE_BYTES: u64 = 128 << 10;
const MAX_FILES: usize = ArchiveLimits::SCREENED.files;
const MAX_TOTAL_BYTES: u64 = ArchiveLimits::SCREENED.bytes;

/// An entry far over its limit is rejected anyway, so no more source than this is parsed.
const MAX_PARSED_BYTES: usize = 512 << 10;
const LEAST_SEAL_BYTES: usize = 32;

const HELPERS: &str = "helpers";

/// Which files a lane's entries hold. Every entry may also hold `helpers/**/*.py` and a seal.
pub struct Layout {
    /// The paths of the files that every entry must have.
    pub required: &'static [&'static str],
    /// Whether Python files may be anywhere in it, and not only in `helpers`.
    pub code_anywhere: bool,
}

/// The result of the screening that all lanes share.
pub struct Screened {
    /// The problems that were found.
    pub findings: Vec<Finding>,
    /// The Python files that could be parsed.
    pub modules: Vec<Module>,
}

impl Layout {
    /// The folders for [`Folder::to_screen`] to enter.
    pub const FOLDERS: &[&str] = &[HELPERS];

    /// Checks a folder's file names, sizes and seal, looks for keys, and parses its Python.
    ///
    /// A missing seal is a problem only with `needs_seal`.
    pub fn screen(&self, folder: &Folder, needs_seal: bool) -> Screened {
        let mut findings = self.names(folder);
        findings.extend(sizes(folder));
        findings.extend(seal(folder.bundle.get(SEAL), needs_seal));
        let mut sources = Vec::new();
        let mut room = MAX_PARSED_BYTES;
        for (path, content) in
            folder.bundle.files().filter(|(_, content)| content.len() as u64 <= MAX_FILE_BYTES)
        {
            match str::from_utf8(content) {
                Ok(text) if path.ends_with(".py") && self.allows(path) && text.len() <= room => {
                    room -= text.len();
                    sources.push((path, text));
                    continue;
                }
                Err(error) if self.allows(path) => {
                    let line = 1 + content[..error.valid_up_to()]
                        .iter()
                        .filter(|&&byte| byte == b'\n')
                        .count();
                    findings.push(
                        Finding::reject(
                            "encoding",
                            path,
                            "this is not UTF-8",
                            "Save the file as UTF-8.",
                        )
                        .at(line),
                    );
                }
                _ => {}
            }
            findings.extend(keys::find(path, &String::from_utf8_lossy(content), 1));
        }
        let mut modules = Vec::new();
        for ((path, text), parsed) in sources.iter().zip(parse_all(&sources)) {
            match parsed {
                Ok(module) => {
                    // Only strings and comments, since `hf_embeddings` is a fair name for a variable.
                    findings.extend(
                        module
                            .texts
                            .iter()
                            .flat_map(|text| keys::find(path, &text.value, text.line)),
                    );
                    findings.extend(module.misplaced.iter().cloned());
                    modules.push(module);
                }
                Err(finding) => findings.extend(keys::find(path, text, 1).chain([finding])),
            }
        }
        Screened { findings, modules }
    }

    fn allows(&self, path: &str) -> bool {
        let is_helper = path.strip_prefix(HELPERS).is_some_and(|rest| {
            rest.starts_with('/') && !rest.contains("/.") && rest.ends_with(".py")
        });
        let is_code = is_helper || (self.code_anywhere && path.ends_with(".py"));
        is_code || path == SEAL || self.required.contains(&path)
    }

    fn names(&self, folder: &Folder) -> Vec<Finding> {
        let present: Vec<_> = folder
            .bundle
            .files()
            .map(|(path, _)| path)
            .chain(folder.unread.iter().map(|(path, _)| &**path))
            .collect();
        let allowed = format!(
            "Move it out. An entry holds only {}, {SEAL} and {HELPERS}/**/*.py.",
            self.required.join(", ")
        );
        let strays = present.iter().filter(|path| !self.allows(path));
        let missing = self.required.iter().filter(|name| folder.bundle.get(name).is_none());
        let missing = missing.filter(|name| {
            !folder.unread.iter().any(|(path, size)| path == *name && size.is_some())
        });
        (strays.map(|path| {
            Finding::reject("stray-file", path, "an entry may not hold this", &allowed)
        }))
        .chain(missing.map(|name| {
            Finding::reject(
                "missing-file",
                name,
                "this file is required",
                "Copy it from a folder that `dethrone new` writes, or give another --lane.",
            )
        }))
        .chain(folder.irregular.iter().map(|path| {
            Finding::reject(
                "symlink",
                path,
                "this is a link or special file",
                "Copy the real file in.",
            )
        }))
        .collect()
    }
}

fn sizes(folder: &Folder) -> Vec<Finding> {
    let read = folder.bundle.files().map(|(path, content)| (path, content.len() as u64));
    let files: Vec<_> = read
        .chain(folder.unread.iter().filter_map(|(path, size)| Some((&**path, (*size)?))))
        .collect();
    let total = files.iter().fold(0, |total, (_, size)| size.saturating_add(total));
    let over = |rule, path, amount, limit, unit| {
        (amount > limit).then(|| {
            Finding::reject(
                rule,
                path,
                format!("{amount} {unit} is over the limit of {limit}"),
                "Make the entry smaller.",
            )
        })
    };
    (files.iter().map(|&(path, size)| over("file-size", path, size, MAX_FILE_BYTES, "bytes")))
        .chain([
            over("total-size", "", total, MAX_TOTAL_BYTES, "bytes"),
            over("file-count", "", files.len() as u64, MAX_FILES as u64, "files"),
        ])
        .flatten()
        .collect()
}

fn seal(content: Option<&[u8]>, needed: bool) -> Option<Finding> {
    let reason = match content.map(|content| hex::decode(content.trim_ascii())) {
        None if needed => "an official duel needs sealed keys",
        Some(Err(_)) => "a seal is written in hex, and this is not",
        Some(Ok(bytes)) if bytes.len() < LEAST_SEAL_BYTES => "this is too short to be a seal",
        _ => return None,
    };
    Some(Finding::reject(
        "seal",
        SEAL,
        reason,
        "Seal your keys to the finished bundle. Never put a key itself here.",
    ))
}
