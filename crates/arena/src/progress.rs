//! Showing how far a round has come, in `running.json`.

use std::cell::Cell;
use std::time::Duration;

use dethrone_lane::Progress;
use dethrone_ledger::{LedgerError, Store};
use dethrone_protocol::files::{RUNNING, RunningFile, TaskProgress};
use serde_json::json;
use tokio::time::sleep;

use crate::Arena;

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct TaskCount<'a> {
    arena: &'a Arena,
    all: Cell<usize>,
    finished: Cell<usize>,
}

impl<'a> TaskCount<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, all: Cell::new(0), finished: Cell::new(0) }
    }

    /// Keeps `running.json` up to date, for as long as it is about the duel with this first deal.
    pub async fn publish(
        &self,
        event_id: String,
        is_shown: impl Fn() -> bool,
    ) -> std::convert::Infallible {
        loop {
            sleep(PROGRESS_EVERY).await;
            if !is_shown() {
                continue;
            }
            let store = self.arena.store.clone();
            let event_id = event_id.clone();
            let live =
                TaskProgress { tasks: self.all.get() as u64, finished: self.finished.get() as u64 };
            // Off this thread, which keeps the entries' clocks. Progress is not worth an error.
            let _ =
                tokio::task::spawn_blocking(move || show_progress(&store, &event_id, live)).await;
        }
    }
}

fn show_progress(store: &Store, event_id: &str, live: TaskProgress) -> Result<(), LedgerError> {
    let Some(files) = store.try_lock()? else { return Ok(()) };
    let mut running: RunningFile = store.json(RUNNING)?;
    if running.event_id.as_deref() == Some(event_id) {
        running.live = Some(live);
        files.publish(RUNNING, &json!(running))?;
    }
    Ok(())
}

impl Progress for TaskCount<'_> {
    fn note(&self, text: &str) {
        tracing::info!(event = "progress", "{text}");
    }

    fn add_tasks(&self, count: usize) {
        self.all.update(|all| all + count);
    }

    fn finish_task(&self) {
        self.finished.update(|finished| finished + 1);
    }
}
