//! The options that a lane adds to the commands that all lanes share.

use std::path::Path;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use dethrone_command::ConfinementArgs;
use dethrone_rules::crown;

use crate::Error;

/// A command to which a lane can add options.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SharedCommand {
    /// `dethrone demo`, which plays a lane's example entries.
    Demo,
    /// `dethrone new`, which writes a starter entry.
    New,
    /// `dethrone duel`, which rehearses one entry against another.
    Duel,
    /// `dethrone compare`, which measures entries against the King.
    Compare,
    /// `dethrone check`, which screens an entry.
    Check,
    /// `dethrone digest`, which prints the hash of an entry's files.
    Digest,
    /// `dethrone worker`, which plays jobs for an arena.
    Worker,
    /// `dethrone verify`, which audits a ledger.
    Verify,
    /// `dethrone room serve`, which plays jobs with entrants' sealed keys.
    RoomServe,
}

/// The command line of a shared command.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Which command it is.
    pub command: SharedCommand,
    /// What it was given.
    pub matches: &'a ArgMatches,
}

/// A contest as `demo`, `duel`, `compare` or `check` describes it.
#[derive(Clone, Copy)]
pub struct Rehearsal<'a> {
    /// The command line, with the lane's own options.
    pub options: Options<'a>,
    /// What to play on, in place of the lane's built-in material.
    pub corpus: Option<&'a Path>,
    /// The crown rule, as far as it is given.
    pub crown: crown::Settings,
    /// Whether entries are confined.
    pub confinement: ConfinementArgs,
    /// Whether its jobs will be played in a room.
    pub is_in_room: bool,
    /// The [materials](crate::Terms::materials) of the arena whose duel it plays again, if it does.
    pub materials: Option<&'a [u8]>,
}

/// The options that `A` declares, as [`LanePlugin::options`](crate::LanePlugin::options) returns them.
pub fn arguments<A: Args>() -> Vec<Arg> {
    A::augment_args(Command::new("")).get_arguments().cloned().collect()
}

/// The commands that `S` declares, as [`LanePlugin::subcommands`](crate::LanePlugin::subcommands) returns them.
pub fn subcommands<S: Subcommand>() -> Vec<Command> {
    S::augment_subcommands(Command::new("")).get_subcommands().cloned().collect()
}

impl Options<'_> {
    /// The values of options that the lane has added to this command.
    pub fn get<A: FromArgMatches>(self) -> Result<A, Error> {
        A::from_arg_matches(self.matches).map_err(Error::bug)
    }
}
