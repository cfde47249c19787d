//! Offering an entry to an arena's queue, from a folder, an upload or the Hub.

use std::path::Path;

use dethrone_arena::{Admission, Arena, Offer, Original};
use dethrone_bundle::screen::Finding;
use dethrone_bundle::{BundleError, EntryFiles, SEAL};
use dethrone_chain::hub::{DownloadFolder, Hub, Listed, Repo};
use dethrone_command::{Error, Hosted, runtime, terminal};
use dethrone_inbox::{Inbox, Outcome};
use dethrone_lane::OfferedEntry;
use dethrone_ledger::PublicKey;
use dethrone_protocol::{NotAdmitted, Origin, Sender, Time};
use dethrone_rules::crown::Rule;
use dethrone_rules::ids::Ref;
use dethrone_subnet::{Listing, list_entry};

use crate::config::Config;

/// Who offers an entry, and how.
pub struct Applicant<'a> {
    pub entrant: &'a str,
    /// Whether the entry is the operator's baseline, which is never paid.
    pub is_baseline: bool,
    pub owner: Option<PublicKey>,
    /// Whether to ask a room if it can open the seal.
    pub tries_seal: bool,
    pub origin: Option<Origin>,
    pub sent_by: Option<Sender>,
    /// When its upload was acknowledged.
    pub received: Option<Time>,
    pub next_block: Option<u64>,
}

/// Where an entry on the Hub is downloaded to. It is kept until the entry has been answered.
pub fn download_folder(config: &Config, origin: &Origin) -> Result<DownloadFolder, Error> {
    let downloads = config.folder.workspace()?.join("downloads");
    Ok(DownloadFolder::open(&downloads, &format!("{}@{}", origin.repo, origin.revision))?)
}

/// The pinned place and the files of an entry on the Hub.
pub async fn list_hosted(
    hosted: &Hosted<'_>,
    hub: &dyn Hub,
    most_mib: u64,
) -> Result<(Ref, Vec<Listed>), Error> {
    let place = Ref::new(hosted.repo, &hosted.pin(hub, Repo::Model(hosted.repo)).await?)?;
    match list_entry(hub, &place, most_mib).await? {
        Listing::Files(files) => Ok((place, files)),
        Listing::Absent => Err(hosted.unseen()),
        Listing::Refused(problem) => Err(Error::in_file(Path::new(hosted.repo), problem)),
    }
}

/// Screens an entry and tries it, and queues it if it passes.
pub fn submit(
    arena: &Arena,
    config: &Config,
    entry: OfferedEntry,
    applicant: Applicant,
) -> Result<Admission, Error> {
    let OfferedEntry { files, fingerprint, is_data, screen, compare } = entry;
    let Applicant {
        entrant,
        is_baseline,
        owner,
        tries_seal,
        origin,
        sent_by,
        received,
        next_block,
    } = applicant;
    if sent_by == Some(Sender::Operator) {
        if Inbox::of(arena.folder()).waiting(entrant)?.is_some() {
            return Ok(Admission::Refused(NotAdmitted::Bound(entrant.into()).to_string()));
        }
        record_sources(arena, config)?;
    }
    if let Some(reason) = refusal(arena, config, entrant, sent_by.as_ref(), &fingerprint)? {
        return Ok(Admission::Refused(reason));
    }
    let mut findings = screen();
    if !config.tries_entries_on_workers() && !findings.iter().any(Finding::rejects) {
        let tried = runtime::until_interrupted(config.duels()?.trial(&files))?;
        // Leaving a part of the contest unplayed is the entrant's own choice.
        findings.extend(tried.into_iter().filter(Finding::rejects));
    }
    // A rejected entry is worth neither the copy of a large file nor a room's time.
    if findings.iter().any(Finding::rejects) {
        return Ok(Admission::Rejected(findings));
    }
    let EntryFiles { bundle, attached } = files;
    if config.rooms.is_some() && tries_seal {
        let mut unsealed = bundle.clone();
        if let Some(seal) = unsealed.remove(SEAL)
            && let Some(reason) = config.try_seal(&unsealed, &seal)?
        {
            return Ok(Admission::Refused(reason));
        }
    }
    let offer = Offer {
        entrant,
        bundle,
        attached: &attached,
        fingerprint,
        is_data,
        is_baseline,
        plays_near_copies: coming_rule(arena, config)?.bounds_luck(),
        room_key: config.rooms.as_ref().map(|rooms| rooms.sealing_key),
        owner,
        origin,
        sent_by,
        received,
        next_block,
    };
    Ok(arena.submit(offer, |originals| {
        let copies = originals.iter().flat_map(|Original { whose, bundle }| compare(bundle, whose));
        // One finding tells the author enough, and the gravest decides.
        findings.extend(copies.min_by_key(|finding| finding.severity));
        findings.sort();
        findings
    })?)
}

