//! Any lane, with its jobs prepared and played by workers.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use dethrone_bundle::{AttachedFile, Attachment};
use dethrone_duel::{
    Card, Deal, Fault, Files, Job, Labels, Lane, Played, PlayedBy, Progress, Seat, Sides, Story,
    Unfair,
};
use dethrone_rules::canonical;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, timeout};

use crate::objects::Lost;
use crate::protocol::{Body, Done, Failed, Order, Present, Seating};
use crate::queue::{JOBS, Queue, RESULTS};
use crate::roll::Roll;

/// Only news that was missed has to wait this long.
const LOOK_EVERY: Duration = Duration::from_secs(3);
const JOBS_OUT: usize = 1024;

/// A job that this many workers have failed is not tried on more.
const WORKERS_TO_TRY: usize = 3;

pub struct InWorkers<L> {
    /// Deals and scores. It never plays.
    lane: L,
    queue: Queue,
    arena: String,
    patience: Duration,
    roll: Roll,
    out: Semaphore,
    /// When each file was last seen in the object store. Holding it keeps two jobs from sending one file.
    sent: Mutex<HashMap<String, Instant>>,
    /// The orders whose stored results no longer count.
    set_aside: RefCell<HashSet<String>>,
}

pub struct Player {
    seating: Seating,
    archive: Vec<u8>,
    attached: Vec<AttachedFile>,
    files: Files,
}

/// An order, with what it needs.
struct Errand<'a, J> {
    order: Order,
    job: &'a J,
    player: Option<&'a Player>,
    files: &'a Files,
}

impl<L: Lane> InWorkers<L> {
    /// `arena` is a word that no other arena on the server has. A job waits for `patience` with NATS
    /// down, or with no worker there, before its duel is deferred.
    pub async fn new(lane: L, queue: Queue, arena: String, patience: Duration) -> Self {
        let roll = Roll::call(queue.client.clone(), &queue.terms).await;
        let (out, sent, set_aside) =
            (Semaphore::new(JOBS_OUT), Mutex::default(), RefCell::default());
        Self { lane, queue, arena, patience, roll, out, sent, set_aside }
    }

    fn order(&self, job: &L::Job, player: Option<&Player>) -> Order {
        let seat = player.map(|player| player.seating.clone());
        let id = canonical::digest(&json!([self.queue.terms, seat, job])).unwrap_or_default();
        Order { arena: self.arena.clone(), id, job: json!(job), seat, avoid: Vec::new() }
    }

    /// The result, and who made it. Dropping the future leaves the job with the workers.
    async fn hand_out<R: DeserializeOwned>(
        &self,
        mut errand: Errand<'_, L::Job>,
        progress: &dyn Progress,
    ) -> Result<(R, String), Fault> {
        let _out = self.out.acquire().await.map_err(ours)?;
        let mut news =
            self.queue.client.subscribe(errand.order.news_subject()).await.map_err(ours)?;
        let mut attended = Instant::now();
        loop {
            let obstacle = match self.look(&errand).await {
                Ok(Some((text, worker))) => {
                    let malformed =
                        |error| ours(format!("worker {worker} gave a malformed result: {error}"));
                    return Ok((serde_json::from_str(&text).map_err(malformed)?, worker));
                }
                Ok(None) | Err(Lost::Absent) => self.shortage(&errand.order.avoid),
                Err(Lost::Here(error)) => return Err(ours(error)),
                Err(Lost::Nats(trouble)) => {
                    let _ = self.queue.make().await;
                    Some(format!("NATS is failing: {trouble}"))
                }
            };
            match obstacle {
                None => attended = Instant::now(),
                Some(obstacle) if attended.elapsed() >= self.patience => {
                    return Err(ours(obstacle));
                }
                Some(_) => {}
            }
            let heard = timeout(LOOK_EVERY, news.next()).await.ok().flatten();
            if let Some(Failed { worker, reason }) =
                heard.and_then(|news| serde_json::from_slice(&news.payload).ok())
            {
                let (avoid, account) =
                    (&mut errand.order.avoid, format!("worker {worker} gave up, since {reason}"));
                avoid.push(worker);
                if avoid.len() >= WORKERS_TO_TRY || self.shortage(avoid).is_some() {
                    return Err(ours(account));
                }
                progress.note(&format!("Another worker gets {}: {account}", errand.job.name()));
            }
        }
    }

