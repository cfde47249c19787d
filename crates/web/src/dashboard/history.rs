//! The index, boiled down to what lists need, and kept up to date as it grows.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use dethrone_lane::{Cause, Side, Sides};
use dethrone_ledger::{Party, RECORDS_PER_PART, Record, Store, part_name, sha256};
use dethrone_protocol::{
    Action, Event, Leaderboard, NewEntry, SeasonTerms, Sources, Time, VoidReason,
};
use dethrone_rules::units::Count;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::feed::Announcement;
use super::miner;
use super::route::Route;
use crate::view::UnitTotals;

#[derive(Default)]
pub struct History {
    pub records: u64,
    pub rows: Vec<Arc<Row>>,
    pub reigns: Vec<Reign>,
    /// Every entrant, by id.
    pub entrants: HashMap<String, Entrant>,
    /// The entrants' ids, by name in lower case.
    pub alphabet: BTreeMap<String, String>,
    /// The `seq` of the verdict that crowned each entry, or else of its first, by digest.
    pub sources: HashMap<String, u64>,
    /// Whether its entrant signed each entry, or else the operator submitted it, by digest.
    pub senders: HashMap<String, bool>,
    pub deferrals: HashMap<Cause, u64>,
    pub outcomes: BTreeMap<&'static str, u64>,
    /// When a round was last dealt.
    pub dealt_at: Option<String>,
    /// How each entrant has done in the open season.
    pub leaderboard: Leaderboard,
    /// The event that closed each season.
    pub seasons: Vec<String>,
    /// The contract's terms for seasons, and when the last one closed.
    season: (SeasonTerms, Time),
    /// When the files of each entry are published, by digest, unless that is with its verdict.
    pub private_sources: HashMap<String, Sources>,
    /// The announcements that are not about a row.
    pub notices: Vec<Announcement>,
    /// The hash of the first record's event, which tells this ledger from any other, and that record's time.
    pub first_event: (String, String),
    pub lane: String,
    pub damaged: u64,
    /// Each contract's terms, in order.
    contracts: Vec<Terms>,
    /// The units so far of each open duel that has any, by its challenger's digest.
    counts: HashMap<String, Count>,
    is_canary: bool,
    /// Whether each open duel was dealt as a canary, by its challenger's digest.
    dealt: HashMap<String, bool>,
    /// To notice an index that was replaced, and not only added to.
    last_line: Vec<u8>,
    stamp: Stamp,
}

/// What the page of an old record needs of its contract.
#[derive(Clone)]
pub struct Terms {
    pub materials_sha256: String,
    pub max_void: Option<f64>,
    pub lane_share: f64,
}

/// The size and time of the part that is being written, and of the one before it.
type Stamp = [Option<(u64, SystemTime)>; 2];

/// The records that end a duel or move a champion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Genesis,
    Duel,
    Void,
    Withdrawal,
    Vacate,
    Retire,
    Epoch,
}

#[derive(Serialize)]
pub struct Row {
    pub seq: u64,
    pub kind: Kind,
    pub event_id: String,
    #[serde(skip)]
    pub event_sha256: Option<String>,
    pub finished_at: String,
    pub dethroned: bool,
    pub canary: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<u64>,
    /// What its duel's units came to, in a lane that has them.
    #[serde(skip)]
    pub units: Option<UnitTotals>,
    /// The hash of an epoch's report.
    #[serde(skip)]
    pub report_sha256: Option<String>,
    king: Option<Who>,
    challenger: Option<Who>,
    scores: Sides<Option<f64>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Who {
    /// The entrant, or in a published store the repo.
    pub name: String,
    /// The entrant's name. In a published store, it is the repo's owner.
    pub entrant: String,
    pub digest: String,
}

#[derive(Clone, Serialize)]
pub struct Reign {
    #[serde(flatten)]
    pub who: Who,
    pub seq: u64,
    #[serde(skip)]
    pub route: Route,
    pub from: String,
    pub until: Option<String>,
    pub defences: usize,
}

#[derive(Serialize)]
pub struct Entrant {
    #[serde(flatten)]
    pub who: Who,
    pub duels: usize,
    pub crowns: usize,
    #[serde(skip)]
    pub rows: Vec<Arc<Row>>,
}

enum Stop {
    Unreadable,
    Replaced,
}

impl From<dethrone_ledger::LedgerError> for Stop {
    fn from(_: dethrone_ledger::LedgerError) -> Self {
        Self::Unreadable
    }
}

impl History {
    pub fn is_current(&self, store: &Store) -> bool {
        self.stamp == stamp(store, self.records)
    }

