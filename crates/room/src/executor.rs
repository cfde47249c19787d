//! The executor that plays in rooms. Only a verified report ever becomes evidence.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use dethrone_attest::receipt::Order;
use dethrone_attest::{AttestError, Receipt, VerifiedReport};
use dethrone_engine::{Executor, Player};
use dethrone_lane::{AnyJob, AnyPlayed, AnyRunner, Fault, Labels, Progress, Seat, Side};
use dethrone_ledger::sha256;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Rooms;
use crate::client::{Answer, fault};
use crate::journal::{Journal, Standing};
use crate::protocol::Report;

/// The executor that sends each job to a room, with its entry's sealed keys.
pub struct RoomExecutor<'a> {
    /// The lane whose jobs they are. It never plays here, so it needs no key.
    pub runner: &'a dyn AnyRunner,
    /// The rooms, and what they must prove.
    pub rooms: Rooms,
    /// What produces the numbers there.
    pub labels: Labels,
}

struct RoomPlayer<'a> {
    executor: &'a RoomExecutor<'a>,
    side: Side,
    digest: String,
    archive: Vec<u8>,
    seal: String,
    deal_sha256: String,
    folder: PathBuf,
}

#[async_trait(?Send)]
impl Executor for RoomExecutor<'_> {
    fn labels(&self) -> Labels {
        self.labels.clone()
    }

    /// A room plays one job at a time, even a free one.
    fn most_spent(&self, jobs: &[&AnyJob]) -> Option<String> {
        let free = || format!("The {} job(s) to play in rooms cost nothing.", jobs.len());
        Some(self.runner.most_spent_any(jobs).unwrap_or_else(free))
    }

    fn slots(&self) -> usize {
        1
    }

    async fn seat<'a>(&'a self, seat: Seat<'_>) -> Result<Box<dyn Player + 'a>, Fault> {
        let Seat { side, entry, deal_sha256, folder } = seat;
        let folder = folder.ok_or_else(|| {
            Fault::infrastructure("a duel in rooms needs a folder for its receipts")
        })?;
        Ok(Box::new(RoomPlayer {
            executor: self,
            side,
            digest: entry.bundle.digest(),
            archive: entry.bundle.pack().map_err(Fault::infrastructure)?,
            seal: entry.seal.unwrap_or_default().into(),
            deal_sha256: deal_sha256.into(),
            folder: folder.join("receipts"),
        }))
    }

    async fn prepare(
        &self,
        _: &AnyJob,
        _: Option<&Path>,
        _: &dyn Progress,
    ) -> Result<AnyJob, Fault> {
        Err(Fault::infrastructure("a room plays only jobs that need no preparing"))
    }
}

