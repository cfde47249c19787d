//! Trying an entry where its duels are played.

use std::path::Path;

use dethrone_lane::{Contestant, Dealing, FailedTasks, Fault, Seat, Side, Sides};

use crate::Engine;

impl Engine<'_> {
    /// Plays one job with `entry` alone, and gives its failure if it fails every task.
    ///
    /// The files that this makes go in `folder`.
    pub async fn try_entry(
        self,
        entry: Contestant<'_>,
        folder: &Path,
    ) -> Result<Option<FailedTasks>, Fault> {
        let referee = self.runner.referee();
        let deal = referee.deal_any(&Dealing::alone("trial"));
        let Some(dealt) = deal.jobs.first() else { return Ok(None) };
        let job = match dealt.needs_preparing() {
            true => self.executor.prepare(dealt, Some(folder), &()).await?,
            false => dealt.clone(),
        };
        let deal_sha256 = &deal.sha256();
        let seat = Seat { side: Side::Challenger, entry, deal_sha256, folder: Some(folder) };
        let played = [self.executor.seat(seat).await?.play(&job, &()).await?];
        let card = referee.score_any(Sides { king: &played, challenger: &played }).challenger;
        let failure = card.failed_tasks.first().filter(|_| card.failed_task_count() >= job.tasks());
        Ok(failure.cloned())
    }
}
