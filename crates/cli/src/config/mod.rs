//! `dethrone.toml`: an arena's settings, and the contract and rooms that they come to.

mod file;
mod public;
mod rooms;
mod season;
mod template;
mod workers;

use std::num::NonZeroU32;
use std::path::Path;

use dethrone_arena::{Arena, QueueSettings, Running};
use dethrone_bundle::{AttachedFile, Bundle};
use dethrone_command::outside::{ChainSettings, HubSettings};
use dethrone_command::{Error, client, runtime};
use dethrone_lane::{AnyContest, ArenaFolder, DuelContest, Lane, Mode, Registry, Terms};
use dethrone_protocol::{Contract, DuelTerms, Format, SeasonTerms};
use dethrone_room::Rooms;
use dethrone_rules::ids::Sha256;
use dethrone_sandbox::Packages;
pub use file::Parsed;
use public::{ContestSettings, InboxSettings, PublicPart};
use rooms::RoomSetup;
pub use template::template;
use workers::WorkerSettings;

use crate::trust;

/// An arena's settings, with its contest opened.
pub struct Config {
    pub folder: ArenaFolder,
    pub lane: Lane,
    pub contest: AnyContest,
    pub public: ContestSettings,
    inbox: InboxSettings,
    pub mode: Mode,
    canary: bool,
    pub rooms: Option<RoomSetup>,
    pub workers: WorkerSettings,
    pub chain: ChainSettings,
    pub hub: HubSettings,
    split: Vec<f64>,
    lane_share: f64,
    seats_per_entrant: Option<NonZeroU32>,
    pub season: SeasonTerms,
    pub queue: QueueSettings,
}

/// What an arena's settings would have it publish.
pub struct Prepared {
    pub contract: Contract,
    materials: Vec<u8>,
    /// The starter and the practice material.
    files: Vec<AttachedFile>,
}

impl Prepared {
    /// Publishes it all, and records the contract unless that is in force.
    pub fn adopt(&self, arena: &Arena) -> Result<(), Error> {
        arena.publish_files(&self.files)?;
        Ok(arena.adopt(&self.contract, &self.materials, false)?)
    }

    /// As [`adopt`](Self::adopt), and takes the right to run the arena.
    pub fn begin(&self, arena: &Arena, void_dealt: bool) -> Result<Running, Error> {
        arena.publish_files(&self.files)?;
        Ok(arena.begin(&self.contract, &self.materials, void_dealt)?)
    }
}

impl Config {
    /// The settings of the arena at `root`, which must have no fault.
    pub fn read(lanes: Registry, root: &Path) -> Result<Self, Error> {
        Parsed::read(lanes, root, None)?.whole()
    }

    /// Its contest, for a command that is of no use without duels.
    pub fn duels(&self) -> Result<&dyn DuelContest, Error> {
        self.lane.require_duels()?;
        match &self.contest {
            AnyContest::Duels(contest) => Ok(&**contest),
            AnyContest::Epochs(_) => Err(Error::bug("a lane of duels opened a contest of epochs")),
        }
    }

    /// Whether an entry's trial run waits for `run`, since only the workers have what it needs.
    pub fn tries_entries_on_workers(&self) -> bool {
        self.workers.url.is_some() && self.duels().is_ok_and(|contest| !contest.tries_anywhere())
    }

    pub fn prepare(&self) -> Result<Prepared, Error> {
        let (Terms { lane, labels, policy_hash, materials }, format) = match &self.contest {
            AnyContest::Duels(contest) => {
                let mut terms = contest.terms()?;
                terms.labels.extend(
                    self.package_versions(&**contest).map(|versions| ("packages".into(), versions)),
                );
                let rooms = self.rooms.as_ref().map(RoomSetup::terms).transpose()?;
                let duels = DuelTerms {
                    crown: contest.rule(),
                    rooms,
                    max_void: contest.max_void(),
                    promotion: contest.promotion(),
                    // A season has one place for each entrant already.
                    seats_per_entrant: contest
                        .promotion()
                        .is_none()
                        .then(|| self.seats_per_entrant.unwrap_or(NonZeroU32::MIN)),
                };
                (terms, Format::Duels(duels))
            }
            AnyContest::Epochs(contest) => (contest.terms(), Format::Epochs(contest.seating())),
        };
        let PublicPart { about, inbox, files } =
            self.public.public_part(&self.inbox, &self.folder, &self.contest)?;
        let contract = Contract {
            lane: lane.into(),
            mode: self.mode,
            format,
            entropy: self.chain.entropy.unwrap_or_default(),
            subnet: self.chain.terms(),
            canary: self.canary,
            split: self.split.clone(),
            lane_share: self.lane_share,
            tries: self.queue.tries,
            labels,
            policy_hash,
            materials_sha256: Sha256::new(dethrone_ledger::sha256(&materials)),
            about,
            // On a chain, a name is a hotkey, and only that hotkey enters under it.
            inbox: (!self.chain.entries).then_some(inbox),
            season: self.season,
        };
        Ok(Prepared { contract, materials, files })
    }

    /// The versions of the packages that entries may import, if there are any and this machine plays them.
    ///
    /// One that is missing is reported when something is played, so that an arena can be made before it is installed.
    fn package_versions(&self, contest: &dyn DuelContest) -> Option<String> {
        let names: Vec<_> = contest
            .packages()
            .iter()
            .filter(|_| self.workers.url.is_none())
            .map(String::as_str)
            .collect();
        let found = Packages::probe(&names).ok()?.distributions;
        let versions: Vec<_> =
            found.iter().map(|(name, version)| format!("{name} {version}")).collect();
        (!versions.is_empty()).then(|| versions.join(", "))
    }

    /// Why the rooms would score this entry zero, if they would.
    pub fn try_seal(&self, bundle: &Bundle, seal: &[u8]) -> Result<Option<String>, Error> {
        let Some(rooms) = self.connect(&self.prepare()?.contract)? else { return Ok(None) };
        let unasked = |fault| {
            Error::host(format!(
                "cannot try the seal: {fault}. Try again, or add --skip-seal-check"
            ))
        };
        let failure = runtime::until_interrupted(async {
            rooms.try_seal(bundle, &String::from_utf8_lossy(seal)).await.map_err(unasked)
        })?;
        Ok(failure.map(|failure| format!("{failure}. Seal the finished entry again")))
    }

    /// The arena's rooms, unless it is offline.
    pub fn connect(&self, contract: &Contract) -> Result<Option<Rooms>, Error> {
        let Some(RoomSetup { urls, sealing_key, trust, .. }) = &self.rooms else { return Ok(None) };
        Ok(Some(Rooms {
            urls: urls.clone(),
            client: client(&urls.iter().collect::<Vec<_>>())?,
            secret: trust::secret()?,
            verifier: trust.verifier(Some(self.folder.private().join("cache/collateral")))?,
            sealing_key: *sealing_key,
            policy_hash: contract.policy_hash.clone(),
        }))
    }
}
