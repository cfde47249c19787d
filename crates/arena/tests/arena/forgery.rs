//! What the audit catches: damage by anyone, and lies by the holder of the key.

use std::fs;
use std::path::Path;

use dethrone_audit::{Known, Report};
use dethrone_ledger::{Record, Shelf, SigningKey, Store, Tree, compress};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::toy::{Competition, copy, files, verify};

type History = Vec<(Record, Value)>;

/// `b` dethrones `a`, and then ties with `c`.
async fn played() -> Competition {
    let competition = Competition::new();
    competition.submit("a", 10).submit("b", 20).submit("c", 20).drain().await;
    competition
}

fn audit(ledger: &Path) -> Report {
    verify(ledger, &Known::default())
}

/// The ledger, edited and then bound and signed again with the operator's own key.
fn forged(
    competition: &Competition,
    edit: impl FnOnce(&mut History, &dethrone_ledger::Lock),
) -> TempDir {
    let event = |record: &Record| competition.json(&Store::event_name(&record.event_id));
    let mut history: History =
        competition.records().into_iter().map(|record| (record.clone(), event(&record))).collect();
    let key: SigningKey =
        fs::read_to_string(competition.folder.path().join("signing.key")).unwrap().parse().unwrap();
    let folder = copy(&competition.ledger());
    fs::remove_file(folder.path().join("index-0000.jsonl")).unwrap();
    fs::write(folder.path().join("checkpoint"), key.sign_checkpoint(&Tree::default())).unwrap();
    let store = Store::at(folder.path());
    let (mut writer, _) = store.lock().unwrap().into_writer(&key, Tree::default()).unwrap();
    edit(&mut history, &writer.files);
    history.iter_mut().for_each(|(record, event)| writer.append(record, event).unwrap());
    folder
}

fn last<'a>(history: &'a mut History, kind: &str) -> &'a mut (Record, Value) {
    history.iter_mut().rfind(|(record, _)| record.kind == kind).unwrap()
}

fn set_act(history: &mut History, kind: &str, field: &str, value: Value) {
    let (record, event) = last(history, kind);
    record.act.as_mut().unwrap()[field] = value.clone();
    event["act"][field] = value;
}

#[track_caller]
fn assert_finds(ledger: &Path, known: &Known, what: &str) {
    let report = verify(ledger, known);
    assert!(!report.ok && report.summary.proven.is_empty());
    assert!(
        report.findings.iter().any(|finding| finding.what.contains(what)),
        "{what}: {:#?}",
        report.findings
    );
}

#[tokio::test]
async fn changing_or_removing_any_file_is_caught() {
    let (competition, mut random) = (played().await, fastrand::Rng::with_seed(1));
    let ledger = competition.ledger();
    let all: Vec<_> =
        files(&ledger).into_iter().filter(|file| !file.ends_with(".orchestrator.lock")).collect();
    assert_eq!(all.len(), 8 + 11 + 8 + 3 + 1, "top files, events, evidence, bundles and materials");
    for file in all {
        let original = fs::read(&file).unwrap();
        let is_free_form =
            file.parent() == Some(&ledger) && file.extension().is_some_and(|kind| kind == "json");
        // Derived files may be spaced in any way, and their floats have a tolerance.
        let places: Vec<_> = (0..original.len())
            .filter(|&at| !is_free_form || original[at].is_ascii_alphabetic())
            .collect();
        for _ in 0..20 {
            let (mut changed, at) = (original.clone(), places[random.usize(..places.len())]);
            changed[at] ^= 1 << random.u8(..8);
            fs::write(&file, changed).unwrap();
            assert!(!audit(&ledger).ok, "byte {at} of {}", file.display());
        }
        fs::remove_file(&file).unwrap();
        assert!(!audit(&ledger).ok, "without {}", file.display());
        fs::write(&file, original).unwrap();
    }
    competition.assert_verifies();
}

#[tokio::test]
async fn removing_repeating_or_reordering_any_record_is_caught() {
    let competition = played().await;
    let index = competition.ledger().join("index-0000.jsonl");
    let text = fs::read_to_string(&index).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for at in 0..lines.len() {
        let (mut removed, mut swapped, mut repeated) =
            (lines.clone(), lines.clone(), lines.clone());
        removed.remove(at);
        swapped.swap(at, (at + 1) % lines.len());
        repeated.push(lines[at]);
        for changed in [removed, swapped, repeated, lines[..at].into()] {
            fs::write(&index, changed.concat()).unwrap();
            assert!(!audit(&competition.ledger()).ok, "{at}");
            assert!(competition.arena.vacate("").is_err(), "a damaged ledger is never signed");
        }
    }
}

#[tokio::test]
async fn a_record_past_the_checkpoint_needs_its_own_signature() {
    let competition = played().await;
    let before = copy(&competition.ledger());
    competition.arena.vacate("").unwrap();
    let mut record = competition.records().pop().unwrap();
    let event = Store::event_name(&record.event_id);
    fs::copy(competition.ledger().join(&event), before.path().join(&event)).unwrap();
    let index = fs::read_to_string(before.path().join("index-0000.jsonl")).unwrap();
    fs::write(before.path().join("index-0000.jsonl"), format!("{index}{}\n", record.line()))
        .unwrap();
    assert!(audit(before.path()).ok);
    record.sign(&SigningKey::generate().unwrap());
    fs::write(before.path().join("index-0000.jsonl"), format!("{index}{}\n", record.line()))
        .unwrap();
    assert_finds(before.path(), &Known::default(), "signature");
}

