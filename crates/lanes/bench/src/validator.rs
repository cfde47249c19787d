//! Gathering an epoch's evidence: downloads, and whatever must be run before there is a verdict.

use std::collections::btree_map::Entry;
use std::path::PathBuf;

use dethrone_attest::collateral;
use dethrone_chain::{Board, Host, Lookup, Outage};
use dethrone_lane::Keep;
use dethrone_ledger::{Shelf, durable};
use dethrone_rules::ids;
use dethrone_sandbox::Sandbox;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::benchmark::Pool;
use crate::commit::Commit;
use crate::play::{self, Failure, Meter, ModelGateway, PatchGrader, Played};
use crate::proof::{self, MAX_PROOF_BYTES, MAX_TRACE_BYTES, Proof};
use crate::read::Question;
use crate::score::{Examined, Examiner, Mark, Need, Past, Patch, Verdict, conclude};
use crate::{Artifact, Contest, Download, Entrant, Epoch, Evidence, Probed, Slice, Trials};

/// Each may hold a miner's largest files in memory.
const DOWNLOADS_AT_ONCE: usize = 4;

/// A pool that passes a control may only just have recovered, so a spoiled probe runs once more.
const PROBE_TRIES: usize = 2;

/// Gathers an epoch's evidence from the chain and the miners' repositories, and judges it.
pub struct Validator<'a> {
    /// The rules that it judges by.
    pub contest: &'a Contest,
    /// The chain, from which it reads block hashes and commitments.
    pub board: &'a dyn Board,
    /// The service that hosts the miners' repositories.
    pub host: &'a dyn Host,
    /// Where it gets the collateral that is needed to verify hardware quotes.
    pub collateral: Option<&'a collateral::Source>,
    /// The command that tests patches. Without one, a patch that needs testing is an outage.
    pub grader: Option<&'a PatchGrader>,
    /// The means to run probes. Without them, a probe that is due is an outage.
    pub prober: Option<Prober<'a>>,
    /// Where the results of tests and probes are kept, so that none is paid for twice.
    pub cache_dir: Option<PathBuf>,
}

/// What a validator needs to run a miner's artifact on secret tasks.
pub struct Prober<'a> {
    /// The secret tasks of each benchmark.
    pub bank: &'a [Pool],
    /// The sandbox that the artifact runs in.
    pub sandbox: &'a Sandbox,
    /// The client for the models that the artifact calls, at the validator's expense.
    pub gateway: &'a ModelGateway,
}

impl Prober<'_> {
    /// Runs an artifact on secret tasks. It returns nothing if the pool keeps failing this artifact's
    /// own requests.
    ///
    /// An agent can provoke a failed or slow call, so only a failed control request is an outage.
    /// While it `is_patient`, so is one that fails for just the model in question.
    async fn play(
        &self,
        contest: &Contest,
        artifact: &Artifact,
        slice: &Slice<'_>,
        is_patient: bool,
    ) -> Result<Option<Vec<Played>>, Outage> {
        for _ in 0..PROBE_TRIES {
            let meter = Meter::new(contest, self.gateway, slice.tasks().count());
            let played =
                play::run(self.sandbox, artifact, slice, &meter).await.map_err(Outage::of)?;
            let is_spoiled =
                played.iter().any(|each| each.failure.is_some() || each.calls.is_empty());
            let Some((model, _)) = meter.fault().filter(|_| is_spoiled) else {
                return Ok(Some(played));
            };
            let suite = &contest.suite;
            if let Err(fault) = self.gateway.control(suite, &model).await
                && (is_patient || !self.gateway.has_working_model(suite).await)
            {
                return Err(Outage::of(fault));
            }
        }
        Ok(None)
    }
}

