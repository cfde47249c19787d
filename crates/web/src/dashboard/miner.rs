//! Each miner's score or reason in an epoch, from the lane's report.

use dethrone_lane::Lane;
use dethrone_ledger::{Shelf, Store};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::history::{Row, Who, entrant_id};
use super::{Site, damaged, problem};

/// The lane's report of an epoch.
#[derive(Deserialize)]
struct Report<M> {
    miners: Vec<M>,
}

#[derive(Deserialize)]
pub struct Miner {
    pub hotkey: String,
    reason: String,
    pub detail: String,
    pub score: Option<f64>,
    guard: Option<String>,
    standing: Option<Standing>,
}

#[derive(Deserialize)]
struct Standing {
    total_cost_usd: f64,
    benchmarks: Vec<Tally>,
}

#[derive(Deserialize)]
struct Tally {
    name: String,
    acc: f64,
}

/// The rows of the report with this hash. The error is a notice.
pub fn read<M: DeserializeOwned>(store: &Store, hash: &str) -> Result<Vec<M>, String> {
    let name = Shelf::Evidence.name(hash);
    let bytes = store.evidence(hash).map_err(|error| problem(&name, &error))?;
    serde_json::from_slice(&bytes).map(|Report { miners }| miners).map_err(|_| damaged(&name))
}

/// Everyone in the report with this hash, if it can be read.
pub fn names(store: &Store, hash: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Named {
        hotkey: String,
    }
    read(store, hash).unwrap_or_default().into_iter().map(|Named { hotkey }| hotkey).collect()
}

/// How `entrant` did in the epoch of `row`, in sentences, if that is an epoch.
pub fn account(site: &Site, row: &Row, entrant: &str) -> Option<String> {
    let miners = match read::<Miner>(&site.store, row.report_sha256.as_ref()?) {
        Ok(miners) => miners,
        Err(notice) => return Some(notice),
    };
    let Some(miner) = miners.iter().find(|miner| miner.hotkey.eq_ignore_ascii_case(entrant)) else {
        return Some("It took no part.".into());
    };
    let outcome = miner.score.map_or("It was left out.".into(), |score| {
        format!("It scored {score:.3}: {}.", miner.results())
    });
    Some(format!("{outcome} {}", miner.verdict(site)).trim_end().into())
}

impl Miner {
    pub fn who(&self) -> Who {
        Who::named(self.hotkey.clone())
    }

    /// The name of its row on an epoch's page.
    pub fn anchor(&self) -> String {
        anchor(&self.hotkey)
    }

    /// Its accuracy on each benchmark, and its cost.
    pub fn results(&self) -> String {
        let Some(Standing { total_cost_usd, benchmarks }) = &self.standing else {
            return String::new();
        };
        let shares =
            benchmarks.iter().map(|Tally { name, acc }| format!("{name} {:.0}%, ", acc * 100.0));
        format!("{}for ${total_cost_usd:.4}", String::from_iter(shares))
    }

    /// The code that says why it has no score or cannot take the crown, if either is so.
    pub fn code(&self) -> Option<&str> {
        if self.score.is_some() { self.guard.as_deref() } else { Some(&self.reason) }
    }

    /// That code in a sentence, or nothing.
    pub fn verdict(&self, site: &Site) -> String {
        match (self.code(), site.lanes.find(&site.history().lane)) {
            (Some(code), Some(Lane::Epochs(lane))) => lane.describe_code(code),
            (code, _) => code.unwrap_or_default().into(),
        }
    }
}

/// The name of this entrant's row on an epoch's page.
pub fn anchor(entrant: &str) -> String {
    format!("miner-{}", entrant_id(entrant))
}
