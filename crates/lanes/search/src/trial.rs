//! A trial run of an entry, in the sandbox.

use std::collections::BTreeSet;

use dethrone_bundle::Bundle;
use dethrone_bundle::screen::Finding;
use dethrone_lane::{Fault, Game, Runner, Seat, Side};
use futures_util::future::try_join_all;

use crate::epoch::{PoolJob, TASKS_PER_POOL};
use crate::play::{Failure, Player, TaskLog};
use crate::target::{KataFault, Target};
use crate::{ENTRYPOINT, Pool, SearchRunner};

impl SearchRunner {
    /// Runs `entry` on one task of each pool, and returns findings for those that it fails to answer.
    ///
    /// In a rehearsal, an entry that answers them plays whole pools too, to show what would fail in Kata's room.
    pub async fn trial(mut self, entry: &Bundle) -> Result<Vec<Finding>, Fault> {
        // A provider's bad luck is no reason to refuse an entry.
        self.services.challenger.is_calm = true;
        let player = self.seat(Seat::alone(Side::Challenger, entry)).await?;
        let mut logs = self.play_first(&player, 1).await?;
        let mut failures = Vec::from_iter(
            logs.iter().filter_map(|(pool, log)| Some((*pool, log.failure.clone()?))),
        );
        if self.is_rehearsal && failures.is_empty() {
            logs = self.play_first(&player, TASKS_PER_POOL).await?;
        }
        // These have findings of their own.
        failures.retain(|(_, failure)| !failure.kata_fault.is_some_and(KataFault::is_fatal));
        let target = self.services.challenger.room.target;
        let faults = BTreeSet::from_iter(logs.into_iter().flat_map(|(_, log)| log.kata_faults));
        let kata_findings = faults.into_iter().map(|fault| kata_finding(fault, target));
        Ok(failure_findings(&failures, entry).into_iter().chain(kata_findings).collect())
    }

    /// Plays the first `count` tasks of each pool, and checks no sources.
    async fn play_first(
        &self,
        player: &Player,
        count: usize,
    ) -> Result<Vec<(Pool, TaskLog)>, Fault> {
        let play = async |mut job: PoolJob| {
            job.tasks.truncate(count);
            job.deep_task_ids.clear();
            let logs = self.play(player, &job, &()).await?.log.tasks.into_values();
            Ok::<_, Fault>(logs.map(move |log| (job.pool, log)))
        };
        let pools = try_join_all(self.game().deal("trial").jobs.into_iter().map(&play)).await?;
        Ok(pools.into_iter().flatten().collect())
    }
}

fn kata_finding(fault: KataFault, target: Target) -> Finding {
    let [rule, reason, remedy] = fault.describe();
    let finding = Finding::reject(rule, "", format!("in Kata's room, {reason}"), remedy);
    if target == Target::Kata && fault.is_fatal() { finding } else { finding.into_note() }
}

fn failure_findings(failures: &[(Pool, Failure)], entry: &Bundle) -> Vec<Finding> {
    let finding = |group: &[(Pool, Failure)]| {
        let failure = &group[0].1;
        let pools: Vec<_> = group.iter().map(|(pool, _)| pool.name()).collect();
        let (path, line) =
            entry.last_own_frame(failure.traceback.as_deref().unwrap_or_default()).unzip();
        let reason = format!("in {}: {}", pools.join(", "), failure.reason);
        let finding = Finding {
            line,
            ..Finding::reject(
                "trial-run",
                path.unwrap_or(ENTRYPOINT),
                reason,
                failure.title_and_remedy().1,
            )
        };
        // Leaving one handler out loses its pools, which is the contestant's own choice.
        let is_a_choice =
            failure.reason.starts_with("NotImplementedError") && failures.len() < Pool::ALL.len();
        if is_a_choice { finding.for_review() } else { finding }
    };
    failures.chunk_by(|a, b| a.1.reason == b.1.reason).map(finding).collect()
}
