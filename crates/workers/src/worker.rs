//! Taking jobs from the queue and playing them. A worker keeps nothing that it cannot fetch again.

use std::cell::Cell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;
use std::{fs, io};

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use dethrone_bundle::{ArchiveLimits, Attachment, Bundle, EntryFiles};
use dethrone_lane::{AnyRunner, Contestant, Fault, Files, Progress, Seat};
use dethrone_sandbox::Scratch;
use futures_util::future::{join, join_all};
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::objects::TransferError;
use crate::protocol::{Body, Done, Failed, Order, PRESENCE_SUBJECT, Present};
use crate::queue::{JOBS, NatsError, Queue, RESULTS};

const BEAT: Duration = Duration::from_millis(500);
const PULL_TIME: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(30);

/// Well under a server's usual limit of 1 MiB, even once it is escaped.
const MAX_INLINE_BYTES: usize = 256 << 10;

/// A King and its challenger.
const ENTRIES_KEPT: usize = 2;

/// A worker, which takes jobs from a [`Queue`] and plays them on this machine.
pub struct Worker<'a> {
    /// The lane that prepares and plays the jobs.
    pub runner: &'a dyn AnyRunner,
    /// Where jobs come from, and where their results go.
    pub queue: &'a Queue,
    /// The name that arenas know this worker by. No other worker may have it.
    pub name: String,
    /// The folder under which the files of jobs and entries are kept while they are needed.
    pub workspace: PathBuf,
    /// How long a job may make no progress before it is given up.
    pub stall: Duration,
}

struct Entry {
    files: EntryFiles,
    _folder: Scratch,
}

/// By the hash of the archive, the last one used first.
type Entries = Mutex<VecDeque<(String, Rc<Entry>)>>;

/// Why a job was not finished here.
enum Dropped {
    /// NATS, or a file in it, is missing for now.
    Later,
    /// Someone else has finished it, or nobody wants it any more.
    Unwanted,
    Failed(String),
}

/// When a job last made progress. Nothing once it is played.
struct Pulse {
    last: Cell<Option<Instant>>,
}

