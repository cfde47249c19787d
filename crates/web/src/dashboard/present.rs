//! The competition as it stands: the throne, the running duel and the queue.

use dethrone_protocol::files::{
    self, ChampionsFile, EntryState, PromotionStatus, QueueFile, QueuedEntry, RunningFile,
};
use dethrone_protocol::{Circumstances, Contract, Mode, Time};
use dethrone_rules::reign::burned;
use jiff::Timestamp;
use serde::Serialize;

use super::history::{Reign, Who};
use super::{RunState, Site, words};

const REIGNS_SHOWN: usize = 12;

#[derive(Serialize)]
pub struct Present {
    pub time: String,
    /// Its lane and mode, in words.
    pub competition: String,
    pub records: u64,
    pub(super) run: RunState,
    /// Whether the lane has epochs in place of duels and a queue.
    #[serde(skip)]
    pub has_epochs: bool,
    pub king: Option<Reign>,
    pub champions: Vec<Seat>,
    /// The part of the whole reward that nobody gets.
    pub burned: f64,
    /// The part of the whole reward that this lane has.
    pub lane_share: f64,
    /// Why the queue, or the duel under way, cannot be shown.
    #[serde(skip)]
    pub queue_notice: Option<String>,
    #[serde(skip)]
    pub running_notice: Option<String>,
    /// The state of promotion, in a lane whose winners go into a product.
    #[serde(flatten)]
    pub promotion: Option<PromotionStatus>,
    pub running: Option<Running>,
    pub queue: Vec<Queued>,
    /// The latest reigns, newest first.
    pub reigns: Vec<Reign>,
    pub notices: Vec<String>,
}

#[derive(Serialize)]
pub struct Seat {
    #[serde(flatten)]
    pub who: Who,
    /// Its part of the lane's reward.
    pub share: f64,
    /// Its part of the whole reward.
    pub paid: f64,
}

#[derive(Serialize)]
pub struct Running {
    pub title: String,
    pub state: DuelState,
    pub started_at: String,
    /// How much of the round is finished, or of the whole duel where there are no rounds.
    pub done: u64,
    pub total: u64,
    pub progress: String,
    pub message: Option<String>,
}

/// Where a duel that has been dealt stands.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DuelState {
    Playing,
    Judging,
    Deferred,
    Stopped,
}

#[derive(Serialize)]
pub struct Queued {
    pub name: String,
    pub state: EntryState,
    pub reason: String,
}

impl Present {
    pub fn of(site: &Site) -> Self {
        let mut notices = Vec::new();
        let queue: QueueFile = site.derived(files::QUEUE, &mut notices).unwrap_or_default();
        let queue_notice = notices.last().cloned();
        let running = site.derived(files::RUNNING, &mut notices).filter(RunningFile::is_running);
        let running_notice = notices.get(usize::from(queue_notice.is_some())).cloned();
        let champions: ChampionsFile =
            site.derived(files::CHAMPIONS, &mut notices).unwrap_or_default();
        let lane_share = champions.lane_share.unwrap_or(1.0);
        let rules = site.contract(&mut notices);
        let now = Time::from(Timestamp::now());
        let run = site.run();
        let history = site.whole_history(&mut notices);
        let king = history.reigns.last().filter(|reign| reign.until.is_none()).cloned();
        let queued = |(ahead, entry): (usize, &QueuedEntry)| {
            let who = Who::from(entry.party.clone());
            let stale = rules.stale.as_ref().and_then(|stale| {
                let mut sides = king.iter().map(|king| &king.who.entrant).chain([&who.entrant]);
                sides
                    .find(|name| stale.entrants.contains(name))
                    .zip(stale.grace_ends.filter(|ends| now < *ends))
            });
            let mut playing =
                running.iter().flat_map(|file| [&file.challenger, &file.king]).flatten();
            let is_playing = playing.any(|party| party.id.key == entry.party.id.key);
            let state = entry.state.unwrap_or(if is_playing {
                EntryState::Playing
            } else {
                EntryState::Waiting
            });
            let round = running
                .as_ref()
                .filter(|_| is_playing)
                .and_then(|file| file.progress)
                .map(|rounds| (rounds.demonstrations, rounds.units));
            let stale = stale.map(|(entrant, ends)| (entrant.as_str(), ends));
            let reason = entry.reason(&Circumstances {
                ahead,
                has_stopped: run.has_stopped(),
                stale,
                round,
                private_cause: None,
            });
            Queued { reason: words::sentence(&reason), state, name: who.name }
        };
        Self {
            time: now.to_string(),
            competition: match &rules.contract {
                Some(contract) => competition(site, contract),
                None if site.is_signed => "Its rules are not known".into(),
                None => "A published-format store".into(),
            },
            records: history.records,
            run,
            has_epochs: rules
                .contract
                .as_ref()
                .is_some_and(|contract| contract.seating().is_some()),
            champions: champions
                .champions
                .into_iter()
                .map(|seat| Seat {
                    who: seat.party.into(),
                    share: seat.share,
                    paid: seat.share * lane_share,
                })
                .collect(),
            burned: burned(champions.burn, lane_share),
            lane_share,
            queue_notice,
            running_notice,
            promotion: champions.promotion,
            running: running.as_ref().map(|file| Running::of(file, run)),
            queue: queue.entries.iter().enumerate().map(queued).collect(),
            reigns: history.reigns.iter().rev().take(REIGNS_SHOWN).cloned().collect(),
            king,
            notices,
        }
    }
}

