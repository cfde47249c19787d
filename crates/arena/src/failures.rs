//! How entries failed, kept for their own entrants to read.
//!
//! These files are in the inbox, where `serve` finds them. So they hold only what their entrant may be told.

use std::fs;
use std::path::{Path, PathBuf};

use dethrone_bundle::Bundle;
use dethrone_lane::FailedTasks;
use dethrone_ledger::durable;
use dethrone_protocol::State;
use dethrone_rules::ids::Party;
use serde::{Deserialize, Serialize};

use crate::{Arena, ArenaError};

/// For each entrant.
const REPORTS_KEPT: usize = 10;

const OUTPUT_CHARACTERS: usize = 4000;

/// The failures of one entry in one duel, or in its trial run on a worker.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailureReport {
    /// The record of the duel's first deal, or for a trial run that of the entry.
    pub seq: u64,
    /// The entry that failed.
    pub digest: String,
    /// Whom it played, unless this was a trial run.
    pub rival: Option<String>,
    /// The last round in which it failed.
    pub round: usize,
    /// One for each kind of failure.
    pub failures: Vec<Failure>,
}

/// The tasks in which an entry failed in one way. The details are those of the first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    /// The way in which it failed.
    pub kind: String,
    /// In how many tasks.
    pub tasks: usize,
    /// The type of its exception, if that can be told.
    pub exception: Option<String>,
    /// The entry's file in which it was raised.
    pub path: Option<String>,
    /// The line in that file.
    pub line: Option<usize>,
    /// The whole error, if the contract shows prints.
    pub error: Option<String>,
    /// The end of what it printed, with any traceback, if the contract shows prints.
    pub output: Option<String>,
}

/// Where an entry failed.
pub(crate) struct Occasion<'a> {
    /// As in a [`FailureReport`].
    pub seq: u64,
    pub round: usize,
    pub rival: Option<&'a Party>,
}

impl Arena {
    /// An entrant's latest reports, newest first.
    pub fn failures_of(&self, entrant: &str) -> Vec<FailureReport> {
        newest_first(&self.failures_folder(entrant)).iter().filter_map(|path| read(path)).collect()
    }

    /// Adds one round's failures to their report, if the entrant has a key to read it with. It can be repeated.
    pub(crate) fn report_failures(
        &self,
        state: &State,
        party: &Party,
        entry: &Bundle,
        occasion: Occasion,
        failed: &[FailedTasks],
    ) -> Result<(), ArenaError> {
        if failed.is_empty() || state.name(&party.entrant).is_none_or(|name| name.key.is_none()) {
            return Ok(());
        }
        let folder = self.failures_folder(&party.entrant);
        // An entrant can meet its own King, so the digest is part of the name.
        let path = folder.join(format!("{:012}-{}.json", occasion.seq, &party.digest[..12]));
        let mut report = read(&path).unwrap_or_else(|| FailureReport {
            seq: occasion.seq,
            digest: party.digest.clone(),
            rival: occasion.rival.map(|rival| rival.entrant.clone()),
            round: 0,
            failures: Vec::new(),
        });
        if report.round >= occasion.round {
            return Ok(());
        }
        report.round = occasion.round;
        let shows_prints = state
            .contract
            .as_ref()
            .and_then(|contract| contract.inbox)
            .is_some_and(|terms| terms.shows_prints);
        for failed in failed {
            match report.failures.iter_mut().find(|known| known.kind == failed.kind) {
                Some(known) => known.tasks += failed.tasks.len(),
                None => report.failures.push(Failure::of(failed, entry, shows_prints)),
            }
        }
        let write = || {
            durable::create_folder(&self.folder.inbox(), 0o700)?;
            durable::write(&path, &serde_json::to_vec(&report)?)
        };
        write().map_err(ArenaError::file("write", &path))?;
        newest_first(&folder).iter().skip(REPORTS_KEPT).for_each(|old| drop(fs::remove_file(old)));
        Ok(())
    }

    fn failures_folder(&self, entrant: &str) -> PathBuf {
        self.folder.inbox().join("failures").join(entrant.to_ascii_lowercase())
    }
}

impl Failure {
    fn of(failed: &FailedTasks, entry: &Bundle, shows_prints: bool) -> Self {
        let (path, line) = entry.last_own_frame(&failed.output).unzip();
        let start =
            failed.output.char_indices().nth_back(OUTPUT_CHARACTERS).map_or(0, |(at, _)| at);
        Self {
            kind: failed.kind.clone(),
            tasks: failed.tasks.len(),
            exception: entry.exception_type(&failed.reason).map(Into::into),
            path: path.map(Into::into),
            line,
            error: shows_prints.then(|| failed.reason.clone()),
            output: shows_prints.then(|| failed.output[start..].into()),
        }
    }
}

fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    let mut paths = Vec::from_iter(
        files.filter(|path| path.extension().is_some_and(|extension| extension == "json")),
    );
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

fn read(path: &Path) -> Option<FailureReport> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
