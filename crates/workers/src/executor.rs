//! The executor that has workers prepare and play the jobs.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use async_trait::async_trait;
use dethrone_bundle::{AttachedFile, Attachment};
use dethrone_engine::{Executor, Player};
use dethrone_lane::{AnyJob, AnyPlayed, AnyRunner, Fault, Files, Labels, Progress, Seat};
use dethrone_rules::canonical;
use futures_util::StreamExt;
use serde_json::json;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, timeout};

use crate::objects::TransferError;
use crate::presence::WorkerPresence;
use crate::protocol::{Body, Done, Failed, Order, Present, Seating};
use crate::queue::{JOBS, Queue, RESULTS};

/// Only news that was missed has to wait this long.
const LOOK_EVERY: Duration = Duration::from_secs(3);
const JOBS_OUT: usize = 1024;

/// A job that this many workers have failed is not tried on more.
const WORKERS_TO_TRY: usize = 3;

/// The executor that hands each job to whichever worker takes it.
pub struct WorkerExecutor<'a> {
    /// The lane whose jobs they are. It never plays here.
    runner: &'a dyn AnyRunner,
    queue: Queue,
    arena: String,
    patience: Duration,
    presence: WorkerPresence,
    out: Semaphore,
    /// When each file was last seen in the object store. Holding it keeps two jobs from sending one file.
    sent: Mutex<HashMap<String, Instant>>,
    /// The orders whose stored results no longer count.
    set_aside: RefCell<HashSet<String>>,
}

struct RemotePlayer<'a> {
    executor: &'a WorkerExecutor<'a>,
    seating: Seating,
    archive: Vec<u8>,
    attached: Vec<AttachedFile>,
    files: Files,
}

/// An order, with what it needs.
struct PendingJob<'a> {
    order: Order,
    job: &'a AnyJob,
    player: Option<&'a RemotePlayer<'a>>,
    files: &'a Files,
}

impl<'a> WorkerExecutor<'a> {
    /// Makes an executor that hands `runner`'s jobs to the workers on `queue`.
    ///
    /// `arena` is a word that no other arena on the server has. A job waits for `patience` with
    /// NATS down, or with no worker there, before its duel is deferred.
    pub async fn new(
        runner: &'a dyn AnyRunner,
        queue: Queue,
        arena: String,
        patience: Duration,
    ) -> Self {
        let presence = WorkerPresence::call(queue.client.clone(), &queue.terms).await;
        let out = Semaphore::new(JOBS_OUT);
        let sent = Mutex::default();
        let set_aside = RefCell::default();
        Self { runner, queue, arena, patience, presence, out, sent, set_aside }
    }

    fn order(&self, job: &AnyJob, player: Option<&RemotePlayer>) -> Order {
        let seat = player.map(|player| player.seating.clone());
        let id = canonical::digest(&json!([self.queue.terms, seat, job])).unwrap_or_default();
        Order { arena: self.arena.clone(), id, job: json!(job), seat, avoid: Vec::new() }
    }

    /// The result, and who made it. Dropping the future leaves the job with the workers.
    async fn hand_out<R>(
        &self,
        mut pending: PendingJob<'_>,
        read: fn(&str) -> serde_json::Result<R>,
        progress: &dyn Progress,
    ) -> Result<(R, String), Fault> {
        let _out = self.out.acquire().await.map_err(Fault::infrastructure)?;
        let mut news = self
            .queue
            .client
            .subscribe(pending.order.news_subject())
            .await
            .map_err(Fault::infrastructure)?;
        let mut attended = Instant::now();
        loop {
            let obstacle = match self.look(&pending).await {
                Ok(Some((text, worker))) => {
                    let malformed = |error| {
                        Fault::infrastructure(format!(
                            "worker {worker} gave a malformed result: {error}"
                        ))
                    };
                    return Ok((read(&text).map_err(malformed)?, worker));
                }
                Ok(None) | Err(TransferError::Absent) => self.shortage(&pending.order.avoid),
                Err(TransferError::Here(error)) => return Err(Fault::infrastructure(error)),
                Err(TransferError::Nats(error)) => {
                    let _ = self.queue.make().await;
                    Some(format!("NATS is failing: {error}"))
                }
            };
            match obstacle {
                None => attended = Instant::now(),
                Some(obstacle) if attended.elapsed() >= self.patience => {
                    return Err(Fault::infrastructure(obstacle));
                }
                Some(_) => {}
            }
            let heard = timeout(LOOK_EVERY, news.next()).await.ok().flatten();
            if let Some(Failed { worker, reason }) =
                heard.and_then(|news| serde_json::from_slice(&news.payload).ok())
            {
                let avoid = &mut pending.order.avoid;
                let account = format!("worker {worker} gave up, since {reason}");
                avoid.push(worker);
                if avoid.len() >= WORKERS_TO_TRY || self.shortage(avoid).is_some() {
                    return Err(Fault::infrastructure(account));
                }
                progress
                    .note(&format!("Another worker gets {}: {account}", pending.job.job_name()));
            }
        }
    }

    /// The result, if there is one. If not, it sees that the job and its files are out.
    async fn look(
        &self,
        pending: &PendingJob<'_>,
    ) -> Result<Option<(String, String)>, TransferError> {
        let PendingJob { order, files, .. } = pending;
        if let Some(stored) = self.queue.stored(RESULTS, &order.result_subject()).await? {
            let is_wanted = !self.set_aside.borrow().contains(&order.id);
            if let Some(done) = serde_json::from_slice(&stored).ok().filter(|_| is_wanted) {
                match self.collect(done, files).await {
                    Err(TransferError::Absent) => {}
                    other => return other.map(Some),
                }
            }
            self.queue.purge(RESULTS, order.result_subject()).await?;
        }
        self.set_aside.borrow_mut().remove(&order.id);
        self.supply(pending).await?;
        self.queue.store_once(order.subject(&self.queue.terms), order).await?;
        Ok(None)
    }

