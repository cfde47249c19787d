//! Whether the files that restate the index agree with it.

use dethrone_protocol::State;
use dethrone_protocol::files::{HEAD, HeadFile, RunningFile};
use dethrone_rules::compare::differences;
use serde_json::Value;

use super::Summary;
use super::log::Log;

/// What the files should hold at the moment that they were read, and one record before it.
pub(super) struct Expected {
    /// The `seq` that the head claims.
    head: Option<u64>,
    checkpointed: Option<u64>,
    recent: Vec<[(&'static str, Value); 5]>,
}

impl Expected {
    pub fn new(log: &Log) -> Self {
        let head = log.derived[HEAD]
            .as_ref()
            .ok()
            .and_then(|bytes| Some(serde_json::from_slice::<HeadFile>(bytes).ok()?.seq));
        Self {
            head,
            checkpointed: log.checkpointed(),
            recent: vec![State::default().derived().named()],
        }
    }

    pub fn observe(&mut self, state: &State) {
        let is_near = match self.checkpointed {
            Some(size) => (state.seq..=state.seq + 1).contains(&size),
            None => self.head.is_none_or(|head| state.seq + 1 >= head),
        };
        if is_near {
            self.recent = self.recent.pop().into_iter().chain([state.derived().named()]).collect();
        }
    }

    /// Compares the files that restate the index with what the records come to.
    ///
    /// If the head is one record behind, a write is under way or was cut short, and each other file
    /// may show either state.
    pub fn check(&self, log: &mut Log, last: &State, summary: &mut Summary) {
        let Some((latest, earlier)) = self.recent.split_last() else { return };
        let behind = earlier
            .last()
            .filter(|[.., (_, head)]| self.head.is_some() && head["seq"].as_u64() == self.head);
        if let Some(head) = self.head.filter(|head| *head < last.seq) {
            summary.notes.push(format!(
                "The head, queue and shares are as of record {head}, since a write \
                 was under way. Do not pay from them."
            ));
        }
        for (at, &(name, _)) in latest.iter().enumerate() {
            let place = log.findings.at(None, name);
            let bytes = log.derived.remove(name).and_then(|read| place.read(read));
            let Some(mut found) =
                bytes.and_then(|bytes| place.parsed::<serde_json::Map<_, _>>(&bytes))
            else {
                continue;
            };
            if found.get("phase").is_some_and(|phase| phase == RunningFile::EVALUATING) {
                found.remove("live");
            }
            let found = Value::Object(found);
            if !behind.is_some_and(|earlier| differences("", &found, &earlier[at].1).is_empty()) {
                place.compare("", &found, &latest[at].1);
            }
        }
    }
}