impl Running {
    fn of(file: &RunningFile, run: RunState) -> Self {
        let names = [&file.challenger, &file.king]
            .map(|party| party.clone().map(|party| Who::from(party).name));
        let title = match names {
            [Some(challenger), Some(king)] => format!("{challenger} challenges {king}"),
            [one, other] => {
                format!("{} plays for the empty throne", one.or(other).unwrap_or_default())
            }
        };
        let rounds = file.progress.unwrap_or_default();
        let is_ours = file.challenger.as_ref().is_some_and(|party| !party.digest.is_empty());
        let message = file.message.clone().filter(|text| !text.is_empty());
        let files::TaskProgress { tasks, finished } = file.live.unwrap_or_default();
        let state = match () {
            _ if run.has_stopped() => DuelState::Stopped,
            _ if is_ours && message.is_some() && file.live.is_none() => DuelState::Deferred,
            _ if tasks > 0 && finished >= tasks => DuelState::Judging,
            _ => DuelState::Playing,
        };
        let (done, total, progress) = if is_ours {
            let how_far = match state {
                DuelState::Stopped => "It waits for the arena to run again".into(),
                DuelState::Deferred => "It is put off, through no fault of either side".into(),
                DuelState::Judging => format!("All {tasks} tasks are played, and are being judged"),
                DuelState::Playing if tasks == 0 => "The tasks are dealt".into(),
                DuelState::Playing => format!("{finished} of {tasks} tasks are played"),
            };
            (
                finished,
                tasks,
                format!(
                    "{how_far}, in round {} of at most {}.",
                    rounds.demonstrations.max(1),
                    rounds.units
                ),
            )
        } else {
            let done = rounds.king.unwrap_or(0).saturating_add(rounds.challenger.unwrap_or(0));
            let total = rounds.units.saturating_mul(if rounds.king.is_none() { 1 } else { 2 });
            (done, total, format!("{done} of {total} units are played. It is {}.", file.phase))
        };
        Self {
            title,
            started_at: file.started_at.map(String::from).unwrap_or_default(),
            done,
            total,
            progress,
            message,
            state,
        }
    }
}

impl DuelState {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Playing => "Now playing",
            Self::Judging => "Being judged",
            Self::Deferred => "Deferred",
            Self::Stopped => "Stopped",
        }
    }
}

impl Queued {
    pub fn tone(&self) -> &'static str {
        match self.state {
            EntryState::Playing => "good",
            EntryState::Deferred | EntryState::Review => "partial",
            EntryState::Parked => "bad",
            EntryState::Waiting => "",
        }
    }
}

fn competition(site: &Site, contract: &Contract) -> String {
    let mode = match contract.mode {
        Mode::Official => " · official",
        _ if !site.is_rehearsal(contract) => "",
        Mode::Staging => " · staging, so scores are a rehearsal",
        Mode::Offline => " · offline, so scores are a rehearsal",
    };
    let canary = if contract.canary { " · a canary: the crown does not move" } else { "" };
    format!("The {} lane{mode}{canary}", contract.lane)
}
