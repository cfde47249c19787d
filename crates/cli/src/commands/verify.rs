use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_audit::{self as audit, Finding, Known, Report};
use dethrone_chain::Lookup;
use dethrone_chain::hub::{self, DownloadFolder, Repo};
use dethrone_chain::subnet::{Access, Network};
use dethrone_command::outside::HubSettings;
use dethrone_command::terminal::{self, one_line};
use dethrone_command::{ArenaPlace, Error, Hosted, input, runtime, user_folders};
use dethrone_lane::{AnyReferee, ArenaFolder, AuditSupplement, SharedCommand};
use dethrone_ledger::{MANIFEST, PublicKey, Store};
use dethrone_protocol::files::{CONTRACT, ContractFile};
use dethrone_sandbox::Scratch;
use dethrone_subnet::MAX_MIRRORED;

use crate::command_line::Context;
use crate::remote::{self, LedgerCopy};

const FINDINGS_SHOWN: usize = 20;
const MAX_MIRROR_GIB: u64 = 64;

/// Recompute every crown in a ledger, offline. Exits with 1 on any finding
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone verify my-arena/ledger --checkpoint yesterday.checkpoint"
)]
pub struct VerifyArgs {
    /// A ledger's folder, an arena's address, a store in the published format, or a mirror on the Hub, as hf:OWNER/NAME[@REVISION]
    store: PathBuf,
    /// The operator's public key, or a file that holds it
    #[arg(long)]
    key: Option<String>,
    /// A checkpoint that you kept, which the ledger must continue
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Block hashes, as a JSON object by height
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,
    /// Check block hashes against a node instead: finney, test, or a wss:// URL
    #[arg(long, value_name = "NODE", conflicts_with = "chain")]
    node: Option<String>,
    /// The contract that you expect: a published store's spec.json, or a ledger's contract.json
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Print the report as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_verify(args: &VerifyArgs, context: Context) -> Result<(), Error> {
    let mut known = Known {
        key: args.key.as_deref().map(read_key).transpose()?,
        checkpoint: args.checkpoint.as_deref().map(read_checkpoint).transpose()?,
        chain: args.chain.as_deref().map(|path| input::read_json(path, 256)).transpose()?,
        spec: args.spec.as_deref().map(|path| input::read_json(path, 16)).transpose()?,
    };
    let mirror = Hosted::named_by(&args.store).map(|hosted| download(&hosted)).transpose()?;
    let place = ArenaPlace::of(args.store.clone()).map_err(Error::input)?;
    let whole = if let ArenaPlace::Url(url) = &place {
        Some(remote::download_whole(url, &mut known)?)
    } else {
        None
    };
    let store = whole
        .as_ref()
        .map(Scratch::path)
        .or(mirror.as_ref().map(DownloadFolder::path))
        .unwrap_or(&args.store);
    let arena = ArenaFolder::at(store);
    let is_arena = arena.ledger().join(MANIFEST).exists()
        && arena.settings().exists()
        && !store.join(MANIFEST).exists();
    let root = if is_arena { &arena.ledger() } else { store };
    if let Some(node) = &args.node {
        known.chain = Some(block_hashes(node, root)?);
    }
    let referees = RefCell::new(Vec::new());
    let foreign_option = RefCell::new(None);
    let mut report = audit::verify(root, &known, &|lane, materials| {
        foreign_option.replace(
            context
                .lanes
                .find(lane)
                .and_then(|lane| context.foreign_option(lane, SharedCommand::Verify)),
        );
        let referee = context.lanes.referee(
            lane,
            materials,
            root,
            Some(context.options(SharedCommand::Verify)),
        )?;
        if let AnyReferee::Duels(referee) = &referee {
            referees.borrow_mut().push(referee.clone());
        }
        Ok(referee)
    })?;
    if let Some((option, owner)) = foreign_option.into_inner() {
        return Err(Error::input(format!(
            "--{option} is for a ledger of the {owner} lane, which this is not"
        )));
    }
    for lane in context.lanes.0.iter().filter_map(|lane| lane.duels()) {
        add_supplement(
            &mut report,
            lane.finish_audit(&referees.borrow(), context.options(SharedCommand::Verify))?,
        );
    }
    // So that the next audit from this machine must continue what this one saw. It is no part of this one.
    if report.ok && report.signed && whole.is_some() {
        drop(LedgerCopy::open(&place));
    }
    if args.json {
        terminal::print_json(&report)?
    } else {
        terminal::print(&render(&report))?
    }
    if report.ok { Ok(()) } else { Err(Error::SaidNo) }
}

/// Brings the user's copy of a mirror up to date.
fn download(hosted: &Hosted) -> Result<DownloadFolder, Error> {
    let hub = HubSettings::default().open(None)?;
    let repo = Repo::Dataset(hosted.repo);
    let too_large = || {
        Error::input(format!(
            "{repo} is over the limit of {MAX_MIRROR_GIB} GiB or {MAX_MIRRORED} files. Download it, and give its folder"
        ))
    };
    runtime::until_interrupted(async {
        let revision = hosted.pin(&*hub, repo).await?;
        let mut files = match hub.list(repo, &revision, MAX_MIRRORED).await? {
            Lookup::Found(files) => files,
            Lookup::Absent => return Err(hosted.unseen()),
            Lookup::TooLarge => return Err(too_large()),
        };
        files.retain(|file| Store::is_public(&file.path));
        if files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.bytes))
            > MAX_MIRROR_GIB << 30
        {
            return Err(too_large());
        } else if !files.iter().any(|file| file.path == MANIFEST) {
            return Err(Error::input(format!(
                "{repo} is not a ledger, since it has no {MANIFEST}"
            )));
        }
        let folder = user_folders::download(hosted.repo)?;
        terminal::note(&format!(
            "Downloading {} files of {repo}@{revision} to {}, unless they are there. The Hub's rate limit can pause this for five minutes at a time.",
            files.len(),
            folder.path().display()
        ));
        hub::fetch(&*hub, repo, &revision, &files, folder.path()).await?;
        Ok(folder)
    })
}