#[async_trait(?Send)]
impl Player for RoomPlayer<'_> {
    async fn play(&self, job: &AnyJob, progress: &dyn Progress) -> Result<AnyPlayed, Fault> {
        let (order, mut journal) = self.open(job)?;
        loop {
            let is_new = journal.standing.is_none();
            if is_new {
                self.attempt(&order, &mut journal).await?;
            }
            let attempt = journal.receipts.len().saturating_sub(1);
            let (Some(receipt), Some(Standing { log })) =
                (journal.receipts.last(), &journal.standing)
            else {
                return Err(Fault::Infrastructure("a job's journal is damaged".into()));
            };
            let verified = self
                .verify(receipt, &order, attempt)
                .map_err(|error| Fault::Infrastructure(format!("a kept receipt: {error}")))?;
            let malformed = |error: serde_json::Error| {
                Fault::Infrastructure(format!("the room's report is malformed: {error}"))
            };
            match Report::<Value>::deserialize(verified.report())
                .map_err(malformed)?
                .into_evidence()
            {
                Ok(evidence) => {
                    (0..job.tasks()).for_each(|_| progress.finish_task());
                    // A log is not attested, so one that was tampered with must not cost the result.
                    let reader = self.executor.runner.referee().reader();
                    return (reader.evidence)(&evidence.to_string(), log).map_err(malformed);
                }
                Err(Fault::Credential(failure))
                    if verified
                        .is_about(&sha256(self.seal.as_bytes()), &self.executor.rooms.sealing_key)
                        .is_ok() =>
                {
                    return Err(Fault::Credential(failure));
                }
                // It is about a seal or a key that has since been replaced.
                Err(Fault::Credential(_)) if !is_new => {}
                Err(Fault::Credential(_)) => {
                    return Err(Fault::Infrastructure(
                        "the room blamed a seal that it was not sent".into(),
                    ));
                }
                Err(fault) if is_new => return Err(fault),
                Err(_) => {}
            }
            journal.standing = None;
        }
    }

    async fn control(&self, service: &str) -> bool {
        let order = self.order(String::new());
        let report = self.executor.rooms.control(&order, &self.archive, &self.seal, service).await;
        matches!(report, Ok(Report::Control { works: true }))
    }

    fn set_aside(&self, job: &AnyJob) -> Result<(), Fault> {
        let (_, mut journal) = self.open(job)?;
        journal.standing = None;
        journal.save()
    }

    fn receipts(&self, jobs: &[AnyJob]) -> Result<Option<Vec<Value>>, Fault> {
        let journals = jobs
            .iter()
            .map(|job| Ok(self.open(job)?.1.receipts))
            .collect::<Result<Vec<_>, Fault>>()?;
        let begun = journals.iter().take_while(|receipts| !receipts.is_empty());
        Ok(Some(begun.map(|receipts| json!(receipts)).collect()))
    }
}

impl RoomPlayer<'_> {
    /// Adds the next attempt's receipt to the journal, once it is verified.
    async fn attempt(&self, order: &Order<'_>, journal: &mut Journal) -> Result<(), Fault> {
        let attempt = journal.receipts.len();
        let rooms = &self.executor.rooms;
        let nonce = order.nonce(attempt);
        // Another room is never asked while this one may have the job, since both would be paid.
        let sent_to = rooms.urls.iter().find(|url| journal.sent_to == Some(url.to_string()));
        let kept = match sent_to {
            Some(url) => rooms
                .fetch(url, &nonce)
                .await
                .map_err(|error| fault(url, &error))?
                .map(|answer| (url, answer)),
            None => None,
        };
        let (url, Answer { receipt, log }) = match kept {
            Some(kept) => kept,
            None => {
                let url = rooms.choose(order).await?;
                journal.sent_to = Some(url.to_string());
                journal.save()?;
                (
                    url,
                    rooms
                        .run(url, order, &nonce, &self.archive, &self.seal)
                        .await
                        .map_err(|error| fault(url, &error))?,
                )
            }
        };
        self.verify(&receipt, order, attempt).map_err(|error| fault(url, &error.into()))?;
        journal.receipts.push(receipt);
        (journal.standing, journal.sent_to) = (Some(Standing { log }), None);
        journal.save()
    }

    fn verify<'a>(
        &self,
        receipt: &'a Receipt,
        order: &Order,
        attempt: usize,
    ) -> Result<VerifiedReport<'a>, AttestError> {
        receipt.verify(&self.executor.rooms.verifier.policy, order, attempt)
    }

    fn order(&self, project_key: String) -> Order<'_> {
        Order {
            deal_sha256: &self.deal_sha256,
            side: self.side.name(),
            bundle_sha256: &self.digest,
            policy_hash: &self.executor.rooms.policy_hash,
            project_key,
        }
    }

    /// A journal is named by its first nonce, so one from another deal or entry is never taken up.
    fn open(&self, job: &AnyJob) -> Result<(Order<'_>, Journal), Fault> {
        let order = self.order(Order::to_play(&json!(job)));
        let name =
            format!("{}-{}-{}.json", self.side, job.job_name(), hex::encode(&order.nonce(0)[..8]));
        Ok((order, Journal::open(self.folder.join(name))?))
    }
}
