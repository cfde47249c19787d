//! What an arena and its export take of the disk.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::support::{Scratch, assert_says, in_repository, ok};

impl Scratch {
    fn files_under(&self, folder: &str) -> Vec<PathBuf> {
        let all =
            walkdir::WalkDir::new(self.path(folder)).sort_by_file_name().into_iter().flatten();
        all.filter(|file| file.file_type().is_file()).map(|file| file.into_path()).collect()
    }
}

#[test]
fn finished_duels_are_bounded_by_bytes_newest_first() {
    let scratch = Scratch::of_skill("[queue]\nkeep_mib = 1\n");
    let evaluator = fs::read_to_string(scratch.path("suite/evaluator.sh")).unwrap();
    scratch.write("suite/evaluator.sh", format!("seq 100000\n{evaluator}"));
    let names = Vec::from_iter((10..40).map(|skill| (format!("e{skill}"), skill)));
    scratch.queue(&Vec::from_iter(names.iter().map(|(name, skill)| (&**name, *skill)))).drain();

    let used: u64 = scratch
        .files_under("a/private/duels")
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .sum();
    let shown = scratch.in_arena("status --json").json()["disk"]["duels"].as_u64().unwrap();
    assert!(shown <= 1 << 20 && used.abs_diff(shown) < 1000, "{used} {shown}");
    let is_kept = |deal: &serde_json::Value| {
        scratch.path(&format!("a/private/duels/{}", deal["seq"])).exists()
    };
    let deals = scratch.records("a", "deal");
    assert!(!is_kept(&deals[0]) && is_kept(&deals[deals.len() - 2]));
}

#[test]
fn a_compressed_duel_is_still_explained() {
    let scratch = Scratch::new();
    ok(scratch.run(&["init", "a", "--lane", "rank"]));
    scratch.set("# seeds = 24", "seeds = 200");
    for (entry, name) in [("king", "alder"), ("challenger", "birch")] {
        scratch.submit(in_repository(&format!("examples/rank/{entry}")).to_str().unwrap(), name);
    }
    scratch.drain();
    let files = scratch.files_under("a/private/duels");
    assert!(
        files.iter().any(|file| file.extension().is_some_and(|extension| extension == "gz")),
        "{files:?}"
    );
    let folder = format!("a/private/duels/{}/epoch-1", scratch.records("a", "deal")[0]["seq"]);
    assert_says(&ok(scratch.run(&["explain", &folder])), &["The challenger"]);
}

#[test]
fn an_export_links_large_files_and_leaves_alone_what_it_holds() {
    let scratch = Scratch::of_skill("");
    scratch.write("alder/weights", vec![7; 2 << 20]).queue(&[("alder", 10), ("birch", 20)]).drain();
    let identities = |folder: &str| {
        Vec::from_iter(
            scratch.files_under(folder).iter().map(|file| file.metadata().unwrap().ino()),
        )
    };
    ok(scratch.in_arena("export site"));
    assert_eq!(
        (identities("site/ledger/files").len(), identities("site/ledger/files")),
        (1, identities("a/ledger/files"))
    );
    let first = identities("site/ledger");
    ok(scratch.in_arena("export site"));
    assert_eq!(identities("site/ledger"), first);
    scratch.queue(&[("cedar", 30)]).drain();
    ok(scratch.in_arena("export site"));
    assert_eq!(
        scratch.run(&["verify", "site/ledger", "--json"]).json()["king"]["entrant"],
        "cedar"
    );
}