/// A block that is not final has no hash yet, and so is a finding.
fn block_hashes(node: &str, root: &Path) -> Result<BTreeMap<u64, String>, Error> {
    let stated =
        Store::at(root).json::<ContractFile>(CONTRACT).ok().and_then(|file| file.contract?.subnet);
    let (network, node) = match input::word(node) {
        Ok(network) => (network, None),
        Err(_) => (stated.map_or(Network::Finney, |subnet| subnet.network), Some(node)),
    };
    let subnet = Access { network, netuid: 0, node, hotkey: None }.open()?;
    let heights = audit::seed_blocks(root)?;
    runtime::until_interrupted(async {
        let mut hashes = BTreeMap::new();
        for &height in heights.range(..=subnet.height().await?) {
            hashes.insert(height, subnet.hash(height).await?);
        }
        Ok(hashes)
    })
}

fn add_supplement(report: &mut Report, AuditSupplement { differences, claims }: AuditSupplement) {
    report.ok &= differences.is_empty();
    report.findings.extend(differences.into_iter().map(|(file, difference)| Finding {
        record: None,
        file,
        what: difference.place,
        found: difference.recorded,
        expected: difference.expected,
    }));
    report.summary.operators_word.extend(claims.operators_word);
    report.summary.proven.extend(claims.proven);
    if !report.ok {
        report.summary.proven.clear();
    }
}

/// Reads a checkpoint. A copy that went through an editor or a mail program still has the text that was signed.
pub(super) fn read_checkpoint(path: &Path) -> Result<Vec<u8>, Error> {
    Ok((input::read_text(path, 1)?.replace("\r\n", "\n").trim().to_owned() + "\n").into_bytes())
}

fn read_key(given: &str) -> Result<PublicKey, Error> {
    let path = Path::new(given);
    if path.is_file() {
        return input::read_text(path, 1)?.parse().map_err(|error| Error::in_file(path, error));
    }
    given.parse().map_err(|error| Error::input(format!("--key: {error}")))
}

fn render(report: &Report) -> String {
    let Report { records, duels, epochs, findings, .. } = report;
    if !report.ok {
        let count = findings.len() + report.more_findings;
        let shown = if count > FINDINGS_SHOWN {
            format!(" The first {FINDINGS_SHOWN} are shown; --json has more.")
        } else {
            String::new()
        };
        let listed: String = findings.iter().take(FINDINGS_SHOWN).map(describe).collect();
        return format!("{listed}FAILED: {count} finding(s) in {records} records.{shown}\n");
    }
    let summary = &report.summary;
    let sections = [
        ("Proven", &summary.proven),
        ("On the operator's word", &summary.operators_word),
        ("Notes", &summary.notes),
    ];
    let sections =
        sections.into_iter().filter(|(_, lines)| !lines.is_empty()).map(|(title, lines)| {
            format!(
                "{title}:\n{}\n",
                lines
                    .iter()
                    .map(|line| format!("  - {}\n", one_line(line, 500)))
                    .collect::<String>()
            )
        });
    let king = report.king.as_ref().map_or("nobody", |king| {
        if king.entrant.is_empty() { &king.id.repo } else { &king.entrant }
    });
    let signed = if report.signed { "signed" } else { "unsigned" };
    let contests =
        if *epochs > 0 { format!("{epochs} epoch(s)") } else { format!("{duels} duel(s)") };
    format!(
        "{}VERIFIED: {records} {signed} records, {contests}. The King is {}.\n",
        sections.collect::<String>(),
        one_line(king, 200)
    )
}

fn describe(Finding { record, file, what, found, expected }: &Finding) -> String {
    let record = record.map_or(String::new(), |seq| format!("record {seq}, "));
    let [found, expected] = [found, expected].map(|value| one_line(&value.to_string(), 300));
    format!(
        "{record}{}: {}\n  found     {found}\n  expected  {expected}\n\n",
        one_line(file, 200),
        one_line(what, 200)
    )
}
