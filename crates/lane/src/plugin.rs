//! A lane as the command line sees it: everything about it that is not one contest.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use clap::{Arg, ArgMatches, Command};
use dethrone_attest::seal::Keys;
use dethrone_bundle::{Bundle, Folder};
use dethrone_command::ConfinementArgs;
use dethrone_ledger::Store;
use dethrone_rules::compare::Difference;

use crate::{
    AnyRunner, ArenaSettings, Arenas, Claims, DuelContest, EpochContest, EpochReferee, Error,
    Fault, Options, Published, Reader, Referee, Rehearsal, RemoteArena, RevealedTask,
    SharedCommand, Sides,
};

/// What every lane supplies, whatever the format of its contests.
pub trait LanePlugin: Sync {
    /// Its name, as in `--lane`, a contract and its own table of `dethrone.toml`.
    fn name(&self) -> &'static str;

    /// What its entries are, in a few words for `--help`.
    fn about(&self) -> &'static str;

    /// What `--corpus` takes, in a few words, if the lane can play on a user's own material.
    fn corpus_help(&self) -> Option<&'static str> {
        None
    }

    /// A plain entry, and one that beats it.
    fn examples(&self) -> Sides<Bundle>;

    /// The entry that `new` writes into `folder`.
    fn starter(&self, _folder: &Path, _options: Options) -> Result<Starter, Error> {
        Ok(Starter { files: self.examples().king, advice: String::new() })
    }

    /// Its part of a new arena's `dethrone.toml`. It may write the files that those settings name into `folder`.
    ///
    /// `corpus` is as the settings must name it.
    fn new_settings(&self, _folder: &Path, _corpus: Option<&Path>) -> Result<String, Error> {
        Ok(String::new())
    }

    /// The file or folder that holds all of the `corpus` that a user names, and that a new arena takes a copy of.
    fn whole_corpus<'a>(&self, corpus: &'a Path) -> &'a Path {
        corpus
    }

    /// Whether only an official arena's scores are fit to be paid on.
    fn is_rehearsal_unless_official(&self) -> bool {
        false
    }

    /// The options that it adds to a shared command. Any other lane refuses them.
    fn options(&self, _command: SharedCommand) -> Vec<Arg> {
        Vec::new()
    }

    /// Its own commands.
    fn subcommands(&self) -> Vec<Command> {
        Vec::new()
    }

    /// Runs one of its own commands. `matches` is the whole command line.
    fn run_subcommand(&self, _matches: &ArgMatches, _arenas: &dyn Arenas) -> Result<(), Error> {
        Err(Error::bug(format!("the {} lane has no commands of its own", self.name())))
    }
}

/// A lane whose challengers duel the King.
#[async_trait(?Send)]
pub trait DuelPlugin: LanePlugin {
    /// Opens the contest of a rehearsal.
    fn open_rehearsal(&self, rehearsal: Rehearsal) -> Result<Box<dyn DuelContest>, Error>;

    /// Opens an arena's contest. An error is reported as a fault of the lane's table.
    fn open_arena(&self, settings: &mut ArenaSettings) -> Result<Box<dyn DuelContest>, Error>;

    /// Opens an arena's contest on an entrant's machine.
    fn open_published(&self, published: Published) -> Result<Box<dyn DuelContest>, Error>;

    /// Whether an operator's practice material is code that runs outside the sandbox.
    fn is_practice_unconfined(&self) -> bool {
        false
    }

    /// The referee of the contest whose [`Terms`](crate::Terms) had these `materials`.
    fn referee(&self, materials: &[u8], ledger: &Path) -> Result<Arc<dyn Referee>, Error>;

    /// What reads its saved jobs: `Reader::of::<ItsGame>()`.
    fn reader(&self) -> Reader;

    /// The tasks of the round that `seed` deals, in the order of its evidence, if that hides them and the `ledger` has them.
    ///
    /// `materials` reads those of its contest.
    fn revealed_tasks(
        &self,
        _materials: &dyn Fn() -> Option<Vec<u8>>,
        _ledger: &Store,
        _seed: &str,
    ) -> Option<Vec<RevealedTask>> {
        None
    }

    /// The files that an entry's digest covers.
    fn read_to_digest(&self, path: &Path, _options: Options) -> Result<Bundle, Error> {
        Ok(Folder::to_digest(path)?)
    }