    pub fn catch_up(&mut self, store: &Store) {
        while !self.is_current(store) {
            // Taken first, so that a line which lands during the reading is not missed.
            let known = self.records;
            let before = stamp(store, self.records);
            let mut continues = known == 0;
            let read = store.lines(known.saturating_sub(1), |line| {
                if line.seq == known {
                    continues = line.bytes == self.last_line;
                } else if continues {
                    match serde_json::from_slice(line.bytes) {
                        Ok(record) => self.add(store, Record { seq: line.seq, ..record }),
                        Err(_) if line.torn => return Ok(()),
                        Err(_) => self.damaged += 1,
                    }
                    self.records = line.seq;
                    line.bytes.clone_into(&mut self.last_line);
                }
                if continues { Ok(()) } else { Err(Stop::Replaced) }
            });
            if !continues {
                *self = Self::default();
                continue;
            }
            self.damaged += u64::from(matches!(read, Err(Stop::Unreadable)));
            self.stamp = before;
        }
    }

    /// The open season's deadline, if it has one.
    pub fn season_ends(&self) -> Option<Time> {
        self.season.0.deadline_after(self.season.1)
    }

    /// The terms of the contract with this number, from 1.
    pub fn terms(&self, version: u64) -> Option<Terms> {
        self.contracts.get(usize::try_from(version).ok()?.checked_sub(1)?).cloned()
    }

    pub fn row(&self, seq: u64) -> Option<Arc<Row>> {
        self.rows.binary_search_by_key(&seq, |row| row.seq).ok().map(|at| self.rows[at].clone())
    }

