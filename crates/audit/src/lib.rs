//! Auditing a ledger from its files alone, whether dethrone wrote it or it is in the published
//! format.
//!
//! [`verify`] checks the signatures, applies every action again, and has the lane's referee deal
//! and score each round again. [`Known`] holds what the auditor has learned elsewhere, such as the
//! operator's key. The [`Report`] says what is wrong, what is proven, and what rests on the
//! operator's word.

mod derived;
mod entropy;
mod findings;
mod log;
mod published;
mod receipts;
mod replay;
mod round;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dethrone_lane::{AnyReferee, Error};
use dethrone_ledger::{CHECKPOINT, MANIFEST, Party, PublicKey, Store, part_name};
pub use entropy::seed_blocks;
pub use findings::Finding;
use findings::Findings;
use log::Log;
use serde::Serialize;
use serde_json::Value;

/// Makes a lane's referee from its name and the materials that a contract names.
pub type Referees<'a> = &'a dyn Fn(&str, &[u8]) -> Result<AnyReferee, Error>;

/// What the auditor knows from somewhere other than the store.
#[derive(Default)]
pub struct Known {
    /// The operator's public key, which the ledger must be signed with.
    pub key: Option<PublicKey>,
    /// A checkpoint that the store published earlier, and that its history must continue.
    pub checkpoint: Option<Vec<u8>>,
    /// The chain's block hashes, by height.
    pub chain: Option<BTreeMap<u64, String>>,
    /// The contract that the store should have been run under, as JSON.
    pub spec: Option<Value>,
}

/// What an audit found.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Whether the audit passed, which it does only with no finding.
    pub ok: bool,
    /// Whether the store has a checkpoint with a valid signature.
    pub signed: bool,
    /// How many records the index has.
    pub records: u64,
    /// How many of the records are duels' verdicts.
    pub duels: u64,
    /// How many of the records are settled epochs.
    pub epochs: u64,
    /// Who reigns after the last record, if anyone does.
    pub king: Option<Party>,
    /// What is wrong, earliest record first.
    pub findings: Vec<Finding>,
    /// How many findings there are beyond those that are listed.
    pub more_findings: usize,
    /// What the audit proves, and what it does not.
    #[serde(flatten)]
    pub summary: Summary,
}

/// How far an audit's result can be trusted, in sentences for its reader.
#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// What the audit has proven. It is empty if there is any finding.
    pub proven: Vec<String>,
    /// What the audit could not check, and so rests on the operator's word.
    pub operators_word: Vec<String>,
    /// Anything else that a reader should know, and that is not a fault.
    pub notes: Vec<String>,
}

/// Why an audit could not be made. A fault in the store is a [`Finding`] instead.
#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    /// This folder has none of a ledger's files.
    #[error(
        "{0} is not a ledger. Give the folder that holds {MANIFEST}, or a mirror as hf:OWNER/NAME"
    )]
    NotAStore(PathBuf),
    /// The contract that a published store is checked against could not be parsed.
    #[error("the contract cannot be read: {0}")]
    Spec(serde_json::Error),
}

impl From<AuditError> for Error {
    fn from(error: AuditError) -> Self {
        Self::input(error)
    }
}

/// What a replay came to.
struct Replayed {
    duels: u64,
    epochs: u64,
    king: Option<Party>,
}

/// Audits the store at `root`, and reports what is wrong and what is proven.
///
/// A store that fails the audit still gives a [`Report`], whose `ok` is false.
pub fn verify(root: &Path, known: &Known, referees: Referees) -> Result<Report, AuditError> {
    if ![MANIFEST, CHECKPOINT, &part_name(0), dethrone_protocol::files::HEAD]
        .iter()
        .any(|name| root.join(name).exists())
    {
        return Err(AuditError::NotAStore(root.into()));
    }
    let store = Store::at(root);
    let findings = Findings::default();
    let mut summary = Summary::default();
    let mut log = Log::open(&store, known, &findings);
    let replayed = if log.is_ours() {
        replay::audit(&mut log, known, referees, &mut summary)
    } else {
        published::audit(&mut log, known, &mut summary)?
    };
    let (signed, records) = log.finish(&mut summary);
    let (findings, more_findings) = findings.into_sorted();
    if !findings.is_empty() {
        summary.proven.clear();
    }
    let Replayed { duels, epochs, king } = replayed;
    Ok(Report {
        ok: findings.is_empty(),
        signed,
        records,
        duels,
        epochs,
        king,
        findings,
        more_findings,
        summary,
    })
}
