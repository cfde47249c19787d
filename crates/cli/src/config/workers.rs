//! The `[workers]` table.

use std::path::PathBuf;

use dethrone_lane::Mode;
use serde::Deserialize;

const LEAST_LEASE_SECONDS: u32 = 2;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "nats"), allow(dead_code))]
pub struct WorkerSettings {
    pub url: Option<String>,
    pub allow_plaintext: bool,
    pub credentials: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub lease_seconds: u32,
    pub stall_seconds: Option<u32>,
    pub patience_seconds: u32,
}

impl Default for WorkerSettings {
    fn default() -> Self {
        Self {
            url: None,
            allow_plaintext: false,
            credentials: None,
            ca: None,
            certificate: None,
            key: None,
            lease_seconds: 30,
            stall_seconds: None,
            patience_seconds: 300,
        }
    }
}

impl WorkerSettings {
    pub fn faults(&self, mode: Mode) -> Vec<String> {
        let faults = [
            (
                self.url.is_some() && mode != Mode::Offline,
                "workers are for an offline arena, since keys go only to rooms",
            ),
            (
                self.certificate.is_some() != self.key.is_some(),
                "give both certificate and key, or neither",
            ),
            (self.lease_seconds < LEAST_LEASE_SECONDS, "lease_seconds must be at least 2"),
            (self.stall_seconds == Some(0), "stall_seconds must be at least 1"),
        ];
        faults
            .into_iter()
            .filter(|(is_wrong, _)| *is_wrong)
            .map(|(_, fault)| fault.into())
            .collect()
    }
}
