//! The lanes that a binary has.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use crate::{DuelPlugin, EpochPlugin, EpochReferee, Error, LanePlugin, Options, Referee};

/// The lanes of one binary. There is at least one, and the first is the default of `--lane`.
#[derive(Clone, Copy)]
pub struct Registry(pub &'static [Lane]);

/// A registered lane, by the format of its contests.
#[derive(Clone, Copy)]
pub enum Lane {
    /// A challenger duels the King.
    Duels(&'static dyn DuelPlugin),
    /// Everyone is scored each epoch.
    Epochs(&'static dyn EpochPlugin),
}

/// What checks one contest's records.
#[derive(Clone)]
pub enum AnyReferee {
    /// The referee of a contest of duels.
    Duels(Arc<dyn Referee>),
    /// The referee of a contest of epochs.
    Epochs(Arc<dyn EpochReferee>),
}

impl Registry {
    /// The lane that is meant where none is named.
    pub fn usual(self) -> Lane {
        self.0[0]
    }

    /// The lane with this name.
    pub fn find(self, name: &str) -> Option<Lane> {
        self.0.iter().copied().find(|lane| lane.name() == name)
    }

    /// The lane with this name, or an error that says to upgrade.
    pub fn named(self, name: &str) -> Result<Lane, Error> {
        self.find(name).ok_or_else(|| {
            Error::input(format!("this version has no lane called {name:?}. Upgrade dethrone"))
        })
    }

    /// The referee of the contest that a contract's `lane` and `materials` describe.
    ///
    /// `options` are those of `verify`, if it is for that command.
    pub fn referee(
        self,
        lane: &str,
        materials: &[u8],
        ledger: &Path,
        options: Option<Options>,
    ) -> Result<AnyReferee, Error> {
        match self.find(lane) {
            Some(Lane::Duels(lane)) => lane.referee(materials, ledger).map(AnyReferee::Duels),
            Some(Lane::Epochs(lane)) => lane.referee(materials, options).map(AnyReferee::Epochs),
            None => Err(Error::input(format!("{lane}, which this version lacks"))),
        }
    }
}

impl AnyReferee {
    /// The referee, if its contest has duels.
    pub fn duels(&self) -> Option<Arc<dyn Referee>> {
        if let Self::Duels(referee) = self { Some(referee.clone()) } else { None }
    }
}

impl Lane {
    /// Its plug-in, if it is a lane of duels.
    pub fn duels(self) -> Option<&'static dyn DuelPlugin> {
        if let Self::Duels(plugin) = self { Some(plugin) } else { None }
    }

    /// Its plug-in for duels. For a lane of epochs, the error says what to do instead.
    pub fn require_duels(self) -> Result<&'static dyn DuelPlugin, Error> {
        match self {
            Self::Duels(plugin) => Ok(plugin),
            Self::Epochs(plugin) => Err(Error::input(format!(
                "the {} lane has no duels, queue or workers. {}",
                plugin.name(),
                plugin.guide().instead_of_duels
            ))),
        }
    }
}

impl Deref for Lane {
    type Target = dyn LanePlugin;

    fn deref(&self) -> &Self::Target {
        match *self {
            Self::Duels(plugin) => plugin,
            Self::Epochs(plugin) => plugin,
        }
    }
}
