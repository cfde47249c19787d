//! Auditing a store in the published format, which has only duels, clips and a throne.

mod event;

use std::collections::{HashMap, HashSet};
use std::fs;

use dethrone_ledger::{Party, Record, Store};
use dethrone_protocol::files::{CHAMPIONS, HEAD};
use dethrone_protocol::published::Spec;
use dethrone_rules::ids::Ref;
use dethrone_rules::reign::{Payout, Reign};
use event::Auditor;
use serde::Deserialize;
use serde_json::{Value, json};

use super::findings::Place;
use super::log::Log;
use super::{AuditError, Known, Replayed, Summary};

pub(super) fn audit(
    log: &mut Log,
    known: &Known,
    summary: &mut Summary,
) -> Result<Replayed, AuditError> {
    let (store, findings) = (log.store, log.findings);
    // The auditor's two inputs are no part of the layout, but a store may come with them.
    let beside = |name: &str| {
        store.read_if_present(name).transpose().and_then(|read| findings.at(None, name).read(read))
    };
    let own_chain = known
        .chain
        .is_none()
        .then(|| findings.at(None, "chain.json").parsed(&beside("chain.json")?))
        .flatten();
    let spec = match &known.spec {
        Some(spec) => Some(Spec::deserialize(spec).map_err(AuditError::Spec)?),
        None => beside("spec.json").and_then(|bytes| findings.at(None, "spec.json").parsed(&bytes)),
    };
    let auditor = Auditor {
        store,
        spec,
        chain: known.chain.as_ref().or(own_chain.as_ref()),
        short: 0.into(),
    };

    let mut reign = Reign::<Champion>::default();
    let mut blocks = HashSet::new();
    let mut duels = 0;
    let mut head = json!({"seq": 0, "block": 0, "king": null});
    rayon::in_place_scope(|scope| {
        log.walk(|place, record| {
            let Some((record, _)) = record else { return };
            if !blocks.insert(record.block) {
                place.report("block", record.block, "that of no other record");
            }
            follow_throne(place, &mut reign, &record);
            duels += u64::from(record.kind == "duel");
            head = json!({"seq": record.seq, "block": record.block, "king": reign.king().map(|king| &king.party)});
            let auditor = &auditor;
            let place = place.clone();
            scope.spawn(move |_| _ = auditor.check(&place, &record));
        });
    });

    let read = |name| findings.at(None, name).read(store.json::<Value>(name));
    let before = log
        .derived
        .remove(HEAD)
        .and_then(Result::ok)
        .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    match read(HEAD) {
        Some(now) if before.as_ref() != Some(&now) => summary.notes.push(
            "The store grew during the audit, so its head and champions were not checked.".into(),
        ),
        now => {
            now.iter().for_each(|now| findings.at(None, HEAD).compare("", now, &head));
            let unpaid = read(CHAMPIONS).map_or(0, |file| {
                check_champions(&findings.at(None, CHAMPIONS), store, &file, &reign)
            });
            summary
                .operators_word
                .extend((unpaid > 0).then(|| {
                    format!("That {unpaid} champion(s) have no hotkey, and so no share.")
                }));
        }
    }
    auditor.summarise(known, summary);
    Ok(Replayed { epochs: 0, duels, king: reign.king().map(|king| king.party.clone()) })
}

struct Champion {
    party: Party,
    event_id: String,
    crowned_at: String,
}

fn follow_throne(place: &Place, reign: &mut Reign<Champion>, record: &Record) {
    let king = reign.king().map(|king| king.party.clone());
    let crowned = match &*record.kind {
        "genesis" => {
            place.same("the king before it", &king, &None);
            &record.king
        }
        "duel" => {
            place.same("king", &record.king, &king);
            if record.dethroned { &record.challenger } else { &None }
        }
        "vacate" => {
            place.same("king", &record.king, &king);
            reign.remove(|champion| Some(&champion.party) == king.as_ref());
            place.same(
                "challenger",
                &record.challenger.as_ref(),
                &reign.king().map(|heir| &heir.party),
            );
            &None
        }
        "retire" => {
            let leaves = |champion: &Champion| Some(&champion.party) == record.king.as_ref();
            if record.king == king || !reign.line().iter().any(leaves) {
                place.report("king", &record.king, "a past champion");
            }
            reign.remove(leaves);
            &None
        }
        other => return place.report("kind", other, "genesis, duel, vacate or retire"),
    };
    if let Some(party) = crowned.clone() {
        reign.remove(|champion| champion.party == party);
        reign.crown(
            Champion {
                party,
                event_id: record.event_id.clone(),
                crowned_at: record.finished_at.clone(),
            },
            usize::MAX,
        );
    }
}

/// The split and the hotkeys are the store's own word. The seats and shares follow from them.
/// Returns how many champions have no hotkey.
fn check_champions(place: &Place, store: &Store, file: &Value, reign: &Reign<Champion>) -> usize {
    let drivers = fs::read_dir(store.root().join("validator")).into_iter().flatten().flatten();
    let states: Vec<Value> = drivers
        .filter_map(|file| store.json(&format!("validator/{}", file.file_name().to_str()?)).ok())
        .collect();
    let listed = file["champions"].as_array().into_iter().flatten();
    let listed: HashMap<_, _> =
        listed.map(|champion| (champion["key"].as_str(), &champion["hotkey"])).collect();
    let hotkey = |key: &str| match &states[..] {
        [] => Some(listed.get(&Some(key)).copied().unwrap_or_default()),
        states => states
            .iter()
            .map(|state| &state["entries"][key]["hotkey"])
            .find(|hotkey| hotkey.is_string()),
    };
    let known: Vec<_> = reign
        .line()
        .iter()
        .filter_map(|champion| Some((champion, hotkey(&champion.party.id.key)?)))
        .collect();
    let split = Vec::<f64>::deserialize(&file["split"]).unwrap_or_default();
    let unpaid = reign.line().len() - known.len();
    let shares = Payout::of(&split, known.iter().map(|_| true)).shares;
    let expected = known.into_iter().zip(shares).zip(1..).map(|(((Champion { party, event_id, crowned_at }, hotkey), share), place)| {
        let Ref { key, repo, revision } = &party.id;
        json!({
            "place": place, "key": key, "repo": repo, "revision": revision, "hotkey": hotkey, "share": share,
            "event_id": event_id, "crowned_at": crowned_at,
        })
    });
    place.compare("champions", &file["champions"], &expected.collect());
    if split.is_empty() || split.iter().any(|share| *share <= 0.0) {
        place.report("split", &file["split"], "a list of shares above zero");
    }
    if !file["lane_share"].as_f64().is_some_and(|share| (0.0..=1.0).contains(&share)) {
        place.report("lane_share", &file["lane_share"], "from 0 to 1");
    }
    unpaid
}
