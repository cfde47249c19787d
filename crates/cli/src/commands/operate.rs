//! Decisions about one entry, champion or name. Each is a record in the ledger.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use dethrone_arena::Arena;
use dethrone_command::{AnyArenaArgs, ArenaArgs, ArenaPlace, Error, terminal};
use dethrone_inbox::{Inbox, Outcome};
use dethrone_protocol::check_entrant;

use crate::command_line::Context;
use crate::config::Config;
use crate::{remote, uploads};

const NO_REASON: &str = "no reason was given";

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

        /// With --arena URL, whose it is [default: the name that you last used there]
        #[arg(long, value_name = "NAME")]
        entrant: Option<String>,

        #[command(flatten)]
        arena: AnyArenaArgs,
    },
    /// Take an entry out of the queue
    #[command(after_help = "Example: dethrone withdraw alder --reason 'asked to'")]
    Withdraw {
        /// With --arena URL, it can be left out [default: the name that you last used there]
        entrant: Option<String>,

        /// It is published
        #[arg(long, default_value = NO_REASON)]
        reason: String,

        #[command(flatten)]
        arena: AnyArenaArgs,
    },

    /// Give a name to another key, as when its entrant has lost theirs. It also lifts a ban
    #[command(
        after_help = "Example: dethrone rebind alder dethrone/0123456789abcdef+1a2b3c4d+AbCd --reason 'lost key'"
    )]
    Rebind {
        entrant: String,

        /// The entrant's public key, which a refused `submit` prints
        key: String,

        #[command(flatten)]
        why: Why,
    },

    /// Bar a name and its key from entering, and withdraw its open entry
    #[command(after_help = "Example: dethrone ban alder --reason 'entered copied work'")]
    Ban {
        entrant: String,

        #[command(flatten)]
        why: Why,
    },
    /// Replace the signing key, by a record that auditors follow from the key that they know
    #[command(after_help = "Example: dethrone rotate-key --arena my-arena")]
    RotateKey(ArenaArgs),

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
    #[arg(long, default_value = NO_REASON)]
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
        OperateCommand::Withdraw { entrant, reason, arena } => {
            let ArenaPlace::Folder(root) = &arena.place else {
                return remote::withdraw(arena, entrant.as_deref(), reason);
            };
            let entrant = entrant
                .as_ref()
                .ok_or_else(|| Error::input("give the entrant whose entry is withdrawn"))?;
            let arena = Arena::open(root)?;
            if refuse_upload(&arena, entrant, reason)? && arena.state()?.entry_of(entrant).is_none()
            {
                return Ok(());
            }
            arena.withdraw(entrant, reason, None)
        }
        OperateCommand::Rebind { entrant, key, why } => {
            check_entrant(entrant).map_err(Error::input)?;
            Arena::open(&why.arena.root)?.rebind(entrant, &key.parse()?, &why.reason)
        }
        OperateCommand::Ban { entrant, why } => {
            check_entrant(entrant).map_err(Error::input)?;
            Arena::open(&why.arena.root)?.ban(entrant, &why.reason)
        }
        OperateCommand::Reseal { bundle, proof, skip_seal_check, entrant, arena } => {
            let ArenaPlace::Folder(root) = &arena.place else {
                return remote::reseal(arena, entrant.as_deref(), bundle);
            };
            let config =
                (!skip_seal_check).then(|| Config::read(context.lanes, root)).transpose()?;
            return uploads::reseal(&Arena::open(root)?, config.as_ref(), bundle, proof.clone())?
                .map_err(|reason| Error::in_file(bundle, reason));
        }
        OperateCommand::Ship { digest, reviewer, arena } => {
            check_entrant(reviewer)
                .map_err(|rule| Error::input(format!("--reviewer: as {rule}")))?;
            Arena::open(&arena.root)?.ship(&digest.trim().to_lowercase(), reviewer)
        }
        OperateCommand::RotateKey(arena) => Arena::open(&arena.root)?.rotate_key().map(drop),
        OperateCommand::Vacate(why) => Arena::open(&why.arena.root)?.vacate(&why.reason),
        OperateCommand::Retire { champion, why } => {
            Arena::open(&why.arena.root)?.retire(champion, &why.reason)
        }
    }?)
}

/// Refuses the upload of `entrant` that waits in the inbox, and says whether there was one.
fn refuse_upload(arena: &Arena, entrant: &str, reason: &str) -> Result<bool, Error> {
    let inbox = Inbox::of(arena.folder());
    if check_entrant(entrant).is_err() || inbox.waiting(entrant)?.is_none() {
        return Ok(false);
    }
    let held = inbox.hold(entrant)?.ok_or_else(|| {
        Error::host(format!("`run` is trying the upload of {entrant}. Try again shortly"))
    })?;
    held.answer(Outcome::Refused(format!("the operator refused it: {reason}")))?;
    terminal::print(&format!("The upload of {entrant} is refused.\n")).map(|()| true)
}