#[tokio::test]
async fn an_old_checkpoint_cannot_vouch_for_old_shares() {
    let competition = Competition::new();
    competition.submit("a", 10).drain().await;
    let old = copy(&competition.ledger());
    competition.submit("b", 20).drain().await;
    for name in ["checkpoint", "head.json", "champions.json", "queue.json", "running.json"] {
        fs::copy(old.path().join(name), competition.ledger().join(name)).unwrap();
    }
    assert_finds(&competition.ledger(), &Known::default(), "the number of records that it covers");
}

#[tokio::test]
async fn a_consistent_rewrite_fails_against_an_earlier_checkpoint_signed_or_stripped() {
    let competition = Competition::new();
    competition.submit("a", 10).drain().await;
    let folder = copy(competition.folder.path());
    competition.submit("b", 20).drain().await;
    let earlier = Known {
        checkpoint: fs::read(competition.ledger().join("checkpoint")).ok(),
        ..Known::default()
    };
    competition.submit("c", 5).drain().await;
    assert!(verify(&competition.ledger(), &earlier).ok);

    let arena = dethrone_arena::Arena::open(folder.path()).unwrap();
    let rewrite = Competition { folder, arena, ..competition };
    assert_finds(&rewrite.ledger(), &earlier, "the number of records");
    rewrite.submit("b", 2).submit("c", 5).drain().await;
    assert_finds(&rewrite.ledger(), &earlier, "the root of the first 7 records");

    fs::remove_file(rewrite.ledger().join("checkpoint")).unwrap();
    assert!(!audit(&rewrite.ledger()).ok);
    fs::write(rewrite.ledger().join("manifest.json"), r#"{"schema": 6}"#).unwrap();
    let unsigned = audit(&rewrite.ledger());
    assert!(
        unsigned.ok && !unsigned.signed && unsigned.summary.operators_word[0].contains("unsigned")
    );
    assert_finds(&rewrite.ledger(), &earlier, "signed.key");
    let pinned = Known { key: Some(rewrite.arena.public_key().clone()), ..Known::default() };
    assert_finds(&rewrite.ledger(), &pinned, "the file");
    assert_finds(&Competition::new().ledger(), &pinned, "signed.key");
    assert_finds(&Competition::new().ledger(), &earlier, "the checkpoint");
}

#[tokio::test]
async fn the_operators_own_key_cannot_make_a_false_record_pass() {
    let competition = played().await;
    assert!(audit(forged(&competition, |_, _| {}).path()).ok);
    let keys: Vec<_> = competition
        .events("entry")
        .iter()
        .map(|event| event["challenger"]["key"].clone())
        .collect();
    let first_round = competition.events("round").remove(0)["detail"]["evidence"].take();
    let finds = |what, edit: &dyn Fn(&mut History)| {
        assert_finds(
            forged(&competition, |history, _| edit(history)).path(),
            &Known::default(),
            what,
        );
    };
    finds("act.scores.challenger", &|history| {
        set_act(history, "round", "scores", json!({"king": 0.2, "challenger": 0.1}))
    });
    finds("who is ahead", &|history| {
        set_act(history, "round", "scores", json!({"king": 0.2, "challenger": 0.2 + 1e-12}))
    });
    finds("dethroned", &|history| last(history, "duel").0.dethroned = true);
    finds("fingerprint", &|history| {
        set_act(history, "entry", "fingerprint", json!("0".repeat(64)))
    });
    finds("act.key", &|history| set_act(history, "duel", "key", keys[1].clone()));
    finds("whose turn it is", &|history| set_act(history, "genesis", "key", keys[2].clone()));
    finds("the hash of act.secret", &|history| {
        set_act(history, "duel", "secret", json!("0".repeat(64)))
    });
    finds("act.deal_sha256", &|history| {
        set_act(history, "deal", "entropy", json!({"block": 0, "hash": format!("0x{:064}", 1)}))
    });
    finds("tasks", &|history| last(history, "round").1["detail"]["evidence"] = first_round.clone());
    finds("side", &|history| {
        let evidence = &mut last(history, "round").1["detail"]["evidence"];
        *evidence = json!({"king": evidence["challenger"], "challenger": evidence["king"]});
    });
    // A finished duel is discarded, to be played again.
    finds("kind", &|history| {
        let act = json!({"kind": "withdrawal", "key": keys[2], "reason": "", "secret": last(history, "duel").1["act"]["secret"]});
        last(history, "duel").0.act = Some(act);
    });
    finds("kind", &|history| {
        let act = &mut last(history, "round").0.act;
        *act = Some(
            json!({"kind": "void", "key": keys[2], "secret": "", "commitment": "0".repeat(64)}),
        );
    });

    let improved = forged(&competition, |history, files| {
        let hash = &mut last(history, "round").1["detail"]["evidence"]["challenger"][0];
        let text = String::from_utf8(
            Store::at(competition.ledger()).evidence(hash.as_str().unwrap()).unwrap(),
        )
        .unwrap();
        *hash = files
            .put(
                Shelf::Evidence,
                &compress(text.replace(r#""skill":20"#, r#""skill":40"#).as_bytes()),
            )
            .unwrap()
            .into();
    });
    let finding = audit(improved.path()).findings.remove(0);
    assert_eq!(
        (finding.record, finding.found, finding.expected),
        (Some(10), json!(0.2), json!(0.3))
    );
}
