//! An arena's contest as strangers have it: what its operator discloses, and what an entrant opens from that.

use std::path::Path;

use dethrone_command::ConfinementArgs;
use dethrone_rules::crown::Rule;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Options};

/// What an arena's contest lets entrants see. By default, that is nothing.
#[derive(Debug, Clone, Default)]
pub struct Disclosure {
    /// The lane's settings for a rehearsal, if there is anything to rehearse on.
    pub practice: Option<Value>,
    /// Whether its tasks are no secret, so that entrants may read whatever their entries print.
    pub has_public_tasks: bool,
    /// Whether the lane's own starter is an entry for it.
    pub fits_starter: bool,
}

/// An arena's contest, as its ledger gives it to an entrant.
#[derive(Clone, Copy)]
pub struct Published<'a> {
    /// The contract's [materials](crate::Terms::materials).
    pub materials: &'a [u8],
    /// The contract's crown rule.
    pub rule: Rule,
    /// Whether its duels are played in rooms.
    pub has_rooms: bool,
    /// What to play on. Without it, the contest only reads and screens entries.
    pub practice: Option<PracticeCopy<'a>>,
    /// The command line, if it is one to which the lane adds options.
    pub options: Option<Options<'a>>,
    /// Whether entries are confined.
    pub confinement: ConfinementArgs,
}

/// An arena's practice material, on an entrant's machine.
#[derive(Clone, Copy)]
pub struct PracticeCopy<'a> {
    /// Its folder or its one file, or nothing if it is the lane's built-in material.
    pub path: Option<&'a Path>,
    /// What [`Disclosure::practice`] gave.
    pub settings: &'a Value,
}

impl PracticeCopy<'_> {
    /// Its settings, in the lane's own type.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(self.settings).map_err(|error| {
            Error::input(format!("the arena's practice settings: {error}. Upgrade dethrone"))
        })
    }
}
