//! The bench lane's two roles, and its demo.

pub mod demo;
pub mod prove;
mod reign;
pub mod table;
mod verify;

use std::any::Any;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use dethrone_command::{AnyArenaArgs, ArenaPlace, Error};
use dethrone_lane::{
    AnyContest, ArenaFolder, ArenaView, Arenas, EpochContest, PreviousEpoch, RemoteArena,
};

use crate::plugin::contest::BenchContest;
use crate::plugin::gpqa::GpqaArgs;

#[derive(Debug, Subcommand)]
pub enum Commands {
    #[command(subcommand)]
    Bench(Box<BenchCommand>),
    #[command(subcommand, hide = true)]
    Reign(reign::ReignCommand),
}

/// Prove an agent's results on the owner's benchmarks, or check everyone's proofs
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone bench prove my-agent --hotkey alder --arena my-arena")]
pub enum BenchCommand {
    Prove(prove::ProveArgs),
    Verify(verify::VerifyArgs),
}

#[derive(Debug, Args)]
struct ContestArgs {
    #[command(flatten)]
    arena: AnyArenaArgs,
    /// The folder where miners commit and publish [default: the arena's]
    #[arg(long, value_name = "DIR")]
    board: Option<PathBuf>,
    /// In an arena on a chain, your own node [default: the network's public one]
    #[arg(long, value_name = "URL", env = "DETHRONE_NODE", hide_env_values = true)]
    node: Option<String>,
    #[command(flatten)]
    gpqa: GpqaArgs,
}

impl Commands {
    pub fn run(&self, arenas: &dyn Arenas) -> Result<(), Error> {
        match self {
            Self::Bench(command) => match &**command {
                BenchCommand::Prove(args) => prove::cmd_prove(args, arenas),
                BenchCommand::Verify(args) => verify::cmd_verify(args, arenas),
            },
            Self::Reign(command) => reign::cmd_reign(command),
        }
    }
}

impl ContestArgs {
    /// The contest of an arena in a folder, with what its ledger says. The operator's settings, which `run` will
    /// publish, come before the ledger's.
    fn open(
        &self,
        arenas: &dyn Arenas,
    ) -> Result<(BenchContest, PreviousEpoch, Vec<String>), Error> {
        let ArenaPlace::Folder(root) = &self.arena.place else {
            return Err(Error::input(
                "this needs the arena's folder. For your own standing: dethrone explain --arena URL",
            ));
        };
        let folder = ArenaFolder::at(root);
        let mut view = arenas.read(&folder)?;
        let closed_names = std::mem::take(&mut view.closed_names);
        let is_operator = view.contest.is_some();
        let (mut bench, previous) = open_view(&folder, view, &self.gpqa)?;
        bench.board = self.board.clone().unwrap_or(bench.board);
        bench.chain.node = self.node.clone().or(bench.chain.node);
        if self.board.is_none() && is_operator {
            bench.begin(&previous)?;
        } else if !bench.chain.entries && !bench.board.is_dir() {
            return Err(Error::in_file(
                &bench.board,
                "there is no board here. Give --board the operator's board folder",
            ));
        }
        Ok((bench, previous, closed_names))
    }
}

/// The contest of an arena on another machine. Its board is a folder of the miner's own, which keeps the proofs.
fn open_remote(arena: &dyn RemoteArena, gpqa: &GpqaArgs) -> Result<BenchContest, Error> {
    let (bench, _) = open_view(arena.copy(), arena.view(), gpqa)?;
    Ok(BenchContest { board: arena.own_folder()?, ..bench })
}

fn open_view(
    folder: &ArenaFolder,
    view: ArenaView,
    gpqa: &GpqaArgs,
) -> Result<(BenchContest, PreviousEpoch), Error> {
    let other_lane = || {
        Error::in_file(
            folder.root(),
            "this is not a bench arena. Make one with `dethrone init --lane bench`",
        )
    };
    let (previous, materials) = view.previous.zip(view.materials_sha256).ok_or_else(other_lane)?;
    let mut bench = match view.contest {
        Some(AnyContest::Epochs(contest)) => {
            *(contest as Box<dyn Any>).downcast().map_err(|_| other_lane())?
        }
        Some(AnyContest::Duels(_)) => return Err(other_lane()),
        None => BenchContest::published(folder, &materials, previous.seating, view.chain)?,
    };
    gpqa.restore(&mut bench.contest)?;
    if bench.contest.lacking().is_some() {
        return Err(Error::input(
            "this contest has GPQA, whose questions may not be posted. Give your own copy with --gpqa",
        ));
    }
    let previous = PreviousEpoch { seating: bench.seating, ..previous };
    Ok((bench, previous))
}