impl Validator<'_> {
    /// Gathers the evidence of epoch `number`, and returns it with the verdict.
    ///
    /// It returns `None` if the board no longer knows who took part. Quotes are checked as of `at`.
    ///
    /// While it `is_patient`, any failed download is an outage. After that, a miner whose download
    /// fails while the host works is excused, so that nobody can hold up the rest.
    pub async fn judge(
        &self,
        number: u64,
        at: u64,
        past: &Past,
        is_patient: bool,
        keep: Keep<'_>,
    ) -> Result<Option<(Evidence, Verdict)>, Outage> {
        let contest = self.contest;
        let timing = &self.contest.timing;
        let last = timing.last_block(number).min(self.board.height().await?);
        let Some(miners) = self.board.miners(last).await? else { return Ok(None) };
        let epoch =
            Epoch { number, block_hash: self.board.hash(timing.blocks(number).start).await? };
        let examiner = Examiner::new(contest, &epoch, at);

        let entrants = miners.into_iter().filter_map(|miner| Entrant::of(miner, contest, number));
        let fetch = async |entrant: Entrant| (self.download(&entrant, number).await, entrant);
        let mut downloads = stream::iter(entrants).map(fetch).buffered(DOWNLOADS_AT_ONCE);
        let key = contest.evidence_key();
        let (mut miners, mut examined) = (Vec::new(), Vec::new());
        while let Some((download, entrant)) = downloads.next().await {
            let download = match download {
                Err(outage) if is_patient => {
                    return Err(Outage(format!("the files of {}: {outage}", entrant.hotkey)));
                }
                Err(_) => self.host.control().await.map(|()| None)?,
                Ok(download) => Some(download),
            };
            let download = download.map(|files| files.decrypted(&key));
            examined.push(examiner.examine(&entrant, download.as_ref()));
            let publish = |shelf, content: &Vec<u8>| match shelf {
                Shelf::Evidence => keep(shelf, &key.encrypt(content)),
                _ => keep(shelf, content),
            };
            let kept = download.map(|files| files.try_map(publish));
            miners.push((entrant, kept.transpose()?));
        }

        let mut trials = Trials::default();
        loop {
            match conclude(&examiner, &examined, &trials.clone(), past) {
                Ok(verdict) => {
                    return Ok(Some((
                        Evidence { epoch: epoch.clone(), at, miners, trials },
                        verdict,
                    )));
                }
                Err(Need::Tests(patches)) => {
                    for patch in patches {
                        if let Entry::Vacant(untested) = trials.patches.entry(patch.key()) {
                            untested.insert(self.test(patch).await?);
                        }
                    }
                }
                Err(Need::Probes(due)) => {
                    for miner in due {
                        let key = ids::hash(&[
                            &examiner.nonce,
                            &examiner.measurement,
                            &miner.entrant.commit.text,
                        ]);
                        let probed =
                            self.noted(&key, self.probe(miner, &epoch, is_patient)).await?;
                        trials.probes.insert(miner.entrant.hotkey.clone(), probed);
                    }
                }
            }
        }
    }

    /// It stops at the first file that is lacking, since that decides the miner's reason.
    async fn download(&self, entrant: &Entrant, epoch: u64) -> Result<Download<Vec<u8>>, Outage> {
        let place = Commit::parse(&entrant.commit.text).and_then(|commit| commit.place());
        let Some(place) = place else { return Ok(Download::default()) };
        let mut files = self.artifact(&place).await?;
        if files.weights.found().is_some() {
            files.proof = self
                .host
                .get(&place.repo, None, &proof::proof_path(epoch), MAX_PROOF_BYTES)
                .await?;
        }
        let Some(proof) = files.proof.found() else { return Ok(files) };
        files.trace =
            self.host.get(&place.repo, None, &proof::trace_path(epoch), MAX_TRACE_BYTES).await?;
        if let Some(source) = self.collateral
            && let Some(quote) =
                serde_json::from_slice(proof).ok().and_then(|proof: Proof| proof.quote?.hardware())
        {
            let collateral = source.get(&quote).await.map_err(|error| Outage(error.to_string()))?;
            files.collateral = Lookup::Found(serde_json::to_vec(&collateral).unwrap_or_default());
        }
        Ok(files)
    }

    async fn artifact(&self, place: &ids::Ref) -> Result<Download<Vec<u8>>, Outage> {
        let get = |path, most| self.host.get(&place.repo, Some(&place.revision), path, most);
        let mut files = Download {
            source: get(Artifact::SOURCE, Artifact::MAX_SOURCE_BYTES).await?,
            ..Download::default()
        };
        if files.source.found().is_some() {
            files.weights = get(Artifact::WEIGHTS, Artifact::MAX_WEIGHTS_BYTES).await?;
        }
        Ok(files)
    }

    async fn test(&self, patch: &Patch) -> Result<bool, Outage> {
        let lacking =
            || Outage("a patch needs its tests run, but no command is set to run them".into());
        self.noted(&patch.key(), self.grader.ok_or_else(lacking)?.grade(patch)).await
    }

    /// A fault of the validator's own is an outage, so nobody is seated unprobed.
    async fn probe(
        &self,
        miner: &Examined,
        epoch: &Epoch,
        is_patient: bool,
    ) -> Result<Probed, Outage> {
        let lacking = || {
            Outage(
                "probe_bank_missing: the contract has probes, but this validator has no bank"
                    .into(),
            )
        };
        let (prober, terms) =
            self.prober.as_ref().zip(self.contest.probe.as_ref()).ok_or_else(lacking)?;
        let files = match miner.commit.place() {
            Some(place) => self.artifact(&place).await?,
            None => Download::default(),
        };
        let artifact = match (files.source, files.weights) {
            (Lookup::Found(source), Lookup::Found(weights)) => Some(Artifact { source, weights }),
            _ => None,
        };
        let is_examined = |artifact: &Artifact| {
            miner.artifact == Some(ids::hash(&artifact.hashes().each_ref().map(String::as_str)))
        };
        let Some(artifact) = artifact.filter(is_examined) else {
            return Ok(Probed::Failed("artifact".into()));
        };

        let slice = epoch.probe(prober.bank, terms.tasks);
        let played = prober.play(self.contest, &artifact, &slice, is_patient).await;
        let played = played.map_err(|outage| {
            Outage(format!("in the probe of {}, {outage}", miner.entrant.hotkey))
        })?;
        // Answers that the pool may have spoiled must not get an artifact banned.
        let Some(played) = played else { return Ok(Probed::Failed("pool".into())) };
        if played.iter().all(|each| matches!(each.failure, Some(Failure::Unloaded(_)))) {
            return Ok(Probed::Failed("load".into()));
        }
        let mut right = 0;
        for ((pool, task), played) in slice.tasks().zip(&played) {
            let question = Question::new(task, pool.kind, self.contest.grader());
            right += u32::from(match Mark::of(&question, question.read(&played.answer)) {
                Mark::Graded(is_right) => is_right,
                Mark::Untested(patch) => self.test(&patch).await?,
            });
        }
        Ok(Probed::Answered { right, tasks: played.len() as u32 })
    }

    async fn noted<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        find: impl Future<Output = Result<T, Outage>>,
    ) -> Result<T, Outage> {
        let Some(path) = self.cache_dir.as_ref().map(|folder| folder.join(key)) else {
            return find.await;
        };
        if let Some(known) =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            return Ok(known);
        }
        let found = find.await?;
        durable::write_private(&path, &serde_json::to_vec(&found).unwrap_or_default())
            .map_err(|error| Outage(format!("cannot write {}: {error}", path.display())))?;
        Ok(found)
    }
}
