//! The files of a signed ledger and of a published-format store, one changed at a time.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use dethrone_audit::{self as audit, Known};
use dethrone_lane::{Lane, Registry};
use dethrone_rules::canonical;
use dethrone_search::SearchLane;
use serde_json::Value;
use tempfile::TempDir;

use crate::graft::Documents;

const STORES: [&str; 2] = ["../tests/ledgers/format-1", "../crates/arena/tests/store"];

struct Copies {
    folder: Mutex<TempDir>,
    /// For each document: its store, its name, and its true content.
    files: Vec<(usize, PathBuf, Vec<u8>)>,
    documents: Documents,
}

static COPIES: LazyLock<Copies> = LazyLock::new(|| {
    let (folder, mut files, mut documents) = (TempDir::new().unwrap(), Vec::new(), Vec::new());
    for (number, store) in STORES.iter().enumerate() {
        let store = Path::new(env!("CARGO_MANIFEST_DIR")).join(store);
        for file in walkdir::WalkDir::new(&store).sort_by_file_name() {
            let name = file.unwrap().path().strip_prefix(&store).unwrap().to_owned();
            let copy = folder.path().join(number.to_string()).join(&name);
            // The scorer has a target of its own, and would take all of this one's time.
            let Some(content) =
                fs::read(store.join(&name)).ok().filter(|_| !name.starts_with("evidence"))
            else {
                continue;
            };
            fs::create_dir_all(copy.parent().unwrap())
                .and_then(|()| fs::write(copy, &content))
                .unwrap();
            let text = String::from_utf8_lossy(&content);
            documents.push(match name.extension().and_then(|extension| extension.to_str()) {
                Some("jsonl") => text.lines().map(|line| line.parse::<Value>().unwrap()).collect(),
                Some("json") if !name.starts_with("materials") => text.parse().unwrap(),
                None => text.into(),
                _ => continue,
            });
            files.push((number, name, content));
        }
    }
    Copies { folder: folder.into(), files, documents: Documents::new(documents) }
});

pub fn seeds() -> Vec<Vec<u8>> {
    COPIES.documents.seeds()
}

pub fn run(input: &[u8]) -> bool {
    let (number, document) = COPIES.documents.changed(input);
    let ((store, name, content), folder) = (&COPIES.files[number], COPIES.folder.lock().unwrap());
    let root = folder.path().join(store.to_string());
    let changed = match document {
        Value::String(text) => text,
        Value::Array(lines) => {
            lines.iter().map(|line| canonical::compact(line).unwrap() + "\n").collect()
        }
        other => canonical::pretty(&other).unwrap(),
    };
    fs::write(root.join(name), changed).unwrap();
    let lanes = Registry(&[Lane::Duels(&SearchLane)]);
    let report = audit::verify(&root, &Known::default(), &|lane, materials| {
        lanes.referee(lane, materials, &root, None)
    });
    fs::write(root.join(name), content).unwrap();
    report.is_ok_and(|report| report.ok)
}
