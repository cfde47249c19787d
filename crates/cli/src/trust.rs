//! Which rooms to trust, from the command line or an arena's settings.

use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_attest::seal::RoomKey;
use dethrone_attest::{Platform, Policy};
use dethrone_command::{Cause, CollateralArgs, Error, input};
use dethrone_lane::{AnyRunner, DuelContest, Registry};
use dethrone_net::{BaseUrl, Client};
use dethrone_protocol::Contract;
use dethrone_room::{Identity, RoomError, RoomExecutor, Rooms, SECRET_VARIABLE, Secret, Verifier};
use dethrone_rules::ids::is_hex;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Trusting a room")]
pub struct TrustArgs {
    /// The approved rooms: a file as `dethrone room inspect` prints it, or an arena's contract.json
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// A measurement as Kata's tools give it. It needs --trust-room-host
    #[arg(long, value_name = "HEX", value_parser = parse_measurement)]
    pub measurement: Vec<String>,
    /// Believe the room's host about what it runs. Any TDX machine can claim any measurement
    #[arg(long, requires = "measurement")]
    pub trust_room_host: bool,
    /// The key that the room must have [default: the contract's, or else any]
    #[arg(long, value_name = "HEX")]
    pub sealing_key: Option<RoomKey>,
    /// Accept a development room, whose operator can read every key that is sealed to it
    #[arg(long)]
    pub allow_development: bool,
    #[command(flatten)]
    pub collateral: CollateralArgs,
}

impl TrustArgs {
    /// With the sealing key, if one is expected.
    pub fn policy(&self) -> Result<(Policy, Option<RoomKey>), Error> {
        let (mut policy, key) =
            self.policy.as_deref().map(read_policy).transpose()?.unwrap_or_default();
        if !self.measurement.is_empty() && !self.trust_room_host {
            return Err(Error::input(
                "a measurement is chosen by the room's host, so any TDX machine can claim it. Give --policy instead, \
                 or add --trust-room-host",
            ));
        }
        // A file may ask for less care, but only its reader can agree to that.
        (policy.trust_room_host, policy.development) =
            (self.measurement.clone(), self.allow_development);
        Ok((policy, self.sealing_key.or(key)))
    }

    /// `cache` is a folder for collateral.
    pub fn verifier(&self, cache: Option<PathBuf>) -> Result<Verifier, Error> {
        Ok(Verifier { policy: self.policy()?.0, collateral: self.collateral.source(cache)? })
    }

    pub fn require_some(&self) -> Result<(), Error> {
        if self.policy()?.0 == Policy::default() {
            return Err(Error::input(
                "no room is trusted. Give --policy with an approved room; or --measurement with --trust-room-host; \
                 or --allow-development",
            ));
        }
        Ok(())
    }

    /// What plays a rehearsal of `contest` in the room at `url`.
    pub async fn executor<'a>(
        &self,
        url: &BaseUrl,
        contest: &dyn DuelContest,
        runner: &'a dyn AnyRunner,
    ) -> Result<RoomExecutor<'a>, Error> {
        let client = dethrone_command::client(&[url])?;
        let secret = secret()?;
        let Identity { sealing_key, platform, .. } = self.identify(&client, url).await?;
        let mut labels = runner.labels_any();
        labels.insert("platform".into(), platform.label().into());
        if contest.is_official() && platform != Platform::Development {
            labels.insert("mode".into(), "official".into());
        }
        let policy_hash = contest.terms()?.policy_hash;
        let rooms = Rooms {
            urls: vec![url.clone()],
            client,
            secret,
            verifier: self.verifier(None)?,
            sealing_key,
            policy_hash,
        };
        Ok(RoomExecutor { runner, rooms, labels })
    }

    /// The room at `url`, once it has proven itself.
    pub async fn identify(&self, client: &Client, url: &BaseUrl) -> Result<Identity, Error> {
        let verifier = self.verifier(None)?;
        let expected = self.policy()?.1;
        let identity =
            async { verifier.identify(&dethrone_room::introduce(client, url).await?).await };
        let identity = identity.await.map_err(|error| room_error(url, &error))?;
        match expected.filter(|expected| *expected != identity.sealing_key) {
            Some(expected) => Err(Error::untrusted(format!(
                "the room at {url} has the key {}, not {expected}",
                identity.sealing_key
            ))),
            None => Ok(identity),
        }
    }
}

/// Which lanes play in rooms, for someone who has asked it of another.
pub fn who_plays_in_rooms(lanes: Registry) -> String {
    let able = lanes
        .0
        .iter()
        .filter(|lane| lane.duels().is_some_and(|plugin| plugin.room_credentials().is_some()));
    match able.map(|lane| lane.name()).collect::<Vec<_>>().join(" or ") {
        none if none.is_empty() => "no lane of this program plays in rooms".into(),
        names => format!("only the {names} lane plays in rooms"),
    }
}

pub fn room_error(url: &BaseUrl, error: &RoomError) -> Error {
    match error {
        RoomError::Attest(_) => {
            Error::untrusted(format!("the room at {url} is not trusted: {error}"))
        }
        _ => Error::host(format!("cannot use the room at {url}: {error}")),
    }
}

pub fn read_policy(path: &Path) -> Result<(Policy, Option<RoomKey>), Error> {
    let text = input::read_text(path, 4)?;
    if !text.trim_start().starts_with('{') {
        return Ok((toml::from_str(&text).map_err(|error| Error::in_file(path, error))?, None));
    }
    let malformed = |error| Error::in_file(path, error);
    match serde_json::from_str::<Value>(&text).map_err(malformed)?.get("contract") {
        None => Ok((serde_json::from_str(&text).map_err(malformed)?, None)),
        Some(contract) => {
            let rooms = Contract::deserialize(contract).map_err(malformed)?.rooms().cloned();
            rooms
                .map(|rooms| (rooms.policy, Some(rooms.sealing_key)))
                .ok_or_else(|| Error::in_file(path, "this arena is offline, and has no rooms"))
        }
    }
}

pub fn secret() -> Result<Secret, Error> {
    Secret::from_environment().ok_or_else(|| {
        Error::input(format!("set {SECRET_VARIABLE} to the secret that the rooms were given"))
    })
}

/// A room's address. It must keep secrets, since a job's tasks are one, and so is who seals to whom.
pub fn parse_url(text: &str) -> Result<BaseUrl, Cause> {
    let url: BaseUrl = text.parse()?;
    if url.keeps_secrets() {
        Ok(url)
    } else {
        Err("a room needs https, or a loopback address".into())
    }
}

pub fn parse_measurement(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_ascii_lowercase())
        .filter(|digits| is_hex(digits, 64))
        .ok_or("a measurement is 64 hex digits")
}
