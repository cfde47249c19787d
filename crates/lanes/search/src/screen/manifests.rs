//! The two JSON files of an entry, and the path that a Kata submission must agree with.

use std::path::Path;

use dethrone_bundle::Bundle;
use dethrone_bundle::screen::Finding;
use serde_json::{Value, json};

use crate::python::{date, pattern};

pub(super) const AGENT_MANIFEST: &str = "agent_manifest.json";
pub(super) const SUBMISSION: &str = "submission.json";

const PACK: &str = "sn22__desearch";
const MODE: &str = "miner";
const ID: &str = "^[A-Za-z0-9][A-Za-z0-9-]{0,38}-[0-9]{8}-[0-9]{2}$";

/// Returns the name and content of both manifests, for a new entry at the absolute path `location`.
pub fn starter_manifests(location: &Path, now: jiff::Timestamp) -> [(&'static str, Value); 2] {
    let id = kata_place(location)
        .map_or_else(|| format!("my-name-{}-01", now.strftime("%Y%m%d")), |[.., id]| id.into());
    let submission = json!({
        "schema_version": 2,
        "subnet_pack": PACK,
        "mode": MODE,
        "submission_id": id,
        "created_at": now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
    });
    [(AGENT_MANIFEST, agent_manifest()), (SUBMISSION, submission)]
}

pub(super) fn check(bundle: &Bundle, location: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    let place = kata_place(location);
    let mut submission = json!({"schema_version": 2, "subnet_pack": PACK, "mode": MODE});
    if let Some([pack, mode, id]) = place {
        submission["submission_id"] = id.into();
        if [pack, mode] != [PACK, MODE] || !pattern(ID).is_match(id) {
            let remedy = format!("Put it in submissions/{PACK}/{MODE}/USER-YYYYMMDD-NN.");
            findings.push(Finding::reject(
                "submission-path",
                "",
                format!("it is in submissions/{pack}/{mode}/{id}"),
                remedy,
            ));
        }
    }
    for (path, expected) in [(AGENT_MANIFEST, agent_manifest()), (SUBMISSION, submission)] {
        // A file that is missing or not UTF-8 has a finding already.
        let Some(text) = bundle.get(path).and_then(|content| str::from_utf8(content).ok()) else {
            continue;
        };
        let mut document: Value = match serde_json::from_str::<serde_json::Map<_, _>>(
            text.trim_start_matches('\u{feff}'),
        ) {
            Ok(document) => document.into(),
            Err(error) => {
                findings.push(
                    Finding::reject(
                        "manifest",
                        path,
                        error.to_string(),
                        "Make it one JSON object.",
                    )
                    .at(error.line()),
                );
                continue;
            }
        };
        if document["subnet_pack"].is_null() {
            document["subnet_pack"] = document["repo_pack"].clone();
        }
        let mut demand = |key: &str, holds: bool, wanted: String| {
            let line = text
                .lines()
                .position(|line| line.contains(&format!("\"{key}\"")))
                .map_or(1, |at| at + 1);
            let finding = Finding::reject(
                "manifest",
                path,
                format!("`{key}` is missing or wrong"),
                format!("Set it to {wanted}."),
            );
            findings.extend((!holds).then(|| finding.at(line)));
        };
        for (key, wanted) in expected.as_object().into_iter().flatten() {
            demand(key, document[key] == *wanted, wanted.to_string());
        }
        if path == SUBMISSION {
            let is_named = place.is_some()
                || document["submission_id"].as_str().is_some_and(|id| !id.is_empty());
            demand("submission_id", is_named, "a name like \"USER-YYYYMMDD-01\"".into());
            demand(
                "created_at",
                document["created_at"].as_str().and_then(date::iso).is_some(),
                "a time like \"2026-06-15T12:00:00Z\"".into(),
            );
        }
    }
    findings
}

fn agent_manifest() -> Value {
    json!({"schema_version": 1, "runtime": "python", "entrypoint": crate::ENTRYPOINT})
}

/// The pack, mode and id, if `location` is `submissions/PACK/MODE/ID`.
fn kata_place(location: &Path) -> Option<[&str; 3]> {
    let names: Vec<_> =
        location.iter().rev().take(4).map(|name| name.to_str()).collect::<Option<_>>()?;
    match names[..] {
        [id, mode, pack, "submissions"] => Some([pack, mode, id]),
        _ => None,
    }
}
