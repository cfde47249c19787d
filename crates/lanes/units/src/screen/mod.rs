//! Reading and screening an entry. Nothing here runs it, or holds a large file in memory.

mod tensors;

use std::fs::File;
use std::io;
use std::path::Path;

use dethrone_bundle::screen::{Finding, find_keys};
use dethrone_bundle::{ATTACHED, Attachment, Bundle, Folder};
use dethrone_duel::{Contestant, Files};
use dethrone_rules::ids;
use dethrone_sandbox::Scratch;

use crate::Contest;
pub use tensors::read_shapes;

/// An entry whose large files are still where its author has them.
pub struct Entry {
    pub bundle: Bundle,
    pub attached: Files,
    _links: Scratch,
}

impl Entry {
    /// `path` is a folder, or one file.
    pub fn read(path: &Path, contest: &Contest) -> Result<Self, String> {
        let read = Folder::with_attachments(path, contest.lone_file(), contest.entry.max_mib);
        let (bundle, sources) = read.map_err(|error| error.to_string())?;
        let link = || {
            let links = Scratch::inside(&std::env::temp_dir())?;
            let attached = Files(links.path().into());
            for (file, source) in sources.iter().filter(|(file, _)| !attached.path(file).exists()) {
                std::os::unix::fs::symlink(std::path::absolute(source)?, attached.path(file))?;
            }
            Ok(Self { bundle, attached, _links: links })
        };
        link().map_err(|error: io::Error| {
            format!("cannot use the temporary folder: {error}. Set TMPDIR to a writable one")
        })
    }

    pub fn contestant(&self) -> Contestant<'_> {
        Contestant { bundle: &self.bundle, seal: None, attached: Some(&self.attached) }
    }

    /// Every finding, rejections first.
    pub fn findings(&self, contest: &Contest, king: Option<&Bundle>) -> Vec<Finding> {
        let (rules, files) = (&contest.entry, files(&self.bundle));
        let missing =
            rules.required.iter().filter(|name| !files.iter().any(|file| file.name == **name));
        let mut findings =
            Vec::from_iter(missing.map(|name| {
                Finding::reject("missing-file", name, "this file is required", "Add it.")
            }));
        if files.is_empty() {
            findings.push(Finding::reject(
                "missing-file",
                "",
                "the entry is empty",
                "Give the folder that holds its files.",
            ));
        }
        let remedy = format!("Move it out. An entry holds only {}.", rules.required.join(", "));
        let strays =
            files.iter().filter(|file| !rules.extra_files && !rules.required.contains(&file.name));
        findings.extend(strays.map(|file| {
            Finding::reject("stray-file", &file.name, "an entry may not hold this", &remedy)
        }));
        for (path, content) in self.bundle.files() {
            // A name in code can look like a key, so a person decides.
            findings.extend(
                str::from_utf8(content)
                    .into_iter()
                    .flat_map(|text| find_keys(path, text, 1))
                    .map(Finding::for_review),
            );
        }
        if let Some(weights) = &rules.weights
            && let Some(file) = files.iter().find(|file| file.name == weights.file)
        {
            let shapes = match self.bundle.get(&file.name) {
                Some(content) => read_shapes(content, file.bytes),
                None => File::open(self.attached.path(file))
                    .map_err(|error| error.to_string())
                    .and_then(|content| read_shapes(content, file.bytes)),
            };
            findings.extend(tensors::compare(&file.name, shapes, &weights.tensors));
        }
        if king.is_some_and(|king| fingerprint(king) == fingerprint(&self.bundle)) {
            findings.push(Finding::reject(
                "copy",
                "",
                "its files are the King's",
                "Change what it does. Names do not count.",
            ));
        }
        findings.sort();
        findings
    }
}

/// The same for two entries whose files differ only in name.
pub fn fingerprint(entry: &Bundle) -> String {
    let files = files(entry);
    let mut hashes = Vec::from_iter(files.iter().map(|file| &*file.sha256));
    hashes.sort_unstable();
    ids::hash(&hashes)
}

/// Inline or attached.
fn files(entry: &Bundle) -> Vec<Attachment> {
    let inline = entry.files().filter(|(path, _)| *path != ATTACHED);
    let inline =
        inline.filter_map(|(path, content)| Attachment::read(path, content, io::sink()).ok());
    inline.chain(entry.attachments()).collect()
}
