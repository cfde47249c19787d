//! How each entrant has done in the open season. The records alone determine it.

use std::collections::BTreeMap;

use dethrone_ledger::Record;
use dethrone_rules::crown::{Pair, SCALE};
use dethrone_rules::epoch::Settlement;
use dethrone_rules::ids::{EntryKey, Party};
use dethrone_rules::units::Count;
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::time::Time;

/// The open season's results so far, by entrant.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Leaderboard {
    /// By name, in lower case.
    rows: BTreeMap<String, LeaderboardRow>,
    /// The units so far of each duel that is under way, by its entry's key. A canary has none.
    duels: BTreeMap<String, Count>,
    /// Who reigns, and from when in this season.
    throne: Option<(String, Time)>,
    is_canary: bool,
}

/// One entrant's part in a season.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LeaderboardRow {
    /// The entrant's name.
    pub entrant: String,
    /// The part of the reward that it is paid.
    pub share: f64,
    /// How many of its entries have had a verdict, or how many epochs it was scored in.
    pub verdicts: u32,
    /// How often it has taken the crown.
    pub crowns: u32,
    /// How long it has held the crown.
    pub throne_seconds: u64,
    /// Its last entry to take the crown, or if none did, the one with the highest lead.
    pub best: Option<BestEntry>,
}

/// An entry, and how it did against the King that it met.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BestEntry {
    /// Its digest.
    pub digest: String,
    /// The record of its verdict.
    pub seq: u64,
    /// Whether it took the crown.
    pub crowned: bool,
    /// The King's entrant, unless the throne was empty.
    pub king: Option<String>,
    /// Its mean lead over that King on the same tasks.
    pub lead: Option<f64>,
    /// The lower end of that lead's 95% interval, if there were two units or more.
    pub low: Option<f64>,
    /// The upper end.
    pub high: Option<f64>,
}

impl Leaderboard {
    /// Takes in the next record, whose action this is.
    pub fn observe(&mut self, action: &Action, record: &Record) {
        let time = record.finished_at.parse().unwrap_or_default();
        match action {
            Action::Contract { contract, .. } => self.is_canary = contract.canary,
            Action::Deal { key, entropy: Some(_), .. } if !self.is_canary => {
                drop(self.duels.insert(key.to_string(), Count::default()))
            }
            Action::Round { key, scores, count, leads, .. } => {
                self.add_round(key, *scores, count.as_ref(), leads)
            }
            Action::Void { key, .. } | Action::Withdrawal { key, .. } => {
                drop(self.duels.remove(&**key))
            }
            Action::Genesis { .. } => {
                record.king.iter().for_each(|king| {
                    self.add_verdict(king, BestEntry::of(king, record.seq, true, None))
                });
                self.seat(record.king.as_ref(), time);
            }
            Action::Duel { key, .. } => {
                if let Some((count, entry)) =
                    self.duels.remove(&**key).zip(record.challenger.as_ref())
                {
                    let (lead, interval) = count.lead().unzip();
                    let (low, high) =
                        interval.flatten().map(|interval| (interval.low, interval.high)).unzip();
                    self.add_verdict(
                        entry,
                        BestEntry {
                            lead,
                            low,
                            high,
                            ..BestEntry::of(
                                entry,
                                record.seq,
                                record.dethroned,
                                record.king.as_ref(),
                            )
                        },
                    );
                }
            }
            Action::Epoch(settlement) => self.add_epoch(settlement, record),
            Action::Season { .. } => {
                self.rows.clear();
                self.throne.iter_mut().for_each(|(_, since)| *since = time);
            }
            _ => {}
        }
        if record.dethroned {
            self.seat(record.challenger.as_ref(), time);
        }
    }

    /// Whether the open season has had no verdict.
    pub fn is_empty(&self) -> bool {
        self.rows.values().all(|row| row.verdicts == 0)
    }

    /// Every entrant's row at `time`, best first. `shares` has each paid seat's entrant and share.
    pub fn table<'a>(
        &self,
        shares: impl IntoIterator<Item = (&'a str, f64)>,
        time: Time,
    ) -> Vec<LeaderboardRow> {
        let mut whole =
            Self { rows: self.rows.clone(), throne: self.throne.clone(), ..Self::default() };
        whole.seat(None, time);
        shares.into_iter().for_each(|(entrant, share)| whole.row(entrant).share += share);
        let merit =
            |row: &LeaderboardRow| row.best.as_ref().map_or((0, f64::MIN), BestEntry::merit);
        let mut rows = Vec::from_iter(whole.rows.into_values());
        rows.sort_by(|a, b| {
            b.share
                .total_cmp(&a.share)
                .then(merit(b).0.cmp(&merit(a).0))
                .then(merit(b).1.total_cmp(&merit(a).1))
        });
        rows
    }

    /// Counts a round's own units if it has any, or else the units that its rule read, or else the round itself.
    fn add_round(&mut self, key: &EntryKey, scores: Pair, count: Option<&Count>, leads: &[i32]) {
        let Some(total) = self.duels.get_mut(&**key) else { return };
        match (count, leads) {
            (Some(count), _) => total.add(count),
            (None, []) => total.push("", Some(scores)),
            (None, leads) => leads.iter().for_each(|lead| {
                total
                    .push("", Some(Pair { king: 0.0, challenger: f64::from(*lead) / SCALE as f64 }))
            }),
        }
    }

    fn add_epoch(&mut self, settlement: &Settlement, record: &Record) {
        let present = settlement.attendance.candidates.iter().filter(|candidate| !candidate.absent);
        for (candidate, entry) in present.zip(&settlement.entries) {
            let is_heir = record.challenger.as_ref() == Some(entry);
            let lead = record.king_score.map(|kings| candidate.score - kings);
            self.add_verdict(
                entry,
                BestEntry {
                    lead,
                    ..BestEntry::of(entry, record.seq, is_heir, record.king.as_ref())
                },
            );
        }
    }

    fn add_verdict(&mut self, entry: &Party, result: BestEntry) {
        let row = self.row(&entry.entrant);
        row.verdicts += 1;
        row.crowns += u32::from(result.crowned);
        if row.best.as_ref().is_none_or(|best| result.merit() > best.merit()) {
            row.best = Some(result);
        }
    }

    /// Ends the present reign at `time`, and begins that of `heir`.
    fn seat(&mut self, heir: Option<&Party>, time: Time) {
        if let Some((entrant, since)) =
            std::mem::replace(&mut self.throne, heir.map(|heir| (heir.entrant.clone(), time)))
        {
            self.row(&entrant).throne_seconds += time.since(since).as_secs();
        }
    }

    fn row(&mut self, entrant: &str) -> &mut LeaderboardRow {
        self.rows.entry(entrant.to_ascii_lowercase()).or_insert_with(|| LeaderboardRow {
            entrant: entrant.into(),
            ..LeaderboardRow::default()
        })
    }
}

impl BestEntry {
    fn of(entry: &Party, seq: u64, crowned: bool, king: Option<&Party>) -> Self {
        Self {
            digest: entry.digest.clone(),
            seq,
            crowned,
            king: king.map(|king| king.entrant.clone()),
            lead: None,
            low: None,
            high: None,
        }
    }

    /// What entries are ranked by. A later champion has beaten a stronger King.
    fn merit(&self) -> (u64, f64) {
        (if self.crowned { self.seq } else { 0 }, self.lead.unwrap_or(f64::MIN))
    }
}
