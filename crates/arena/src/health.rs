//! What keeps `run` from doing its work just now, for `status` to show.
//!
//! Each is a private file, since its words may describe the operator's machine.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use dethrone_ledger::durable;
use dethrone_protocol::Time;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Arena;

/// Something that `run` last failed at, and has not managed since.
#[derive(Debug, Serialize, Deserialize)]
pub struct HealthIssue {
    /// What it was doing, such as `entropy` or `mirror`.
    pub topic: String,
    /// When it first failed.
    pub since: Time,
    /// How it last failed.
    pub message: String,
}

impl Arena {
    /// Records how the latest try at `topic` went. Only a change is logged.
    pub fn set_health(&self, topic: &'static str, problem: Option<impl Display>) {
        let path = self.health_folder().join(topic);
        let known = read(&path);
        let message = problem.map(|problem| problem.to_string());
        if message.as_ref() == known.as_ref().map(|known| &known.message) {
            return;
        }
        let Some(message) = message else {
            let _ = durable::remove(&path);
            return tracing::info!(event = topic, "it works again");
        };
        // The log has it even if the disk is too full for the file.
        tracing::warn!(event = topic, "{message}");
        let since = known.map_or_else(|| Timestamp::now().into(), |known| known.since);
        let issue = serde_json::to_vec(&HealthIssue { topic: topic.into(), since, message });
        if let (Ok(()), Ok(issue)) = (self.ensure_private(), issue) {
            let _ = durable::write_private(&path, &issue);
        }
    }

    /// Forgets every issue, since a new run finds out for itself.
    pub(crate) fn clear_health(&self) {
        let _ = fs::remove_dir_all(self.health_folder());
    }

    /// What `run` has failed at and not managed since, by topic.
    pub fn health_issues(&self) -> Vec<HealthIssue> {
        let files = fs::read_dir(self.health_folder()).into_iter().flatten().flatten();
        let mut issues: Vec<_> = files.filter_map(|file| read(&file.path())).collect();
        issues.sort_by(|a, b| a.topic.cmp(&b.topic));
        issues
    }

    fn health_folder(&self) -> PathBuf {
        self.private("troubles")
    }
}

fn read(path: &Path) -> Option<HealthIssue> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