    fn add(&mut self, store: &Store, record: Record) {
        let action = Action::of(&record).ok();
        if record.seq == 1 {
            self.first_event = (
                record.event_sha256.clone().unwrap_or(record.event_id.clone()),
                record.finished_at.clone(),
            );
        }
        let event = || store.json::<Event>(&Store::event_name(&record.event_id));
        let is_parked = record.kind == "void"
            && event().is_ok_and(|event| event.reason() == VoidReason::TooManyVoid.code());
        action.iter().for_each(|action| self.leaderboard.observe(action, &record));
        self.notices.extend(
            action.as_ref().and_then(|action| Announcement::of_other(&record, action, is_parked)),
        );
        if let Some(Action::Entry(NewEntry { digest, sent_by: Some(sender), .. })) = &action {
            self.senders.insert(digest.to_string(), sender.signature().is_some());
        }
        let challenger =
            record.challenger.as_ref().map(|who| who.digest.clone()).unwrap_or_default();
        match &action {
            Some(Action::Contract { contract, .. }) => {
                self.lane.clone_from(&contract.lane);
                self.is_canary = contract.canary;
                self.season.0 = contract.season;
                self.contracts.push(Terms {
                    materials_sha256: contract.materials_sha256.to_string(),
                    max_void: contract.duels().and_then(|terms| terms.max_void),
                    lane_share: contract.lane_share,
                });
            }
            Some(Action::Entry(entry)) if self.season.0.sources != Sources::WithVerdict => {
                self.private_sources.insert(entry.digest.to_string(), self.season.0.sources);
            }
            Some(Action::Season { .. }) => {
                self.seasons.push(record.event_id.clone());
                self.season.1 = record.finished_at.parse().unwrap_or_default();
            }
            Some(Action::Deal { .. }) => {
                self.dealt_at = Some(record.finished_at.clone());
                self.dealt.entry(challenger.clone()).or_insert(self.is_canary);
            }
            Some(Action::Round { count: Some(count), .. }) => {
                self.counts.entry(challenger.clone()).or_default().add(count)
            }
            Some(Action::Deferral { delay, .. }) => {
                *self.deferrals.entry(delay.cause).or_default() += 1
            }
            _ => {}
        }
        if let (Some(Action::Entry(_)), Some(party)) = (&action, &record.challenger) {
            self.entrant(&party.clone().into());
        }
        let settlement =
            if let Some(Action::Epoch(settlement)) = &action { Some(settlement) } else { None };
        let Ok(kind) = Kind::deserialize(Value::from(record.kind)) else { return };
        let row = Arc::new(Row {
            seq: record.seq,
            kind,
            event_id: record.event_id,
            event_sha256: record.event_sha256,
            finished_at: record.finished_at,
            dethroned: record.dethroned,
            canary: self.dealt.remove(&challenger).unwrap_or_default(),
            epoch: settlement.map(|settlement| settlement.epoch),
            report_sha256: settlement.map(|settlement| settlement.report_sha256.to_string()),
            units: self.counts.remove(&challenger).as_ref().map(Into::into),
            king: record.king.map(Who::from),
            challenger: record.challenger.map(Who::from),
            scores: Sides { king: record.king_score, challenger: record.challenger_score },
        });
        self.follow_throne(&row);
        let miners = Vec::from_iter(
            row.report_sha256.iter().flat_map(|hash| miner::names(store, hash)).map(Who::named),
        );
        for who in Side::BOTH.into_iter().filter_map(|side| row.who(side)).chain(&miners) {
            let entrant = self.entrant(who);
            entrant.crowns +=
                usize::from(row.crowns() && row.heir().is_some_and(|heir| std::ptr::eq(heir, who)));
            if entrant.rows.last().is_none_or(|last| last.seq != row.seq) {
                entrant.duels += usize::from(row.is_contest());
                entrant.rows.push(row.clone());
            }
        }
        if let Some(who) =
            row.entered().filter(|who| row.crowns() || !self.sources.contains_key(&who.digest))
        {
            self.sources.insert(who.digest.clone(), row.seq);
        }
        self.rows.push(row);
    }

    /// What is known of the entrant of `who`, who may be new.
    fn entrant(&mut self, who: &Who) -> &mut Entrant {
        let id = entrant_id(&who.entrant);
        self.alphabet.entry(who.entrant.to_lowercase()).or_insert_with(|| id.clone());
        self.entrants.entry(id).or_insert_with(|| Entrant {
            who: who.clone(),
            duels: 0,
            crowns: 0,
            rows: Vec::new(),
        })
    }

    fn follow_throne(&mut self, row: &Row) {
        let current = self.reigns.last_mut().filter(|reign| reign.until.is_none());
        if row.is_contest() {
            *self.outcomes.entry(if row.dethroned { "dethroned" } else { "held" }).or_default() +=
                1;
        }
        if !row.crowns() && row.kind != Kind::Vacate && !(row.kind == Kind::Epoch && row.dethroned)
        {
            return current
                .into_iter()
                .for_each(|reign| reign.defences += usize::from(row.is_contest() && !row.canary));
        }
        current.into_iter().for_each(|reign| reign.until = Some(row.finished_at.clone()));
        self.reigns.extend(row.heir().cloned().map(|who| Reign {
            who,
            seq: row.seq,
            route: row.route(),
            from: row.finished_at.clone(),
            until: None,
            defences: 0,
        }));
    }
}

impl Row {
    pub fn route(&self) -> Route {
        if self.kind == Kind::Epoch { Route::Epoch(self.seq) } else { Route::duel(self.seq) }
    }

