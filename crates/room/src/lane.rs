//! Any lane, with its jobs played in rooms. Only a verified report ever becomes its evidence.

use std::path::PathBuf;

use dethrone_attest::receipt::Order;
use dethrone_attest::{AttestError, Receipt, VerifiedReport};
use dethrone_duel::{
    Card, Deal, Fault, Job, Labels, Lane, Played, PlayedBy, Progress, Seat, Side, Sides, Story,
    Unfair,
};
use dethrone_ledger::sha256;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Rooms;
use crate::client::{Answer, fault};
use crate::journal::{Journal, Standing};
use crate::protocol::Report;

pub struct InRooms<L> {
    /// Deals and scores. It never plays, so it needs no key.
    pub lane: L,
    pub rooms: Rooms,
    pub labels: Labels,
}

pub struct Player {
    side: Side,
    digest: String,
    archive: Vec<u8>,
    seal: String,
    deal_sha256: String,
    policy_hash: String,
    folder: PathBuf,
}

impl<L: Lane> Lane for InRooms<L> {
    const NAME: &'static str = L::NAME;

    type Job = L::Job;
    type Evidence = L::Evidence;
    type Log = L::Log;
    type Player = Player;

    fn labels(&self) -> Labels {
        self.labels.clone()
    }

    fn deal(&self, seed: &str) -> Deal<L::Job> {
        self.lane.deal(seed)
    }

    /// A room plays one job at a time, even a free one.
    fn most_spent(&self, jobs: &[&L::Job]) -> Option<String> {
        self.lane
            .most_spent(jobs)
            .or_else(|| Some(format!("The {} job(s) to play in rooms cost nothing.", jobs.len())))
    }

    async fn seat(
        &self,
        Seat { side, entry, deal_sha256, folder }: Seat<'_>,
    ) -> Result<Player, Fault> {
        let folder = folder.ok_or_else(|| {
            Fault::Infrastructure("a duel in rooms needs a folder for its receipts".into())
        })?;
        Ok(Player {
            side,
            digest: entry.bundle.digest(),
            archive: entry
                .bundle
                .pack()
                .map_err(|error| Fault::Infrastructure(error.to_string()))?,
            seal: entry.seal.unwrap_or_default().into(),
            deal_sha256: deal_sha256.into(),
            policy_hash: self.rooms.policy_hash.clone(),
            folder: folder.join("receipts"),
        })
    }

    async fn play(
        &self,
        player: &Player,
        job: &L::Job,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<Self>, Fault> {
        let (order, mut journal) = player.open(job)?;
        loop {
            let is_new = journal.standing.is_none();
            if is_new {
                self.attempt(player, &order, &mut journal).await?;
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
            match Report::<L::Evidence>::deserialize(verified.report())
                .map_err(malformed)?
                .into_evidence()
            {
                Ok(evidence) => {
                    (0..job.task_count()).for_each(|_| progress.finish_task());
                    // A log is not attested, so one that was tampered with must not cost the result.
                    return Ok(Played::new(evidence, L::Log::deserialize(log).unwrap_or_default()));
                }
                Err(Fault::Credential(failure))
                    if verified
                        .is_about(&sha256(player.seal.as_bytes()), &self.rooms.sealing_key)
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

    async fn control(&self, player: &Player, service: &str) -> bool {
        let report = self
            .rooms
            .control(&player.order(String::new()), &player.archive, &player.seal, service)
            .await;
        matches!(report, Ok(Report::Control { works: true }))
    }

    fn unfair(&self, played: Sides<&[PlayedBy<Self>]>) -> Vec<Unfair> {
        self.lane.unfair(played)
    }

    async fn score(&self, played: Sides<&[PlayedBy<Self>]>) -> Result<Sides<Card>, Fault> {
        self.lane.score(played).await
    }

    fn stories(played: &PlayedBy<Self>) -> Vec<Story> {
        L::stories(played)
    }

    fn blank_details(&self) -> Map<String, Value> {
        self.lane.blank_details()
    }

    fn set_aside(&self, player: &Player, job: &L::Job) -> Result<(), Fault> {
        let (_, mut journal) = player.open(job)?;
        journal.standing = None;
        journal.save()
    }

    fn receipts(&self, player: &Player, jobs: &[L::Job]) -> Result<Option<Vec<Value>>, Fault> {
        let journals = jobs
            .iter()
            .map(|job| Ok(player.open(job)?.1.receipts))
            .collect::<Result<Vec<_>, Fault>>()?;
        Ok(Some(
            journals
                .iter()
                .take_while(|receipts| !receipts.is_empty())
                .map(|receipts| json!(receipts))
                .collect(),
        ))
    }
}

impl<L> InRooms<L> {
    /// Adds the next attempt's receipt to the journal, once it is verified.
    async fn attempt(
        &self,
        player: &Player,
        order: &Order<'_>,
        journal: &mut Journal,
    ) -> Result<(), Fault> {
        let (attempt, rooms) = (journal.receipts.len(), &self.rooms);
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
                        .run(url, order, &nonce, &player.archive, &player.seal)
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
        receipt.verify(&self.rooms.verifier.policy, order, attempt)
    }
}

impl Player {
    fn order(&self, project_key: String) -> Order<'_> {
        Order {
            deal_sha256: &self.deal_sha256,
            side: self.side.name(),
            bundle_sha256: &self.digest,
            policy_hash: &self.policy_hash,
            project_key,
        }
    }

    /// A journal is named by its first nonce, so one from another deal or entry is never taken up.
    fn open(&self, job: &impl Job) -> Result<(Order<'_>, Journal), Fault> {
        let order = self.order(Order::to_play(&json!(job)));
        let name =
            format!("{}-{}-{}.json", self.side, job.name(), hex::encode(&order.nonce(0)[..8]));
        Ok((order, Journal::open(self.folder.join(name))?))
    }
}
