//! The queue, the loop and the reign.

use std::fs;
use std::time::Duration;

use dethrone_arena::{Admission, Arena, ArenaError, Drained, Offer};
use dethrone_audit::Known;
use dethrone_bundle::{Bundle, SEAL};
use dethrone_ledger::sha256;
use dethrone_protocol::files::EntryState;
use dethrone_rules::ids::Sha256;
use serde_json::{Value, json};

use crate::toy::{Competition, copy, duels, files, offer, verify};

fn column(events: &[Value], pointer: &str) -> Value {
    events.iter().map(|event| event.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn refusal(competition: &Competition, offer: Offer) -> String {
    match competition.arena.submit(offer, |_| vec![]).unwrap() {
        Admission::Refused(reason) => reason,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn entries_duel_oldest_first_and_the_newest_champions_share() {
    let competition = Competition::new();
    assert_eq!(competition.json("champions.json")["burn"], 1.0);
    for (entrant, skill) in [("a", 10), ("b", 20), ("c", 20), ("d", 30), ("e", 40)] {
        competition.submit(entrant, skill);
    }
    competition.drain().await;
    let duels = competition.events("duel");
    assert_eq!(column(&duels, "/challenger/entrant"), json!(["b", "c", "d", "e"]));
    assert_eq!(column(&duels, "/dethroned"), json!([true, false, true, true]));
    assert_eq!(column(&duels, "/try"), json!([1, 1, 2, 1]));
    assert_eq!(competition.lane.plays.borrow().len(), 4 * 2 * 2, "the King plays every time");
    assert_eq!(competition.champions(), ["e", "d", "b"]);
    assert_eq!(fs::read_dir(competition.folder.path().join("private/duels")).unwrap().count(), 2);

    competition.arena.retire("D", "gone").unwrap();
    assert_eq!(competition.champions(), ["e", "b", "a"]);
    competition.arena.vacate("gone").unwrap();
    let champions = competition.json("champions.json");
    assert_eq!(
        column(champions["champions"].as_array().unwrap(), "/share"),
        json!([0.625, 0.3 / 0.8])
    );
    assert!(competition.arena.retire("b", "").unwrap_err().to_string().contains("vacate"));
    for _ in 0..2 {
        competition.arena.vacate("gone").unwrap();
    }
    assert_eq!(competition.json("champions.json")["burn"], 1.0);
    competition.submit("f", 1).drain().await;
    assert_eq!(competition.champions(), ["f"]);
}

#[tokio::test]
async fn duplicates_and_second_entries_are_refused_however_long_ago() {
    let competition = Competition::new();
    competition.submit("a", 10);
    assert!(refusal(&competition, offer("A", 11)).contains("open entry"));
    competition.drain().await;
    for skill in 20..60 {
        competition.submit("b", skill).arena.withdraw("b", "", None).unwrap();
    }
    let cache = competition.folder.path().join("private/cache");
    for _ in ["from the cache", "without it"] {
        assert!(refusal(&competition, offer("a", 10)).contains("duplicate"));
        assert!(
            refusal(&competition, Offer { entrant: "thief", ..offer("b", 20) })
                .contains("entry by b")
        );
        fs::remove_dir_all(&cache).unwrap();
    }
    competition.submit("b", 20).drain().await;
    assert!(refusal(&competition, offer("b", 20)).contains("duplicate"));
}

#[tokio::test]
async fn an_entry_in_review_waits_and_nothing_private_is_published() {
    let competition = Competition::new();
    let bundle: Bundle =
        offer("a", 10).bundle.files().chain([(SEAL, &b"a private seal"[..])]).collect();
    competition.arena.submit(Offer { bundle, ..offer("a", 10) }, |_| vec![]).unwrap();
    competition.submit_for_review("b", 30).submit("c", 20);
    assert_eq!(competition.drain().await, Drained { stuck: 0 });
    let waiting = competition.arena.status().unwrap().queue.remove(0);
    assert_eq!((waiting.state, waiting.fault), (EntryState::Review, "entry"));
    assert_eq!(competition.events("entry")[0]["act"]["seal_sha256"], sha256(b"a private seal"));
    assert_eq!(files(&competition.ledger().join("bundles")).len(), 2, "only decided entries");
    let store = dethrone_ledger::Store::at(competition.ledger());
    for file in files(&competition.ledger()) {
        let (bytes, name) = (fs::read(&file).unwrap(), file.file_name().unwrap().to_str().unwrap());
        let text = match name.split_once('.') {
            Some((hash, "json.gz")) => store.evidence(hash).unwrap(),
            Some((_, "tar.gz")) => {
                let bundle =
                    Bundle::unpack(&bytes, dethrone_bundle::ArchiveLimits::ANY_ENTRY).unwrap();
                bundle.files().flat_map(|(_, content)| content).copied().collect()
            }
            _ => bytes,
        };
        assert!(!String::from_utf8_lossy(&text).to_lowercase().contains("private"), "{name}");
    }
    competition.arena.approve("b").unwrap();
    competition.drain().await;
    assert_eq!(competition.champions(), ["b", "c", "a"]);
}

#[tokio::test]
async fn a_deferred_duel_is_parked_and_keeps_its_deal_jobs_and_try() {
    let competition = Competition::new();
    competition.lane.outage.set(Some(30));
    competition.submit("a", 20).submit("b", 30).submit("c", 10);
    assert_eq!(competition.drain().await, Drained { stuck: 1 });
    assert_eq!(competition.events("deferral").len(), 3);
    let waiting = competition.arena.status().unwrap().queue.remove(0);
    assert_eq!(
        (waiting.state, waiting.fault, waiting.attempt),
        (EntryState::Parked, "provider", Some(1))
    );
    assert!(waiting.reason.contains("the shop"), "{}", waiting.reason);

    competition.lane.outage.set(None);
    competition.arena.resume(None).unwrap();
    competition.drain().await;
    let duels = competition.events("duel");
    assert_eq!(
        (column(&duels, "/challenger/entrant"), column(&duels, "/try")),
        (json!(["c", "b"]), json!([2, 1]))
    );
    assert_eq!((competition.events("deal").len(), competition.lane.plays.borrow().len()), (2, 8));
}

#[tokio::test]
async fn a_change_of_king_or_questions_voids_a_dealt_duel_but_not_its_entry() {
    let mut competition = Competition::new();
    competition.lane.outage.set(Some(50));
    competition.submit("a", 20).submit("b", 50).submit("c", 30).drain().await;
    competition.arena.resume(Some("b")).unwrap();
    competition.drain().await;
    competition.materials = b"[1]".into();
    competition.contract.materials_sha256 = Sha256::new(sha256(b"[1]"));
    competition.lane.outage.set(None);
    competition.arena.resume(Some("b")).unwrap();
    competition.drain().await;
    let voids = competition.events("void");
    assert_eq!(column(&voids, "/verdict/reason"), json!(["king-changed", "terms-changed"]));
    let last = competition.events("duel").pop().unwrap();
    assert_eq!((&last["challenger"]["entrant"], &last["try"]), (&json!("b"), &json!(2)));
    assert!(voids.iter().all(|void| void["act"]["secret"] != last["act"]["secret"]));
}

#[tokio::test]
async fn a_withdrawal_after_the_deal_is_spent_and_counts_as_a_try() {
    let competition = Competition::new();
    competition.lane.outage.set(Some(30));
    competition.submit("a", 20).submit("b", 30).drain().await;
    competition.arena.withdraw("b", "it asked", None).unwrap();
    assert!(refusal(&competition, offer("b", 30)).contains("duplicate"));
    competition.submit("b", 31).drain().await;
    assert_eq!(competition.events("duel")[0]["try"], 2);
    let report = verify(&competition.ledger(), &Known::default());
    assert!(report.summary.operators_word.concat().contains("1 withdrawal(s) after a deal"));
}

#[tokio::test]
async fn a_sequential_duel_is_dealt_only_until_its_rule_stops() {
    let mut competition = Competition::new();
    competition.contract.format = duels(json!({"rule": "strict"}));
    competition.submit("a", 50).submit("b", 10).submit("c", 90).drain().await;
    let duels = competition.events("duel");
    assert_eq!(column(&duels, "/verdict/reason"), json!(["futility", "evidence"]));
    assert_eq!(column(&duels, "/verdict/bar"), json!([40_000_000, 120_000_000]));
    assert_eq!(column(&duels, "/verdict/units"), json!([2, 9]));
    assert_eq!(competition.events("deal").len(), 11);
}

#[tokio::test]
async fn a_new_contract_leaves_old_verdicts_and_dealt_duels_as_they_were() {
    let mut competition = Competition::new();
    competition.lane.outage.set(Some(12));
    competition.submit("a", 10).submit("b", 11).submit("c", 12).drain().await;
    competition.contract.format = duels(json!({"rule": "margin"}));
    competition.lane.outage.set(None);
    competition.arena.resume(None).unwrap();
    competition.submit("d", 13).drain().await;
    let duels = competition.events("duel");
    assert_eq!(column(&duels, "/verdict/reason"), json!(["higher", "higher", "short-of-margin"]));
    assert_eq!(column(&duels, "/spec_version"), json!([1, 1, 2]));
}

#[tokio::test]
async fn a_canary_crowns_nobody_and_spends_no_entry() {
    let mut competition = Competition::new();
    competition.contract.canary = true;
    competition.submit("a", 10).submit("b", 90).drain().await;
    assert_eq!(competition.events("duel")[0]["verdict"]["verdict"], "crown");
    assert_eq!(competition.champions(), ["a"]);
    competition.contract.canary = false;
    competition.submit("b", 90).drain().await;
    assert_eq!(competition.champions(), ["b", "a"]);
    assert_eq!(column(&competition.events("duel"), "/try"), json!([1, 1]));
}

#[tokio::test]
async fn an_entry_whose_frozen_files_are_lost_is_parked() {
    let competition = Competition::new();
    competition.submit("a", 10);
    fs::remove_dir_all(competition.folder.path().join("private/entries")).unwrap();
    assert_eq!(competition.drain().await.stuck, 1);
    assert_eq!(competition.arena.status().unwrap().queue[0].fault, "operator");
    competition.submit("b", 20).drain().await;
    assert_eq!(competition.champions(), ["b"]);
}

#[tokio::test]
async fn a_run_takes_new_entries_backs_off_and_admits_no_second_run() {
    let competition = Competition::new();
    let until = async |done: &dyn Fn() -> bool| {
        while !done() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let operator = async {
        until(&|| competition.arena.status().unwrap().running.unwrap()).await;
        assert!(matches!(competition.run(0, true).await, Err(ArenaError::Busy(_))));
        competition.lane.outage.set(Some(30));
        competition.submit("a", 10).submit("b", 20).submit("c", 30);
        until(&|| !competition.events("deferral").is_empty()).await;
        competition.submit("d", 40);
        tokio::time::sleep(Duration::from_millis(500)).await;
        let states = Vec::from_iter(
            competition.arena.status().unwrap().queue.iter().map(|waiting| waiting.state),
        );
        assert_eq!(
            (states, competition.events("deferral").len()),
            (vec![EntryState::Deferred, EntryState::Waiting], 1)
        );
        competition.arena.withdraw("c", "", None).unwrap();
        until(&|| competition.champions()[0] == "d").await;
    };
    tokio::select! {
        stopped = competition.run(3600, false) => panic!("{stopped:?}"),
        finished = tokio::time::timeout(Duration::from_secs(120), operator) => finished.unwrap(),
    }
    competition.assert_verifies();
}

#[test]
fn audits_during_appends_see_a_consistent_prefix_across_parts() {
    let competition = Competition::new();
    let root = competition.folder.path();
    let mut sizes = std::thread::scope(|scope| {
        let writers = ["a", "b"].map(|entrant| {
            scope.spawn(move || {
                let arena = Arena::open(root).unwrap();
                for skill in 0..=255 {
                    arena.submit(offer(entrant, skill), |_| vec![]).unwrap();
                    arena.withdraw(entrant, "", None).unwrap();
                }
            })
        });
        let (mut known, mut sizes) = (Known::default(), Vec::new());
        while !writers.iter().all(|writer| writer.is_finished()) {
            let checkpoint = fs::read(root.join("ledger/checkpoint")).ok();
            let report = verify(&root.join("ledger"), &known);
            assert!(report.ok, "{:#?}", report.findings);
            known.checkpoint = checkpoint;
            sizes.push(report.records);
        }
        sizes
    });
    sizes.push(verify(&competition.ledger(), &Known::default()).records);
    assert!(sizes.is_sorted() && sizes.ends_with(&[1025]), "{sizes:?}");
    assert!(competition.ledger().join("index-0001.jsonl").exists());
}

#[test]
fn an_older_copy_of_the_ledger_or_another_key_is_not_written_to() {
    let competition = Competition::new();
    let old = copy(&competition.ledger());
    for skill in 0..40 {
        competition.submit("a", skill).arena.withdraw("a", "", None).unwrap();
    }
    fs::remove_dir_all(competition.ledger()).unwrap();
    fs::rename(old.path(), competition.ledger()).unwrap();
    let submit = || competition.arena.submit(offer("b", 1), |_| vec![]);
    assert!(matches!(submit(), Err(ArenaError::RolledBack(_))));

    let competition = Competition::new();
    let submit = || competition.arena.submit(offer("b", 1), |_| vec![]);
    fs::copy(
        Competition::new().folder.path().join("signing.key"),
        competition.folder.path().join("signing.key"),
    )
    .unwrap();
    assert!(matches!(submit(), Err(ArenaError::WrongKey(_))));
}
