//! The `[units]` table.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Deserialize;

use super::MachineArgs;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UnitsSettings {
    pub suite: Option<PathBuf>,
    parallel: Option<NonZeroUsize>,
    devices: Vec<Device>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a device is its number, or its name in quotes")]
enum Device {
    Number(u32),
    Name(String),
}

impl UnitsSettings {
    pub fn machine(&self) -> MachineArgs {
        let name = |device: &Device| match device {
            Device::Number(number) => number.to_string(),
            Device::Name(name) => name.clone(),
        };
        MachineArgs { parallel: self.parallel, devices: self.devices.iter().map(name).collect() }
    }
}
