//! What keeps `run` from doing its work just now, for `status` to show.
//!
//! Each is a private file, since its words may describe the operator's machine.

use std::fmt::Display;
use std::fs;

use dethrone_ledger::durable;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::session::published_time;
use crate::{Arena, Level, Note};

#[derive(Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub topic: String,
    pub since: String,
    pub message: String,
}

impl Arena {
    /// Records how the latest try at `topic` went. Only a change is logged.
    pub fn report(&self, topic: &'static str, problem: Option<impl Display>) {
        let path = self.private("troubles").join(topic);
        let known =
            fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Trouble>(&bytes).ok());
        let message = problem.map(|problem| problem.to_string());
        if message.as_ref() == known.as_ref().map(|known| &known.message) {
            return;
        }
        // The log has it even if a full disk is the trouble.
        let Some(message) = message else {
            let _ = durable::remove(&path);
            return self.tell(topic, "it works again".into());
        };
        (self.log)(&Note::new(Level::Warning, topic, &message));
        let since = known.map_or_else(|| published_time(Timestamp::now()), |known| known.since);
        let trouble = serde_json::to_vec(&Trouble { topic: topic.into(), since, message });
        let _ = self
            .ensure_private()
            .map(|()| durable::write_private(&path, &trouble.unwrap_or_default()));
    }

    /// A new run finds out for itself.
    pub(crate) fn forget_troubles(&self) {
        let _ = fs::remove_dir_all(self.private("troubles"));
    }

    /// For the log alone.
    pub fn tell(&self, topic: &'static str, message: String) {
        (self.log)(&Note::new(Level::Info, topic, message));
    }

    pub(crate) fn troubles(&self) -> Vec<Trouble> {
        let files = fs::read_dir(self.private("troubles")).into_iter().flatten().flatten();
        let read =
            files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok());
        let mut troubles: Vec<Trouble> = read.collect();
        troubles.sort_by(|a, b| a.topic.cmp(&b.topic));
        troubles
    }
}
