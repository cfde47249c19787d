//! Reading an arena's ledger, and forging one with its own key.

use std::fs;
use std::process::Command;

use dethrone_ledger::{Record, Shelf, SigningKey, Store, Tree, compress};
use serde_json::Value;

use crate::support::Scratch;

impl Scratch {
    pub fn lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.path(name)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn records(&self, arena: &str, kind: &str) -> Vec<Value> {
        let lines = self.lines(&format!("{arena}/ledger/index-0000.jsonl"));
        lines
            .iter()
            .filter_map(|line| line.parse().ok())
            .filter(|record: &Value| record["kind"] == kind)
            .collect()
    }

    pub fn last_duel(&self, arena: &str) -> u64 {
        self.records(arena, "duel").last().unwrap()["seq"].as_u64().unwrap()
    }

    pub fn event(&self, arena: &str, record: &Value) -> Value {
        self.json(&format!("{arena}/ledger/events/{}.json", record["event_id"].as_str().unwrap()))
    }

    pub fn copy(&self, from: &str, to: &str) {
        let _ = fs::remove_dir_all(self.path(to));
        assert!(
            Command::new("cp")
                .arg("-r")
                .args([from, to].map(|name| self.path(name)))
                .status()
                .unwrap()
                .success()
        );
    }

    /// What `verify` says of the ledger in the arena `a` once each event, and the first unit's evidence on each side,
    /// is edited and signed again.
    pub fn forged(
        &self,
        edit_event: impl Fn(&mut Value),
        edit_evidence: impl Fn(&str, &mut Value),
    ) -> String {
        self.copy("a/ledger", "forged");
        let (key, store): (SigningKey, _) =
            (self.lines("a/signing.key")[0].parse().unwrap(), Store::at(self.path("forged")));
        self.write("forged/index-0000.jsonl", "")
            .write("forged/checkpoint", key.sign_checkpoint(&Tree::default()));
        let (mut writer, _) = store.lock().unwrap().into_writer(&key, Tree::default()).unwrap();
        for line in self.lines("a/ledger/index-0000.jsonl") {
            let (mut record, mut event): (Record, _) =
                (serde_json::from_str(&line).unwrap(), self.event("a", &line.parse().unwrap()));
            for side in ["king", "challenger"].into_iter().filter(|_| record.kind == "round") {
                let hash = &mut event["detail"]["evidence"][side][0];
                let mut exhibit: Value =
                    serde_json::from_slice(&store.evidence(hash.as_str().unwrap()).unwrap())
                        .unwrap();
                exhibit
                    .pointer_mut("/units/0")
                    .into_iter()
                    .for_each(|unit| edit_evidence(side, unit));
                *hash = writer
                    .files
                    .put(Shelf::Evidence, &compress(exhibit.to_string().as_bytes()))
                    .unwrap()
                    .into();
            }
            edit_event(&mut event);
            record.act = Some(event["act"].clone());
            writer.append(&mut record, &event).unwrap();
        }
        drop(writer);
        self.run(&["verify", "forged"]).stdout
    }
}
