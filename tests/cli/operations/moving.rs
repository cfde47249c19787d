//! An arena is one folder, which can be moved, backed up and restored.

use std::fs;

use crate::support::{Scratch, assert_says, in_repository, ok};

#[test]
fn an_arena_goes_on_elsewhere_once_its_suite_is_gone() {
    let old = Scratch::of_skill("");
    fs::remove_dir_all(old.path("a")).unwrap();
    ok(old.run(&["init", "a", "--lane", "units", "--suite", old.path("suite").to_str().unwrap()]));
    old.queue(&[("alder", 10), ("birch", 90)]);
    assert!(!old.text_under("a").contains(old.path("").to_str().unwrap()));

    let new = Scratch::new();
    fs::rename(old.path("a"), new.path("a")).unwrap();
    drop(old);
    assert_eq!(new.drain()["king"]["entrant"], "birch");
    assert_eq!(new.records("a", "contract").len(), 1);
    ok(new.in_arena("preflight"));
}

#[test]
fn an_arena_keeps_its_own_corpus() {
    let scratch = Scratch::new();
    fs::copy(in_repository("examples/search/corpus.jsonl"), scratch.path("pages.jsonl")).unwrap();
    ok(scratch.run(&["init", "first", "--corpus", "pages.jsonl"]));
    fs::remove_file(scratch.path("pages.jsonl")).unwrap();
    fs::rename(scratch.path("first"), scratch.path("a")).unwrap();
    assert_eq!(scratch.submit("KING", "alder"), "queued");
    assert_eq!(scratch.drain()["king"]["entrant"], "alder");
}

#[test]
fn a_backup_that_is_behind_a_checkpoint_is_refused_before_it_signs_anything() {
    let scratch = Scratch::of_skill("");
    scratch.queue(&[("alder", 10), ("birch", 20)]);
    scratch.copy("a", "backup");
    scratch.copy("a/ledger/checkpoint", "early");
    scratch.drain();
    let published = fs::read_to_string(scratch.path("a/ledger/checkpoint")).unwrap();
    scratch.write("published", format!("\u{feff}{}", published.replace('\n', "\r\n")));

    let before = scratch.text_under("backup/ledger");
    scratch
        .run(&["run", "--drain", "--arena", "backup", "--checkpoint", "published"])
        .assert_refused(&["would fork it"]);
    assert_says(
        &scratch.run(&["preflight", "--arena", "backup", "--checkpoint", "published"]).stdout,
        &["would fork it"],
    );
    assert_eq!(scratch.text_under("backup/ledger"), before);
    for checkpoint in ["early", "published"] {
        ok(scratch.in_arena(&format!("run --drain --checkpoint {checkpoint}")));
    }
}
