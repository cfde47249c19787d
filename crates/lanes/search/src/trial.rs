//! A trial run for a contestant: one task of each pool, in the sandbox.

use dethrone_bundle::Bundle;
use dethrone_bundle::screen::Finding;
use dethrone_lane::{Fault, Game, Runner, Seat, Side};
use futures_util::future::try_join_all;

use crate::epoch::PoolJob;
use crate::play::Failure;
use crate::{ENTRYPOINT, SearchRunner};

impl SearchRunner {
    /// Runs `entry` on one task of each pool, and returns findings for those that it fails to
    /// answer.
    pub async fn trial(&self, entry: &Bundle) -> Result<Vec<Finding>, Fault> {
        let player = self.seat(Seat::alone(Side::Challenger, entry)).await?;
        let one_task = async |mut job: PoolJob| {
            job.tasks.truncate(1);
            job.deep_task_ids.clear();
            let played = self.play(&player, &job, &()).await?;
            Ok::<_, Fault>(
                played
                    .log
                    .tasks
                    .into_values()
                    .find_map(|log| log.failure)
                    .map(|failure| (job.pool, failure)),
            )
        };
        let failures =
            try_join_all(self.game().deal("trial").jobs.into_iter().map(&one_task)).await?;
        let failures: Vec<_> = failures.into_iter().flatten().collect();
        let finding = |group: &[(crate::Pool, Failure)]| {
            let failure = &group[0].1;
            let pools: Vec<_> = group.iter().map(|(pool, _)| pool.name()).collect();
            let (path, line) = last_own_frame(failure, entry).unzip();
            let reason = format!("in {}: {}", pools.join(", "), failure.reason);
            let finding = Finding {
                line,
                ..Finding::reject(
                    "trial-run",
                    path.unwrap_or(ENTRYPOINT),
                    reason,
                    failure.kind.title_and_remedy().1,
                )
            };
            // Leaving one handler out loses its pools, which is the contestant's own choice.
            let is_a_choice = failure.reason.starts_with("NotImplementedError")
                && failures.len() < crate::Pool::ALL.len();
            if is_a_choice { finding.for_review() } else { finding }
        };
        Ok(failures.chunk_by(|a, b| a.1.reason == b.1.reason).map(finding).collect())
    }
}

/// The innermost place in the traceback that is in one of the entry's files.
fn last_own_frame<'a>(failure: &'a Failure, entry: &Bundle) -> Option<(&'a str, usize)> {
    failure.traceback.as_ref()?.lines().rev().find_map(|line| {
        let (path, rest) = line.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
        entry.get(path).and(Some((path, rest.split(',').next()?.parse().ok()?)))
    })
}
