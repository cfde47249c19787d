//! Who reigns, who waits, and why.

use std::fs;
use std::path::PathBuf;

use dethrone_lane::{Cause, Supply};
use dethrone_protocol::files::{EntryState, Shipped, Standings};
use dethrone_protocol::{Circumstances, Contract, Entry, Hold, Seated, State, Time};
use dethrone_rules::ids::{EntryKey, Party};
use dethrone_rules::reign::burned;
use serde::Serialize;

use crate::transaction::now;
use crate::{Arena, ArenaError, DiskUse, HealthIssue};

/// An arena as it now stands, for its operator.
#[derive(Debug, Serialize)]
pub struct Status {
    /// Who reigns.
    pub king: Option<Named>,
    /// Who is paid, newest first.
    pub champions: Vec<Seat>,
    /// The part of the lane's reward that goes to nobody.
    pub burn: f64,
    /// The part of the whole reward that goes to nobody, with all that is outside the lane's share.
    pub burned: f64,
    /// The champion that shipped last, in a lane whose winners go into a product.
    pub shipped: Option<Shipped>,
    /// Who the season would pay, in such a lane.
    pub season: Option<Standings>,
    /// The open entries, in serving order.
    pub queue: Vec<Waiting>,
    /// When the King's seal, if it is stale, stops holding up the queue.
    pub king_must_reseal_by: Option<Time>,
    /// Whether `run` is going, if that is known.
    pub running: Option<bool>,
    /// When `run` last showed that it was alive.
    pub heartbeat: Option<Time>,
    /// The deadline of the open season, if it has one.
    pub season_ends: Option<Time>,
    /// What the arena takes of its disk. The caller fills it in, since that takes a while.
    pub disk: Option<DiskUse>,
    /// How many uploads wait for `run`. The caller fills it in, from the inbox.
    pub uploads: usize,
    /// What `run` last failed at, and has not managed since.
    #[serde(rename = "troubles")]
    pub health_issues: Vec<HealthIssue>,
    /// How many questions are left, where each is dealt only once. The caller fills it in, from the lane.
    pub questions: Option<Supply>,
    /// The last epoch that was settled, in a lane that has them.
    pub epoch: Option<u64>,
    /// How many duels were dealt in this reign.
    pub tries: u32,
    /// How many records the ledger has.
    pub records: u64,
    /// How many contracts there have been.
    pub contract_version: u64,
    /// The contract in force.
    pub contract: Option<Contract>,
    /// The key that signs the ledger.
    pub public_key: String,
}

/// An entry, by name.
#[derive(Debug, Serialize)]
pub struct Named {
    /// Whose it is.
    pub entrant: String,
    /// The hash of its files.
    pub digest: String,
}

/// A champion who is paid.
#[derive(Debug, Serialize)]
pub struct Seat {
    /// Which entry it is.
    #[serde(flatten)]
    pub entry: Named,
    /// Its key in the ledger.
    pub key: EntryKey,
    /// Its part of the lane's reward.
    pub share: f64,
    /// Its part of the whole reward, of which the lane may have only a share.
    pub paid: f64,
    /// When it took the crown.
    pub crowned_at: Time,
}

/// An open entry, and why it waits.
#[derive(Debug, Serialize)]
pub struct Waiting {
    /// Which entry it is.
    #[serde(flatten)]
    pub entry: Named,
    /// Where it stands.
    pub state: EntryState,
    /// Why it stands there.
    pub reason: String,
    /// Whose fault that is: `nobody`, `entry`, `provider` or `operator`.
    pub fault: &'static str,
    /// The try number, once it is dealt.
    #[serde(rename = "try")]
    pub attempt: Option<u32>,
    /// Whether its entrant signed it. If not, the operator or a chain sent it.
    pub signed: bool,
    /// Its frozen files, as a gzip tar, unless the arena is on another machine.
    pub archive: Option<PathBuf>,
}

impl Arena {
    /// Reads who reigns and who waits.
    pub fn status(&self) -> Result<Status, ArenaError> {
        let liveness = self.store.liveness();
        Ok(Status {
            heartbeat: liveness.last_beat.map(Time::from),
            ..self.status_while(Some(liveness.is_alive()))?
        })
    }

    /// As [`status`](Self::status), for a copy of a ledger, which cannot tell whether `run` is going.
    pub fn status_while(&self, running: Option<bool>) -> Result<Status, ArenaError> {
        let state = self.state()?;
        let (seats, burn) = state.seats();
        let lane_share = state.lane_share();
        let champions = seats.into_iter().map(|Seated { party, share, crowned_at, .. }| Seat {
            entry: named(&party),
            key: party.id.key,
            share,
            paid: share * lane_share,
            crowned_at,
        });
        let queue = state
            .serving_order()
            .enumerate()
            .map(|(ahead, entry)| self.waiting(&state, entry, ahead, running == Some(false)));
        Ok(Status {
            king: state.ruler().map(named),
            champions: champions.collect(),
            burn,
            burned: burned(burn, lane_share),
            shipped: state.promotion().and_then(|promotion| promotion.shipped),
            season: state.standings(),
            queue: queue.collect(),
            king_must_reseal_by: state
                .grace_ends
                .filter(|_| state.king().is_some_and(|king| state.is_stale(king))),
            running,
            heartbeat: None,
            season_ends: state.season_ends(),
            disk: None,
            uploads: 0,
            questions: None,
            health_issues: self.health_issues(),
            epoch: state.previous_epoch().and_then(|previous| Some(previous.last?.epoch)),
            tries: state.tries(),
            records: state.seq,
            contract_version: state.version,
            contract: state.contract.clone(),
            public_key: self.public.to_string(),
        })
    }

    fn waiting(&self, state: &State, entry: &Entry, ahead: usize, has_stopped: bool) -> Waiting {
        let cause = entry.deferral.as_ref().map(|deferral| deferral.delay.cause);
        let private = fs::read_to_string(self.deferral_path(entry))
            .ok()
            .filter(|_| cause == Some(Cause::Infrastructure));
        let stale =
            state.awaits_reseal(entry, now()).map(|(stale, ends)| (&*stale.party.entrant, ends));
        let round = entry
            .duel
            .as_ref()
            .map(|duel| (duel.rounds.len() as u64 + 1, duel.rule.most_rounds(duel.attempt).into()));
        let reason = entry.queued().reason(&Circumstances {
            ahead,
            has_stopped,
            stale,
            round,
            private_cause: private.as_deref(),
        });
        let entrant = &entry.submission.party.entrant;
        let remedy = match entry.hold {
            Some(Hold::Review(_)) => format!(" to `dethrone approve {entrant}` or `withdraw` it"),
            Some(Hold::Parked) => format!(" to mend that, and `dethrone resume {entrant}`"),
            None => String::new(),
        };
        let fault = match (&entry.hold, cause) {
            (Some(Hold::Review(_)), _) => "entry",
            (None, _) if stale.is_some() => "operator",
            (_, Some(Cause::Outage | Cause::Slowdown)) => "provider",
            (Some(Hold::Parked), _) | (_, Some(_)) => "operator",
            _ if ahead == 0 && has_stopped => "operator",
            _ => "nobody",
        };
        Waiting {
            entry: named(&entry.submission.party),
            state: entry.state(),
            reason: reason + &remedy,
            fault,
            attempt: entry.duel.as_ref().map(|duel| duel.attempt),
            signed: entry.submission.is_signed,
            archive: Some(self.frozen(&entry.submission.bundle_sha256)),
        }
    }
}

fn named(party: &Party) -> Named {
    Named { entrant: party.entrant.clone(), digest: party.digest.clone() }
}
