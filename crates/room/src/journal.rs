//! What has been asked of the rooms for one side's job. It outlives a crash, so that a job is never
//! paid for twice and no attempt goes unrecorded.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dethrone_attest::Receipt;
use dethrone_lane::Fault;
use dethrone_ledger::durable;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Journal {
    /// One receipt for each attempt that has been answered.
    pub receipts: Vec<Receipt>,
    /// The last receipt's log, present for as long as that receipt counts.
    pub standing: Option<Standing>,
    /// The room that may be playing the next attempt.
    pub sent_to: Option<String>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Standing {
    pub log: Value,
}

impl Journal {
    pub fn open(path: PathBuf) -> Result<Self, Fault> {
        match fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Ok(journal) => Ok(Self { path, ..journal }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(Self { path, ..Self::default() })
            }
            Err(error) => Err(fault("read", &path, &error)),
        }
    }

    pub fn save(&self) -> Result<(), Fault> {
        let saved = serde_json::to_vec(self)
            .map_err(io::Error::from)
            .and_then(|bytes| durable::write(&self.path, &bytes));
        saved.map_err(|error| fault("write", &self.path, &error))
    }
}

fn fault(action: &str, path: &Path, error: &io::Error) -> Fault {
    Fault::Infrastructure(format!("cannot {action} {}: {error}", path.display()))
}
