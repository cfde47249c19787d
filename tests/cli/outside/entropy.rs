//! A duel that is dealt from a real round of drand, with the clock set back to its day.

use std::process::Command;

use dethrone_chain::drand::time_of;
use serde_json::{Value, json};

use super::World;
use super::node::{ROUND, beacon};
use crate::bench::pool::FakePool;
use crate::support::{Ran, in_repository};

#[test]
#[ignore = "needs ../shared/data, and faketime"]
fn real_chain_drand_deals_from_the_round_that_the_record_fixed() {
    let [lying, honest] = [false, true].map(|is_honest| {
        FakePool::new(move |request| {
            assert!(
                request["path"].as_str().unwrap().ends_with(&format!("c84e971/public/{ROUND}"))
            );
            (
                200,
                if is_honest {
                    beacon()
                } else {
                    json!({"round": ROUND, "signature": "ab".repeat(48)})
                },
            )
        })
    });
    let world = World::new("rank", "");
    // The clock stands still there.
    let at = |time: u64, line: &str| {
        let mut command = Command::new("faketime");
        command
            .args(["-f", &time.to_string(), env!("CARGO_BIN_EXE_dethrone")])
            .args(line.split(' '));
        command.envs([
            ("FAKETIME_FMT", "%s"),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
            ("NO_FAKE_STAT", "1"),
        ]);
        Ran::from(command.current_dir(world.scratch.path("")).output().unwrap())
    };
    let (before, after) = (time_of(ROUND) - 60, time_of(ROUND) + 9);
    std::fs::remove_dir_all(world.scratch.path("a")).unwrap();
    assert_eq!(at(before, "init a --lane rank").code, Some(0));
    world.set("# seeds = 24", "seeds = 2");
    world.set("[chain]\n", &format!("[chain]\nentropy = \"drand\"\ndrand = [\"{}\"]\n", lying.url));
    at(before, "run --drain --arena a");
    world.scratch.copy(in_repository("examples/rank/kit").to_str().unwrap(), "kit");
    world.scratch.write("other.yaml", "retrieval: {backend: fts5}");
    at(before, "submit kit --entrant alder --arena a");
    at(before, "submit other.yaml --entrant birch --arena a");
    assert_eq!(world.scratch.json("a/ledger/queue.json")["entries"][1]["entropy_due"], ROUND);

    assert_eq!(at(after, "run --drain --arena a").code, Some(3));
    assert!(world.trouble("entropy").contains("its signature is false"));
    assert_eq!(world.status()["queue"][0]["state"], "waiting");
    world.set(&format!("\"{}\"", lying.url), &format!("\"{}\", \"{}\"", lying.url, honest.url));
    assert_eq!(at(after, "run --drain --arena a").code, Some(0));
    assert!(world.insist("verify a").stdout.contains("The entropy of 1 duel(s) is drand's"));
    let chosen = |event: &mut Value| {
        event
            .pointer_mut("/act/entropy/hash")
            .into_iter()
            .for_each(|hash| *hash = json!(format!("0x{}", "1".repeat(64))))
    };
    assert!(world.scratch.forged(chosen, |_, _| ()).contains("what drand signed"));
}
