//! All that an epoch's verdict rests on.

use std::collections::BTreeMap;

use dethrone_chain::{Commitment, Lookup, Miner};
use dethrone_ledger::{Shelf, sha256};
use serde::{Deserialize, Serialize};

use crate::commit::Commit;
use crate::{Contest, Epoch};

/// Files are named by their hashes in the ledger.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    pub epoch: Epoch,
    /// When quotes were checked, in Unix seconds.
    pub at: u64,
    /// No download means an outage.
    pub miners: Vec<(Entrant, Option<Download<String>>)>,
    pub trials: Trials,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entrant {
    pub hotkey: String,
    pub commit: Commitment,
    pub proof_commit: Option<Commitment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Download<T> {
    pub source: Lookup<T>,
    pub weights: Lookup<T>,
    pub proof: Lookup<T>,
    pub trace: Lookup<T>,
    pub collateral: Lookup<T>,
}

/// What the validator had to run to find out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trials {
    /// Whether the tests passed, by [`Patch::key`](crate::score::Patch::key).
    pub patches: BTreeMap<String, bool>,
    /// By hotkey.
    pub probes: BTreeMap<String, Probed>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Probed {
    Answered {
        right: u32,
        tasks: u32,
    },
    /// With the kind of failure.
    Failed(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    pub source: Vec<u8>,
    pub weights: Vec<u8>,
}

impl Entrant {
    /// Nothing if it has no commit that counts in `epoch`.
    pub fn of(miner: Miner, contest: &Contest, epoch: u64) -> Option<Self> {
        let counts = |said: &Commitment| said.block <= contest.last_commit(epoch);
        let commit = (miner.reveals.into_iter())
            .rfind(|said| counts(said) && Commit::parse(&said.text).is_some())?;
        let proof_commit = miner.plain.filter(|_| contest.timing.commit_window.is_some());
        Some(Self { hotkey: miner.hotkey, commit, proof_commit })
    }
}

impl<T> Download<T> {
    /// `change` is told where the ledger keeps each file. An artifact is stored once, as it is.
    pub fn try_map<U, E>(
        &self,
        change: impl Fn(Shelf, &T) -> Result<U, E>,
    ) -> Result<Download<U>, E> {
        let each = |shelf, file: &Lookup<T>| file.try_map(|content| change(shelf, content));
        Ok(Download {
            source: each(Shelf::Files, &self.source)?,
            weights: each(Shelf::Files, &self.weights)?,
            proof: each(Shelf::Evidence, &self.proof)?,
            trace: each(Shelf::Evidence, &self.trace)?,
            collateral: each(Shelf::Evidence, &self.collateral)?,
        })
    }
}

impl Artifact {
    pub const SOURCE: &str = "source.py";
    pub const WEIGHTS: &str = "weights.bin";
    pub const MODEL_ID: &str = "model_id.txt";

    pub const MAX_SOURCE_BYTES: u64 = 128 << 10;
    pub const MAX_WEIGHTS_BYTES: u64 = 64 << 20;

    pub fn hashes(&self) -> [String; 2] {
        [sha256(&self.source), sha256(&self.weights)]
    }
}
