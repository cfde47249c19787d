//! Checking a store from its files alone: one of ours, or one in the published format.
//!
//! [`verify`] checks the signatures, applies every action again, and has the lane's referee deal and
//! score each round again. Its [`Report`] says what is proven, and what rests on the operator's word.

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
use serde::Serialize;
use serde_json::Value;

pub use entropy::seed_blocks;
pub use findings::Finding;
use findings::Findings;
use log::Log;

/// Makes a lane's referee from its name and the materials that a contract names.
pub type Referees<'a> = &'a dyn Fn(&str, &[u8]) -> Result<AnyReferee, Error>;

/// What the auditor knows from somewhere other than the store.
#[derive(Default)]
pub struct Known {
    pub key: Option<PublicKey>,
    /// One that the store published earlier.
    pub checkpoint: Option<Vec<u8>>,
    /// Block hashes, by height.
    pub chain: Option<BTreeMap<u64, String>>,
    /// The contract.
    pub spec: Option<Value>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub ok: bool,
    pub signed: bool,
    pub records: u64,
    pub duels: u64,
    pub epochs: u64,
    pub king: Option<Party>,
    pub findings: Vec<Finding>,
    /// Past the ones that are listed.
    pub more_findings: usize,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// Empty if there is any finding.
    pub proven: Vec<String>,
    pub operators_word: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(
        "{0} is not a ledger. Give the folder that holds {MANIFEST}, or a mirror as hf:OWNER/NAME"
    )]
    NotAStore(PathBuf),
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

pub fn verify(root: &Path, known: &Known, referees: Referees) -> Result<Report, AuditError> {
    if ![MANIFEST, CHECKPOINT, &part_name(0), dethrone_protocol::files::HEAD]
        .iter()
        .any(|name| root.join(name).exists())
    {
        return Err(AuditError::NotAStore(root.into()));
    }
    let (store, findings, mut summary) = (Store::at(root), Findings::default(), Summary::default());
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
