//! The state transition, driven with no folder, key or lane.
#![allow(clippy::unwrap_used)]

use dethrone_protocol::files::{EntryState, QueueFile};
use dethrone_protocol::{
    Action, Applied, Contract, Due, Event, NotAdmitted, State, Time, commitment_to,
};
use dethrone_rules::ids::hash;
use serde::Deserialize;
use serde_json::{Value, json};

fn contract() -> Value {
    json!({
        "lane": "toy", "mode": "offline", "entropy": "local", "canary": false, "crown": {"rule": "higher", "units": 1},
        "split": [0.6, 0.4], "lane_share": 1.0, "tries": 2, "labels": {}, "policy_hash": "toy", "materials_sha256": hash(&["materials"]),
    })
}

fn try_apply(state: &mut State, action: Value) -> Option<Applied> {
    state.apply(&Action::deserialize(action).unwrap(), "2027-01-01T00:00:00Z".parse().unwrap()).ok()
}

#[track_caller]
fn apply(state: &mut State, action: Value) -> Applied {
    try_apply(state, action).unwrap()
}

/// Queues an entry, and returns its key. Its record commits to the secret that is its entrant's name.
fn enter(state: &mut State, entrant: &str) -> String {
    let digest = hash(&[entrant]);
    let entry = json!({
        "kind": "entry", "entrant": entrant, "digest": digest, "bundle_sha256": digest, "seal_sha256": null, "fingerprint": digest,
        "review": [], "commitment": commitment_to(&secret(entrant)),
    });
    apply(state, entry);
    state.entry_of(entrant).unwrap().key().to_string()
}

fn secret(name: &str) -> String {
    hash(&["secret", name])
}

/// Alder reigns, and birch's duel is dealt from the secret that alder's entry committed to. It returns birch's key too.
fn dealt() -> (State, String) {
    let mut state = State::default();
    apply(
        &mut state,
        json!({"kind": "contract", "contract": contract(), "commitment": commitment_to(&secret("contract"))}),
    );
    let alder = enter(&mut state, "alder");
    let birch = enter(&mut state, "birch");
    apply(&mut state, json!({"kind": "genesis", "key": alder}));
    let entropy = json!({"block": 0, "hash": format!("0x{}", hash(&["entropy"]))});
    apply(
        &mut state,
        json!({"kind": "deal", "key": birch, "entropy": entropy, "deal_sha256": hash(&["deal"])}),
    );
    (state, birch)
}

fn scored(challenger: f64) -> (State, String) {
    let (mut state, birch) = dealt();
    apply(
        &mut state,
        json!({"kind": "round", "key": birch, "scores": {"king": 0.5, "challenger": challenger}}),
    );
    (state, birch)
}

#[test]
fn only_a_higher_score_moves_the_crown() {
    for (score, king) in [(0.4, "alder"), (0.5, "alder"), (0.6, "birch")] {
        let (mut state, birch) = scored(score);
        let verdict =
            apply(&mut state, json!({"kind": "duel", "key": birch, "secret": secret("alder")}));
        assert_eq!(
            (&*state.ruler().unwrap().entrant, verdict.event.dethroned),
            (king, king == "birch")
        );
    }
}

#[test]
fn a_verdict_needs_the_secret_that_was_committed_to() {
    let (mut state, birch) = scored(0.6);
    assert!(
        try_apply(&mut state, json!({"kind": "duel", "key": birch, "secret": secret("birch")}))
            .is_none()
    );
}

#[test]
fn nothing_else_is_recorded_while_a_verdict_is_due() {
    let (mut state, _) = scored(0.6);
    assert_eq!(state.due().unwrap().1, Due::Verdict);
    assert!(
        try_apply(&mut state, json!({"kind": "vacate", "reason": "to save the King"})).is_none()
    );
}

#[test]
fn an_entry_is_parked_after_the_contracts_tries() {
    let (mut state, birch) = dealt();
    let deferral = json!({"kind": "deferral", "key": birch, "delay": {"cause": "outage", "reason": "down"}, "retry_at": Time::default()});
    apply(&mut state, deferral.clone());
    assert!(state.due().is_none());
    apply(&mut state, deferral);
    apply(&mut state, json!({"kind": "park", "key": birch}));
    let queue = QueueFile::deserialize(json!(state.derived().queue)).unwrap();
    assert_eq!(queue.entries[0].state, Some(EntryState::Parked));
}

#[test]
fn a_copy_of_the_king_is_not_admitted() {
    assert_eq!(
        dealt().0.admits("cedar", &hash(&["alder"])),
        Err(NotAdmitted::Duplicate("alder".into()))
    );
}

#[test]
fn an_event_is_read_back_as_it_was_written() {
    let (mut state, birch) = scored(0.6);
    let written = json!(
        apply(&mut state, json!({"kind": "duel", "key": birch, "secret": secret("alder")})).event
    );
    assert_eq!(json!(Event::deserialize(&written).unwrap()), written);
}

#[test]
fn a_contract_is_for_duels_or_for_epochs() {
    let mut stored = contract();
    assert_eq!(json!(Contract::deserialize(&stored).unwrap()), stored);
    stored["seats"] = json!({});
    assert!(Contract::deserialize(&stored).is_err());
    stored.as_object_mut().unwrap().remove("crown");
    assert!(Contract::deserialize(&stored).unwrap().seating().is_some());
}
