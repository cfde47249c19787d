//! Options that several commands take.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser, ValueParserFactory};
use dethrone_attest::collateral::{DEFAULT_MIRROR, Source};
use dethrone_net::{BaseUrl, UrlError};
use dethrone_sandbox::{Confinement, Sandbox};

use crate::{Error, client, input};

/// The arena that a command is about.
#[derive(Debug, Args)]
pub struct ArenaArgs {
    /// The folder that `dethrone init` made
    #[arg(long = "arena", value_name = "DIR", default_value = ".", value_parser = PathBufValueParser::new().try_map(only_folder))]
    pub root: PathBuf,
}

/// The arena that a command is about, which may be on another machine.
#[derive(Debug, Clone, Args)]
pub struct AnyArenaArgs {
    /// The arena's address, or the folder that `dethrone init` made
    #[arg(long = "arena", value_name = "URL|DIR", default_value = ".")]
    pub place: ArenaPlace,

    /// Allow plain HTTP to another machine, which shows the network whatever you send and read
    #[arg(long)]
    pub allow_http: bool,
}

/// Where an arena is.
#[derive(Debug, Clone)]
pub enum ArenaPlace {
    /// On this machine.
    Folder(PathBuf),
    /// On the web.
    Url(BaseUrl),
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

impl ArenaPlace {
    /// What a command line means by `given`: an address if it starts as one does, and otherwise a folder.
    pub fn of(given: PathBuf) -> Result<Self, UrlError> {
        let is_url = |text: &&str| {
            ["http://", "https://"].iter().any(|start| text.to_lowercase().starts_with(start))
        };
        let Some(text) = given.to_str().map(str::trim).filter(is_url) else {
            let is_mistyped = !given.exists() && given.to_str().is_some_and(looks_like_address);
            return if is_mistyped { Err(UrlError::NotHttp) } else { Ok(Self::Folder(given)) };
        };
        // People copy the address of the page that they are reading.
        let page = text.split('#').next().unwrap_or(text);
        page.trim_end_matches("index.html").trim_end_matches("rules.html").parse().map(Self::Url)
    }
}

impl ValueParserFactory for ArenaPlace {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        PathBufValueParser::new().try_map(Self::of).into()
    }
}

/// As a shell would need it typed.
impl std::fmt::Display for ArenaPlace {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Folder(root) => formatter.write_str(&crate::terminal::shell_word(root)),
            Self::Url(url) => url.fmt(formatter),
        }
    }
}

/// Whether the first part of `text` ends as a scheme or a port does.
fn looks_like_address(text: &str) -> bool {
    let first = text.split('/').next().unwrap_or(text);
    first.rsplit_once(':').is_some_and(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
}

fn only_folder(given: PathBuf) -> Result<PathBuf, &'static str> {
    match ArenaPlace::of(given) {
        Ok(ArenaPlace::Folder(root)) => Ok(root),
        _ => Err("this command is the operator's, and takes the arena's folder"),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_address_is_not_taken_for_a_folder() {
        for text in [
            "127.0.0.1:8000",
            "localhost:80/rules.html",
            "http:/contest.example",
            "htp://contest.example",
        ] {
            assert!(matches!(ArenaPlace::of(text.into()), Err(UrlError::NotHttp)), "{text}");
        }
        for text in ["my-arena", "contest.example", "arenas/run:2", "a:b"] {
            assert!(matches!(ArenaPlace::of(text.into()), Ok(ArenaPlace::Folder(_))), "{text}");
        }
    }
}
