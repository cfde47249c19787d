//! The competition as it stands: the throne, the running duel and the queue.

use dethrone_protocol::files::{
    self, ChampionsFile, EntryState, PromotionStatus, QueueFile, QueuedEntry, RunningFile,
};
use dethrone_protocol::{Contract, Mode, Time};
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
    pub share: f64,
}

#[derive(Serialize)]
pub struct Running {
    pub title: String,
    pub started_at: String,
    /// How much of the round is finished, or of the whole duel where there are no rounds.
    pub done: u64,
    pub total: u64,
    pub progress: String,
    pub message: Option<String>,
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
        let running = site.derived(files::RUNNING, &mut notices).filter(RunningFile::is_running);
        let champions: ChampionsFile =
            site.derived(files::CHAMPIONS, &mut notices).unwrap_or_default();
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
            Queued { reason: reason(entry, state, ahead, stale, run), state, name: who.name }
        };
        Self {
            time: now.to_string(),
            competition: match &rules.contract {
                Some(contract) => competition(contract),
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
                .map(|seat| Seat { who: seat.party.into(), share: seat.share })
                .collect(),
            promotion: champions.promotion,
            running: running.as_ref().map(Running::of),
            queue: queue.entries.iter().enumerate().map(queued).collect(),
            reigns: history.reigns.iter().rev().take(REIGNS_SHOWN).cloned().collect(),
            king,
            notices,
        }
    }
}

impl Running {
    fn of(file: &RunningFile) -> Self {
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
        let (done, total, progress) = if is_ours {
            let files::TaskProgress { tasks: total, finished: done } =
                file.live.unwrap_or_default();
            let tasks = if total > 0 {
                format!("{done} of {total} tasks are played")
            } else {
                "The tasks are dealt".into()
            };
            (
                done,
                total,
                format!("{tasks}, in round {} of at most {}.", rounds.demonstrations, rounds.units),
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
            message: file.message.clone().filter(|text| !text.is_empty()),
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

/// Why an entry stands where it does. `stale` is whose seal holds it up, and until when.
fn reason(
    entry: &QueuedEntry,
    state: EntryState,
    ahead: usize,
    stale: Option<(&String, Time)>,
    run: RunState,
) -> String {
    let times = |deferrals: u32| words::count(deferrals as usize, "time");
    match (state, &entry.deferral, stale) {
        (EntryState::Review, ..) => {
            let rules = entry.review.as_deref().unwrap_or_default().join(", ");
            format!("Screening found {rules}, so the operator must look at it.")
        }
        (EntryState::Parked, Some(last), _) => format!(
            "Deferred {}, through no fault of its own: {}. It waits for the operator.",
            times(last.deferrals),
            last.delay.reason
        ),
        (EntryState::Parked, None, _) => {
            "Its duel was void, through no fault of its own. It waits for the operator.".into()
        }
        (.., Some((entrant, ends))) => {
            format!(
                "The rooms' key has changed, and {entrant} has until {} UTC to reseal.",
                words::moment(&ends.to_string())
            )
        }
        (EntryState::Deferred, Some(last), _) if run.has_stopped() => {
            format!(
                "Deferred {}: {}. It waits for the arena to run again.",
                times(last.deferrals),
                last.delay.reason
            )
        }
        _ if run.has_stopped() && ahead == 0 => "It waits for the arena to run again.".into(),
        (EntryState::Deferred, Some(last), _) => format!(
            "Deferred {}: {}. The next try is at {} UTC.",
            times(last.deferrals),
            last.delay.reason,
            words::moment(&last.retry_at.to_string())
        ),
        (EntryState::Playing, ..) => "Its duel is under way.".into(),
        _ if ahead == 0 => "It is next.".into(),
        _ => format!("{ahead} ahead of it."),
    }
}

fn competition(contract: &Contract) -> String {
    let mode = match contract.mode {
        Mode::Official => "official",
        Mode::Staging => "staging, so scores are a rehearsal",
        Mode::Offline => "offline, so scores are a rehearsal",
    };
    let canary = if contract.canary { " · a canary: the crown does not move" } else { "" };
    format!("The {} lane · {mode}{canary}", contract.lane)
}
