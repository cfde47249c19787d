//! Options that several commands take.

use std::path::PathBuf;

use clap::Args;
use dethrone_attest::collateral::{DEFAULT_MIRROR, Source};
use dethrone_net::BaseUrl;
use dethrone_sandbox::{Confinement, Sandbox};

use crate::{Error, client, input};

/// The arena that a command is about.
#[derive(Debug, Args)]
pub struct ArenaArgs {
    /// The folder that `dethrone init` made
    #[arg(long = "arena", value_name = "DIR", default_value = ".")]
    pub root: PathBuf,
}

/// Whether entries are confined. By default they are.
#[derive(Debug, Clone, Copy, Default, Args)]
pub struct ConfinementArgs {
    /// Run with no sandbox. Only for code that you trust
    #[arg(long)]
    pub unconfined: bool,
}

/// Where the collateral that checks a quote comes from.
#[derive(Debug, Default, Args)]
pub struct CollateralArgs {
    /// Intel's collateral for the room's platform, as JSON [default: fetched]
    #[arg(long, value_name = "FILE")]
    pub collateral: Option<PathBuf>,
    /// The server to fetch it from.
    #[arg(long, value_name = "URL", help = format!("Where to fetch it [default: {DEFAULT_MIRROR}]"))]
    pub pccs: Option<BaseUrl>,
}

impl ConfinementArgs {
    /// The sandbox that was asked for.
    pub fn open(self) -> Result<Sandbox, Error> {
        Ok(Sandbox::open(if self.unconfined {
            Confinement::Unconfined
        } else {
            Confinement::Confined
        })?)
    }
}

impl CollateralArgs {
    /// The file or the server that was asked for. `cache` is a folder for what is fetched.
    pub fn source(&self, cache: Option<PathBuf>) -> Result<Source, Error> {
        if let Some(path) = &self.collateral {
            return Ok(Source::Given(input::read_json(path, 4)?));
        }
        let url =
            self.pccs.clone().map_or_else(|| DEFAULT_MIRROR.parse(), Ok).map_err(Error::bug)?;
        Ok(Source::Mirror { client: client(&[&url])?, url, cache })
    }
}
