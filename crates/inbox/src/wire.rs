//! What an entrant and an arena say to each other.
//!
//! A request's body starts with one line, its head: a signature, a space, and the JSON that is signed. The files
//! that the head lists follow it, in order and with nothing between them.

use std::collections::BTreeSet;

use dethrone_arena::FailureReport;
use dethrone_bundle::Attachment;
use dethrone_bundle::screen::Finding;
use dethrone_ledger::{PublicKey, SigningKey, sha256};
use dethrone_protocol::{EntrantSignature, Time, check_entrant};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Where an arena greets a GET, and takes each request as a POST.
pub const PATH: &str = "/inbox";

/// Where an arena of epochs shows its board.
pub const BOARD_PATH: &str = "/inbox/board";

pub(crate) const MAX_HEAD_BYTES: usize = 256 << 10;

const DOMAIN: &str = "dethrone-request/1";
const MAX_FILES: usize = 1000;
const MAX_DEPTH: usize = 16;
const MAX_NAME_BYTES: usize = 1000;
const MAX_PART_BYTES: usize = 255;

/// What an arena tells anyone who is about to send a request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Greeting {
    /// A text that one request can use, within two minutes.
    pub challenge: String,
    /// Whether `run` is going.
    pub running: bool,
    /// How many uploads wait for it.
    pub uploads: usize,
}

/// The head of a request.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The public key of the arena that it is meant for.
    pub arena: String,
    /// The name that it is sent under.
    pub entrant: String,
    /// The public key that signs it.
    pub key: String,
    /// From a [`Greeting`].
    pub challenge: String,
    /// The invitation for a new name.
    pub invitation: Option<String>,
    /// What it asks for.
    pub ask: Ask,
}

/// What a request asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// To be told whether this upload would be taken. Its files do not follow.
    Offer(Upload),
    /// To have this upload taken.
    Send(Upload),
    /// To take back the upload that is waiting.
    Cancel,
    /// To be given the entrant's [`Report`].
    Report,
}

/// Something for `run` to do, with the files that it needs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// What to do.
    pub order: Order,
    /// The files.
    pub files: Vec<Attachment>,
    /// The signature that binds the name to the key, if the name is new.
    pub registration: EntrantSignature,
}

/// What an entrant can have `run` do.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    /// Queue the files as an entry.
    Enter {
        /// Their digest.
        digest: String,
        /// The signature for the entry's record.
        signed: EntrantSignature,
    },
    /// Give the files to a lane of epochs.
    Prove,
    /// Give the entry with these files the new seal that is among them.
    Reseal {
        /// Its owner's signature of that seal.
        proof: String,
    },
    /// Take the entrant's open entry out of the queue.
    Withdraw {
        /// The reason, which is published.
        reason: String,
        /// The signature for the withdrawal's record.
        signed: EntrantSignature,
    },
}

/// An arena's answer to a request that it does not refuse.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The upload that was offered would be taken.
    Wanted,
    /// The upload is safe on the arena's disk, and will be answered.
    Taken {
        /// The id that its [`Receipt`] has.
        id: String,
        /// Whether it had been taken before.
        is_repeat: bool,
    },
    /// The upload that was waiting is gone.
    Cancelled,
    /// What only the entrant may read.
    Report(Report),
}

/// What an arena tells one entrant alone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    /// The id of the upload that waits for `run`, if one does.
    pub waiting: Option<String>,
    /// The latest uploads that `run` has answered, newest first.
    pub receipts: Vec<Receipt>,
    /// How the entrant's entries have failed lately, newest first.
    pub failures: Vec<FailureReport>,
}

/// What became of one upload.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    /// The upload's id.
    pub id: String,
    /// When it was taken.
    pub received: Time,
    /// The kind of its [`Order`].
    pub order: String,
    /// A hash that it shares with any repeat of it.
    pub content: String,
    /// What `run` made of it.
    pub outcome: Outcome,
}

/// What `run` made of an upload, or `submit` of an entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The entry joined the queue.
    Queued {
        /// Its digest.
        digest: String,
        /// The hash that its duplicates share.
        fingerprint: String,
        /// Its record.
        seq: u64,
        /// Its place at that time, from 1.
        place: usize,
        /// What screening found. With any, it waits for approval.
        findings: Vec<Finding<String>>,
    },
    /// Screening or the trial run rejected the entry.
    Rejected(Vec<Finding<String>>),
    /// It was refused, for this reason.
    Refused(String),
    /// An order of another kind was carried out.
    Done,
}