/// The block that will deal a new entry's duel, if a block is to. If the node is down, `run` names one instead.
pub fn next_block(config: &Config) -> Result<Option<u64>, Error> {
    if config.chain.entropy != Some(dethrone_chain::Source::Bittensor) {
        return Ok(None);
    }
    runtime::until_interrupted(async {
        Ok(config.chain.entropy()?.next_block().await.unwrap_or(None))
    })
}

/// What the sender of the entry with this `fingerprint` is told. Without `shows_tasks`, it quotes nothing private.
pub fn outcome(admission: Admission, fingerprint: String, shows_tasks: bool) -> Outcome {
    let told = |findings: Vec<Finding>| {
        let mut told =
            Vec::from_iter(findings.into_iter().map(|finding| finding.for_author(shows_tasks)));
        told.dedup();
        told
    };
    match admission {
        Admission::Queued { digest, seq, place, findings } => {
            Outcome::Queued { digest, fingerprint, seq, place, findings: told(findings) }
        }
        Admission::Rejected(findings) => Outcome::Rejected(told(findings)),
        Admission::Refused(reason) => Outcome::Refused(reason),
    }
}

/// Why an entry that was downloaded to `folder` cannot be read, if that is its own fault. `name` stands for the folder.
pub fn entrys_fault(error: &Error, folder: &Path, name: &str) -> Option<String> {
    let cause =
        error.cause()?.downcast_ref::<BundleError>().filter(|cause| !cause.is_unreadable())?;
    Some(cause.to_string().replace(&*folder.to_string_lossy(), name))
}

/// Why the queue would refuse an entry, whatever screening finds.
///
/// One that has lost may come back under other rules, so settings that `run` has yet to record are recorded here.
fn refusal(
    arena: &Arena,
    config: &Config,
    entrant: &str,
    sent_by: Option<&Sender>,
    fingerprint: &str,
) -> Result<Option<String>, Error> {
    let Some(refusal) = arena.refusal(entrant, sent_by, fingerprint, None)? else {
        return Ok(None);
    };
    let is_own = matches!(&refusal, NotAdmitted::Duplicate(by) if by.eq_ignore_ascii_case(entrant));
    if is_own && !arena.is_running() {
        let prepared = config.prepare()?;
        if arena.refusal(entrant, sent_by, fingerprint, Some(&prepared.contract))?.is_none() {
            config.duels()?.check_playable()?;
            prepared.adopt(arena)?;
            terminal::note(
                "The changed settings are now on record, so an entry that lost may try again.",
            );
            return Ok(None);
        }
    }
    Ok(Some(refusal.to_string()))
}

/// Puts a changed `season.sources` on record, since an entry keeps the terms under which it entered.
fn record_sources(arena: &Arena, config: &Config) -> Result<(), Error> {
    if arena.state()?.season_terms().sources == config.season.sources {
        return Ok(());
    } else if arena.is_running() {
        return Err(Error::input(
            "`season.sources` has changed since `dethrone run` began. Start that again, so that the new terms hold for this entry",
        ));
    }
    config.duels()?.check_playable()?;
    config.prepare()?.adopt(arena)
}

/// The rule that a new entry will meet: that of the `run` which is going, or else that of the settings.
fn coming_rule(arena: &Arena, config: &Config) -> Result<Rule, Error> {
    let in_force = arena.state()?.contract.filter(|_| arena.is_running());
    let in_force = in_force.and_then(|contract| Some(contract.duels()?.crown));
    in_force.map_or_else(|| Ok(config.duels()?.rule()), Ok)
}
