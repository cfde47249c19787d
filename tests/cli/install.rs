//! What `cargo install --git` needs of the repository.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::in_repository;

/// Cargo searches every folder that is not hidden, and refuses to choose between two packages.
#[test]
fn only_the_root_package_has_a_binary() {
    let has_binary = |folder: &Path| {
        fs::read_to_string(folder.join("Cargo.toml")).is_ok_and(|manifest| {
            manifest.contains("[[bin]]")
                || ["src/main.rs", "src/bin"].iter().any(|path| folder.join(path).exists())
        })
    };
    let root = in_repository("");
    let searched = WalkDir::new(&root).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target")
    });
    let folders = searched.flatten().map(|entry| entry.into_path());
    assert_eq!(Vec::from_iter(folders.filter(|folder| has_binary(folder))), [root]);
}
