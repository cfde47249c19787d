use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_chain::subnet::{Access, Network, REVEAL_BLOCKS};
use dethrone_command::outside::HubSettings;
use dethrone_command::{Error, Hosted, input, runtime, terminal};
use dethrone_subnet::EntryCommitment;

use crate::intake::list_hosted;

/// The arena has limits of its own.
const MAX_MIB: u64 = 1 << 20;

/// Enter a competition on a subnet, by committing an entry with your hotkey
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone commit me/agent@main --network test --netuid 1 --hotkey-file ~/.bittensor/wallets/me/hotkeys/default"
)]
pub struct CommitArgs {
    /// A model on the Hub, as OWNER/NAME@REVISION, which should be private until the reveal; or a commitment that a lane's own command printed
    what: String,
    /// finney, test or local
    #[arg(long, value_parser = input::word::<Network>)]
    network: Network,
    #[arg(long, value_name = "N")]
    netuid: u16,
    /// Your own node [default: the network's public one]
    #[arg(long, value_name = "URL", env = "DETHRONE_NODE", hide_env_values = true)]
    node: Option<String>,
    /// A wallet's hotkey file. If it is encrypted, its password comes from HOTKEY_PASSWORD
    #[arg(long, value_name = "FILE")]
    hotkey_file: PathBuf,
    /// Reveal it after this many blocks, which take 12 s each on finney
    #[arg(long, value_name = "N", default_value_t = REVEAL_BLOCKS, value_parser = clap::value_parser!(u64).range(5..=1_000_000))]
    blocks: u64,
    /// Commit it in the clear, with no timelock
    #[arg(long, conflicts_with = "blocks")]
    plain: bool,
    /// Go on even if that destroys a timelocked commitment that is not revealed yet
    #[arg(long)]
    replace: bool,
    /// Print the commitment, and send nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn cmd_commit(args: &CommitArgs) -> Result<(), Error> {
    let hotkey = Some((&*args.hotkey_file, dethrone_command::outside::hotkey_password()));
    let subnet =
        Access { network: args.network, netuid: args.netuid, node: args.node.as_deref(), hotkey }
            .open()?;
    runtime::until_interrupted(async {
        let text = match Hosted::named_by(Path::new(&args.what)) {
            _ if args.what.contains('|') => args.what.trim().into(),
            Some(hosted) => {
                let (place, files) =
                    list_hosted(&hosted, &*HubSettings::default().open(None)?, MAX_MIB).await?;
                EntryCommitment::text(&subnet.hotkey().unwrap_or_default(), &place, &files)
            }
            None => {
                return Err(Error::input(
                    "give a model on the Hub, as OWNER/NAME@REVISION, or a commitment that a lane's own command printed",
                ));
            }
        };
        if !args.dry_run {
            subnet.commit(&text, (!args.plain).then_some(args.blocks), args.replace).await?;
            let when = if args.plain {
                "now".into()
            } else {
                format!("once it is revealed, in {} blocks", args.blocks)
            };
            terminal::note(&format!(
                "The chain holds the commitment. Make its repository public {when}."
            ));
        }
        terminal::print(&format!("{text}\n"))
    })
}
