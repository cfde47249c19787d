//! A bench contest, with what this machine adds to it: its board, its pool and its graders.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use dethrone_attest::collateral;
use dethrone_bundle::Bundle;
use dethrone_chain::{BLOCK_SECONDS, Board, FolderBoard, FolderHost, Host, Local};
use dethrone_command::outside::{ChainSettings, HubSettings};
use dethrone_command::{CollateralArgs, input};
use dethrone_lane::{ArenaFolder, EpochContest, EpochLane, Error, Preflight, PreviousEpoch, Terms};
use dethrone_ledger::{Shelf, Store};
use dethrone_rules::ids::Sha256;
use dethrone_rules::seats::Seating;
use dethrone_sandbox::{Confinement, Sandbox};

use super::epochs::EpochSettler;
use crate::benchmark::{Kind, Pool};
use crate::play::{ModelGateway, PatchGrader, PoolFault, Simulated};
use crate::{Artifact, Contest, NAME, Prober, Validator};

pub const BOARD: &str = "board";

pub struct BenchContest {
    pub contest: Contest,
    pub seating: Seating,
    /// Secret tasks, for probes.
    pub bank: Vec<Pool>,
    pub grader: Option<PatchGrader>,
    pub board: PathBuf,
    pub collateral: CollateralArgs,
    pub folder: ArenaFolder,
    pub chain: ChainSettings,
    pub hub: HubSettings,
}

/// Where miners commit and publish.
pub struct Backend {
    pub board: Box<dyn Board>,
    pub host: Box<dyn Host>,
    /// The board again, if it is a folder, whose epochs only the operator opens.
    pub local: Option<FolderBoard>,
}

/// The pool, and the server behind it if that is simulated.
pub struct OpenPool {
    pub gateway: ModelGateway,
    _simulated: Option<Simulated>,
}

/// All that a validator needs, once it is started.
pub struct ValidatorDeps<'a> {
    pub bench: &'a BenchContest,
    pub backend: Backend,
    collateral: Option<collateral::Source>,
    probing: Option<(Sandbox, OpenPool)>,
}

impl BenchContest {
    /// The contest as a miner has it, who has only a copy of the ledger.
    pub fn published(
        folder: &ArenaFolder,
        materials: &Sha256,
        seating: Seating,
        chain: ChainSettings,
    ) -> Result<Self, Error> {
        let materials = Store::at(folder.ledger()).get(Shelf::Materials, materials)?;
        Ok(Self {
            contest: Contest::from_materials(&materials).map_err(Error::input)?,
            seating,
            folder: folder.clone(),
            bank: Vec::new(),
            grader: None,
            board: folder.root().join(BOARD),
            collateral: CollateralArgs::default(),
            chain,
            hub: HubSettings::default(),
        })
    }

    /// `cache` is a folder for downloads.
    pub fn backend(&self, signs: bool, cache: Option<PathBuf>) -> Result<Backend, Error> {
        let board = || FolderBoard(self.board.clone());
        Ok(match self.chain.entries {
            true => Backend {
                board: self.chain.subnet(signs)?,
                host: self.hub.open(cache)?,
                local: None,
            },
            false => Backend {
                board: Box::new(board()),
                host: Box::new(FolderHost(self.board.clone())),
                local: Some(board()),
            },
        })
    }

    pub async fn pool(&self) -> Result<OpenPool, Error> {
        let suite = &self.contest.suite;
        if let Some(url) = suite.url().map_err(Error::input)? {
            return Ok(OpenPool {
                gateway: ModelGateway::new(url, input::key("POOL_API_KEY")?)?,
                _simulated: None,
            });
        }
        let simulated = Simulated::start([&suite.benchmarks[..], &self.bank].concat()).await?;
        Ok(OpenPool {
            gateway: ModelGateway::new(simulated.url.clone(), None)?,
            _simulated: Some(simulated),
        })
    }

    /// Collateral and downloads are kept in `workspace`.
    pub async fn open_deps(&self, workspace: Option<&Path>) -> Result<ValidatorDeps<'_>, Error> {
        for fault in (!self.chain.entries)
            .then(|| FolderBoard(self.board.clone()).damaged())
            .into_iter()
            .flatten()
        {
            dethrone_command::terminal::note(&format!(
                "warning: {fault}. That miner has no commit until it proves again"
            ));
        }
        let has_images = !self.contest.trust.images.is_empty();
        let probing = match self.contest.probe {
            Some(_) if self.bank.is_empty() => {
                return Err(Error::input(format!(
                    "probe_bank_missing: the contract has probes, and only its {} names the bank",
                    ArenaFolder::SETTINGS
                )));
            }
            Some(_) => Some((Sandbox::open(Confinement::Confined)?, self.pool().await?)),
            None => None,
        };
        let cache = |name| workspace.map(|folder| folder.join(name));
        let collateral =
            has_images.then(|| self.collateral.source(cache("collateral"))).transpose()?;
        Ok(ValidatorDeps {
            bench: self,
            backend: self.backend(false, cache("downloads"))?,
            collateral,
            probing,
        })
    }
}

#[async_trait(?Send)]
impl EpochContest for BenchContest {
    fn terms(&self) -> Terms {
        let contest = &self.contest;
        Terms {
            lane: NAME,
            labels: contest.labels(),
            policy_hash: contest.suite.measurement(),
            materials: contest.materials(),
        }
    }

    fn seating(&self) -> Seating {
        self.seating
    }

    fn begin(&self, previous: &PreviousEpoch) -> Result<(), Error> {
        let timing = &self.contest.timing;
        match &previous.last {
            Some(last) if timing.blocks(last.epoch).start != last.beacon.block => {
                Err(Error::input("epoch_blocks cannot change once an epoch is settled. Restore it"))
            }
            None if !self.chain.entries => {
                Ok(FolderBoard(self.board.clone()).open(timing.blocks(0), &Local::hash()?)?)
            }
            _ => Ok(()),
        }
    }