    fn is_contest(&self) -> bool {
        matches!(self.kind, Kind::Duel | Kind::Epoch)
    }

    /// Who has the throne after this record, if it changes hands.
    fn heir(&self) -> Option<&Who> {
        self.entered().or(self.challenger.as_ref())
    }

    pub fn who(&self, side: Side) -> Option<&Who> {
        Sides { king: &self.king, challenger: &self.challenger }[side].as_ref()
    }

    /// The entry that this record decides.
    pub fn entered(&self) -> Option<&Who> {
        match self.kind {
            Kind::Genesis => self.king.as_ref(),
            Kind::Duel => self.challenger.as_ref(),
            _ => None,
        }
    }

    pub fn crowns(&self) -> bool {
        self.kind == Kind::Genesis
            || (self.is_contest() && self.dethroned && self.challenger.is_some())
    }

    pub fn role(&self, side: Side) -> &'static str {
        match (self.kind, side) {
            (Kind::Vacate, Side::Challenger) => "heir",
            (Kind::Retire, _) => "champion",
            _ => side.name(),
        }
    }

    /// The challenger's score less the King's.
    pub fn lead(&self) -> Option<f64> {
        Some(self.scores.challenger? - self.scores.king?)
    }

    pub fn score(&self, side: Side) -> String {
        self.scores[side].map_or(String::new(), |score| format!("{score:.3}"))
    }

    pub fn headline(&self) -> String {
        let [king, challenger] =
            Side::BOTH.map(|side| self.who(side).map_or("nobody", |who| &who.name));
        match self.kind {
            Kind::Genesis => format!("{king} takes the empty throne"),
            Kind::Duel if self.dethroned => format!("{challenger} dethrones {king}"),
            Kind::Duel if self.canary => format!("{challenger} plays {king} in a canary"),
            Kind::Duel => format!("{king} holds against {challenger}"),
            Kind::Void => format!("The duel of {challenger} with {king} is void"),
            Kind::Withdrawal => format!("{challenger} is withdrawn"),
            Kind::Vacate if self.challenger.is_none() => format!("{king} leaves the throne empty"),
            Kind::Vacate => format!("{king} vacates the throne to {challenger}"),
            Kind::Retire => format!("{king} is retired"),
            Kind::Epoch => {
                let throne = match (&self.king, &self.challenger) {
                    (None, None) => "the throne is empty".into(),
                    (None, Some(_)) => format!("{challenger} takes the empty throne"),
                    (Some(_), Some(_)) => format!("{challenger} dethrones {king}"),
                    _ if self.dethroned => format!("{king} leaves the throne empty"),
                    _ => format!("{king} holds"),
                };
                format!("Epoch {}: {throne}", self.epoch.unwrap_or_default())
            }
        }
    }
}

impl Who {
    /// Someone of whom only the name is known.
    pub fn named(name: String) -> Self {
        Self { entrant: name.clone(), name, digest: String::new() }
    }

    pub fn route(&self) -> Route {
        Route::Entrant(entrant_id(&self.entrant), 1)
    }
}

impl From<Party> for Who {
    fn from(Party { id, entrant, digest }: Party) -> Self {
        if entrant.is_empty() {
            return Self {
                entrant: id.repo.split('/').next().unwrap_or_default().into(),
                name: id.repo,
                digest,
            };
        }
        Self { name: entrant.clone(), entrant, digest }
    }
}

pub fn entrant_id(name: &str) -> String {
    sha256(name.to_lowercase().as_bytes())[..16].into()
}

fn stamp(store: &Store, records: u64) -> Stamp {
    [records.saturating_sub(1), records].map(|before| {
        let metadata =
            store.root().join(part_name(before / RECORDS_PER_PART)).symlink_metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    })
}
