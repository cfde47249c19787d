//! The competition as it stands: the throne, the running duel and the queue.

use dethrone_ledger::Party;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{Reign, Who};
use super::{Site, words};

const REIGNS_SHOWN: usize = 12;

#[derive(Serialize)]
pub struct Present {
    pub time: String,
    /// Its lane and mode, in words.
    pub competition: String,
    pub records: u64,
    /// In place of duels and a queue.
    #[serde(skip)]
    pub has_epochs: bool,
    pub king: Option<Reign>,
    pub champions: Vec<Seat>,
    /// In a lane whose winners go into a product.
    #[serde(flatten)]
    pub promotion: Option<Promotion>,
    pub running: Option<Running>,
    pub queue: Vec<Queued>,
    /// The latest, newest first.
    pub reigns: Vec<Reign>,
    pub notices: Vec<String>,
}

#[derive(Serialize)]
pub struct Seat {
    #[serde(flatten)]
    pub who: Who,
    pub share: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Promotion {
    pub season: Season,
    pub shipped: Option<Shipped>,
}

#[derive(Serialize, Deserialize)]
pub struct Season {
    pub number: u32,
    pub places: Vec<Place>,
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    pub entrant: String,
    pub score: f64,
    pub share: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Shipped {
    pub entrant: String,
    pub digest: String,
    pub reviewer: Option<String>,
}

#[derive(Serialize)]
pub struct Running {
    pub title: String,
    pub started_at: String,
    /// Of the round, or of the whole duel where there are no rounds.
    pub done: u64,
    pub total: u64,
    pub progress: String,
    pub message: Option<String>,
}

#[derive(Serialize)]
pub struct Queued {
    pub name: String,
    pub state: String,
    pub reason: String,
}

impl Present {
    pub fn of(site: &Site) -> Self {
        let mut notices = Vec::new();
        let [queue, running, champions] = ["queue.json", "running.json", "champions.json"]
            .map(|name| site.derived(name, &mut notices));
        let (contract, time) = (site.contract(&mut notices).1, format!("{:.0}", Timestamp::now()));
        let history = site.whole_history(&mut notices);
        let is_running =
            running["phase"].as_str().is_some_and(|phase| !["done", "failed"].contains(&phase));
        let king = history.reigns.last().filter(|reign| reign.until.is_none()).cloned();

        let grace = contract["stale"]["grace_ends"].as_str().filter(|ends| *time < **ends);
        let entries =
            list(&queue["entries"]).filter_map(|entry| Some((who(entry)?, entry))).enumerate();
        let queue = entries.map(|(ahead, (who, entry))| {
            let sides = [king.as_ref().map(|king| &king.who.entrant), Some(&who.entrant)];
            let stale = sides
                .into_iter()
                .flatten()
                .find(|name| list(&contract["stale"]["entrants"]).any(|stale| stale == *name));
            let is_playing = is_running
                && ["challenger", "king"].iter().any(|side| running[side]["key"] == entry["key"]);
            let state =
                entry["state"].as_str().unwrap_or(if is_playing { "playing" } else { "waiting" });
            Queued {
                reason: reason(entry, state, ahead, stale.zip(grace)),
                state: state.into(),
                name: who.name,
            }
        });
        let seat = |seat: &Value| Some(Seat { who: who(seat)?, share: seat["share"].as_f64()? });
        Self {
            competition: if site.is_signed {
                competition(&contract["contract"])
            } else {
                "A published-format store".into()
            },
            records: history.records,
            has_epochs: contract["contract"]["seats"].is_object(),
            champions: list(&champions["champions"]).filter_map(seat).collect(),
            promotion: Promotion::deserialize(&champions).ok(),
            running: is_running.then(|| Running::of(&running)),
            queue: queue.collect(),
            reigns: history.reigns.iter().rev().take(REIGNS_SHOWN).cloned().collect(),
            king,
            time,
            notices,
        }
    }
}

impl Running {
    fn of(file: &Value) -> Self {
        let title = match ["challenger", "king"].map(|side| who(&file[side]).map(|who| who.name)) {
            [Some(challenger), Some(king)] => format!("{challenger} challenges {king}"),
            [one, other] => {
                format!("{} plays for the empty throne", one.or(other).unwrap_or_default())
            }
        };
        let count = |pointer| file.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
        let (done, total, progress) = if file["challenger"]["digest"].is_string() {
            let (done, total, round) =
                (count("/live/finished"), count("/live/tasks"), count("/progress/demonstrations"));
            let tasks = if total > 0 {
                format!("{done} of {total} tasks are played")
            } else {
                "The tasks are dealt".into()
            };
            (
                done,
                total,
                format!("{tasks}, in round {round} of at most {}.", count("/progress/units")),
            )
        } else {
            let done = count("/progress/king").saturating_add(count("/progress/challenger"));
            let total = count("/progress/units")
                .saturating_mul(if file["progress"]["king"].is_null() { 1 } else { 2 });
            (
                done,
                total,
                format!(
                    "{done} of {total} units are played. It is {}.",
                    words::plain(&file["phase"])
                ),
            )
        };
        let message = file["message"].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Self {
            title,
            started_at: words::plain(&file["started_at"]),
            done,
            total,
            progress,
            message,
        }
    }
}

impl Queued {
    pub fn tone(&self) -> &'static str {
        match &*self.state {
            "playing" => "good",
            "deferred" | "review" => "partial",
            "parked" => "bad",
            _ => "",
        }
    }
}

/// `stale` is whose seal holds the entry up, and until when.
fn reason(entry: &Value, state: &str, ahead: usize, stale: Option<(&String, &str)>) -> String {
    let setback = &entry["setback"];
    let (cause, count) = (
        words::plain(&setback["delay"]["reason"]),
        words::count(setback["deferrals"].as_u64().unwrap_or(0) as usize, "time"),
    );
    match (state, stale) {
        ("review", _) => format!(
            "Screening found {}, so the operator must look at it.",
            Vec::from_iter(list(&entry["review"]).map(words::plain)).join(", ")
        ),
        ("parked", _) => format!(
            "Deferred {count}, through no fault of its own: {cause}. It waits for the operator."
        ),
        (_, Some((entrant, ends))) => format!(
            "The rooms' key has changed, and {entrant} has until {} UTC to reseal.",
            words::moment(ends)
        ),
        ("deferred", _) => format!(
            "Deferred {count}: {cause}. The next try is at {} UTC.",
            words::moment(&words::plain(&setback["retry_at"]))
        ),
        ("playing", _) => "Its duel is under way.".into(),
        _ if ahead == 0 => "It is next.".into(),
        _ => format!("{ahead} ahead of it."),
    }
}

fn competition(contract: &Value) -> String {
    let Some((lane, mode)) = contract["lane"].as_str().zip(contract["mode"].as_str()) else {
        return "Its rules are not known".into();
    };
    let rehearsal = if mode == "official" { "" } else { ", so scores are a rehearsal" };
    format!(
        "The {lane} lane · {mode}{rehearsal}{}",
        if contract["canary"] == true { " · a canary: the crown does not move" } else { "" }
    )
}

fn who(party: &Value) -> Option<Who> {
    Party::deserialize(party).ok().map(Who::from)
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
