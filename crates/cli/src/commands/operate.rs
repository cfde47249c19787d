//! The operator's decisions about one entry or champion. Each is a record in the ledger.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use dethrone_arena::Arena;
use dethrone_bundle::{Folder, SEAL};
use dethrone_command::{ArenaArgs, Error};
use dethrone_protocol::check_entrant;

use crate::command_line::Context;
use crate::config::Config;

#[derive(Debug, Subcommand)]
pub enum OperateCommand {
    /// Let an entry that is held for review play
    #[command(after_help = "Example: dethrone approve alder")]
    Approve {
        entrant: String,
        #[command(flatten)]
        arena: ArenaArgs,
    },
    /// Put a parked entry back in the queue, with its deal and finished jobs
    #[command(after_help = "Example: dethrone resume")]
    Resume {
        /// [default: every parked entry]
        entrant: Option<String>,
        #[command(flatten)]
        arena: ArenaArgs,
    },
    /// Give a champion or an open entry a new seal, after the rooms' key has changed
    #[command(after_help = "Example: dethrone reseal my-agent --proof $PROOF")]
    Reseal {
        /// The entry's unchanged folder, with its new seal
        bundle: PathBuf,
        /// What `seal --owner-key` printed. It is needed if the entry was submitted with --owner
        #[arg(long)]
        proof: Option<String>,
        /// Do not ask a room whether it can open the seal
        #[arg(long)]
        skip_seal_check: bool,
        #[command(flatten)]
        arena: ArenaArgs,
    },
    /// Take an entry out of the queue
    #[command(after_help = "Example: dethrone withdraw alder --reason 'asked to'")]
    Withdraw {
        entrant: String,
        #[command(flatten)]
        why: Why,
    },
    /// Record that you have read a champion, and take it into your product
    #[command(
        after_help = "Example: dethrone ship \"$(dethrone digest my-entry)\" --reviewer alder"
    )]
    Ship {
        /// Of the very file that you read, in full
        digest: String,
        /// Who read it. It is published
        #[arg(long, value_name = "NAME")]
        reviewer: String,
        #[command(flatten)]
        arena: ArenaArgs,
    },
    /// Unseat the King. The newest earlier champion takes the throne
    #[command(after_help = "Example: dethrone vacate --reason 'its keys were revoked'")]
    Vacate(Why),
    /// End a past champion's share. Those behind it move up
    #[command(after_help = "Example: dethrone retire alder --reason 'left the subnet'")]
    Retire {
        /// Its entrant, or its key
        champion: String,
        #[command(flatten)]
        why: Why,
    },
}

#[derive(Debug, Args)]
pub struct Why {
    /// It is published
    #[arg(long, default_value = "no reason was given")]
    reason: String,
    #[command(flatten)]
    arena: ArenaArgs,
}

pub fn cmd_operate(command: &OperateCommand, context: Context) -> Result<(), Error> {
    Ok(match command {
        OperateCommand::Approve { entrant, arena } => Arena::open(&arena.root)?.approve(entrant),
        OperateCommand::Resume { entrant, arena } => {
            Arena::open(&arena.root)?.resume(entrant.as_deref())
        }
        OperateCommand::Withdraw { entrant, why } => {
            Arena::open(&why.arena.root)?.withdraw(entrant, &why.reason)
        }
        OperateCommand::Reseal { bundle, proof, skip_seal_check, arena } => {
            let (files, seal) = Folder::to_seal(bundle)?;
            let seal = seal
                .filter(|seal| hex::decode(seal.trim_ascii()).is_ok_and(|bytes| !bytes.is_empty()));
            let seal = seal.ok_or_else(|| {
                Error::in_file(
                    &bundle.join(SEAL),
                    "it is missing, or not hex. Run `dethrone seal` first",
                )
            })?;
            if !skip_seal_check
                && let Some(reason) =
                    Config::read(context.lanes, &arena.root)?.try_seal(&files, &seal)?
            {
                return Err(Error::in_file(bundle, reason));
            }
            Arena::open(&arena.root)?.reseal(&files.digest(), &seal, proof.clone())
        }
        OperateCommand::Ship { digest, reviewer, arena } => {
            check_entrant(reviewer)
                .map_err(|rule| Error::input(format!("--reviewer: as {rule}")))?;
            Arena::open(&arena.root)?.ship(&digest.trim().to_lowercase(), reviewer)
        }
        OperateCommand::Vacate(why) => Arena::open(&why.arena.root)?.vacate(&why.reason),
        OperateCommand::Retire { champion, why } => {
            Arena::open(&why.arena.root)?.retire(champion, &why.reason)
        }
    }?)
}
