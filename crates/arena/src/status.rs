//! Who reigns, who waits, and why.

use std::fs;
use std::path::PathBuf;

use dethrone_chain::Source;
use dethrone_duel::Cause;
use dethrone_ledger::Party;
use dethrone_rules::crown::Reason;
use jiff::Timestamp;
use serde::Serialize;

use crate::session::published_time;
use crate::state::{Entry, Hold, Seated, Setback};
use crate::{Arena, ArenaError, Contract, Shipped, Standings, Trouble};

#[derive(Debug, Serialize)]
pub struct Status {
    pub king: Option<Named>,
    pub champions: Vec<Seat>,
    /// The share that goes to nobody.
    pub burn: f64,
    /// In a lane whose winners go into a product.
    pub shipped: Option<Shipped>,
    pub season: Option<Standings>,
    /// In serving order.
    pub queue: Vec<Waiting>,
    /// When the King's seal, if it is stale, stops holding up the queue.
    pub king_must_reseal_by: Option<String>,
    /// Whether `run` is going.
    pub running: bool,
    /// What `run` last failed at, and has not managed since.
    pub troubles: Vec<Trouble>,
    /// The last that was settled, in a lane that has them.
    pub epoch: Option<u64>,
    /// Duels dealt in this reign.
    pub tries: u32,
    pub records: u64,
    pub contract_version: u64,
    pub contract: Option<Contract>,
    pub public_key: String,
}

#[derive(Debug, Serialize)]
pub struct Named {
    pub entrant: String,
    pub digest: String,
}

#[derive(Debug, Serialize)]
pub struct Seat {
    #[serde(flatten)]
    pub entry: Named,
    pub key: String,
    pub share: f64,
    pub crowned_at: String,
}

#[derive(Debug, Serialize)]
pub struct Waiting {
    #[serde(flatten)]
    pub entry: Named,
    /// `playing`, `waiting`, `deferred`, `parked` or `review`.
    pub state: &'static str,
    pub reason: String,
    /// `nobody`, `entry`, `provider` or `operator`.
    pub fault: &'static str,
    /// The try number, once it is dealt.
    #[serde(rename = "try")]
    pub attempt: Option<u32>,
    /// Its frozen files, as a gzip tar.
    pub archive: PathBuf,
}

impl Arena {
    pub fn status(&self) -> Result<Status, ArenaError> {
        let (state, running) = (self.state()?, self.is_running());
        let ((seats, burn), now) = (state.seats(), published_time(Timestamp::now()));
        let champions = seats.into_iter().map(|Seated { party, share, crowned_at, .. }| Seat {
            entry: named(&party),
            key: party.id.key,
            share,
            crowned_at,
        });
        let queue = state.serving_order().enumerate().map(|(ahead, entry)| {
            let (reason, fault) = match state.awaits_reseal(entry, &now).filter(|_| entry.hold.is_none()) {
                Some((stale, ends)) => {
                    let entrant = &stale.party.entrant;
                    (format!("the rooms' key has changed, and {entrant} has until {ends} to `dethrone \
                     reseal`; then it scores zero"), "operator")
                }
                None => self.why(entry, ahead, running, state.source()),
            };
            let (attempt, archive) = (
                entry.duel.as_ref().map(|duel| duel.attempt),
                self.frozen(&entry.submission.bundle_sha256),
            );
            Waiting {
                entry: named(&entry.submission.party),
                state: entry.state(),
                reason,
                fault,
                attempt,
                archive,
            }
        });
        Ok(Status {
            king: state.ruler().map(named),
            champions: champions.collect(),
            burn,
            shipped: state.promoted.shipped.clone(),
            season: state.standings(),
            queue: queue.collect(),
            king_must_reseal_by: state
                .grace_ends
                .clone()
                .filter(|_| state.king().is_some_and(|king| state.is_stale(king))),
            running,
            troubles: self.troubles(),
            epoch: state.epochs.last.as_ref().map(|last| last.epoch),
            tries: state.tries.all,
            records: state.seq,
            contract_version: state.version,
            contract: state.contract.clone(),
            public_key: self.public.to_string(),
        })
    }

    fn why(
        &self,
        entry: &Entry,
        ahead: usize,
        running: bool,
        source: Source,
    ) -> (String, &'static str) {
        let entrant = &entry.submission.party.entrant;
        match (&entry.hold, &entry.setback, &entry.duel) {
            (Some(Hold::Review(rules)), ..) => (
                format!(
                    "screening found {}; `dethrone approve {entrant}` or `withdraw` it",
                    rules.join(", ")
                ),
                "entry",
            ),
            (hold, Some(Setback { deferrals, delay, retry_at }), _) => {
                let is_ours = delay.cause == Cause::Infrastructure;
                let private =
                    fs::read_to_string(self.deferral_path(entry)).ok().filter(|_| is_ours);
                let next = match hold {
                    Some(_) => format!("`dethrone resume {entrant}` once that is mended"),
                    None if running => format!("the next try is at {retry_at}"),
                    None => "`dethrone run` tries again".into(),
                };
                let reason = format!(
                    "deferred {deferrals} time(s): {}; {next}",
                    private.as_ref().unwrap_or(&delay.reason)
                );
                (
                    reason,
                    if is_ours || delay.cause == Cause::Policy { "operator" } else { "provider" },
                )
            }
            (Some(Hold::Parked), ..) => (
                format!(
                    "its duel was void: {}; `dethrone resume {entrant}` deals it afresh",
                    Reason::TooManyVoid.words()
                ),
                "operator",
            ),
            _ if ahead > 0 => (format!("{ahead} ahead of it"), "nobody"),
            _ if !running => ("`dethrone run` is not going".into(), "operator"),
            (.., Some(duel)) => (
                format!("round {} of at most {}", duel.rounds.len() + 1, duel.rule.most_units()),
                "nobody",
            ),
            _ => match entry.entropy_due {
                Some(due) => {
                    let unit = if source == Source::Drand { "drand's round" } else { "block" };
                    (format!("it is next, and waits for the entropy of {unit} {due}"), "nobody")
                }
                None => ("it is next".into(), "nobody"),
            },
        }
    }
}

fn named(party: &Party) -> Named {
    Named { entrant: party.entrant.clone(), digest: party.digest.clone() }
}
