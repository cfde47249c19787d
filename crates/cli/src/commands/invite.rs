use clap::Args;
use dethrone_arena::Arena;
use dethrone_command::{ArenaArgs, Error, random_hex, terminal};
use dethrone_inbox::Inbox;
use dethrone_protocol::Registration;

const CODE_BYTES: usize = 12;

/// Print an invitation, with which one entrant can take a new name
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone invite --arena my-arena")]
pub struct InviteArgs {
    /// How many to print, one on each line
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    count: u32,

    #[command(flatten)]
    arena: ArenaArgs,
}

pub fn cmd_invite(args: &InviteArgs) -> Result<(), Error> {
    let arena = Arena::open(&args.arena.root)?;
    let inbox = Inbox::of(arena.folder());
    for _ in 0..args.count {
        let code = random_hex(CODE_BYTES)?;
        inbox.invite(&code).map_err(|error| Error::in_file(&arena.folder().inbox(), error))?;
        terminal::print(&format!("{code}\n"))?;
    }
    let terms = arena.state()?.contract.and_then(|contract| contract.inbox);
    if terms.is_none_or(|terms| terms.registration == Registration::Closed) {
        terminal::note(
            "note: the contract takes no new names. Set `registration` under [inbox], and start `dethrone run` again",
        );
    }
    Ok(())
}