    /// The usual shares of a season, in a lane that pays seasons and not the latest champions.
    fn season_shares(&self) -> Option<&'static [f64]> {
        None
    }

    /// Loads whatever explaining a first job would otherwise wait for.
    fn warm_up(&self) {}

    /// Checks what its referees could not settle alone, once an audit is over.
    fn finish_audit(
        &self,
        _referees: &[Arc<dyn Referee>],
        _options: Options,
    ) -> Result<AuditSupplement, Error> {
        Ok(AuditSupplement::default())
    }

    /// The keys that an entrant seals, in a lane that can be played in rooms.
    fn room_credentials(&self) -> Option<RoomCredentials> {
        None
    }

    /// Makes this machine ready to be a room. It is called only for a lane with [credentials](Self::room_credentials).
    async fn open_room(&self, _options: Options<'_>) -> Result<RoomLane, Error> {
        Err(Error::bug(format!("the {} lane cannot open a room", self.name())))
    }
}

/// A lane that scores everyone each epoch.
pub trait EpochPlugin: LanePlugin {
    /// Opens an arena's contest. An error is reported as a fault of the lane's table.
    fn open_arena(&self, settings: &mut ArenaSettings) -> Result<Box<dyn EpochContest>, Error>;

    /// The referee of the contest whose [`Terms`](crate::Terms) had these `materials`.
    ///
    /// `options` are those of `verify`, if it is for that command.
    fn referee(
        &self,
        materials: &[u8],
        options: Option<Options>,
    ) -> Result<Arc<dyn EpochReferee>, Error>;

    /// Plays and prints a few epochs.
    fn demo(&self, demo: EpochDemo, arenas: &dyn Arenas) -> Result<(), Error>;

    /// Enters `entry` in an arena on another machine, as `submit` asks. It leaves standard output to the caller.
    fn submit(&self, entry: &Path, entrant: &str, arena: &dyn RemoteArena) -> Result<(), Error>;

    /// How an entrant did in an epoch, in words, from the epoch's report.
    fn standing(&self, report: &[u8], entrant: &str) -> Option<String>;

    /// What one of its reports' codes means, as a sentence.
    fn describe_code(&self, code: &str) -> String;

    /// How it is entered, since it has no queue.
    fn guide(&self) -> EpochGuide;
}

/// An entry to improve on.
pub struct Starter {
    /// Its files.
    pub files: Bundle,
    /// What else its author should know, in whole sentences.
    pub advice: String,
}

/// What a lane adds to an audit's report.
#[derive(Default)]
pub struct AuditSupplement {
    /// Each finding, with what it is about.
    pub differences: Vec<(String, Difference)>,
    /// What is proven if the audit has no finding, and what is left unproven.
    pub claims: Claims,
}

/// The keys that a lane's rooms need from each entrant.
pub struct RoomCredentials {
    /// The name of this set of keys.
    pub profile: &'static str,
    /// Whose keys they are.
    pub providers: Vec<&'static str>,
}

/// Makes the runner of one job, from its entrant's keys.
type WithKeys = Box<dyn Fn(Keys) -> Result<Box<dyn AnyRunner>, Fault>>;

/// A lane that is ready to play in a room.
pub struct RoomLane {
    /// The hash of the policy that it plays under.
    pub policy_hash: String,
    /// What confines its entries, as the sandbox names it.
    pub confinement: &'static str,
    /// The job to play for a request that names none.
    pub fixture: serde_json::Value,
    /// What plays each job.
    pub with_keys: WithKeys,
}

/// What `demo` was given, for a lane of epochs.
pub struct EpochDemo<'a> {
    /// What decides the tasks.
    pub seed: &'a str,
    /// A new folder, in which to keep the arena.
    pub out: Option<&'a Path>,
    /// Whether entries are confined.
    pub confinement: ConfinementArgs,
    /// Whether to print one JSON document.
    pub json: bool,
}

/// How a lane of epochs is entered.
pub struct EpochGuide {
    /// The command that enters, up to the entrant's name.
    pub enter: &'static str,
    /// The command that rehearses `my-entry`, up to its `--arena`.
    pub rehearse: &'static str,
    /// What to do in place of `duel` or `submit`.
    pub instead_of_duels: &'static str,
    /// The steps on the page of rules for an arena that takes no uploads, each with its commands.
    pub steps: &'static [(&'static str, &'static str)],
}
