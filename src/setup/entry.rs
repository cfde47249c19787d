//! Reading an entry as its arena's lane does, and offering it to the queue.

use std::path::Path;

use dethrone_arena::{Admission, Arena, Offer, Origin};
use dethrone_bundle::screen::{Finding, Severity};
use dethrone_bundle::{Bundle, BundleError, EntryFiles, Folder, SEAL};
use dethrone_chain::hub::DownloadFolder;
use dethrone_ledger::PublicKey;
use dethrone_search::screen::{self, Screen};

use super::rank::OpenRank;
use super::units::OpenSuite;
use crate::config::{Config, Setup};
use crate::error::Error;

/// Above what screening admits of code.
const MAX_CODE_MIB: u64 = 16;

pub enum Entry<'a> {
    Search(Folder, &'a Path),
    Rank(EntryFiles, &'a OpenRank),
    Units(dethrone_units::screen::Entry, &'a OpenSuite),
}

pub struct Applicant<'a> {
    pub entrant: &'a str,
    pub owner: Option<PublicKey>,
    /// Whether to ask a room if it can open the seal.
    pub tries_seal: bool,
    pub origin: Option<Origin>,
    pub next_block: Option<u64>,
}

impl<'a> Entry<'a> {
    /// The most that is worth downloading.
    pub fn most_mib(config: &Config) -> u64 {
        match &config.setup {
            Setup::Units(suite) => suite.contest.entry.max_mib,
            Setup::Rank(rank) => rank.contest.max_mib(),
            _ => MAX_CODE_MIB,
        }
    }

    /// Where an entry on the Hub is downloaded to. It is kept until the entry has been answered.
    pub fn download_folder(config: &Config, origin: &Origin) -> Result<DownloadFolder, Error> {
        let downloads = Arena::workspace(&config.root)?.join("downloads");
        Ok(DownloadFolder::open(&downloads, &format!("{}@{}", origin.repo, origin.revision))?)
    }

    /// Reads the entry at `path`. The arena's lane must be one of duels.
    pub fn read(config: &'a Config, path: &'a Path) -> Result<Self, BundleError> {
        Ok(match &config.setup {
            Setup::Rank(rank) => {
                Self::Rank(dethrone_rank::entry::read(path, rank.contest.max_mib())?, rank)
            }
            Setup::Units(suite) => {
                Self::Units(dethrone_units::screen::Entry::read(path, &suite.contest)?, suite)
            }
            _ => Self::Search(screen::read(path)?, path),
        })
    }

    pub fn submit(
        &self,
        arena: &Arena,
        config: &Config,
        applicant: Applicant,
    ) -> Result<Admission, Error> {
        let Applicant { entrant, owner, tries_seal, origin, next_block } = applicant;
        let offer = |bundle: &Bundle, fingerprint| Offer {
            origin,
            next_block,
            ..Offer::plain(entrant, bundle.clone(), fingerprint)
        };
        let rejects = |findings: &[Finding]| {
            findings.iter().any(|finding| finding.severity == Severity::Reject)
        };
        Ok(match self {
            Self::Rank(entry, rank) => {
                use dethrone_rank::entry::{fingerprint, is_kit};
                let EntryFiles { bundle, attached } = entry;
                let offer = Offer {
                    is_data: is_kit(bundle),
                    attached,
                    ..offer(bundle, fingerprint(bundle))
                };
                arena.submit(offer, |king| {
                    dethrone_rank::screen::findings(
                        bundle,
                        king.as_ref(),
                        rank.collection.as_deref(),
                    )
                })?
            }
            // Screened before a large file is copied for nothing. The queue itself refuses a copy of the King.
            Self::Units(entry, suite) => match entry.findings(&suite.contest, None) {
                findings if rejects(&findings) => Admission::Rejected(findings),
                findings => {
                    let EntryFiles { bundle, attached } = &entry.files;
                    let offer = offer(bundle, dethrone_units::screen::fingerprint(bundle));
                    arena.submit(Offer { attached, ..offer }, |_| findings)?
                }
            },
            Self::Search(entry, path) => {
                let (location, (_, questions)) =
                    (path.canonicalize()?, config.sources.open_keyless()?);
                let screen = |king: Option<Bundle>| {
                    let king = king.map(|bundle| Folder { bundle, ..Folder::default() });
                    let screen = Screen {
                        king: king.as_ref(),
                        questions: std::slice::from_ref(&questions),
                        official: config.rooms.is_some(),
                        strict: config.search.strict_screening,
                    };
                    screen.findings(entry, &location)
                };
                // An entry that screening rejects is not worth a room's time, and may be past its limits.
                let mut files = entry.bundle.clone();
                let seal = files
                    .remove(SEAL)
                    .filter(|_| config.rooms.is_some() && tries_seal && !rejects(&screen(None)));
                if let Some(reason) =
                    seal.map(|seal| config.try_seal(&files, &seal)).transpose()?.flatten()
                {
                    return Ok(Admission::Refused(reason));
                }
                let room_key = config.rooms.as_ref().map(|rooms| rooms.sealing_key);
                arena.submit(
                    Offer {
                        room_key,
                        owner,
                        ..offer(&entry.bundle, screen::fingerprint(&entry.bundle))
                    },
                    screen,
                )?
            }
        })
    }
}
