//! What a contract tells strangers: what the contest is, what to start from, and how entries are taken.

use std::time::Duration;

use dethrone_bundle::Attachment;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The pause after a loss stops doubling here.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// A contest's description of itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct About {
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What it is about, in Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// How to reach its operator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
    /// Its public address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The command that installs dethrone for its entrants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install: Option<String>,
    /// The entry to start from, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starter: Option<PublicFolder>,
    /// What entrants rehearse on, if there is anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub practice: Option<Practice>,
}

/// Files that the ledger holds on its shelf of files. With none, the lane's built-in ones are meant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PublicFolder {
    /// Each file's name, hash and size.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Attachment>,
    /// The names of those that are programs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub executable: Vec<String>,
}

/// A public version of a contest, for rehearsals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Practice {
    /// Its suite, collection or corpus.
    pub material: PublicFolder,
    /// The lane's settings that the contract's materials do not hold.
    pub settings: Value,
}

/// The terms on which an arena takes uploads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InboxTerms {
    /// Who may take a new name.
    pub registration: Registration,
    /// How many new names it takes in any hour, without an invitation.
    pub new_names_an_hour: u32,
    /// How many uploads it takes from one entrant in any 24 hours.
    pub entries_a_day: u32,
    /// How long an entrant waits after a loss. It doubles with each loss in a row.
    pub pause_seconds: u32,
    /// The size limit of one upload.
    pub max_entry_mib: u64,
    /// The size limit of all that waits in the inbox.
    pub max_mib: u64,
    /// Whether entrants may read their entries' prints and error messages.
    pub shows_prints: bool,
}

/// Who may take a new name in an arena.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Registration {
    /// Whoever has an invitation, which works once.
    #[default]
    Invite,
    /// Anyone.
    Open,
    /// Nobody. Those who have a name go on entering.
    Closed,
}

impl About {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Every file that it names.
    pub fn files(&self) -> impl Iterator<Item = &Attachment> {
        let practice = self.practice.iter().map(|practice| &practice.material);
        self.starter.iter().chain(practice).flat_map(|folder| &folder.files)
    }
}

impl InboxTerms {
    /// How long an entrant waits after this many losses in a row.
    pub fn pause_after(&self, losses: u32) -> Duration {
        let first = Duration::from_secs(self.pause_seconds.into());
        let doubled = |times| first.saturating_mul(2_u32.saturating_pow(times));
        losses.checked_sub(1).map_or(Duration::ZERO, doubled).min(LONGEST_PAUSE.max(first))
    }
}