/// Why an arena refuses a request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Refusal {
    /// The HTTP status that it is sent with.
    #[serde(skip)]
    pub status: u16,
    /// The reason, in words.
    pub reason: String,
    /// In how many seconds the same request may be taken, if waiting can help.
    pub retry_seconds: Option<u64>,
}

impl Request {
    /// The head, signed by `key` and with its line feed.
    pub fn sign(&self, key: &SigningKey) -> Vec<u8> {
        let text = json!(self).to_string();
        format!("{} {text}\n", key.sign(DOMAIN, &text)).into()
    }

    /// Reads a head without its line feed, and checks its signature and its limits.
    pub fn verify(head: &[u8]) -> Result<Self, Refusal> {
        let parts = str::from_utf8(head).ok().and_then(|head| head.split_once(' '));
        let (signature, text) =
            parts.ok_or_else(|| Refusal::malformed("it does not start with a signature"))?;
        let request: Self = serde_json::from_str(text).map_err(|error| {
            Refusal::malformed(&format!(
                "its head is not one that this version reads, at column {}",
                error.column()
            ))
        })?;
        let is_signer = |key: PublicKey| {
            key.to_string() == request.key && key.has_signed(DOMAIN, text, signature)
        };
        if !request.key.parse().is_ok_and(is_signer) {
            return Err(Refusal::new(403, "its signature is not valid"));
        }
        check_entrant(&request.entrant).map_err(|rule| Refusal::new(400, rule))?;
        if let Ask::Offer(upload) | Ask::Send(upload) = &request.ask {
            upload.check_names()?;
        }
        Ok(request)
    }
}

impl Upload {
    /// The size of all its files.
    pub fn bytes(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.bytes))
    }

    /// A hash that it shares with any repeat of it.
    pub(crate) fn content(&self) -> String {
        sha256(json!([self.order.kind(), self.files]).to_string().as_bytes())
    }

    /// Checks that its files can all be made in one folder.
    fn check_names(&self) -> Result<(), Refusal> {
        if self.files.len() > MAX_FILES {
            return Err(Refusal::new(413, format!("an upload has at most {MAX_FILES} files")));
        }
        let names = BTreeSet::from_iter(self.files.iter().map(|file| &*file.name));
        let fits = |name: &&str| {
            name.len() <= MAX_NAME_BYTES
                && name.split('/').count() <= MAX_DEPTH
                && name.split('/').all(|part| part.len() <= MAX_PART_BYTES)
        };
        if !names.iter().all(fits) {
            return Err(Refusal::new(
                413,
                format!("a file's name has at most {MAX_NAME_BYTES} bytes and {MAX_DEPTH} parts"),
            ));
        }
        let is_inside_a_file =
            |name: &&str| name.match_indices('/').any(|(end, _)| names.contains(&name[..end]));
        if names.len() < self.files.len() || names.iter().any(is_inside_a_file) {
            return Err(Refusal::malformed("two of its files have one name"));
        }
        Ok(())
    }
}

impl Order {
    /// Its kind, in one word.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Enter { .. } => "enter",
            Self::Prove => "prove",
            Self::Reseal { .. } => "reseal",
            Self::Withdraw { .. } => "withdraw",
        }
    }
}

impl Refusal {
    pub(crate) fn new(status: u16, reason: impl ToString) -> Self {
        Self { status, reason: reason.to_string(), retry_seconds: None }
    }

    pub(crate) fn malformed(fault: &str) -> Self {
        Self::new(400, format!("the request is malformed: {fault}"))
    }

    /// A fault of the arena's machine. Its details go only to the log.
    pub(crate) fn own_fault(error: impl std::fmt::Display) -> Self {
        tracing::error!(event = "inbox", "the inbox failed: {error}");
        Self::new(503, "the arena could not take the request, through a fault of its own").until(2)
    }

    pub(crate) fn until(self, seconds: u64) -> Self {
        Self { retry_seconds: Some(seconds), ..self }
    }
}
