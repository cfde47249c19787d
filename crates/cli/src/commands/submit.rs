use std::path::PathBuf;

use clap::Args;
use dethrone_arena::{Admission, Arena};
use dethrone_chain::address;
use dethrone_chain::hub::{self, DownloadFolder, Repo};
use dethrone_command::terminal::describe_finding;
use dethrone_command::{ArenaArgs, Error, Hosted, runtime, terminal};
use dethrone_protocol::{Origin, check_entrant};
use serde_json::json;

use crate::command_line::Context;
use crate::config::Config;
use crate::intake::{self, Applicant};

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
    arena: ArenaArgs,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_submit(args: &SubmitArgs, context: Context) -> Result<(), Error> {
    check_entrant(&args.entrant).map_err(|rule| Error::input(format!("--entrant: {rule}")))?;
    address::check_if_meant(&args.entrant)
        .map_err(|error| Error::input(format!("--entrant: {error}")))?;
    let arena = Arena::open(&args.arena.root)?;
    let config = Config::read(context.lanes, &args.arena.root)?;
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
        next_block: next_block(&config)?,
    };
    let admission = intake::submit(&arena, &config, entry, applicant)?;
    download.into_iter().for_each(DownloadFolder::discard);
    show(args, &admission)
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

/// If the node is down, `run` names the block instead.
fn next_block(config: &Config) -> Result<Option<u64>, Error> {
    if config.chain.entropy != Some(dethrone_chain::Source::Bittensor) {
        return Ok(None);
    }
    runtime::until_interrupted(async {
        Ok(config.chain.entropy()?.next_block().await.unwrap_or(None))
    })
}

fn show(args: &SubmitArgs, admission: &Admission) -> Result<(), Error> {
    let (document, findings, words) = match admission {
        Admission::Queued { digest, place, findings } if findings.is_empty() => (
            json!({"status": "queued", "digest": digest, "place": place}),
            &findings[..],
            format!("QUEUED: {digest}, in place {place}."),
        ),
        Admission::Queued { digest, findings, .. } => {
            let words = format!(
                "HELD FOR REVIEW: {digest}. It plays after `dethrone approve {}`.",
                args.entrant
            );
            (json!({"status": "review", "digest": digest}), &findings[..], words)
        }
        Admission::Rejected(findings) => (
            json!({"status": "rejected"}),
            &findings[..],
            "REJECTED by screening or its trial run.".into(),
        ),
        Admission::Refused(reason) => {
            (json!({"status": "refused", "reason": reason}), &[][..], format!("REFUSED: {reason}."))
        }
    };
    if args.json {
        let mut document = document;
        document["findings"] = json!(findings);
        terminal::print_json(&document)?;
    } else {
        terminal::print(&format!(
            "{}{words}\n",
            findings.iter().map(describe_finding).collect::<String>()
        ))?;
    }
    if matches!(admission, Admission::Queued { .. }) { Ok(()) } else { Err(Error::SaidNo) }
}
