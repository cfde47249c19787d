//! Moving files through an arena's object store. They are streamed, and checked as they arrive.

use std::fs::File;
use std::io::{self, Cursor, Read};

use async_nats::jetstream::object_store::{Config, InfoErrorKind, ObjectInfo, ObjectStore};
use async_nats::jetstream::stream::DirectGetErrorKind;
use dethrone_bundle::{AttachedFile, Attachment};
use dethrone_lane::{Files, Progress};
use futures_util::future::join;
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use crate::queue::{NatsError, Queue};

/// One arena's object store, which holds files under their hashes.
pub(crate) struct Objects<'a> {
    queue: &'a Queue,
    bucket: String,
}

pub(crate) enum TransferError {
    /// The store lacks it, or had other bytes under its name, which are now deleted.
    Absent,
    Nats(NatsError),
    /// This machine cannot read or keep it.
    Here(io::Error),
}

/// The chunks that have arrived, for a thread that may block.
struct Arrived {
    chunks: mpsc::Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Queue {
    pub(crate) fn objects(&self, arena: &str) -> Objects<'_> {
        Objects { queue: self, bucket: format!("dethrone-{arena}") }
    }
}

impl Objects<'_> {
    /// Whether the store has this file. An empty file is never sent, and counts as there.
    pub async fn has(&self, file: &Attachment) -> Result<bool, NatsError> {
        Ok(file.bytes == 0 || self.find(file).await?.is_some())
    }

    pub async fn put(
        &self,
        file: &Attachment,
        mut content: impl AsyncRead + Unpin,
    ) -> Result<(), NatsError> {
        Ok(self.store().await?.put(&*file.sha256, &mut content).await.map(drop)?)
    }

    /// Checks a file against its hash and uploads it, unless the store has it.
    pub async fn send(&self, file: &AttachedFile) -> Result<(), TransferError> {
        if self.has(&file.attachment).await? {
            return Ok(());
        }
        // Bytes that had changed here would be refused by every reader, for ever.
        let source = file.clone();
        let checked =
            spawn_blocking(move || source.copy(io::sink()).and_then(|()| File::open(&source.path)));
        let content =
            checked.await.unwrap_or_else(|panic| Err(panic.into())).map_err(TransferError::Here)?;
        Ok(self.put(&file.attachment, tokio::fs::File::from_std(content)).await?)
    }

    /// Downloads the wanted files that are not in `into` yet.
    pub async fn fetch(
        &self,
        wanted: impl IntoIterator<Item = &Attachment>,
        into: &Files,
        progress: &dyn Progress,
    ) -> Result<(), TransferError> {
        for file in wanted.into_iter().filter(|file| !into.path(file).exists()) {
            match file.bytes {
                0 => into.receive(file, io::empty()).map_err(TransferError::Here)?,
                _ => self.fetch_one(file, into, progress).await?,
            }
        }
        Ok(())
    }

    pub async fn purge(&self) -> Result<(), NatsError> {
        self.queue.purge(&format!("OBJ_{}", self.bucket), format!("$O.{}.>", self.bucket)).await
    }

    async fn fetch_one(
        &self,
        file: &Attachment,
        into: &Files,
        progress: &dyn Progress,
    ) -> Result<(), TransferError> {
        let info = self.find(file).await?.ok_or(TransferError::Absent)?;
        let ((sender, chunks), expected, into) = (mpsc::channel(8), file.clone(), into.clone());
        let kept = spawn_blocking(move || {
            into.receive(&expected, Arrived { chunks, current: Cursor::default() })
        });
        let (read, kept) = join(self.read(&info, sender, progress), kept).await;
        match (read, kept.unwrap_or_else(|panic| Err(panic.into()))) {
            (_, Ok(())) => Ok(()),
            (_, Err(error)) if error.kind() != io::ErrorKind::InvalidData => {
                Err(TransferError::Here(error))
            }
            (Err(error), _) => Err(TransferError::Nats(error)),
            _ => Err(self.store().await?.delete(&file.sha256).await.map_or_else(
                |error| TransferError::Nats(error.into()),
                |()| TransferError::Absent,
            )),
        }
    }

    /// Asks for one chunk after another, in the layout of the object store's specification, ADR-20.
    /// The library's reader would have the server push tens of megabytes ahead of the disk.
    async fn read(
        &self,
        info: &ObjectInfo,
        chunks: mpsc::Sender<Vec<u8>>,
        progress: &dyn Progress,
    ) -> Result<(), NatsError> {
        let stream = self.queue.context.get_stream_no_info(format!("OBJ_{}", self.bucket)).await?;
        let subject = format!("$O.{}.C.{}", self.bucket, info.nuid);
        let mut next = 1;
        for _ in 0..info.chunks {
            let chunk = match stream.direct_get_next_for_subject(&subject, Some(next)).await {
                Err(error) if error.kind() == DirectGetErrorKind::NotFound => break,
                other => other?,
            };
            next = chunk.sequence + 1;
            chunks.send(chunk.payload.into()).await?;
            progress.heartbeat();
        }
        Ok(())
    }

    async fn find(&self, file: &Attachment) -> Result<Option<ObjectInfo>, NatsError> {
        match self.store().await?.info(&file.sha256).await {
            Ok(info) => Ok((!info.deleted && info.size as u64 == file.bytes).then_some(info)),
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn store(&self) -> Result<ObjectStore, NatsError> {
        let (Queue { context, buckets, .. }, bucket) = (self.queue, self.bucket.clone());
        if let Some(store) = buckets.borrow().get(&bucket) {
            return Ok(store.clone());
        }
        let store = match context.get_object_store(&bucket).await {
            Ok(store) => store,
            Err(_) => {
                context
                    .create_object_store(Config { bucket, max_bytes: -1, ..Config::default() })
                    .await?
            }
        };
        buckets.borrow_mut().insert(self.bucket.clone(), store.clone());
        Ok(store)
    }
}

impl Read for Arrived {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.chunks.blocking_recv().unwrap_or_default());
        }
        Read::read(&mut self.current, buffer)
    }
}

impl From<NatsError> for TransferError {
    fn from(error: NatsError) -> Self {
        Self::Nats(error)
    }
}
