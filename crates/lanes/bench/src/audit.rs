//! Reaching an epoch's verdict again, from a ledger's files.

use dethrone_ledger::{Shelf, Store};
use serde::de::DeserializeOwned;

use crate::score::{Examiner, Need, Past, Report, Verdict, conclude};
use crate::{Contest, Evidence};

/// Computes an epoch's verdict again from its evidence and the files in `store`.
///
/// The error says what keeps the evidence from having any verdict.
pub fn recompute(
    contest: &Contest,
    store: &Store,
    evidence: &Evidence,
    past: &Past,
) -> Result<Verdict, String> {
    let Evidence { epoch, at, miners, trials } = evidence;
    if !miners.is_sorted_by(|(one, _), (next, _)| one.hotkey < next.hotkey) {
        return Err("its miners are out of order, or one is there twice".into());
    }
    let examiner = Examiner::new(contest, epoch, *at);
    let key = contest.evidence_key();
    let mut examined = Vec::new();
    for (entrant, files) in miners {
        if entrant.commit.block > contest.last_commit(epoch.number) {
            return Err(format!("the commit of {} came too late to count", entrant.hotkey));
        }
        let read = |shelf, hash: &String| match shelf {
            Shelf::Evidence => store.evidence(hash).map(|file| key.decrypt(&file)),
            _ => store.get(shelf, hash),
        };
        let download = files.as_ref().map(|files| files.try_map(read)).transpose();
        examined
            .push(examiner.examine(entrant, download.map_err(|error| error.to_string())?.as_ref()));
    }
    conclude(&examiner, &examined, trials, past).map_err(|need| match need {
        Need::Tests(_) => "a patch has no result".into(),
        Need::Probes(_) => "a miner was seated with no probe".into(),
    })
}

/// Reads and parses the epoch's evidence or report that `store` holds under `hash`.
pub fn load<T: DeserializeOwned>(store: &Store, hash: &str) -> Result<T, String> {
    let bytes = store.evidence(hash).map_err(|error| error.to_string())?;
    serde_json::from_slice(&bytes)
        .map_err(|error| format!("{}: {error}", Shelf::Evidence.name(hash)))
}

impl Report {
    /// Clears each row's detail, which a later version may word differently and an audit ignores.
    pub fn without_details(mut self) -> Self {
        self.miners.iter_mut().for_each(|row| row.detail.clear());
        self
    }
}
