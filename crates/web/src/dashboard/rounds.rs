//! Reading a duel's rounds within a bound on memory, and keeping the latest, since explaining one means scoring it again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dethrone_ledger::Shelf;
use dethrone_rules::ids::round_seed;

use super::Site;
use super::event::StoredEvent;
use super::round::Round;

/// What is kept besides the round that was read last, and what one page reads before it stops.
const MOST_BYTES: usize = 32 << 20;

/// A round's event, and how many seasons had closed, since a season can reveal its questions.
type Key = (String, usize);

#[derive(Default)]
pub struct Cache {
    /// Each round with its weight, newest last.
    kept: Mutex<VecDeque<(Key, Arc<Round>, usize)>>,
    /// Held while a round is read, so that visitors cannot have many large ones read at once.
    reading: Mutex<()>,
}

/// The round with this number, or else as many as fit from the first on. Each comes with its number.
///
/// Every record has a first round, if only an empty one.
pub fn read(
    site: &Site,
    stored: &StoredEvent,
    only: Option<usize>,
) -> Option<Vec<(usize, Arc<Round>)>> {
    let count = stored.event.units.len();
    if only.is_some_and(|number| number > count.max(1)) {
        return None;
    } else if count == 0 {
        return Some(vec![(1, Arc::new(Round::published(&stored.event, &stored.published_units)))]);
    }
    let mut rounds = Vec::new();
    let mut weight = 0;
    for number in only.map_or(1..=count, |number| number..=number) {
        let key = (stored.event.units[number - 1].event_id.clone(), site.history().seasons.len());
        let (round, bytes) = site.rounds.get_or_read(key, || read_one(site, stored, number));
        rounds.push((number, round));
        weight += bytes;
        // The next is likely as large, and all of a page's rounds should stay kept.
        if weight + bytes > MOST_BYTES {
            break;
        }
    }
    Some(rounds)
}

fn read_one(site: &Site, stored: &StoredEvent, number: usize) -> Round {
    let event = &stored.event;
    let revealed = || {
        let terms = site.history().terms(event.spec_version)?;
        let lane = site.lanes.find(&site.history().lane)?.duels()?;
        let materials = || site.store.get(Shelf::Materials, &terms.materials_sha256).ok();
        lane.revealed_tasks(&materials, &site.store, &round_seed(event.duel_seed.as_ref()?, number))
    };
    Round::read(site, &event.units[number - 1].event_id, revealed())
}

impl Cache {
    fn get_or_read(&self, key: Key, read: impl FnOnce() -> Round) -> (Arc<Round>, usize) {
        let find = || {
            lock(&self.kept)
                .iter()
                .rfind(|(known, ..)| *known == key)
                .map(|(_, round, weight)| (round.clone(), *weight))
        };
        if let Some(found) = find() {
            return found;
        }
        let _turn = lock(&self.reading);
        if let Some(found) = find() {
            return found;
        }
        self.make_room();
        let round = Arc::new(read());
        let weight = round.weight();
        // A copy of a ledger may still be arriving.
        if !round.is_damaged {
            lock(&self.kept).push_back((key, round.clone(), weight));
        }
        (round, weight)
    }

    fn make_room(&self) {
        let mut kept = lock(&self.kept);
        let mut total: usize = kept.iter().map(|(.., weight)| weight).sum();
        while total > MOST_BYTES {
            total -= kept.pop_front().map_or(total, |(.., weight)| weight);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
