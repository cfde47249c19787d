use std::path::PathBuf;

use clap::Args;
use dethrone_arena::{Admission, Arena, Offer, check_entrant};
use dethrone_bundle::screen::Severity;
use dethrone_bundle::{Bundle, Folder, SEAL};
use dethrone_search::screen::{self, Screen};
use serde_json::json;

use super::check::describe;
use crate::config::{ArenaArgs, Config, Setup};
use crate::error::Error;
use crate::setup::rank::OpenRank;
use crate::setup::units::OpenSuite;
use crate::terminal;

/// Screen an entry, freeze its bytes and queue it. Exits with 1 if it is not taken
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone submit my-agent --entrant alder --arena my-arena")]
pub struct SubmitArgs {
    /// The entry's folder, or for rank and units also one file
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
    let (arena, config) = (args.arena.open()?, args.arena.config()?);
    if args.owner.is_some() && !matches!(config.setup, Setup::Search) {
        return Err(Error::Input("--owner is for entries with a seal".into()));
    }
    let admission = match &config.setup {
        Setup::Bench(_) => return Err(crate::lanes::not_for_bench()),
        Setup::Rank(rank) => submit_rank(args, &arena, rank)?,
        Setup::Units(suite) => submit_units(args, &arena, suite)?,
        Setup::Search | Setup::AtFault => submit_search(args, &arena, &config)?,
    };
    show(args, &admission)
}

fn submit_rank(args: &SubmitArgs, arena: &Arena, rank: &OpenRank) -> Result<Admission, Error> {
    use dethrone_rank::entry::{findings, fingerprint, is_kit, read};
    let entry = read(&args.bundle).map_err(Error::Input)?;
    let offer = Offer {
        is_data: is_kit(&entry),
        ..Offer::plain(&args.entrant, entry.clone(), fingerprint(&entry))
    };
    Ok(arena.submit(offer, |king| findings(&entry, king.as_ref(), rank.collection.as_deref()))?)
}

fn submit_units(args: &SubmitArgs, arena: &Arena, suite: &OpenSuite) -> Result<Admission, Error> {
    let entry = suite.entry(&args.bundle)?;
    let fingerprint = dethrone_units::screen::fingerprint(&entry.bundle);
    let offer = Offer {
        attached: Some(&entry.attached),
        ..Offer::plain(&args.entrant, entry.bundle.clone(), fingerprint)
    };
    // Before a large file is copied for nothing. The queue itself refuses a copy of the King.
    let findings = entry.findings(&suite.contest, None);
    if findings.iter().any(|finding| finding.severity == Severity::Reject) {
        return Ok(Admission::Rejected(findings));
    }
    Ok(arena.submit(offer, |_| findings)?)
}

fn submit_search(args: &SubmitArgs, arena: &Arena, config: &Config) -> Result<Admission, Error> {
    let (entry, location) = (screen::read(&args.bundle)?, args.bundle.canonicalize()?);
    let (_, questions) = config.sources.open_keyless()?;
    let offer = Offer {
        entrant: &args.entrant,
        bundle: entry.bundle.clone(),
        attached: None,
        is_data: false,
        fingerprint: screen::fingerprint(&entry.bundle),
        room_key: config.rooms.as_ref().map(|rooms| rooms.sealing_key),
        owner: args
            .owner
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|error| Error::Input(format!("--owner: {error}")))?,
    };
    let screen = |king: Option<Bundle>| {
        let king = king.map(|bundle| Folder { bundle, ..Folder::default() });
        let screen = Screen {
            king: king.as_ref(),
            questions: std::slice::from_ref(&questions),
            official: config.rooms.is_some(),
            strict: config.search.strict_screening,
        };
        screen.findings(&entry, &location)
    };
    // An entry that screening rejects is not worth a room's time, and may be past its limits.
    let mut files = entry.bundle.clone();
    let seal = files.remove(SEAL).filter(|_| config.rooms.is_some() && !args.skip_seal_check);
    let seal =
        seal.filter(|_| screen(None).iter().all(|finding| finding.severity != Severity::Reject));
    Ok(match seal.map(|seal| config.try_seal(&files, &seal)).transpose()?.flatten() {
        Some(reason) => Admission::Refused(reason),
        None => arena.submit(offer, screen)?,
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
