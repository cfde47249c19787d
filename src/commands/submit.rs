use std::path::PathBuf;

use clap::Args;
use dethrone_arena::{Admission, Origin, check_entrant};
use dethrone_chain::address;
use dethrone_chain::hub::{self, DownloadFolder, Repo};
use serde_json::json;

use super::check::describe;
use crate::config::{ArenaArgs, Config, Setup};
use crate::error::Error;
use crate::setup::entry::{Applicant, Entry};
use crate::setup::hosted::Hosted;
use crate::{lanes, runtime, terminal};

/// Screen an entry, freeze its bytes and queue it. Exits with 1 if it is not taken
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone submit my-agent --entrant alder --arena my-arena")]
pub struct SubmitArgs {
    /// The entry's folder; for rank and units also one file; or a model on the Hub, as OWNER/NAME@REVISION
    bundle: PathBuf,
    /// Whose it is: letters, digits, `.`, `_` and `-`
    #[arg(long, value_name = "NAME")]
    entrant: String,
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

pub fn cmd_submit(args: &SubmitArgs) -> Result<(), Error> {
    check_entrant(&args.entrant).map_err(|rule| Error::Input(format!("--entrant: {rule}")))?;
    address::check_if_meant(&args.entrant)
        .map_err(|error| Error::Input(format!("--entrant: {error}")))?;
    let (arena, config) = (args.arena.open()?, args.arena.config()?);
    if matches!(config.setup, Setup::Bench(_)) {
        return Err(lanes::not_for_bench());
    }
    if args.owner.is_some() && !matches!(config.setup, Setup::Search) {
        return Err(Error::Input("--owner is for entries with a seal".into()));
    }
    let owner = args.owner.as_deref().map(str::parse).transpose();
    let owner = owner.map_err(|error| Error::Input(format!("--owner: {error}")))?;
    let (download, origin) = Hosted::named_by(&args.bundle)
        .map(|hosted| download(&config, &hosted))
        .transpose()?
        .unzip();
    let entry = Entry::read(&config, download.as_ref().map_or(&args.bundle, DownloadFolder::path))?;
    let applicant = Applicant {
        entrant: &args.entrant,
        owner,
        tries_seal: !args.skip_seal_check,
        origin,
        next_block: next_block(&config)?,
    };
    let admission = entry.submit(&arena, &config, applicant)?;
    download.into_iter().for_each(DownloadFolder::discard);
    show(args, &admission)
}

fn download(config: &Config, hosted: &Hosted) -> Result<(DownloadFolder, Origin), Error> {
    let hub = config.hub.open(None)?;
    runtime::until_interrupted(async {
        let (place, files) = hosted.entry(&*hub, Entry::most_mib(config)).await?;
        let origin = Origin { repo: place.repo, revision: place.revision, block: None };
        let folder = Entry::download_folder(config, &origin)?;
        hub::fetch(&*hub, Repo::Model(&origin.repo), &origin.revision, &files, folder.path())
            .await
            .map_err(Error::outage)?;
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
        Admission::Rejected(findings) => {
            (json!({"status": "rejected"}), &findings[..], "REJECTED by screening.".into())
        }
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
            findings.iter().map(describe).collect::<String>()
        ))?;
    }
    if matches!(admission, Admission::Queued { .. }) { Ok(()) } else { Err(Error::SaidNo) }
}
