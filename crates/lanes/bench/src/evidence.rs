//! All that an epoch's verdict rests on.

use std::collections::BTreeMap;

use dethrone_chain::{Commitment, Lookup, Miner};
use dethrone_ledger::{Shelf, sha256};
use serde::{Deserialize, Serialize};

use crate::commit::Commit;
use crate::{Contest, Epoch, EvidenceKey};

/// All that an epoch's verdict rests on. Files are named by their hashes in the ledger.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// The epoch that was judged.
    pub epoch: Epoch,
    /// When quotes were checked, in Unix seconds.
    pub at: u64,
    /// Each entrant with its files, in order of hotkey. No download means an outage.
    pub miners: Vec<(Entrant, Option<Download<String>>)>,
    /// The results of the patch tests and probes that the validator ran.
    pub trials: Trials,
}

/// A miner that has a commit which counts in an epoch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entrant {
    /// The miner's public key on the chain.
    pub hotkey: String,
    /// Its latest commit to an artifact that was revealed in time.
    pub commit: Commitment,
    /// Its latest commitment in the clear, which should name its proof.
    ///
    /// It is kept only if the contest has a commit window.
    pub proof_commit: Option<Commitment>,
}

/// The files that a validator fetched for one miner. `T` is a file's content, or its hash.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Download<T> {
    /// The agent's source, at the committed revision.
    pub source: Lookup<T>,
    /// The agent's weights, at the committed revision.
    pub weights: Lookup<T>,
    /// The miner's proof of the epoch.
    pub proof: Lookup<T>,
    /// The log of model calls that goes with the proof.
    pub trace: Lookup<T>,
    /// The certificates and status data that are needed to verify a hardware quote.
    pub collateral: Lookup<T>,
}

/// The results that a validator can learn only by running something: patch tests and probes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trials {
    /// Whether the tests passed, by [`Patch::key`](crate::score::Patch::key).
    pub patches: BTreeMap<String, bool>,
    /// The result of each probe, by the miner's hotkey.
    pub probes: BTreeMap<String, Probed>,
}

/// The result of running a miner's artifact on secret tasks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Probed {
    /// The artifact ran, and its answers were graded.
    Answered {
        /// How many tasks it got right.
        right: u32,
        /// How many tasks it was given.
        tasks: u32,
    },
    /// The artifact could not be run. The text is the kind of failure: `artifact`, `pool` or
    /// `load`.
    Failed(String),
}

/// The agent that a miner enters: its source and its weights.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    /// The Python source, which defines `build_agent`.
    pub source: Vec<u8>,
    /// The data that the agent is built from, in any format.
    pub weights: Vec<u8>,
}

impl Entrant {
    /// Makes an entrant of `miner`, or returns `None` if it has no commit that counts in `epoch`.
    pub fn of(miner: Miner, contest: &Contest, epoch: u64) -> Option<Self> {
        let counts = |said: &Commitment| said.block <= contest.last_commit(epoch);
        let commit = (miner.reveals.into_iter())
            .rfind(|said| counts(said) && Commit::parse(&said.text).is_some())?;
        let proof_commit = miner.plain.filter(|_| contest.timing.commit_window.is_some());
        Some(Self { hotkey: miner.hotkey, commit, proof_commit })
    }
}

impl<T> Download<T> {
    /// Converts each file that was found, and stops at the first error.
    ///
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

impl Download<Vec<u8>> {
    /// The same files, with the trace as it was before its miner encrypted it.
    pub(crate) fn decrypted(mut self, key: &EvidenceKey) -> Self {
        if let Lookup::Found(trace) = &mut self.trace {
            *trace = key.decrypt(trace);
        }
        self
    }
}

impl Artifact {
    /// The name of the file that holds the source.
    pub const SOURCE: &str = "source.py";
    /// The name of the file that holds the weights.
    pub const WEIGHTS: &str = "weights.bin";
    /// The name of the file that holds the miner's label for its agent.
    pub const MODEL_ID: &str = "model_id.txt";

    /// The size limit of the source file.
    pub const MAX_SOURCE_BYTES: u64 = 128 << 10;
    /// The size limit of the weights file.
    pub const MAX_WEIGHTS_BYTES: u64 = 64 << 20;

    /// The SHA-256 of the source and then of the weights, in hex.
    pub fn hashes(&self) -> [String; 2] {
        [sha256(&self.source), sha256(&self.weights)]
    }
}
