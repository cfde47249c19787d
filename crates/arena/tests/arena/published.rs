//! Auditing a store in the published format.

use std::fs;
use std::path::Path;

use dethrone_audit::Known;
use dethrone_rules::canonical;
use serde_json::{Value, json};

use crate::toy::{copy, files, verify};

const STORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/store");

/// The duel in which `dogwood` is crowned, which has a void unit.
const DUEL: &str = "events/64c44bab5d5afea3af523e0502fd1c4891ced2800c2bcf6ae14db99752bd1a29.json";

fn findings(store: &Path) -> String {
    let report = verify(store, &Known::default());
    report.findings.iter().map(|finding| format!("{} {}; ", finding.file, finding.what)).collect()
}

#[test]
fn the_recorded_store_verifies_as_unsigned() {
    let report = verify(Path::new(STORE), &Known::default());
    assert!(report.ok && !report.signed, "{:#?}", report.findings);
    assert_eq!(
        (report.records, report.duels, &*report.king.unwrap().id.repo),
        (6, 4, "dogwood/policy-v2")
    );
    let key = Some(dethrone_ledger::SigningKey::generate().unwrap().public().clone());
    assert!(!verify(Path::new(STORE), &Known { key, ..Known::default() }).ok);
    assert!(
        !verify(Path::new(STORE), &Known { chain: Some(Default::default()), ..Known::default() })
            .ok
    );
}

#[test]
fn what_cannot_be_checked_without_the_auditors_inputs_is_said() {
    let store = copy(Path::new(STORE));
    ["spec.json", "chain.json"]
        .iter()
        .for_each(|name| fs::remove_file(store.path().join(name)).unwrap());
    let report = verify(store.path(), &Known::default());
    assert!(report.ok);
    assert_eq!(report.summary.operators_word.concat().matches("NOT checked").count(), 2);
}

#[test]
fn each_audit_step_catches_its_fault() {
    let store = copy(Path::new(STORE));
    for (file, pointer, value, what) in [
        (DUEL, "/seed/hash", json!(format!("0x{:064}", 0)), "seed;"),
        (DUEL, "/seed/block", json!(1), "seed;"),
        (DUEL, "/seed", Value::Null, "seed;"),
        (DUEL, "/challenger/repo", json!("other/policy"), "challenger.key"),
        (DUEL, "/duel_id", json!("0".repeat(64)), "duel_id"),
        (DUEL, "/block", json!(3), "event_id"),
        (DUEL, "/spec_version", json!(4), "spec_version"),
        (DUEL, "/runs_per_task", json!(1), "the number of units"),
        (DUEL, "/units/0/scene_seed", json!(2_000_000), "place_fan-00.scene_seed"),
        (DUEL, "/units/0/scene_seed", Value::Null, "place_fan-00.scene_seed"),
        (DUEL, "/units/0/unit_id", json!("place_fan-01"), "a unit's id"),
        (DUEL, "/units/0/demo_video", Value::Null, "demo_video"),
        (DUEL, "/units/0/prompt_sha256", Value::Null, "prompt_sha256"),
        (DUEL, "/units/0/king_video", json!("../../manifest"), "not-a-hash"),
        (DUEL, "/units/0/king_success", json!(false), "place_fan-00.outcome"),
        (DUEL, "/units/0/king_success", Value::Null, "place_fan-00.king_success"),
        (DUEL, "/units/0/void", json!(true), "the void fraction"),
        (DUEL, "/king/refused", json!("gone"), "king_success"),
        (DUEL, "/scores/king/place_fan", json!(1.0), "scores.king.place_fan"),
        (DUEL, "/verdict/reason", json!("short-of-margin"), "verdict.reason"),
        (DUEL, "/dethroned", json!(false), "dethroned"),
        ("spec.json", "/crown/margin", json!(50.0), "verdict.reason"),
        ("manifest.json", "/schema", json!(5), "schema"),
        ("head.json", "/king/key", json!("0"), "king.key"),
        ("champions.json", "/champions/0/share", json!(0.9), "champions[0].share"),
        ("champions.json", "/champions/1/hotkey", json!("mine"), "champions[1].hotkey"),
        ("champions.json", "/split/3", json!(-1), "split"),
        ("champions.json", "/lane_share", json!(7), "lane_share"),
        ("champions.json", "/champions", json!([]), "champions[0]"),
    ] {
        let path = store.path().join(file);
        let original = fs::read(&path).unwrap();
        let mut document: Value = serde_json::from_slice(&original).unwrap();
        *document.pointer_mut(pointer).unwrap() = value;
        fs::write(&path, canonical::pretty(&document).unwrap()).unwrap();
        assert!(findings(store.path()).contains(what), "{pointer}: {}", findings(store.path()));
        fs::write(&path, original).unwrap();
    }
}

#[test]
fn a_changed_index_or_clip_is_caught_and_a_stray_file_or_torn_line_is_not_a_fault() {
    let store = copy(Path::new(STORE));
    let index = store.path().join("index-0000.jsonl");
    let text = fs::read_to_string(&index).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for (changed, what) in [
        (text.replacen(",", ", ", 1), "the line"),
        (text.replace("\"wins\":2", "\"wins\":3"), "wins"),
        ([&lines[..1], &lines[2..]].concat().concat(), "seq"),
        ([&lines[..2], &lines[3..]].concat().concat(), "king."),
        (lines[..5].concat(), "head.json"),
    ] {
        fs::write(&index, changed).unwrap();
        assert!(findings(store.path()).contains(what), "{what}: {}", findings(store.path()));
    }
    fs::write(&index, text + "{\"block\":").unwrap();
    fs::write(store.path().join("events/stray.json"), "?").unwrap();
    assert_eq!(findings(store.path()), "");
    let mut caught = 0;
    for clip in files(&store.path().join("media")).iter().step_by(5) {
        let original = fs::read(clip).unwrap();
        fs::write(clip, "another clip").unwrap();
        caught += usize::from(findings(store.path()).contains("its SHA-256"));
        fs::write(clip, original).unwrap();
    }
    assert!(caught >= 12, "the void duel's clips are named by nothing, but {caught} is too few");
    fs::write(store.path().join("index-0002.jsonl"), "").unwrap();
    assert!(findings(store.path()).contains("index-0002.jsonl"));
}
