//! A lane that scores everyone each epoch, in place of duels: its record, and its seats.

use std::collections::BTreeMap;

use dethrone_chain::Drawn;
use dethrone_ledger::Party;
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::ids;
use dethrone_rules::seats::{Attendance, Seating, Seats};
use serde::{Deserialize, Serialize};

use crate::event::Enacted;
use crate::state::{Seated, State};

/// What a lane makes of one epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settlement {
    pub epoch: u64,
    /// The block that dealt its tasks.
    pub beacon: Drawn,
    pub evidence_sha256: String,
    /// Every miner's reason and score.
    pub report_sha256: String,
    /// Of only those who make a difference to the seats, so that the index stays small.
    pub attendance: Attendance,
    /// What each of those who were present had entered.
    pub entries: Vec<Party>,
}

/// What the next epoch follows on from.
#[derive(Debug, Clone, Default)]
pub struct Before {
    pub seating: Seating,
    pub seats: Seats,
    pub last: Option<Settlement>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Epochs {
    seats: Seats,
    pub last: Option<Settlement>,
    /// By hotkey.
    holders: BTreeMap<String, Seated>,
}

impl Epochs {
    pub fn king(&self) -> Option<&Party> {
        Some(&self.holders.get(&self.seats.king()?.hotkey)?.party)
    }

    pub fn seats(&self) -> (Vec<Seated>, f64) {
        let (shares, burn) = self.seats.shares();
        let seated = shares.into_iter().filter_map(|(seat, share)| {
            Some(Seated { share, ..self.holders.get(&seat.hotkey)?.clone() })
        });
        (seated.collect(), burn)
    }
}

impl State {
    /// Nothing in a lane of duels.
    pub fn before(&self) -> Option<Before> {
        let Epochs { seats, last, .. } = self.epochs.clone();
        Some(Before { seating: self.contract.as_ref()?.seats?, seats, last })
    }

    pub(crate) fn settle_epoch(
        &mut self,
        settlement: &Settlement,
        draft: Enacted,
    ) -> Result<Enacted, Box<Difference>> {
        let seating = self.contract.as_ref().and_then(|contract| contract.seats);
        let seating = seating.ok_or_else(|| Difference::new("kind", "epoch", "one of a duel"))?;
        same("act.beacon.signature", &settlement.beacon.signature, &None)?;
        let (epochs, Settlement { epoch, attendance, entries, .. }) =
            (&mut self.epochs, settlement);
        if let Some(last) = epochs.last.as_ref().filter(|last| last.epoch >= *epoch) {
            return Err(Difference::new("act.epoch", epoch, format!("one after {}", last.epoch)));
        }
        let present = attendance.candidates.iter().filter(|each| !each.absent);
        let is_whole =
            present.map(|each| &each.hotkey).eq(entries.iter().map(|party| &party.entrant))
                && entries.iter().all(|party| ids::is_hex(&party.digest, 64));
        if !is_whole {
            return Err(Difference::new("act.entries", entries, "those of the candidates"));
        }
        let before = epochs.king().cloned();
        let settled = epochs.seats.settle(&seating, attendance);
        let heir = entries
            .iter()
            .find(|party| settled.coronation && Some(&party.entrant) == settled.king.as_ref());
        let enacted = draft.epoch(settlement, before, heir, &settled);
        epochs.holders.extend(heir.map(|party| {
            let (event_id, crowned_at) =
                (enacted.record.event_id.clone(), enacted.record.finished_at.clone());
            (
                party.entrant.clone(),
                Seated { party: party.clone(), event_id, crowned_at, share: 0.0 },
            )
        }));
        epochs.holders.retain(|hotkey, _| settled.slots.contains(hotkey));
        for party in entries {
            epochs
                .holders
                .entry(party.entrant.clone())
                .and_modify(|seat| seat.party = party.clone());
        }
        epochs.last = Some(settlement.clone());
        Ok(enacted)
    }
}
