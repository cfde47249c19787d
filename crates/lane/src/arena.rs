//! What a lane is shown of the arena that it plays in.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use dethrone_bundle::Bundle;
use dethrone_command::AnyArenaArgs;
use dethrone_command::outside::{ChainSettings, HubSettings};
use dethrone_command::settings::LenientToml;
use dethrone_ledger::durable;
use dethrone_rules::crown::{self, Rule, RuleName};
use dethrone_rules::ids::Sha256;
use serde::de::DeserializeOwned;

use crate::{AnyContest, EpochContest, EpochLane, Error, Mode, Options, PreviousEpoch};

/// Where things are in an arena's folder. Only its ledger is public.
#[derive(Debug, Clone)]
pub struct ArenaFolder(PathBuf);

/// An arena's `dethrone.toml`, as its lane is given it.
pub struct ArenaSettings<'a> {
    /// The arena's folder, which paths in the file are relative to.
    pub folder: &'a ArenaFolder,
    /// How much its scores can be trusted.
    pub mode: Mode,
    /// The `[crown]` table.
    pub crown: crown::Settings,
    /// The `[chain]` table.
    pub chain: &'a ChainSettings,
    /// The `[hub]` table.
    pub hub: &'a HubSettings,
    /// The command line, if the command is `worker`.
    pub worker: Option<Options<'a>>,
    /// The file itself.
    pub file: &'a mut LenientToml,
    /// The faults that have no line of their own, by their table.
    pub faults: &'a mut BTreeMap<&'static str, Vec<String>>,
}

/// The arenas that the commands of a lane of epochs can reach.
pub trait Arenas {
    /// Reads the arena, or the copy of its ledger, in `folder`.
    fn read(&self, folder: &ArenaFolder) -> Result<ArenaView, Error>;

    /// Copies the ledger of an arena on another machine. A new name is registered there with `invitation`.
    fn connect(
        &self,
        arena: &AnyArenaArgs,
        invitation: Option<&str>,
    ) -> Result<Box<dyn RemoteArena>, Error>;

    /// Makes an arena of `lane` with the lane's own part of the settings, and takes the right to run it.
    fn create(
        &self,
        folder: &ArenaFolder,
        lane: &str,
        settings: &str,
    ) -> Result<Box<dyn OwnArena>, Error>;
}

/// An arena as it now stands.
pub struct ArenaView {
    /// Its last epoch and its seats, if it has epochs.
    pub previous: Option<PreviousEpoch>,
    /// The materials that its contract names.
    pub materials_sha256: Option<Sha256>,
    /// Its chain, as far as the contract says.
    pub chain: ChainSettings,
    /// Its contest, if the folder has the operator's settings.
    pub contest: Option<AnyContest>,
    /// The names that only their own keys may enter under, or that are banned, in lower case.
    pub closed_names: Vec<String>,
}

/// An arena of epochs on another machine.
pub trait RemoteArena {
    /// A checked copy of its ledger, with the contract's materials.
    fn copy(&self) -> &ArenaFolder;

    /// What that copy says.
    fn view(&self) -> ArenaView;

    /// A lasting folder for what an entrant has paid to make.
    fn own_folder(&self) -> Result<PathBuf, Error>;

    /// What [`EpochContest::board`] last gave there.
    fn board(&self) -> Result<Vec<u8>, Error>;

    /// Checks that it would take an upload from `entrant`, before anything is spent on one.
    fn check_entrant(&self, entrant: &str) -> Result<(), Error>;

    /// Uploads `files` for [`EpochContest::receive`], and says what became of them.
    fn send(&self, entrant: &str, files: Bundle) -> Result<(), Error>;
}

/// An arena of epochs that this process has the right to run.
#[async_trait(?Send)]
pub trait OwnArena {
    /// Its contest.
    fn contest(&self) -> &dyn EpochContest;

    /// Its last epoch and its seats.
    fn previous_epoch(&self) -> Result<PreviousEpoch, Error>;

    /// Settles and records every epoch that is due.
    async fn drain(&self, lane: &dyn EpochLane) -> Result<(), Error>;
}

impl ArenaFolder {
    /// The name of the settings file.
    pub const SETTINGS: &str = "dethrone.toml";

    /// The arena at `root`, which need not exist.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        &self.0
    }

    /// The settings file.
    pub fn settings(&self) -> PathBuf {
        self.0.join(Self::SETTINGS)
    }

    /// The ledger's folder.
    pub fn ledger(&self) -> PathBuf {
        self.0.join("ledger")
    }

    /// The folder that `serve` and `run` share, for uploads and for the answers to them.
    pub fn inbox(&self) -> PathBuf {
        self.0.join("inbox")
    }

    /// The folder that only the operator can read.
    pub fn private(&self) -> PathBuf {
        self.0.join("private")
    }

    /// Makes and returns the private folder where a lane or a worker keeps what it can make again.
    pub fn workspace(&self) -> io::Result<PathBuf> {
        let folder = self.private().join("work");
        let made = durable::create_folder(&self.private(), 0o700)
            .and_then(|()| durable::create_folder(&folder, 0o700));
        made.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot create {}: {error}", folder.display()))
        })?;
        Ok(folder)
    }
}

impl ArenaSettings<'_> {
    /// The table with this name. Each key that is at fault is reported, and left at its default.
    pub fn table<T: DeserializeOwned + Default>(&mut self, name: &str) -> T {
        self.file.table(name)
    }

    /// The crown rule, which is `usual` unless the file names another. One that is at fault is reported.
    pub fn rule(&mut self, usual: RuleName) -> Rule {
        self.crown.rule(usual).unwrap_or_else(|error| {
            self.faults.entry("crown").or_default().push(error.to_string());
            Rule::Higher { units: 1 }
        })
    }
}
