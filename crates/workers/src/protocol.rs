//! All that crosses NATS. It holds no key and no command: a worker runs what its own settings say.

use dethrone_bundle::Attachment;
use dethrone_lane::Side;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const PRESENCE_SUBJECT: &str = "dethrone.roll";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    pub arena: String,
    /// The hash of everything that its result depends on.
    pub id: String,
    pub job: Value,
    /// The entry that plays the job, or `None` if the job is to be prepared.
    pub seat: Option<Seating>,
    /// The workers that have failed it.
    pub avoid: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Seating {
    pub side: Side,
    pub deal_sha256: String,
    pub archive: Attachment,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Done {
    pub worker: String,
    pub result: Body,
    /// The files that the result names. They are in the object store before this is sent.
    pub files: Vec<Attachment>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Body {
    /// JSON, kept as text so that nothing in it is reordered or rounded.
    Inline(String),
    Stored(Attachment),
}

/// A worker's notice that it gave a job up. It is not stored: if it is missed, the job is simply
/// handed out again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Failed {
    pub worker: String,
    pub reason: String,
}

/// A worker's answer to the roll call.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Present {
    pub name: String,
    pub terms: String,
    pub slots: usize,
}

impl Order {
    /// Returns the subject that this job is queued on. Each try has one of its own, since the last
    /// one may not be acknowledged yet.
    pub fn subject(&self, terms: &str) -> String {
        format!("dethrone.jobs.{terms}.{}.{}.{}", self.arena, self.id, self.avoid.len())
    }

    pub fn result_subject(&self) -> String {
        format!("dethrone.results.{}.{}", self.arena, self.id)
    }

    /// Returns the subject for news of this job: null once a result is stored, or else a
    /// [`Failed`].
    pub fn news_subject(&self) -> String {
        format!("dethrone.news.{}.{}", self.arena, self.id)
    }
}
