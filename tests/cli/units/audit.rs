//! What `verify` catches in this lane, even from the holder of the key.

use std::fs;

use serde_json::{Value, json};

use super::{Gym, SUITE};

impl Gym {
    /// The first unit's scene candidates.
    fn candidates(&self) -> Value {
        let id = dethrone_rules::ids::hash(&[
            self.event("a", &self.records("a", "duel")[0])["duel_seed"].as_str().unwrap(),
        ]);
        self.run(&["deal", "--duel-id", &id, "--task", "lift", "--runs", "1", "--json"]).json()["units"][0]["scene_seeds"].take()
    }
}

#[test]
fn each_step_of_the_audit_catches_its_own_lie() {
    let gym = Gym::new();
    gym.write("suite/suite.toml", format!("runs = 10{SUITE}"));
    gym.arena("[crown]\nrule = 'margin'\nalpha = 0.05").ok(&["run", "--arena", "a", "--drain"]);
    assert!(gym.outcome("a")["verdict"]["p_value"].is_f64());
    assert!(gym.forged(|_| {}, |_, _| {}).contains("VERIFIED"));

    for (kind, pointer, value, finding) in [
        ("deal", "/act/entropy/hash", json!(format!("0x{}", "1".repeat(64))), "seed.hash"),
        ("duel", "/act/secret", json!("another"), "the hash of act.secret"),
        ("duel", "/duel_id", json!("0".repeat(64)), "duel_id"),
        ("duel", "/scores/king/lift", json!(0.55), "scores.king.lift"),
        ("round", "/act/count/units/ties", json!(999), "act.count.units.ties"),
        ("duel", "/verdict/reason", json!("short-of-margin"), "verdict.reason"),
    ] {
        let edit = |event: &mut Value| {
            if event["kind"] == kind
                && let Some(place) = event.pointer_mut(pointer)
            {
                *place = value.clone();
            }
        };
        let said = gym.forged(edit, |_, _| {});
        assert!(said.contains("FAILED") && said.contains(finding), "{pointer}: {said}");
    }

    for (sides, pointer, value, finding) in [
        ("king challenger", "/scene/scene_seed", gym.candidates()[19].take(), "lift-00.scene_seed"),
        (
            "king challenger",
            "/scene/skipped",
            json!([{"seed": 1, "reason": ""}]),
            "lift-00.skipped",
        ),
        ("king challenger", "/scene/demo_seed", json!(1), "lift-00.demo_seed"),
        ("king challenger", "/scene/files", json!([]), "the demonstration"),
        ("king challenger", "/play", Value::Null, "lift-00.void"),
        ("king challenger", "/unit_id", json!("lift-01"), "unit_id"),
        ("challenger", "/scene/files/0/name", json!("easier.mp4"), "challenger.lift-00.scene"),
        ("king", "/play/media", json!([]), "king.lift-00.media"),
        ("king", "/play/media/0/sha256", json!("0".repeat(64)), "media/00/"),
        ("king", "/play/score", json!(0.5), "act.scores.king"),
    ] {
        let edit = |side: &str, attempt: &mut Value| {
            if sides.contains(side) {
                *attempt.pointer_mut(pointer).unwrap() = value.clone();
            }
        };
        let said = gym.forged(|_| {}, edit);
        assert!(said.contains("FAILED") && said.contains(finding), "{pointer}: {said}");
    }

    let mut clips =
        walkdir::WalkDir::new(gym.path("a/ledger/media")).min_depth(2).into_iter().flatten();
    fs::write(clips.next().unwrap().path(), "another clip").unwrap();
    assert!(gym.run(&["verify", "a"]).stdout.contains(".mp4: its SHA-256"));
}

#[test]
fn the_dashboard_shows_rates_scenes_and_clips() {
    let gym = Gym::new();
    gym.arena("").ok(&["run", "--arena", "a", "--drain"]);
    gym.ok(&["export", "site", "--arena", "a"]);
    let page =
        gym.lines(&format!("site/duel/{}.html", gym.records("a", "duel")[0]["seq"])).concat();
    for words in
        ["Score by kind of task", "scene seed", "rounds on a first try", "and it needed 40"]
    {
        assert!(page.contains(words), "{words}");
    }
    let clip = page.split_once("src=\"../").unwrap().1.split_once('"').unwrap().0;
    assert!(gym.path("site").join(clip).is_file(), "{clip}");
}
