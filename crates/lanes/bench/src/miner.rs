//! What a miner publishes and commits, around the run itself.

use dethrone_chain::{Board, Host, Outage};

use crate::commit::{self, Commit};
use crate::proof::{self, MAX_PROOF_BYTES, MAX_TRACE_BYTES};
use crate::prove::Proven;
use crate::{Artifact, Contest, Epoch};

/// One miner's means to publish its artifact and proofs, and to prepare its commitments.
pub struct Miner<'a> {
    /// The rules that it competes under.
    pub contest: &'a Contest,
    /// The chain, from which it reads epochs and commitments.
    pub board: &'a dyn Board,
    /// The service that hosts its repository.
    pub host: &'a dyn Host,
    /// Its public key on the chain.
    pub hotkey: &'a str,
    /// The name of the repository that it publishes to.
    pub repo: &'a str,
}

impl Miner<'_> {
    /// The epoch that is open, and whether a proof of it can still count.
    pub async fn epoch(&self) -> Result<(Epoch, bool), Outage> {
        let timing = &self.contest.timing;
        let height = self.board.height().await?;
        let number = timing.epoch_at(height);
        let first = timing.blocks(number).start;
        let last = timing.commit_window.map_or(timing.last_block(number), |window| first + window);
        Ok((Epoch { number, block_hash: self.board.hash(first).await? }, height <= last))
    }

    /// Publishes the artifact, unless the hotkey's commit is of it already. With that commit comes
    /// the block that revealed it.
    pub async fn enter(
        &self,
        artifact: &Artifact,
        model_id: &str,
    ) -> Result<(Commit, Option<u64>), Outage> {
        let [source_hash, weights_hash] = artifact.hashes();
        let digest = Commit::digest_of(&source_hash, &weights_hash, self.hotkey);
        let miners = self.board.miners(self.board.height().await?).await?.unwrap_or_default();
        let reveals = miners
            .into_iter()
            .filter(|miner| miner.hotkey == self.hotkey)
            .flat_map(|miner| miner.reveals);
        let standing = reveals
            .filter_map(|said| Some((Commit::parse(&said.text)?, Some(said.block))))
            .next_back();
        if let Some(standing) =
            standing.filter(|(commit, _)| commit.digest == digest && commit.repo == self.repo)
        {
            let source = self.host.get(
                self.repo,
                Some(&standing.0.revision),
                Artifact::SOURCE,
                Artifact::MAX_SOURCE_BYTES,
            );
            if standing.0.is_pinned() && source.await?.found().is_some() {
                return Ok(standing);
            }
        }
        let files = [
            (Artifact::SOURCE, &artifact.source[..]),
            (Artifact::WEIGHTS, &artifact.weights),
            (Artifact::MODEL_ID, model_id.as_bytes()),
        ];
        Ok((
            Commit {
                repo: self.repo.into(),
                revision: self.host.publish(self.repo, &files).await?,
                digest,
            },
            None,
        ))
    }

    /// The proof that `host` has of this artifact in this epoch.
    pub async fn proven(
        &self,
        host: &dyn Host,
        artifact: &Artifact,
        epoch: &Epoch,
    ) -> Result<Option<Proven>, Outage> {
        let proof =
            host.get(self.repo, None, &proof::proof_path(epoch.number), MAX_PROOF_BYTES).await?;
        let trace =
            host.get(self.repo, None, &proof::trace_path(epoch.number), MAX_TRACE_BYTES).await?;
        let parsed = || {
            Some(Proven {
                proof: serde_json::from_slice(proof.found()?).ok()?,
                trace: serde_json::from_slice(&self.contest.evidence_key().decrypt(trace.found()?))
                    .ok()?,
            })
        };
        Ok(parsed().filter(|proven| self.has_proven(proven, artifact, epoch)))
    }

    /// Whether a proof and its trace claim to be this miner's, of this artifact in this epoch.
    pub fn has_proven(
        &self,
        Proven { proof, trace }: &Proven,
        artifact: &Artifact,
        epoch: &Epoch,
    ) -> bool {
        [&proof.source_hash, &proof.weights_hash] == artifact.hashes().each_ref()
            && (&*proof.hotkey, &proof.nonce) == (self.hotkey, &epoch.nonce())
            && proof.measurement == self.contest.suite.measurement()
            && proof.call_log_hash == proof::trace_hash(trace)
    }

    /// Uploads a proof of `epoch` and its trace to the miner's repository on `host`.
    pub async fn publish(
        &self,
        host: &dyn Host,
        proven: &Proven,
        epoch: u64,
    ) -> Result<(), Outage> {
        let [(trace_path, trace), proof] = proven.files(epoch);
        let files = [(trace_path, self.contest.evidence_key().encrypt(&trace)), proof];
        host.publish(self.repo, &files.each_ref().map(|(path, content)| (&**path, &content[..])))
            .await
            .map(drop)
    }

    /// The text that the miner must commit in the clear for a proof, if there is a commit window.
    pub fn proof_commit(&self, proven: &Proven) -> Option<String> {
        let said = || commit::of_proof(proven.proof.epoch, &proven.proof.clone().unquote().1);
        self.contest.timing.commit_window.map(|_| said())
    }
}
