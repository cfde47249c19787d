//! One contest of a lane, opened from an arena's settings or from a rehearsal's options.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use dethrone_bundle::screen::Finding;
use dethrone_bundle::{Bundle, EntryFiles};
use dethrone_rules::crown::Rule;
use dethrone_rules::season::Promotion;
use dethrone_rules::seats::Seating;

use crate::{
    AnyRunner, Disclosure, EpochLane, Error, Preflight, PreviousEpoch, RoundShape, Side, Terms,
};

/// More than screening admits of code.
const USUAL_MAX_ENTRY_MIB: u64 = 16;

/// A contest of either format.
pub enum AnyContest {
    /// A contest of duels.
    Duels(Box<dyn DuelContest>),
    /// A contest of epochs.
    Epochs(Box<dyn EpochContest>),
}

/// A contest of duels.
#[async_trait(?Send)]
pub trait DuelContest {
    /// What decides a duel.
    fn rule(&self) -> Rule;

    /// What a contract fixes about it.
    fn terms(&self) -> Result<Terms, Error>;

    /// Whether a round is scored as a whole, or unit by unit.
    fn shape(&self) -> RoundShape;

    /// How many units a round has, where its rule may read them.
    fn units_in_a_round(&self) -> usize {
        1
    }

    /// Reads an entry in order to screen it. A fault of the entry itself is a `BundleError`.
    fn read_entry(&self, path: &Path) -> Result<OfferedEntry<'_>, Error>;

    /// What deals, plays and scores its rounds.
    async fn runner(&self, role: Role<'_>) -> Result<Box<dyn AnyRunner>, Error>;

    /// What entrants may see of an arena's contest, once `practice` is published as its practice material.
    ///
    /// It is an error if that material would give away private tasks, or cannot be played.
    fn disclosure(&self, _practice: Option<&Path>) -> Result<Disclosure, Error> {
        Ok(Disclosure::default())
    }

    /// Plays a little with one entry, and says what failed.
    async fn trial(&self, _entry: &EntryFiles) -> Result<Vec<Finding>, Error> {
        Ok(Vec::new())
    }

    /// Whether a trial run comes out the same on any machine. If not, an arena with workers leaves it to them.
    fn tries_anywhere(&self) -> bool {
        false
    }

    /// Whether an entry that `finding` rejects is still worth a trial run, to tell its author the rest.
    fn runs_despite(&self, _finding: &Finding) -> bool {
        false
    }

    /// Reads an entry in order to rehearse with it, unscreened.
    fn read_to_rehearse(&self, _side: Side, path: &Path) -> Result<EntryFiles, Error> {
        Ok(self.read_entry(path)?.files)
    }

    /// The most of an entry that is worth downloading.
    fn max_entry_mib(&self) -> u64 {
        USUAL_MAX_ENTRY_MIB
    }

    /// The share of void units above which a duel is void, if units can be.
    fn max_void(&self) -> Option<f64> {
        None
    }

    /// The installed packages that entries may import.
    fn packages(&self) -> &[String] {
        &[]
    }

    /// How its winners go into a product, if they do.
    fn promotion(&self) -> Option<Promotion> {
        None
    }

    /// Its private materials, which closing a season may publish.
    fn private_materials(&self) -> Option<String> {
        None
    }

    /// Refuses what could never be played, before a contract is recorded for it.
    fn check_playable(&self) -> Result<(), Error> {
        Ok(())
    }

    /// The longest that one job may rightly go without a sign of life.
    fn longest_silence(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether playing it costs money. A rehearsal that does is always kept.
    fn is_paid(&self) -> bool {
        false
    }

    /// Whether an entry's result follows from its files, the deal, the labels and this installation, so
    /// that a comparison may keep it for a later run.
    fn is_repeatable(&self) -> bool {
        false
    }

    /// How many of the rounds that `seed` deals can tell anything, if there is an end to them.
    fn useful_rounds(&self, _seed: &str) -> Option<usize> {
        None
    }

    /// What its rehearsals have paid to outside services so far, if it counts that.
    fn spent(&self) -> Option<crate::Spent> {
        None
    }

    /// How much of one round's verdict is luck, in a sentence, if one round can take a crown.
    fn luck(&self) -> Option<&'static str> {
        None
    }

    /// Whether a rehearsal in an attested room would be played as an official duel is.
    fn is_official(&self) -> bool {
        false
    }

    /// Whether an entry must come with sealed keys.
    fn requires_seal(&self) -> bool {
        false
    }

    /// A folder for a rehearsal that is not kept, if its jobs make files.
    fn scratch_folder(&self) -> Option<PathBuf> {
        None
    }

    /// What is unwise in its settings.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Tries whatever its duels will need. `has_workers` says that they are played elsewhere.
    async fn preflight(&self, _has_workers: bool, _findings: &mut Preflight) -> Result<(), Error> {
        Ok(())
    }
}

/// A contest of epochs.
#[async_trait(?Send)]
pub trait EpochContest: Any {
    /// What a contract fixes about it.
    fn terms(&self) -> Terms;

