//! One published event: its identifiers, entropy, units, clips and verdict.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use dethrone_ledger::{Record, Shelf, Store};
use dethrone_protocol::published::{PublishedEvent, Spec, UnitRow};
use dethrone_rules::ids::{self, Ref};
use dethrone_rules::units::{self, Crown, Outcome, Tally, UnitResult};
use serde_json::{Value, json};

use crate::findings::Place;
use crate::{Known, Summary};

pub(super) struct Auditor<'a> {
    pub store: &'a Store,
    pub spec: Option<Spec>,
    pub chain: Option<&'a BTreeMap<u64, String>>,
    /// Records with fewer runs than the contract's.
    pub short: AtomicUsize,
}

impl Auditor<'_> {
    pub fn check(&self, in_index: &Place, record: &Record) -> Option<()> {
        let name = Store::event_name(&record.event_id);
        let place = &in_index.file(&name);
        let event: PublishedEvent = place.parsed(&place.read(self.store.read(&name))?)?;
        let king = &event.king.id;
        let challenger = event.challenger.as_ref().map(|challenger| &challenger.id);
        let [king_score, challenger_score] =
            ["king", "challenger"].map(|side| &event.scores[side]["average"]);
        let results: Vec<_> = event.units.iter().map(UnitRow::result).collect();
        let Tally { wins, losses, ties, void } = results.iter().map(UnitResult::outcome).collect();
        in_index.compare("", &json!(record), &json!({
            "seq": record.seq, "block": event.block, "event_id": event.event_id, "kind": event.kind,
            "finished_at": event.finished_at, "dethroned": event.dethroned, "king": king, "challenger": challenger,
            "king_score": king_score, "challenger_score": challenger_score,
            "wins": wins, "losses": losses, "ties": ties, "void": void,
        }));

        for (side, id) in [("king", Some(king)), ("challenger", challenger)] {
            let Some(id) = id else { continue };
            let key = Ref::new(&id.repo, &id.revision)
                .map_or_else(|error| error.to_string(), |id| id.key.to_string());
            place.same(&format!("{side}.key"), &*id.key, &key);
        }
        self.spec
            .iter()
            .for_each(|spec| place.same("spec_version", &event.spec_version, &spec.version));
        let duel_id = match (&*event.kind, challenger) {
            ("genesis", None) => Some(ids::duel_id(event.spec_version, king, None)),
            ("duel", Some(challenger)) => {
                Some(ids::duel_id(event.spec_version, challenger, Some(king)))
            }
            ("vacate", _) | ("retire", None) => None,
            _ => {
                place.report(
                    "challenger",
                    challenger,
                    "present in a duel, and absent in a genesis or retirement",
                );
                return None;
            }
        };
        place.same("duel_id", &event.duel_id, &duel_id);
        place.same(
            "event_id",
            &event.event_id,
            &ids::event_id(&event.kind, event.block, duel_id.as_deref().unwrap_or(&king.key)),
        );
        let Some(duel_id) = duel_id else {
            let found = json!({
                "dethroned": event.dethroned,
                "seeded": event.seed.is_some(),
                "runs_per_task": event.runs_per_task,
                "units": event.units.len(),
                "scores": event.scores,
            });
            let scores = json!({"king": null, "challenger": null});
            let expected = json!({"dethroned": event.kind == "vacate", "seeded": false, "runs_per_task": 0, "units": 0, "scores": scores});
            place.compare("", &found, &expected);
            return None;
        };

        let mut own_tasks: Vec<_> = event.units.iter().map(|row| row.task.clone()).collect();
        own_tasks.dedup();
        let tasks = self.spec.as_ref().map_or(&own_tasks, |spec| &spec.tasks);
        self.check_deal(place, &event, &duel_id, tasks);
        event
            .units
            .iter()
            .zip(&results)
            .for_each(|(row, result)| self.check_row(place, &event, row, result));
        self.check_verdict(place, &event, tasks, &results);
        Some(())
    }

    fn check_deal(&self, place: &Place, event: &PublishedEvent, duel_id: &str, tasks: &[String]) {
        let entropy =
            event.seed.as_ref().and_then(|seed| ids::entropy(seed.block, &seed.hash).ok());
        match (&event.seed, self.chain) {
            (None, _) => place.report("seed", (), "a block and its hash"),
            (Some(seed), _) if entropy.is_none() => {
                place.report("seed.hash", &seed.hash, "64 hex digits")
            }
            (Some(seed), Some(chain)) => {
                let on_chain =
                    chain.get(&seed.block).and_then(|hash| ids::entropy(seed.block, hash).ok());
                place.same(
                    "seed",
                    &entropy,
                    &on_chain.or(Some("a block that is in the chain file".into())),
                );
            }
            _ => {}
        }
        match self.spec.as_ref().map(|spec| spec.runs_per_task) {
            Some(runs) if event.runs_per_task > runs => {
                return place.report("runs_per_task", event.runs_per_task, runs);
            }
            Some(runs) if event.runs_per_task < runs => {
                _ = self.short.fetch_add(1, Ordering::Relaxed)
            }
            _ => {}
        }
        let count = event.runs_per_task.saturating_mul(tasks.len());
        if event.units.len() != count {
            return place.report("the number of units", event.units.len(), count);
        }
        let dealt = match units::deal(duel_id, entropy.as_deref(), tasks, event.runs_per_task) {
            Ok(deal) => deal.units,
            Err(error) => {
                return place.report("the deal", error.to_string(), "one that can be dealt");
            }
        };
        for (row, unit) in event.units.iter().zip(dealt) {
            place.same(
                "a unit's id and task",
                &(&row.unit_id, &*row.task),
                &(&unit.unit_id, unit.task),
            );
            if !row.scene_seed.map_or(row.void, |seed| unit.scene_seeds.contains(&seed)) {
                place.report(
                    &format!("{}.scene_seed", unit.unit_id),
                    row.scene_seed,
                    json!({"one of": unit.scene_seeds}),
                );
            }
        }
    }

    fn check_row(&self, place: &Place, event: &PublishedEvent, row: &UnitRow, result: &UnitResult) {
        let report = |field: &str, found: Value, expected: Value| {
            place.report(&format!("{}.{field}", row.unit_id), found, expected)
        };
        let outcome = result.outcome().unwrap_or(Outcome::Tie);
        if row.outcome != outcome {
            report("outcome", json!(row.outcome), json!(outcome));
        }
        let sides = [
            ("king_success", row.king_success, Some(&event.king)),
            ("challenger_success", row.challenger_success, event.challenger.as_ref()),
        ];
        for (field, success, side) in sides {
            match side.filter(|_| !row.void) {
                None if success.is_some() => report(field, json!(success), Value::Null),
                Some(_) if success.is_none() => report(field, Value::Null, json!("true or false")),
                Some(side) if side.refused.is_some() && success == Some(true) => {
                    report(field, json!(true), json!(false))
                }
                _ => {}
            }
        }
        for (field, hash) in
            [("prompt_sha256", &row.prompt_sha256), ("demo_video", &row.demo_video)]
        {
            if !hash.as_ref().map_or(row.void, |hash| ids::is_hex(hash, 64)) {
                report(field, json!(hash), json!("a hash"));
            }
        }
        for clip in [&row.demo_video, &row.king_video, &row.challenger_video].into_iter().flatten()
        {
            place.fetched(Shelf::Media, clip, self.store.check(Shelf::Media, clip));
        }
    }

    fn check_verdict(
        &self,
        place: &Place,
        event: &PublishedEvent,
        tasks: &[String],
        results: &[UnitResult],
    ) {
        let crown = self
            .spec
            .as_ref()
            .map_or(Crown { margin: 0.0, max_void: 1.0, alpha: None }, |spec| spec.crown);
        let ruled = units::rule(tasks, crown, results);
        let Some(mut scores) = ruled.scores else {
            return place.report(
                "the void fraction",
                &ruled.verdict["void_fraction"],
                format!("at most {}", crown.max_void),
            );
        };
        if event.challenger.is_none() {
            scores["challenger"] = Value::Null;
            place.compare(
                "verdict",
                &event.verdict,
                &json!({"reason": "genesis", "void_fraction": ruled.verdict["void_fraction"]}),
            );
            place.same("dethroned", &event.dethroned, &false);
        } else if self.spec.is_some() {
            place.compare("verdict", &event.verdict, &ruled.verdict);
            place.same("dethroned", &event.dethroned, &ruled.dethroned);
        }
        place.compare("scores", &event.scores, &scores);
    }

    pub fn summarise(self, known: &Known, summary: &mut Summary) {
        summary.proven.extend(
            [
                "Each record agrees with its event, and every identifier recomputes.",
                "The units are the dealt ones, and each scene is one of its unit's candidates.",
                "Every clip exists and matches its hash.",
                "The scores follow from the outcomes, and the throne and shares from the records.",
            ]
            .map(str::to_owned),
        );
        let inputs = [
            (
                known.chain.is_some(),
                self.chain.is_some(),
                "chain",
                "Each seed is its block's hash",
                "The seeds' block hashes",
            ),
            (
                known.spec.is_some(),
                self.spec.is_some(),
                "spec",
                "Each verdict follows the contract",
                "The tasks and the verdicts",
            ),
        ];
        for (given, present, name, proven, unchecked) in inputs {
            summary.proven.extend(present.then(|| format!("{proven}.")));
            match (given, present) {
                (true, _) => {}
                (_, true) => summary.operators_word.push(format!(
                    "{name}.json, which came with the store. Give your own as --{name}."
                )),
                _ => summary
                    .operators_word
                    .push(format!("{unchecked}, which were NOT checked. Give --{name}.")),
            }
        }
        summary.operators_word.extend([
            "Each outcome, void, forfeit and vacate, and that a clip shows its unit.",
            "The choice of seed block and scene, the queue's order, and that no duel was discarded.",
            "The split, and whose hotkey each champion is.",
        ].map(str::to_owned));
        let short = self.short.into_inner();
        summary.notes.extend(
            (short > 0).then(|| format!("{short} event(s) have fewer runs than the contract.")),
        );
    }
}
