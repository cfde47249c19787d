//! The bench lane, as the arena takes it: what settles an epoch, and a referee for the audit.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;

use async_trait::async_trait;
use dethrone_chain::{Drawn, Local, Outage, now};
use dethrone_lane::{Claims, EpochLane, EpochReferee, Keep, PreviousEpoch, Settlement};
use dethrone_ledger::{Party, Shelf, Store};
use dethrone_rules::canonical;
use dethrone_rules::compare::{Difference, differences};
use serde_json::json;

use super::contest::ValidatorDeps;
use crate::audit::{load, recompute};
use crate::benchmark::{Kind, Pool};
use crate::commit::Commit;
use crate::score::{Past, Report, Verdict};
use crate::{Contest, Evidence};

/// How long before its record an epoch's quotes may have been checked, in seconds.
const CLOCK_SLACK: u64 = 24 * 3600;

/// After a longer stop, older epochs are left unsettled.
const MOST_CAUGHT_UP: u64 = 100;

pub struct EpochSettler<'a> {
    pub deps: ValidatorDeps<'a>,
    /// For the results of this epoch's tests and probes.
    pub cache_root: PathBuf,
    /// Whether to end a folder's open epoch now, if no other is due.
    pub closes: Cell<bool>,
}

pub struct BenchReferee(pub Contest);

#[async_trait(?Send)]
impl EpochLane for EpochSettler<'_> {
    async fn settle(
        &self,
        previous: &PreviousEpoch,
        keep: Keep<'_>,
    ) -> Result<Option<Settlement>, Outage> {
        let contest = &self.deps.bench.contest;
        let backend = &self.deps.backend;
        let timing = &contest.timing;
        let last = previous.last.as_ref().map(|last| last.epoch);
        let latest = async || {
            Ok::<_, Outage>(
                timing.due(backend.board.height().await?).filter(|due| Some(*due) > last),
            )
        };
        if let Some(folder) = &backend.local {
            let (next, is_time) = folder.next()?;
            if (self.closes.take() && latest().await?.is_none()) || is_time {
                folder.open(timing.blocks(timing.epoch_at(next)), &Local::hash()?)?;
            }
        }
        let Some(latest) = latest().await? else { return Ok(None) };
        let past = past(&Store::at(self.deps.bench.folder.ledger()), previous).map_err(Outage)?;
        for number in
            last.map_or(latest, |last| last + 1).max(latest.saturating_sub(MOST_CAUGHT_UP))..=latest
        {
            let validator = self.deps.validator(Some(self.cache_dir(number)));
            let judged = validator.judge(number, now(), &past, number == latest, keep).await?;
            if let Some((evidence, verdict)) = judged {
                let hashes = [json!(evidence), json!(verdict.report)]
                    .map(|file| keep(Shelf::Evidence, canonical::of_value(&file).as_bytes()));
                let [evidence_sha256, report_sha256] = hashes;
                return Ok(Some(settlement(
                    contest,
                    &evidence,
                    verdict,
                    [evidence_sha256?, report_sha256?],
                )));
            }
        }
        Err(Outage(format!("the node no longer has the state of epoch {latest}")))
    }
}

impl EpochSettler<'_> {
    /// The folder for one epoch's results. It removes those of earlier epochs.
    fn cache_dir(&self, epoch: u64) -> PathBuf {
        let own = self.cache_root.join(epoch.to_string());
        let all = fs::read_dir(&self.cache_root)
            .into_iter()
            .flatten()
            .flatten()
            .map(|folder| folder.path());
        all.filter(|folder| *folder != own).for_each(|folder| drop(fs::remove_dir_all(folder)));
        own
    }
}

impl EpochReferee for BenchReferee {
    fn audit(
        &self,
        store: &Store,
        previous: &PreviousEpoch,
        recorded: &Settlement,
        time: u64,
    ) -> Result<Vec<Difference>, Box<dyn std::error::Error>> {
        let (evidence, report): (Evidence, Report) =
            (load(store, &recorded.evidence_sha256)?, load(store, &recorded.report_sha256)?);
        if evidence.at.abs_diff(time) > CLOCK_SLACK {
            return Err("its quotes were checked as of another day than its record's".into());
        }
        if self.0.lacking().is_some() {
            return Ok(Vec::new());
        }
        let verdict = recompute(&self.0, store, &evidence, &past(store, previous)?)?;
        let [report, expected] =
            [report, verdict.report.clone()].map(|report| json!(report.without_details()));
        let hashes = [&recorded.evidence_sha256, &recorded.report_sha256].map(String::clone);
        let mut found = differences("report", &report, &expected);
        found.extend(differences(
            "act",
            &json!(recorded),
            &json!(settlement(&self.0, &evidence, verdict, hashes)),
        ));
        Ok(found)
    }

    fn claims(&self) -> Claims {
        if let Some(Pool { origin, .. }) = self.0.lacking() {
            let unproven = format!(
                "Every miner's reason and score, since the ledger has the {origin} only as hashes. Give --gpqa to check them."
            );
            return Claims { proven: Vec::new(), operators_word: vec![unproven] };
        }
        let has_patches = self.0.suite.benchmarks.iter().any(|pool| pool.kind == Kind::Patch);
        let unproven = [
            (
                true,
                "Who had committed what in each epoch, and that a file recorded as missing was.",
            ),
            (
                !self.0.enforce,
                "That agents ran as their proofs say: anyone can make a development quote.",
            ),
            (self.0.probe.is_some(), "The results of probes, whose tasks are secret."),
            (has_patches, "Whether each patch passed its tests."),
        ];
        let proven = "Every miner's reason and score in each epoch recompute from its published artifact, proof and trace.";
        Claims {
            proven: vec![proven.into()],
            operators_word: unproven
                .into_iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, words)| words.into())
                .collect(),
        }
    }
}

pub fn past(store: &Store, previous: &PreviousEpoch) -> Result<Past, String> {
    let report = previous.last.as_ref().map(|last| load(store, &last.report_sha256)).transpose()?;
    Ok(Past { seating: previous.seating, seats: previous.seats.clone(), report })
}

fn settlement(
    contest: &Contest,
    evidence: &Evidence,
    verdict: Verdict,
    hashes: [String; 2],
) -> Settlement {
    let ([evidence_sha256, report_sha256], epoch) = (hashes, &evidence.epoch);
    let present = verdict.attendance.candidates.iter().filter(|each| !each.absent);
    let entries = present.filter_map(|candidate| {
        let row = verdict.report.miners.iter().find(|row| row.hotkey == candidate.hotkey)?;
        let commit = Commit::parse(&row.commit)?;
        Some(Party { id: commit.place()?, entrant: row.hotkey.clone(), digest: commit.digest })
    });
    Settlement {
        epoch: epoch.number,
        beacon: Drawn {
            block: contest.timing.blocks(epoch.number).start,
            hash: epoch.block_hash.clone(),
            signature: None,
        },
        evidence_sha256,
        report_sha256,
        entries: entries.collect(),
        attendance: verdict.attendance,
    }
}