    async fn collect(
        &self,
        Done { worker, result, files: named }: Done,
        files: &Files,
    ) -> Result<(String, String), TransferError> {
        self.queue.objects(&self.arena).fetch(&named, files, &()).await?;
        match result {
            Body::Inline(text) => Ok((text, worker)),
            Body::Stored(file) => {
                Ok((fs::read_to_string(files.path(&file)).map_err(TransferError::Here)?, worker))
            }
        }
    }

    async fn supply(
        &self,
        PendingJob { job, player, files, .. }: &PendingJob<'_>,
    ) -> Result<(), TransferError> {
        let Some(player) = player else { return Ok(()) };
        let for_job: Vec<_> =
            job.needed_files().into_iter().map(|file| files.locate(file)).collect();
        let needed =
            player.attached.iter().chain(&for_job).map(|file| (&file.attachment, Some(file)));
        let mut sent = self.sent.lock().await;
        for (file, source) in needed.chain([(&player.seating.archive, None)]) {
            if sent.get(&file.sha256).is_some_and(|seen| seen.elapsed() < LOOK_EVERY) {
                continue;
            }
            let objects = self.queue.objects(&self.arena);
            match source {
                Some(source) => objects.send(source).await?,
                None if objects.has(file).await? => {}
                None => objects.put(file, &*player.archive).await?,
            }
            sent.insert(file.sha256.clone(), Instant::now());
        }
        Ok(())
    }

    /// Why no worker can take a job, if none can.
    fn shortage(&self, avoid: &[String]) -> Option<String> {
        let (ours, others): (Vec<_>, Vec<_>) = self
            .presence
            .present()
            .into_iter()
            .partition(|worker| worker.terms == self.queue.terms);
        if ours.iter().any(|worker| !avoid.contains(&worker.name)) {
            return None;
        }
        Some(match others.first() {
            Some(Present { name, .. }) if ours.is_empty() => {
                format!(
                    "no worker has this arena's settings. Worker {name} has others: give it the same files"
                )
            }
            _ => "no worker is there to take the job. Start `dethrone worker`".into(),
        })
    }
}

#[async_trait(?Send)]
impl Executor for WorkerExecutor<'_> {
    fn labels(&self) -> Labels {
        self.runner.labels_any()
    }

    fn most_spent(&self, jobs: &[&AnyJob]) -> Option<String> {
        self.runner.most_spent_any(jobs)
    }

    /// A seal stays here.
    async fn seat<'a>(&'a self, seat: Seat<'_>) -> Result<Box<dyn Player + 'a>, Fault> {
        let Seat { side, entry, deal_sha256, folder } = seat;
        let packed = entry.bundle.pack().map_err(Fault::infrastructure)?;
        let archive = Attachment::read("entry.tar.gz", &*packed, io::sink())
            .map_err(Fault::infrastructure)?;
        Ok(Box::new(RemotePlayer {
            executor: self,
            seating: Seating { side, deal_sha256: deal_sha256.into(), archive },
            archive: packed,
            attached: entry.attached.into(),
            files: Files::of_round(folder)?,
        }))
    }

    async fn prepare(
        &self,
        job: &AnyJob,
        folder: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<AnyJob, Fault> {
        let files = &Files::of_round(folder)?;
        let pending = PendingJob { order: self.order(job, None), job, player: None, files };
        Ok(self.hand_out(pending, self.runner.referee().reader().job, progress).await?.0)
    }

    fn slots(&self) -> usize {
        let present =
            self.presence.present().into_iter().filter(|worker| worker.terms == self.queue.terms);
        present.fold(0, |slots: usize, worker| slots.saturating_add(worker.slots))
    }

    /// What NATS will not remove now is removed next time.
    async fn clear(&self) {
        self.sent.lock().await.clear();
        let purged = async {
            self.queue.purge(JOBS, format!("dethrone.jobs.*.{}.>", self.arena)).await?;
            self.queue.purge(RESULTS, format!("dethrone.results.{}.>", self.arena)).await?;
            self.queue.objects(&self.arena).purge().await
        };
        let _ = purged.await;
    }
}

#[async_trait(?Send)]
impl Player for RemotePlayer<'_> {
    async fn play(&self, job: &AnyJob, progress: &dyn Progress) -> Result<AnyPlayed, Fault> {
        let executor = self.executor;
        let order = executor.order(job, Some(self));
        let pending = PendingJob { order, job, player: Some(self), files: &self.files };
        let (mut played, worker) =
            executor.hand_out(pending, executor.runner.referee().reader().played, progress).await?;
        (0..job.tasks()).for_each(|_| progress.finish_task());
        *played.worker() = Some(worker);
        Ok(played)
    }

    /// A worker is never given a key, so it has none to try.
    async fn control(&self, _service: &str) -> bool {
        false
    }

    /// After a restart the old result is read once more, and set aside again.
    fn set_aside(&self, job: &AnyJob) -> Result<(), Fault> {
        self.executor.set_aside.borrow_mut().insert(self.executor.order(job, Some(self)).id);
        Ok(())
    }
}
