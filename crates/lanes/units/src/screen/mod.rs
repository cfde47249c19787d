//! Reading and screening an entry. Nothing here runs it, or holds a large file in memory.

mod tensors;

use std::fs::File;
use std::path::Path;

use dethrone_bundle::screen::{Finding, find_keys};
use dethrone_bundle::{Bundle, BundleError, EntryFiles, Folder};
use dethrone_rules::ids;
pub use tensors::read_shapes;

use crate::{Contest, Shapes};

/// An entry whose large files are still where its author has them.
pub struct Entry {
    /// Its small files' contents, and the places and hashes of its large ones.
    pub files: EntryFiles,
    /// What its file of weights holds, if the suite asks for one and it has it.
    shapes: Option<Result<Shapes, String>>,
}

impl Entry {
    /// Reads the entry at `path`, a folder or one file, and the shapes of its weights.
    pub fn read(path: &Path, contest: &Contest) -> Result<Self, BundleError> {
        let files = Folder::with_attachments(path, contest.lone_file(), contest.entry.max_mib)?;
        let weights = contest.entry.weights.as_ref().map(|weights| &*weights.file);
        let inline = weights.and_then(|name| files.bundle.get(name));
        let attached = files.attached.iter().find(|file| Some(&*file.attachment.name) == weights);
        let shapes = match (inline, attached) {
            (Some(content), _) => Some(read_shapes(content, content.len() as u64)),
            (_, Some(file)) => {
                let unreadable =
                    |source| BundleError::Unreadable { path: file.path.clone(), source };
                Some(read_shapes(
                    File::open(&file.path).map_err(unreadable)?,
                    file.attachment.bytes,
                ))
            }
            _ => None,
        };
        Ok(Self { files, shapes })
    }

    /// Screens the entry by the contest's rules, and returns every finding, rejections first.
    pub fn findings(&self, contest: &Contest) -> Vec<Finding> {
        let rules = &contest.entry;
        let files = self.files.bundle.listing();
        let missing =
            rules.required.iter().filter(|name| !files.iter().any(|file| file.name == **name));
        let mut findings: Vec<_> = missing
            .map(|name| Finding::reject("missing-file", name, "this file is required", "Add it."))
            .collect();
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
        for (path, content) in self.files.bundle.files() {
            // A name in code can look like a key, so a person decides.
            findings.extend(
                str::from_utf8(content)
                    .into_iter()
                    .flat_map(|text| find_keys(path, text, 1))
                    .map(Finding::for_review),
            );
        }
        if let Some((weights, shapes)) = rules.weights.as_ref().zip(self.shapes.clone()) {
            findings.extend(tensors::compare(&weights.file, shapes, &weights.tensors));
        }
        findings.sort();
        findings
    }
}

/// What shows the entry with the fingerprint `own` to be a copy of a champion. `whose` names that.
pub fn copy_of(own: &str, champion: &Bundle, whose: &str) -> Option<Finding> {
    let reason = format!("what its files hold is {whose}");
    let copy = Finding::reject("copy", "", reason, "Change what it does. Names do not count.");
    (fingerprint(champion) == own).then_some(copy)
}

/// Returns the hash by which copies of an entry are recognised.
///
/// It is the same for two entries whose files differ only in name.
pub fn fingerprint(entry: &Bundle) -> String {
    let files = entry.listing();
    let mut hashes: Vec<_> = files.iter().map(|file| &*file.sha256).collect();
    hashes.sort_unstable();
    ids::hash(&hashes)
}