    async fn settler<'a>(&'a self, drain: bool) -> Result<Box<dyn EpochLane + 'a>, Error> {
        let workspace = self.folder.workspace()?;
        let deps = self.open_deps(Some(&workspace)).await?;
        Ok(Box::new(EpochSettler {
            deps,
            cache_root: workspace.join("epochs"),
            closes: drain.into(),
        }))
    }

    fn max_entry_mib(&self) -> u64 {
        super::upload::MAX_UPLOAD_MIB
    }

    fn board(&self) -> Result<Option<Vec<u8>>, Error> {
        let view =
            (!self.chain.entries).then(|| FolderBoard(self.board.clone()).view()).transpose()?;
        view.map(|view| serde_json::to_vec(&view).map_err(Error::bug)).transpose()
    }

    fn has_entrant(&self, entrant: &str) -> Result<bool, Error> {
        Ok(FolderBoard(self.board.clone()).has(entrant)?)
    }

    async fn receive(&self, entrant: &str, files: &Path) -> Result<Result<(), String>, Error> {
        self.take_upload(entrant, files).await
    }

    async fn preflight(
        &self,
        previous: &PreviousEpoch,
        findings: &mut Preflight,
    ) -> Result<(), Error> {
        if let Some(seconds) = self.short_block_seconds().await {
            findings.warn(format!(
                "this chain's blocks take {seconds} s, but a miner's time was checked for blocks of {BLOCK_SECONDS} s. \
                 Raise epoch_blocks and grace_blocks to match"
            ));
        }
        findings.passed(self.try_backend(previous).await)?;
        self.try_pool(findings).await
    }
}

impl BenchContest {
    /// How long its chain's blocks take, if that is less than the usual time. A node that is down is reported elsewhere.
    async fn short_block_seconds(&self) -> Option<f64> {
        let subnet = self.chain.entries.then(|| self.chain.subnet(false))?.ok()?;
        Some(subnet.conditions().await.ok()?.block_time.as_secs_f64())
            .filter(|seconds| *seconds < BLOCK_SECONDS as f64)
    }

    /// Reaches the board and the host, and whatever else an epoch may need.
    async fn try_backend(&self, previous: &PreviousEpoch) -> Result<(), Error> {
        self.begin(previous)?;
        let backend = self.open_deps(None).await?.backend;
        backend.board.height().await?;
        backend.host.control().await?;
        let patches = self.contest.suite.benchmarks.iter().find(|pool| pool.kind == Kind::Patch);
        match self.grader.as_ref().zip(patches.and_then(|pool| pool.tasks.first())) {
            Some((grader, task)) => Ok(grader.control(&task.id).await?),
            None => Ok(()),
        }
    }

    /// Sends one small request to each model of the pool, and sees that its cost is known.
    async fn try_pool(&self, findings: &mut Preflight) -> Result<(), Error> {
        let pool = self.pool().await?;
        let suite = &self.contest.suite;
        // Only probes need the operator to have a key.
        let needs_key = self.contest.probe.is_some();
        for model in &suite.models {
            match pool.gateway.control(suite, model).await {
                Ok(()) => {}
                Err(
                    fault @ (PoolFault::Unpriced(_)
                    | PoolFault::Unmetered(_)
                    | PoolFault::Setting(_)),
                ) => findings.error(fault.to_string()),
                Err(fault) if needs_key => {
                    return Err(Error::input(format!(
                        "probes cannot run: {fault}. Check POOL_API_KEY"
                    )));
                }
                Err(fault) => {
                    findings.warn(format!(
                        "the pool's models and prices were not tried: {fault}. Check POOL_API_KEY"
                    ));
                    break;
                }
            }
        }
        Ok(())
    }
}

impl ValidatorDeps<'_> {
    pub fn validator(&self, cache_dir: Option<PathBuf>) -> Validator<'_> {
        let BenchContest { contest, bank, grader, .. } = self.bench;
        Validator {
            contest,
            board: &*self.backend.board,
            host: &*self.backend.host,
            collateral: self.collateral.as_ref(),
            grader: grader.as_ref(),
            prober: self.probing.as_ref().map(|(sandbox, pool)| Prober {
                bank,
                sandbox,
                gateway: &pool.gateway,
            }),
            cache_dir,
        }
    }
}

/// An agent's folder, and its model id. It may have no weights.
pub fn read_agent(folder: &Path) -> Result<(Artifact, String), Error> {
    let [source, weights, model_id] =
        [Artifact::SOURCE, Artifact::WEIGHTS, Artifact::MODEL_ID].map(|name| folder.join(name));
    let artifact = Artifact {
        source: input::read_bytes(&source, 1)?,
        weights: if weights.exists() {
            input::read_bytes(&weights, Artifact::MAX_WEIGHTS_BYTES >> 20)?
        } else {
            Vec::new()
        },
    };
    if artifact.source.len() as u64 > Artifact::MAX_SOURCE_BYTES {
        return Err(Error::in_file(
            &source,
            format!("it is over the limit of {} KiB", Artifact::MAX_SOURCE_BYTES >> 10),
        ));
    }
    let model_id = if model_id.exists() { input::read_text(&model_id, 1)? } else { "agent".into() };
    Ok((artifact, model_id.trim().chars().take(200).collect()))
}

pub fn artifact_of(bundle: &Bundle) -> Artifact {
    let file = |name| bundle.get(name).unwrap_or_default().into();
    Artifact { source: file(Artifact::SOURCE), weights: file(Artifact::WEIGHTS) }
}
