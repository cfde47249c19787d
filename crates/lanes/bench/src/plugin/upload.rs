//! Entering by upload: what a miner on another machine sends, and how the operator puts it on the board.

use std::fs;
use std::path::Path;

use dethrone_bundle::Bundle;
use dethrone_chain::{Board, FolderBoard, FolderHost};
use dethrone_lane::Error;

use super::contest::{BenchContest, read_agent};
use crate::proof::{MAX_PROOF_BYTES, MAX_TRACE_BYTES};
use crate::prove::Proven;
use crate::score::{Rejection, Scanner};
use crate::{Artifact, Miner};

const PROOF: &str = "proof.json";
const TRACE: &str = "trace.json";

/// The size limit of an upload, with one more for the small files.
pub const MAX_UPLOAD_MIB: u64 =
    ((Artifact::MAX_WEIGHTS_BYTES + MAX_PROOF_BYTES + MAX_TRACE_BYTES) >> 20) + 1;

/// The repository of a miner on a board in a folder, unless the miner names another.
pub fn usual_repo(hotkey: &str) -> String {
    format!("{hotkey}/agent")
}

/// The files to upload: an agent, and its proof of the open epoch if it has one.
pub fn pack(artifact: &Artifact, model_id: &str, proven: Option<&Proven>) -> Bundle {
    let agent = [
        (Artifact::SOURCE, artifact.source.clone()),
        (Artifact::WEIGHTS, artifact.weights.clone()),
        (Artifact::MODEL_ID, model_id.into()),
    ];
    let proof = proven.into_iter().flat_map(|proven| {
        let [(_, trace), (_, proof)] = proven.files(proven.proof.epoch);
        [(TRACE, trace), (PROOF, proof)]
    });
    agent.into_iter().chain(proof).collect()
}

impl BenchContest {
    /// Commits and publishes for `hotkey` what [`pack`] made, as the miner would on this machine.
    pub(super) async fn take_upload(
        &self,
        hotkey: &str,
        folder: &Path,
    ) -> Result<Result<(), String>, Error> {
        let (artifact, model_id, proven) = match self.unpack(folder) {
            Ok(unpacked) => unpacked,
            Err(error @ Error::Input(_)) => {
                return Ok(Err(error.to_string().replace(&format!("{}/", folder.display()), "")));
            }
            Err(error) => return Err(error),
        };
        let board = FolderBoard(self.board.clone());
        let host = FolderHost(self.board.clone());
        let miner = Miner {
            contest: &self.contest,
            board: &board,
            host: &host,
            hotkey,
            repo: &usual_repo(hotkey),
        };
        if let Some(proven) = &proven {
            let (epoch, is_open) = miner.epoch().await?;
            if !is_open || proven.proof.epoch != epoch.number {
                return Ok(Err(format!(
                    "it came too late for epoch {}. Prove it again in the next",
                    proven.proof.epoch
                )));
            } else if !miner.has_proven(proven, &artifact, &epoch) {
                return Ok(Err("the proof is not of this agent, hotkey, epoch and suite".into()));
            }
            miner.publish(&host, proven, epoch.number).await?;
            if let Some(text) = miner.proof_commit(proven) {
                board.commit_plain(hotkey, &text).await?;
            }
        }
        if let (commit, None) = miner.enter(&artifact, &model_id).await? {
            board.reveal(hotkey, &commit.to_string()).await?;
        }
        Ok(Ok(()))
    }

    fn unpack(&self, folder: &Path) -> Result<(Artifact, String, Option<Proven>), Error> {
        let (artifact, model_id) = read_agent(folder)?;
        let scanned =
            Scanner::new(&self.contest.suite.benchmarks).scan(&artifact.source, &artifact.weights);
        scanned.map_err(|Rejection { reason, detail }| {
            Error::input(format!("validators would reject it as {reason}: {detail}"))
        })?;
        let proven = || {
            Ok::<_, Error>(Proven {
                proof: dethrone_command::input::read_json(
                    &folder.join(PROOF),
                    MAX_PROOF_BYTES >> 20,
                )?,
                trace: dethrone_command::input::read_json(
                    &folder.join(TRACE),
                    MAX_TRACE_BYTES >> 20,
                )?,
            })
        };
        Ok((artifact, model_id, fs::exists(folder.join(PROOF))?.then(proven).transpose()?))
    }
}
