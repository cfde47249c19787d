use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_arena::Arena;
use dethrone_chain::address;
use dethrone_chain::hub::{self, DownloadFolder, Repo};
use dethrone_command::{AnyArenaArgs, ArenaPlace, Error, Hosted, runtime};
use dethrone_protocol::{Origin, Sender, check_entrant};

use crate::command_line::Context;
use crate::config::Config;
use crate::intake::{self, Applicant};
use crate::remote::{self, Sending};
use crate::submission::Submitted;

/// Screen an entry, try it briefly, freeze its bytes and queue it. Exits with 1 if it is not taken
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone submit my-agent --entrant alder --arena my-arena")]
pub struct SubmitArgs {
    /// The entry's folder; in some lanes one file; or a model on the Hub, as OWNER/NAME@REVISION
    bundle: PathBuf,
    /// Whose it is: letters, digits, `.`, `_` and `-`
    #[arg(long, value_name = "NAME")]
    entrant: String,
    /// It is your own baseline: it can hold the throne, but is never paid
    #[arg(long)]
    baseline: bool,
    /// The public key that `seal --owner-key` printed. Only its holder can then reseal the entry
    #[arg(long, value_name = "KEY")]
    owner: Option<String>,
    /// Do not ask a room whether it can open the seal. One that it cannot scores zero
    #[arg(long)]
    skip_seal_check: bool,
    #[command(flatten)]
    arena: AnyArenaArgs,

    /// With --arena URL, the invitation that the operator gave you for a new name
    #[arg(long, value_name = "CODE")]
    invite: Option<String>,

    /// With --arena URL, follow the entry to its verdict
    #[arg(long)]
    wait: bool,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_submit(args: &SubmitArgs, context: Context) -> Result<(), Error> {
    check_entrant(&args.entrant).map_err(|rule| Error::input(format!("--entrant: {rule}")))?;
    address::check_if_meant(&args.entrant)
        .map_err(|error| Error::input(format!("--entrant: {error}")))?;
    let SubmitArgs { bundle, entrant, arena, invite, .. } = args;
    match &arena.place {
        ArenaPlace::Folder(_) if args.wait || invite.is_some() => {
            Err(Error::input("--invite and --wait are for an arena's address, and not its folder"))
        }
        ArenaPlace::Folder(root) => submit_as_operator(args, root, context),
        ArenaPlace::Url(_) if args.baseline || args.owner.is_some() || args.skip_seal_check => {
            Err(Error::input(
                "--baseline, --owner and --skip-seal-check are the operator's, and need the arena's folder",
            ))
        }
        ArenaPlace::Url(_) => remote::submit(
            &Sending {
                entry: bundle,
                entrant,
                arena,
                invitation: invite.as_deref(),
                waits: args.wait,
                json: args.json,
            },
            context.lanes,
        ),
    }
}

fn submit_as_operator(args: &SubmitArgs, root: &Path, context: Context) -> Result<(), Error> {
    let arena = Arena::open(root)?;
    let config = Config::read(context.lanes, root)?;
    let contest = config.duels()?;
    if args.owner.is_some() && config.lane.require_duels()?.room_credentials().is_none() {
        return Err(Error::input("--owner is for entries with a seal"));
    }
    let owner = args.owner.as_deref().map(str::parse).transpose();
    let owner = owner.map_err(|error| Error::input(format!("--owner: {error}")))?;
    let (download, origin) = Hosted::named_by(&args.bundle)
        .map(|hosted| download(&config, &hosted))
        .transpose()?
        .unzip();
    let entry = contest.read_entry(download.as_ref().map_or(&args.bundle, DownloadFolder::path))?;
    let applicant = Applicant {
        entrant: &args.entrant,
        is_baseline: args.baseline,
        owner,
        tries_seal: !args.skip_seal_check,
        origin,
        sent_by: Some(Sender::Operator),
        received: None,
        next_block: intake::next_block(&config)?,
    };
    let fingerprint = entry.fingerprint.clone();
    let admission = intake::submit(&arena, &config, entry, applicant)?;
    download.into_iter().for_each(DownloadFolder::discard);
    let approval = format!("`dethrone approve {}`", args.entrant);
    Submitted::of(Some(intake::outcome(admission, fingerprint, true)), &approval).show(args.json)
}

fn download(config: &Config, hosted: &Hosted) -> Result<(DownloadFolder, Origin), Error> {
    let hub = config.hub.open(None)?;
    runtime::until_interrupted(async {
        let (place, files) =
            intake::list_hosted(hosted, &*hub, config.duels()?.max_entry_mib()).await?;
        let origin = Origin { repo: place.repo, revision: place.revision, block: None };
        let folder = intake::download_folder(config, &origin)?;
        hub::fetch(&*hub, Repo::Model(&origin.repo), &origin.revision, &files, folder.path())
            .await?;
        Ok((folder, origin))
    })
}