impl Worker<'_> {
    /// Takes and plays jobs for ever, as many at once as the runner has slots.
    ///
    /// Dropping the future ends every job, each of which then goes to another worker.
    pub async fn work(&self) -> Infallible {
        let entries = Entries::default();
        let slots = join_all((0..self.runner.slots_any()).map(|_| self.fill_slot(&entries)));
        join(self.answer_roll_calls(), slots).await.0
    }

    async fn answer_roll_calls(&self) -> Infallible {
        let Queue { client, terms, .. } = self.queue;
        let present = Present {
            name: self.name.clone(),
            terms: terms.clone(),
            slots: self.runner.slots_any(),
        };
        let answer = serde_json::to_vec(&present).unwrap_or_default();
        let mut strangers = Vec::new();
        loop {
            if let Ok(mut calls) = client.subscribe(PRESENCE_SUBJECT).await {
                while let Some(call) = calls.next().await {
                    if call.payload != terms.as_bytes() && !strangers.contains(&call.payload) {
                        tracing::info!(
                            "an arena on this server has other settings, so its jobs are not taken",
                        );
                        strangers.push(call.payload);
                    }
                    let Some(inbox) = call.reply else { continue };
                    let _ = client.publish(inbox, answer.clone().into()).await;
                }
            }
            sleep(RETRY_AFTER).await;
        }
    }

    async fn fill_slot(&self, entries: &Entries) -> Infallible {
        let (mut consumer, mut rest, mut is_cut_off) = (None, RETRY_AFTER, false);
        loop {
            let pulled = self.pull(&mut consumer).await;
            if let Err(error) = &pulled
                && !is_cut_off
            {
                tracing::info!("waiting for NATS: {error}");
            }
            is_cut_off = pulled.is_err();
            match pulled {
                Ok(Some(message)) if self.take(&message, entries).await => rest = RETRY_AFTER,
                // A broken machine fails fast, and would otherwise take every job.
                Ok(Some(_)) => {
                    sleep(rest).await;
                    rest = (2 * rest).min(LONGEST_REST);
                }
                Ok(None) => {}
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    async fn pull(
        &self,
        consumer: &mut Option<PullConsumer>,
    ) -> Result<Option<Message>, NatsError> {
        let known = match consumer.take() {
            Some(known) => known,
            None => self.queue.make().await?,
        };
        let mut batch = known.batch().max_messages(1).expires(PULL_TIME).messages().await?;
        let message = timeout(2 * PULL_TIME, batch.try_next()).await??;
        *consumer = Some(known);
        Ok(message)
    }

    /// False if the job failed here.
    async fn take(&self, message: &Message, entries: &Entries) -> bool {
        let Ok(order) = serde_json::from_slice::<Order>(&message.payload) else {
            return message.ack_with(AckKind::Term).await.is_ok();
        };
        let pulse = Pulse { last: Cell::new(Some(Instant::now())) };
        let ended = tokio::select! {
            ended = self.carry_out(&order, entries, &pulse) => ended,
            dropped = self.hold(message, &pulse) => Err(dropped),
        };
        let failed = match ended {
            Err(Dropped::Later) => {
                self.queue.buckets.borrow_mut().clear();
                let _ = message.ack_with(AckKind::Nak(Some(RETRY_AFTER))).await;
                return true;
            }
            Ok(()) | Err(Dropped::Unwanted) => None,
            Err(Dropped::Failed(reason)) => {
                tracing::info!("giving a job up, since {reason}");
                Some(Failed { worker: self.name.clone(), reason })
            }
        };
        // If either of these is lost, the job comes round again and finds its result.
        let news = serde_json::to_vec(&failed).unwrap_or_default();
        let _ = self.queue.client.publish(order.news_subject(), news.into()).await;
        let _ = message.ack().await;
        failed.is_none()
    }

    /// Keeps the job's lease for as long as it makes progress and is still in the queue.
    async fn hold(&self, message: &Message, pulse: &Pulse) -> Dropped {
        loop {
            sleep(BEAT).await;
            if pulse.last.get().is_some_and(|last| last.elapsed() > self.stall) {
                return Dropped::Failed(format!(
                    "it made no progress for {} s",
                    self.stall.as_secs()
                ));
            }
            let _ = message.ack_with(AckKind::Progress).await;
            if let Ok(Ok(None)) = timeout(BEAT, self.queue.stored(JOBS, &message.subject)).await {
                return Dropped::Unwanted;
            }
        }
    }

    /// Succeeds only once a result is stored, with all of its files.
    async fn carry_out(
        &self,
        order: &Order,
        entries: &Entries,
        pulse: &Pulse,
    ) -> Result<(), Dropped> {
        if self.queue.stored(RESULTS, &order.result_subject()).await?.is_some() {
            return Err(Dropped::Unwanted);
        } else if order.avoid.contains(&self.name) {
            return Err(Dropped::Later);
        }
        let folder = Scratch::inside(&self.workspace)?;
        let job = (self.runner.referee().reader().job)(&order.job.to_string())
            .map_err(io::Error::from)?;
        let files = Files::inside(folder.path());
        let folder = Some(folder.path());
        let (text, mut named) = match &order.seat {
            None => {
                let ready = self.runner.prepare_any(&job, folder, pulse).await?;
                (
                    serde_json::to_string(&ready),
                    Vec::from_iter(ready.needed_files().into_iter().cloned()),
                )
            }
            Some(seating) => {
                let kept = self.entry(order, &seating.archive, entries, pulse).await?;
                self.queue.objects(&order.arena).fetch(job.needed_files(), &files, pulse).await?;
                let entry = Contestant::from(&kept.files);
                let player = self
                    .runner
                    .seat_any(Seat {
                        side: seating.side,
                        entry,
                        deal_sha256: &seating.deal_sha256,
                        folder,
                    })
                    .await?;
                pulse.heartbeat();
                let played = self.runner.play_any(&player, &job, pulse).await?;
                let new =
                    played.files().into_iter().filter(|file| !job.needed_files().contains(file));
                (played.to_json().map(|json| json.get().to_owned()), new.cloned().collect())
            }
        };
        pulse.last.set(None);
        let result = match text.map_err(io::Error::from)? {
            text if text.len() <= MAX_INLINE_BYTES => Body::Inline(text),
            text => {
                Body::Stored(named.push_mut(files.keep("result.json", text.as_bytes())?).clone())
            }
        };
        let done = Done { worker: self.name.clone(), result, files: named };
        // The result may have taken hours, so it waits here for as long as NATS is away.
        let mut is_told = false;
        while let Err(lost) = self.deliver(order, &done, &files).await {
            let TransferError::Nats(error) = lost else { return Err(lost.into()) };
            if !std::mem::replace(&mut is_told, true) {
                tracing::info!("keeping a result until NATS takes it: {error}");
            }
            sleep(RETRY_AFTER).await;
            let _ = self.queue.make().await;
        }
        let what = order
            .seat
            .as_ref()
            .map_or("prepared".into(), |seating| format!("played the {} on", seating.side));
        tracing::info!("{what} {}", job.job_name());
        Ok(())
    }

    async fn deliver(
        &self,
        order: &Order,
        done: &Done,
        files: &Files,
    ) -> Result<(), TransferError> {
        for file in &done.files {
            self.queue.objects(&order.arena).send(&files.locate(file)).await?;
        }
        Ok(self.queue.store_once(order.result_subject(), done).await?)
    }

    async fn entry(
        &self,
        order: &Order,
        archive: &Attachment,
        entries: &Entries,
        pulse: &Pulse,
    ) -> Result<Rc<Entry>, Dropped> {
        let mut recent = entries.lock().await;
        pulse.heartbeat();
        let known = recent
            .iter()
            .position(|(hash, _)| *hash == archive.sha256)
            .and_then(|at| recent.remove(at));
        recent.truncate(ENTRIES_KEPT - 1);
        let entry = match known {
            Some((_, entry)) => entry,
            None => {
                let folder = Scratch::inside(&self.workspace)?;
                let attached = Files(folder.path().into());
                self.queue.objects(&order.arena).fetch([archive], &attached, pulse).await?;
                let bundle =
                    Bundle::unpack(&fs::read(attached.path(archive))?, ArchiveLimits::ANY_ENTRY)
                        .map_err(io::Error::other)?;
                self.queue
                    .objects(&order.arena)
                    .fetch(&bundle.attachments(), &attached, pulse)
                    .await?;
                Rc::new(Entry { files: attached.entry(bundle), _folder: folder })
            }
        };
        recent.push_front((archive.sha256.clone(), entry.clone()));
        Ok(entry)
    }
}

impl Progress for Pulse {
    fn note(&self, text: &str) {
        tracing::info!("{text}");
    }

    fn add_tasks(&self, _: usize) {}

    fn finish_task(&self) {
        self.heartbeat();
    }

    fn heartbeat(&self) {
        self.last.update(|last| last.map(|_| Instant::now()));
    }
}

impl From<TransferError> for Dropped {
    fn from(lost: TransferError) -> Self {
        match lost {
            TransferError::Absent | TransferError::Nats(_) => Self::Later,
            TransferError::Here(error) => error.into(),
        }
    }
}

impl From<NatsError> for Dropped {
    fn from(_: NatsError) -> Self {
        Self::Later
    }
}

impl From<io::Error> for Dropped {
    fn from(error: io::Error) -> Self {
        Self::Failed(format!("it cannot read or keep a job's files: {error}"))
    }
}

impl From<Fault> for Dropped {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault.to_string())
    }
}
