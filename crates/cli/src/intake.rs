//! Offering an entry to an arena's queue, from a folder or from the Hub.

use std::path::Path;

use dethrone_arena::{Admission, Arena, Offer};
use dethrone_bundle::screen::{Finding, Severity};
use dethrone_bundle::{EntryFiles, SEAL};
use dethrone_chain::hub::{DownloadFolder, Hub, Listed, Repo};
use dethrone_command::{Error, Hosted};
use dethrone_lane::OfferedEntry;
use dethrone_ledger::PublicKey;
use dethrone_protocol::Origin;
use dethrone_rules::ids::Ref;
use dethrone_subnet::{Listing, list_entry};

use crate::config::Config;

/// Who offers an entry, and how.
pub struct Applicant<'a> {
    pub entrant: &'a str,
    pub owner: Option<PublicKey>,
    /// Whether to ask a room if it can open the seal.
    pub tries_seal: bool,
    pub origin: Option<Origin>,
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

/// Screens an entry, and queues it if it passes.
pub fn submit(
    arena: &Arena,
    config: &Config,
    entry: OfferedEntry,
    applicant: Applicant,
) -> Result<Admission, Error> {
    let OfferedEntry { files: EntryFiles { bundle, attached }, fingerprint, is_data, screen } =
        entry;
    let Applicant { entrant, owner, tries_seal, origin, next_block } = applicant;
    let rejects =
        |findings: &[Finding]| findings.iter().any(|finding| finding.severity == Severity::Reject);
    // An entry that screening rejects is worth neither the copy of a large file nor a room's time.
    if !attached.is_empty()
        && let findings = screen(None)
        && rejects(&findings)
    {
        return Ok(Admission::Rejected(findings));
    }
    if config.rooms.is_some() && tries_seal && !rejects(&screen(None)) {
        let mut unsealed = bundle.clone();
        if let Some(seal) = unsealed.remove(SEAL)
            && let Some(reason) = config.try_seal(&unsealed, &seal)?
        {
            return Ok(Admission::Refused(reason));
        }
    }
    let room_key = config.rooms.as_ref().map(|rooms| rooms.sealing_key);
    let offer = Offer {
        entrant,
        bundle,
        attached: &attached,
        fingerprint,
        is_data,
        room_key,
        owner,
        origin,
        next_block,
    };
    Ok(arena.submit(offer, |king| screen(king.as_ref()))?)
}
