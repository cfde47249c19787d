//! A bench contest, with what this machine adds to it: its board, its pool and its graders.

use std::path::{Path, PathBuf};

use dethrone_arena::{Arena, Before, CONFIG, LEDGER};
use dethrone_attest::collateral;
use dethrone_bench::benchmark::Pool;
use dethrone_bench::play::{Outlet, PatchGrader, Simulated};
use dethrone_bench::{Artifact, Contest, Prober, Validator};
use dethrone_bundle::Bundle;
use dethrone_chain::{Board, FolderBoard, FolderHost, Host, Local};
use dethrone_ledger::{Shelf, Store};
use dethrone_rules::seats::Seating;
use dethrone_sandbox::{Confinement, Sandbox};

use super::keys;
use super::rooms::TrustArgs;
use crate::config::outside::{ChainSettings, HubSettings};
use crate::config::{ArenaArgs, Setup};
use crate::error::Error;
use crate::input;

pub const BOARD: &str = "board";

pub struct OpenBench {
    pub contest: Contest,
    pub seating: Seating,
    /// Secret tasks, for probes.
    pub bank: Vec<Pool>,
    pub grader: Option<PatchGrader>,
    pub board: PathBuf,
    pub collateral: TrustArgs,
    pub chain: ChainSettings,
    pub hub: HubSettings,
}

/// Where miners commit and publish.
pub struct Venue {
    pub board: Box<dyn Board>,
    pub host: Box<dyn Host>,
    /// The board again, if it is a folder, whose epochs only the operator opens.
    pub local: Option<FolderBoard>,
}

/// The pool, and the server behind it if that is simulated.
pub struct OpenPool {
    pub outlet: Outlet,
    _simulated: Option<Simulated>,
}

/// All that a validator needs, once it is started.
pub struct Equipped<'a> {
    pub bench: &'a OpenBench,
    pub venue: Venue,
    collateral: Option<collateral::Source>,
    probing: Option<(Sandbox, OpenPool)>,
}

impl OpenBench {
    /// From the arena's settings, which `run` will publish. A miner has only a copy of the ledger.
    pub fn of(args: &ArenaArgs, arena: &Arena, board: Option<&Path>) -> Result<Self, Error> {
        let other_lane = || {
            Error::in_file(
                &args.root,
                "this is not a bench arena. Make one with `dethrone init --lane bench`",
            )
        };
        let mut bench = if args.root.join(CONFIG).exists() {
            let Setup::Bench(bench) = args.config()?.setup else { return Err(other_lane()) };
            *bench
        } else {
            let contract = arena.status()?.contract.ok_or_else(other_lane)?;
            let seating = contract.seats.ok_or_else(other_lane)?;
            let materials = Store::at(args.root.join(LEDGER))
                .get(Shelf::Materials, &contract.materials_sha256)?;
            Self {
                contest: Contest::from_materials(&materials).map_err(Error::Input)?,
                seating,
                bank: Vec::new(),
                grader: None,
                board: args.root.join(BOARD),
                collateral: TrustArgs::default(),
                chain: ChainSettings::of(contract.subnet),
                hub: HubSettings::default(),
            }
        };
        bench.board = board.map_or(bench.board, Into::into);
        Ok(bench)
    }

    /// Opens the first epoch of a board that has yet to have one.
    pub fn begin(&self, before: &Before) -> Result<(), Error> {
        let timing = &self.contest.timing;
        match &before.last {
            Some(last) if timing.blocks(last.epoch).start != last.beacon.block => {
                Err(Error::Input(
                    "epoch_blocks cannot change once an epoch is settled. Restore it".into(),
                ))
            }
            None if !self.chain.entries => {
                Ok(FolderBoard(self.board.clone()).open(timing.blocks(0), &Local::hash()?)?)
            }
            _ => Ok(()),
        }
    }

    /// `cache` is a folder for downloads.
    pub fn venue(&self, signs: bool, cache: Option<PathBuf>) -> Result<Venue, Error> {
        let board = || FolderBoard(self.board.clone());
        Ok(match self.chain.entries {
            true => {
                Venue { board: self.chain.subnet(signs)?, host: self.hub.open(cache)?, local: None }
            }
            false => Venue {
                board: Box::new(board()),
                host: Box::new(FolderHost(self.board.clone())),
                local: Some(board()),
            },
        })
    }

    pub async fn pool(&self) -> Result<OpenPool, Error> {
        let suite = &self.contest.suite;
        if let Some(url) = suite.url().map_err(Error::Input)? {
            return Ok(OpenPool { outlet: Outlet::new(url, keys::for_pool()?)?, _simulated: None });
        }
        let simulated = Simulated::start([&suite.benchmarks[..], &self.bank].concat()).await?;
        Ok(OpenPool {
            outlet: Outlet::new(simulated.url.clone(), None)?,
            _simulated: Some(simulated),
        })
    }

    /// Collateral and downloads are kept in `workspace`.
    pub async fn equip(&self, workspace: Option<&Path>) -> Result<Equipped<'_>, Error> {
        for fault in (!self.chain.entries)
            .then(|| FolderBoard(self.board.clone()).damaged())
            .into_iter()
            .flatten()
        {
            crate::terminal::note(&format!(
                "warning: {fault}. That miner has no commit until it proves again"
            ));
        }
        let has_images = !self.contest.trust.images.is_empty();
        let probing = match self.contest.probe {
            Some(_) if self.bank.is_empty() => {
                return Err(Error::Input(format!(
                    "probe_bank_missing: the contract has probes, and only its {CONFIG} names the bank"
                )));
            }
            Some(_) => Some((Sandbox::open(Confinement::Confined)?, self.pool().await?)),
            None => None,
        };
        let cache = |name| workspace.map(|folder| folder.join(name));
        let collateral = has_images
            .then(|| self.collateral.collateral_source(cache("collateral")))
            .transpose()?;
        Ok(Equipped {
            bench: self,
            venue: self.venue(false, cache("downloads"))?,
            collateral,
            probing,
        })
    }
}

impl Equipped<'_> {
    pub fn validator(&self, notebook: Option<PathBuf>) -> Validator<'_> {
        let OpenBench { contest, bank, grader, .. } = self.bench;
        Validator {
            contest,
            board: &*self.venue.board,
            host: &*self.venue.host,
            collateral: self.collateral.as_ref(),
            grader: grader.as_ref(),
            prober: self.probing.as_ref().map(|(sandbox, pool)| Prober {
                bank,
                sandbox,
                outlet: &pool.outlet,
            }),
            notebook,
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
