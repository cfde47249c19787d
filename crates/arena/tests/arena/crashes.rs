//! A competition stopped at every step of every write.

use std::fs;
use std::process::Command;

use dethrone_arena::{Admission, ArenaError};
use dethrone_ledger::durable::faults;
use serde_json::json;

use crate::toy::{Competition, duels, offer};

/// What an operator would do after any failure: the same again.
async fn attempt(competition: &Competition) -> Result<(), ArenaError> {
    for (entrant, skill) in [("a", 10), ("b", 20)] {
        let admission = competition.arena.submit(offer(entrant, skill), |_| vec![])?;
        assert!(matches!(admission, Admission::Queued { .. } | Admission::Refused(_)));
    }
    competition.run(0, true).await.map(drop)
}

async fn recover(competition: &Competition) {
    competition.assert_verifies();
    attempt(competition).await.unwrap();
    competition.assert_verifies();
    let kinds =
        Vec::from_iter(competition.records().into_iter().map(|record| record.kind)).join(" ");
    assert_eq!(kinds, "contract entry entry contract genesis deal round deal round duel");
    assert_eq!(competition.champions(), ["b", "a"]);
    // Only the job whose own saving failed can have been played twice.
    let mut plays = competition.lane.plays.take();
    assert!(plays.len() <= 9, "{plays:?}");
    plays.sort();
    plays.dedup();
    assert_eq!(plays.len(), 8);
}

fn of_two_rounds(mut competition: Competition) -> Competition {
    competition.contract.format = duels(json!({"units": 2}));
    competition
}

#[tokio::test]
async fn a_restart_after_any_failed_write_gives_one_result_for_each_job_and_one_verdict() {
    for steps in 0.. {
        let competition = of_two_rounds(Competition::new());
        faults::fail_after(competition.folder.path(), steps);
        let finished = attempt(&competition).await.is_ok();
        faults::mend(competition.folder.path());
        recover(&competition).await;
        if finished {
            return assert!(steps > 400, "only {steps} steps were tried");
        }
    }
}

#[tokio::test]
#[ignore = "needs root, to mount a small disk"]
async fn as_root_a_full_disk_loses_nothing() {
    let disk = tempfile::tempdir().unwrap();
    let mounted = Command::new("mount")
        .args(["-t", "tmpfs", "-o", "size=1m", "small"])
        .arg(disk.path())
        .status();
    assert!(mounted.unwrap().success());
    let mut failures = 0;
    for free_pages in 0.. {
        let competition = of_two_rounds(Competition::inside(tempfile::tempdir_in(&disk).unwrap()));
        let (ballast, space) =
            (disk.path().join("ballast"), rustix::fs::statvfs(disk.path()).unwrap());
        fs::write(&ballast, vec![1; ((space.f_bavail - free_pages) * space.f_frsize) as usize])
            .unwrap();
        let result = attempt(&competition).await;
        fs::remove_file(ballast).unwrap();
        recover(&competition).await;
        let Err(error) = result else { break };
        assert!(error.to_string().contains("No space left"), "{error}");
        failures += 1;
    }
    assert!(Command::new("umount").arg(disk.path()).status().unwrap().success());
    assert!(failures > 30, "{failures}");
}
