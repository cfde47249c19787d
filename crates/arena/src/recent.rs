//! What one process remembers between its turns at writing, so that a turn does not read and write a long queue afresh.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dethrone_ledger::Tree;
use dethrone_protocol::State;
use dethrone_protocol::files::QueueFile;
use dethrone_rules::canonical;
use dethrone_rules::ids::Sha256;

use crate::Arena;
use crate::cache::{Snapshot, Stamp};

#[derive(Default)]
pub(crate) struct Recent {
    replayed: Mutex<Option<Replayed>>,
    /// The last queue that was written, with its text.
    queue: Mutex<Option<(QueueFile, String)>>,
    frozen_files: Mutex<HashMap<Sha256, Vec<PathBuf>>>,
}

/// A state that was replayed from the saved one, and from the records after it.
pub(crate) struct Replayed {
    /// Which saved state it began from, if there was one.
    pub stamp: Option<Stamp>,
    /// The records that the saved state covers.
    pub saved: Tree,
    /// The records that `state` covers.
    pub tree: Tree,
    pub state: State,
}

impl Arena {
    /// The state that the last turn began with, while the saved state and the ledger still bear it out.
    /// Otherwise it is the saved state, so remembering changes no result.
    pub(crate) fn last_replayed(&self) -> Replayed {
        let stamp = self.snapshot_stamp();
        let is_current = |known: &Replayed| {
            known.stamp == stamp && self.store.follow(&self.public, &mut known.tree.clone()).is_ok()
        };
        let known = lock(&self.recent.replayed).take();
        known.filter(is_current).unwrap_or_else(|| {
            let Snapshot { tree, state, .. } = self.snapshot();
            Replayed { stamp, saved: tree.clone(), tree, state }
        })
    }
}

impl Recent {
    /// Keeps a state for the next turn to go on from.
    pub fn keep(&self, replayed: Replayed) {
        *lock(&self.replayed) = Some(replayed);
    }

    /// The frozen files of each entry that was last found to need them, by the hash of its archive.
    pub fn frozen_files(&self) -> MutexGuard<'_, HashMap<Sha256, Vec<PathBuf>>> {
        lock(&self.frozen_files)
    }

    /// The text of `queue.json`, which most records leave as it was.
    pub fn text_of(&self, queue: QueueFile) -> String {
        let mut last = lock(&self.queue);
        last.take_if(|(known, _)| *known != queue);
        let render = || {
            let text = canonical::pretty(&queue).expect("a queue always serialises");
            (queue, text)
        };
        last.get_or_insert_with(render).1.clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
