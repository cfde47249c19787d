//! What one process remembers between its turns at writing, so that a turn does not read and write a long queue afresh.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dethrone_ledger::Tree;
use dethrone_protocol::State;
use dethrone_protocol::files::QueueFile;
use dethrone_rules::canonical;
use dethrone_rules::ids::Sha256;

#[derive(Default)]
pub(crate) struct Recent {
    replayed: Mutex<Option<Replayed>>,
    /// The last queue that was written, with its text.
    queue: Mutex<Option<(QueueFile, String)>>,
    frozen_files: Mutex<HashMap<Sha256, Vec<PathBuf>>>,
}

/// A state that was replayed from the records in `tree`.
#[derive(Clone)]
pub(crate) struct Replayed {
    pub tree: Tree,
    pub state: State,
    /// How many records the saved state covered by then.
    pub saved: u64,
}

impl Recent {
    /// Takes the state that the last turn began with.
    pub fn take(&self) -> Option<Replayed> {
        lock(&self.replayed).take()
    }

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
