//! Replacing the signing key.

use std::fs;

use crate::server::Server;
use crate::support::{Scratch, ok};

#[test]
fn auditors_and_entrants_follow_a_rotation_from_the_key_that_they_know() {
    let scratch = Scratch::of_skill("[inbox]\nregistration = 'open'\n");
    scratch.queue(&[("alder", 10)]).drain();
    let first = scratch.json("a/ledger/manifest.json")["signed"]["key"].take();
    scratch.copy("a/ledger/checkpoint", "before");
    let (server, stranger) = (Server::start(&scratch, "a"), Scratch::new());
    let url = server.url();
    ok(stranger.run(&["status", "--arena", &url]));

    // This entry's secret was committed to under the first key, and is revealed under the third.
    scratch.queue(&[("birch", 20)]);
    let old = fs::read(scratch.path("a/signing.key")).unwrap();
    ok(scratch.in_arena("rotate-key"));
    ok(scratch.in_arena("rotate-key"));
    ok(stranger.write("entry/skill", "30").run(&[
        "submit",
        "entry",
        "--entrant",
        "cedar",
        "--arena",
        &url,
    ]));
    assert_eq!(scratch.drain()["king"]["entrant"], "cedar");
    ok(scratch.run(&["verify", "a", "--key", first.as_str().unwrap(), "--checkpoint", "before"]));
    ok(stranger.run(&["verify", &url]));

    scratch
        .write("a/signing.key", old)
        .in_arena("run --drain")
        .assert_refused(&["is not the key of this ledger"]);
}

#[test]
fn a_rotation_that_a_crash_cut_short_is_finished_or_forgotten() {
    let scratch = Scratch::of_skill("");
    scratch.queue(&[("alder", 10), ("birch", 20)]);
    scratch.copy("a", "unrecorded");
    let key = |name: &str| fs::read(scratch.path(name)).unwrap();
    let old = key("a/signing.key");
    ok(scratch.in_arena("rotate-key"));
    let new = key("a/signing.key");
    scratch.write("a/private/keys/next.key", &new).write("a/signing.key", &old);
    scratch.write("unrecorded/private/keys/next.key", &new);
    for (arena, signer) in [("a", new), ("unrecorded", old)] {
        assert_eq!(
            scratch.run(&["run", "--drain", "--json", "--arena", arena]).json()["king"]["entrant"],
            "birch"
        );
        ok(scratch.run(&["verify", arena]));
        assert_eq!(key(&format!("{arena}/signing.key")), signer);
    }
}

#[test]
fn a_rotation_to_a_key_that_its_signer_did_not_name_is_a_finding() {
    let [scratch, other] = [(); 2].map(|()| Scratch::of_skill(""));
    let [named, foreign] = [&scratch, &other].map(|scratch| {
        ok(scratch.in_arena("rotate-key"));
        scratch.records("a", "rotate")[0]["act"]["key"].as_str().unwrap().to_owned()
    });
    let index = fs::read_to_string(scratch.path("a/ledger/index-0000.jsonl")).unwrap();
    scratch.write("a/ledger/index-0000.jsonl", index.replace(&named, &foreign));
    let audit = scratch.run(&["verify", "a"]);
    assert!(audit.code == Some(1) && audit.stdout.contains("signature"), "{}", audit.stdout);
}
