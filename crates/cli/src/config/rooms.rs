//! The `[rooms]` table.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use dethrone_attest::seal::RoomKey;
use dethrone_command::{CollateralArgs, Error};
use dethrone_net::BaseUrl;
use dethrone_protocol::{Mode, RoomTerms};
use serde::Deserialize;

use crate::trust::{TrustArgs, parse_measurement, parse_url};

const USUAL_GRACE_HOURS: f64 = 48.0;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoomSettings {
    urls: Vec<String>,
    sealing_key: Option<String>,
    policy: Option<PathBuf>,
    trust_room_host: Vec<String>,
    grace_hours: Option<f64>,
    collateral: Option<PathBuf>,
    pccs: Option<String>,
}

#[derive(Debug)]
pub struct RoomSetup {
    pub urls: Vec<BaseUrl>,
    pub sealing_key: RoomKey,
    pub trust: TrustArgs,
    grace_seconds: u32,
}

impl RoomSettings {
    /// Nothing for an offline arena, or without a sealing key.
    pub fn setup(&self, root: &Path, mode: Mode, faults: &mut Vec<String>) -> Option<RoomSetup> {
        if mode == Mode::Offline {
            faults.extend(
                (*self != Self::default())
                    .then(|| "rooms need mode = \"staging\" or \"official\"".into()),
            );
            return None;
        }
        let mut fault = |name: &str, fault: &dyn Display| faults.push(format!("{name}: {fault}"));
        let urls: Vec<_> = self
            .urls
            .iter()
            .filter_map(|url| parse_url(url).map_err(|why| fault("urls", &why)).ok())
            .collect();
        let measurement: Vec<_> = self
            .trust_room_host
            .iter()
            .filter_map(|text| {
                parse_measurement(text).map_err(|why| fault("trust_room_host", &why)).ok()
            })
            .collect();
        let pccs = self
            .pccs
            .as_ref()
            .and_then(|url| url.parse::<BaseUrl>().map_err(|why| fault("pccs", &why)).ok());
        let hours = self.grace_hours.unwrap_or(USUAL_GRACE_HOURS);
        let sealing_key = self.sealing_key.as_ref().and_then(|key| key.parse().ok());
        let lacks = [
            (self.urls.is_empty(), "urls", "give at least one room"),
            (
                sealing_key.is_none(),
                "sealing_key",
                "give the 66 hex digits that `dethrone room inspect URL` prints",
            ),
            (!(0.0..=8760.0).contains(&hours), "grace_hours", "give a number from 0 to 8760"),
            (
                mode == Mode::Official && self.policy.is_none() && measurement.is_empty(),
                "policy",
                "an official arena needs a file of approved rooms",
            ),
        ];
        lacks
            .into_iter()
            .filter(|(is_wrong, ..)| *is_wrong)
            .for_each(|(_, name, why)| fault(name, &why));
        let [policy, collateral] =
            [&self.policy, &self.collateral].map(|path| path.as_ref().map(|path| root.join(path)));
        let trust = TrustArgs {
            policy,
            measurement,
            trust_room_host: true,
            sealing_key,
            allow_development: mode == Mode::Staging,
            collateral: CollateralArgs { collateral, pccs },
        };
        Some(RoomSetup {
            urls,
            sealing_key: sealing_key?,
            trust,
            grace_seconds: (hours * 3600.0) as u32,
        })
    }
}

impl RoomSetup {
    pub fn terms(&self) -> Result<RoomTerms, Error> {
        self.trust.require_some()?;
        Ok(RoomTerms {
            policy: self.trust.policy()?.0,
            sealing_key: self.sealing_key,
            grace_seconds: self.grace_seconds,
        })
    }
}
