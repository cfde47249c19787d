//! The bench lane's two roles, and its demo.

pub mod demo;
mod prove;
mod table;
mod verify;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use dethrone_arena::{Arena, Before};

use crate::config::ArenaArgs;
use crate::error::Error;
use crate::setup::bench::OpenBench;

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
    arena: ArenaArgs,
    /// The folder where miners commit and publish [default: the arena's]
    #[arg(long, value_name = "DIR")]
    board: Option<PathBuf>,
    /// In an arena on a chain, your own node [default: the network's public one]
    #[arg(long, value_name = "URL", env = "DETHRONE_NODE", hide_env_values = true)]
    node: Option<String>,
}

pub fn cmd_bench(command: &BenchCommand) -> Result<(), Error> {
    match command {
        BenchCommand::Prove(args) => prove::cmd_prove(args),
        BenchCommand::Verify(args) => verify::cmd_verify(args),
    }
}

impl ContestArgs {
    fn open(&self) -> Result<(Arena, OpenBench, Before), Error> {
        let arena = self.arena.open()?;
        let mut bench = OpenBench::of(&self.arena, &arena, self.board.as_deref())?;
        bench.chain.node = self.node.clone().or(bench.chain.node);
        let before = Before { seating: bench.seating, ..arena.before()? };
        if self.board.is_none() && self.arena.root.join(dethrone_arena::CONFIG).exists() {
            bench.begin(&before)?;
        } else if !bench.chain.entries && !bench.board.is_dir() {
            return Err(Error::in_file(
                &bench.board,
                "there is no board here. Give --board the operator's board folder",
            ));
        }
        Ok((arena, bench, before))
    }
}