    /// The result, if there is one. If not, it sees that the job and its files are out.
    async fn look(&self, errand: &Errand<'_, L::Job>) -> Result<Option<(String, String)>, Lost> {
        let Errand { order, files, .. } = errand;
        if let Some(stored) = self.queue.stored(RESULTS, &order.result_subject()).await? {
            let is_wanted = !self.set_aside.borrow().contains(&order.id);
            if let Some(done) = serde_json::from_slice(&stored).ok().filter(|_| is_wanted) {
                match self.collect(done, files).await {
                    Err(Lost::Absent) => {}
                    other => return other.map(Some),
                }
            }
            self.queue.purge(RESULTS, order.result_subject()).await?;
        }
        self.set_aside.borrow_mut().remove(&order.id);
        self.supply(errand).await?;
        self.queue.store_once(order.subject(&self.queue.terms), order).await?;
        Ok(None)
    }

    async fn collect(
        &self,
        Done { worker, result, files: named }: Done,
        files: &Files,
    ) -> Result<(String, String), Lost> {
        self.queue.objects(&self.arena).fetch(&named, files, &()).await?;
        match result {
            Body::Inline(text) => Ok((text, worker)),
            Body::Stored(file) => {
                Ok((fs::read_to_string(files.path(&file)).map_err(Lost::Here)?, worker))
            }
        }
    }

    async fn supply(
        &self,
        Errand { job, player, files, .. }: &Errand<'_, L::Job>,
    ) -> Result<(), Lost> {
        let Some(player) = player else { return Ok(()) };
        let for_job: Vec<_> = job.files().into_iter().map(|file| files.locate(file)).collect();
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
        let (ours, others): (Vec<_>, Vec<_>) =
            self.roll.present().into_iter().partition(|worker| worker.terms == self.queue.terms);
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

impl<L: Lane> Lane for InWorkers<L> {
    const NAME: &'static str = L::NAME;

    type Job = L::Job;
    type Evidence = L::Evidence;
    type Log = L::Log;
    type Player = Player;

    fn labels(&self) -> Labels {
        self.lane.labels()
    }

    fn deal(&self, seed: &str) -> Deal<L::Job> {
        self.lane.deal(seed)
    }

    fn most_spent(&self, jobs: &[&L::Job]) -> Option<String> {
        self.lane.most_spent(jobs)
    }

    /// A seal stays here.
    async fn seat(
        &self,
        Seat { side, entry, deal_sha256, folder }: Seat<'_>,
    ) -> Result<Player, Fault> {
        let packed = entry.bundle.pack().map_err(ours)?;
        let archive = Attachment::read("entry.tar.gz", &*packed, io::sink()).map_err(ours)?;
        Ok(Player {
            seating: Seating { side, deal_sha256: deal_sha256.into(), archive },
            archive: packed,
            attached: entry.attached.into(),
            files: Files::of_round(folder)?,
        })
    }

    async fn prepare(
        &self,
        job: &L::Job,
        folder: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<L::Job, Fault> {
        let errand = Errand {
            order: self.order(job, None),
            job,
            player: None,
            files: &Files::of_round(folder)?,
        };
        Ok(self.hand_out(errand, progress).await?.0)
    }

    async fn play(
        &self,
        player: &Player,
        job: &L::Job,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<Self>, Fault> {
        let errand = Errand {
            order: self.order(job, Some(player)),
            job,
            player: Some(player),
            files: &player.files,
        };
        let (played, worker) = self.hand_out(errand, progress).await?;
        (0..job.task_count()).for_each(|_| progress.finish_task());
        Ok(Played { worker: Some(worker), ..played })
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

    fn slots(&self) -> usize {
        let present =
            self.roll.present().into_iter().filter(|worker| worker.terms == self.queue.terms);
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

    /// After a restart the old result is read once more, and set aside again.
    fn set_aside(&self, player: &Player, job: &L::Job) -> Result<(), Fault> {
        self.set_aside.borrow_mut().insert(self.order(job, Some(player)).id);
        Ok(())
    }
}

fn ours(error: impl ToString) -> Fault {
    Fault::Infrastructure(error.to_string())
}
