//! An epoch's record, in a lane that scores everyone at once.

use dethrone_rules::compare::{Difference, same};
use dethrone_rules::epoch::Settlement;
use dethrone_rules::ids;

use super::publish::Applied;
use crate::state::{Seated, State};

impl State {
    pub(super) fn settle_epoch(
        &mut self,
        settlement: &Settlement,
        draft: Applied,
    ) -> Result<Applied, Box<Difference>> {
        let seating = self.contract.as_ref().and_then(|contract| contract.seating());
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
        let applied = draft.epoch(settlement, before, heir, &settled);
        epochs.holders.extend(heir.map(|party| {
            let event_id = applied.record.event_id.clone();
            let crowned_at = applied.time();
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
        for candidate in &attendance.candidates {
            self.use_name(&candidate.hotkey, applied.time());
        }
        Ok(applied)
    }
}