    /// Who is paid.
    fn seating(&self) -> Seating;

    /// Checks that it continues from `previous`, and opens a first epoch if there is none.
    fn begin(&self, previous: &PreviousEpoch) -> Result<(), Error>;

    /// What settles its epochs. With `drain`, an epoch that only the operator ends is ended at once.
    async fn settler<'a>(&'a self, drain: bool) -> Result<Box<dyn EpochLane + 'a>, Error>;

    /// The size limit of one upload.
    fn max_entry_mib(&self) -> u64;

    /// What an entrant on another machine must know of the open epoch, or nothing if entries are not taken here.
    fn board(&self) -> Result<Option<Vec<u8>>, Error>;

    /// Whether this entrant has entered by some other way than an upload.
    fn has_entrant(&self, entrant: &str) -> Result<bool, Error>;

    /// Takes the files that an entrant has uploaded. It can be repeated. The inner error says why they are refused.
    async fn receive(&self, entrant: &str, files: &Path) -> Result<Result<(), String>, Error>;

    /// Tries whatever an epoch will need.
    async fn preflight(
        &self,
        previous: &PreviousEpoch,
        findings: &mut Preflight,
    ) -> Result<(), Error>;
}

/// What a runner is wanted for.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// Dealing and scoring jobs that workers play.
    Score,
    /// Playing whichever entries come.
    Play,
    /// Playing these entries, for their own author.
    Rehearse(&'a [&'a Bundle]),
}

/// Screens one entry by itself.
type Screen<'a> = Box<dyn Fn() -> Vec<Finding> + 'a>;

/// Compares one entry with a champion. It is told whose files those are, as in "the King's".
type Compare<'a> = Box<dyn Fn(&Bundle, &str) -> Vec<Finding> + 'a>;

/// An entry that has been read, and can be screened.
pub struct OfferedEntry<'a> {
    /// Its files.
    pub files: EntryFiles,
    /// The hash that its duplicates share, as [`Game::fingerprint`](crate::Game::fingerprint) gives
    /// it.
    pub fingerprint: String,
    /// Whether it holds no code, as [`Game::is_data`](crate::Game::is_data) gives it.
    pub is_data: bool,
    /// What screening finds in it.
    pub screen: Screen<'a>,
    /// What shows it to be a copy of a champion.
    pub compare: Compare<'a>,
}

impl<'a> OfferedEntry<'a> {
    /// An entry with a game's usual fingerprint, which is taken for code, and is no copy unless it is a duplicate.
    pub fn new(files: EntryFiles, screen: impl Fn() -> Vec<Finding> + 'a) -> Self {
        Self {
            fingerprint: files.bundle.digest(),
            is_data: false,
            files,
            screen: Box::new(screen),
            compare: Box::new(|_, _| Vec::new()),
        }
    }
}
