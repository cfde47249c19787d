//! Moving files through an arena's object store. They are streamed, and checked as they arrive.

use std::io::{self, Cursor, Read};
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::object_store::{Config, InfoErrorKind, ObjectStore};
use dethrone_bundle::Attachment;
use dethrone_duel::{Files, Progress};
use futures_util::future::join;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::queue::{Queue, Trouble};

const CHUNK_BYTES: usize = 128 << 10;
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

pub(crate) struct Objects {
    store: ObjectStore,
    client: Client,
    /// How often the client had connected when this was opened.
    connects: u64,
}

pub(crate) enum Lost {
    /// The store lacks it, or had other bytes under its name, which are now deleted.
    Absent,
    Nats(Trouble),
    /// This machine cannot read or keep it.
    Here(io::Error),
}

/// The chunks that have arrived, for a thread that may block.
struct Arrived {
    chunks: mpsc::Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Queue {
    pub(crate) async fn objects(&self, arena: &str) -> Result<Objects, Trouble> {
        let bucket = format!("dethrone-{arena}");
        let store = match self.context.get_object_store(&bucket).await {
            Ok(store) => store,
            Err(_) => {
                self.context
                    .create_object_store(Config { bucket, max_bytes: -1, ..Config::default() })
                    .await?
            }
        };
        Ok(Objects { store, client: self.client.clone(), connects: connects(&self.client) })
    }

    pub(crate) async fn fetch(
        &self,
        arena: &str,
        wanted: impl IntoIterator<Item = &Attachment>,
        into: &Files,
        progress: &dyn Progress,
    ) -> Result<(), Lost> {
        for file in wanted.into_iter().filter(|file| !into.path(file).exists()) {
            self.objects(arena).await?.fetch(file, into, progress).await?;
        }
        Ok(())
    }

    pub(crate) async fn purge_objects(&self, arena: &str) -> Result<(), Trouble> {
        self.purge(&format!("OBJ_dethrone-{arena}"), format!("$O.dethrone-{arena}.>")).await
    }
}

impl Objects {
    /// An empty file is never sent.
    pub async fn has(&self, file: &Attachment) -> Result<bool, Trouble> {
        match self.store.info(&file.sha256).await {
            _ if file.bytes == 0 => Ok(true),
            Ok(info) => Ok(!info.deleted && info.size as u64 == file.bytes),
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn put(
        &self,
        file: &Attachment,
        mut content: impl AsyncRead + Unpin,
    ) -> Result<(), Trouble> {
        Ok(self.store.put(&*file.sha256, &mut content).await.map(drop)?)
    }

    /// Unless the store has it.
    pub async fn send(&self, file: &Attachment, from: &Files) -> Result<(), Lost> {
        if self.has(file).await? {
            return Ok(());
        }
        // Bytes that had changed here would be refused by every reader, for ever.
        let (source, expected, path) = (from.clone(), file.clone(), from.path(file));
        let checked = tokio::task::spawn_blocking(move || source.check(&expected)).await;
        let unreadable =
            |error: io::Error| Lost::Here(io::Error::other(format!("{}: {error}", path.display())));
        checked.unwrap_or_else(|panic| Err(panic.into())).map_err(unreadable)?;
        Ok(self.put(file, tokio::fs::File::open(&path).await.map_err(unreadable)?).await?)
    }

    async fn fetch(
        &self,
        file: &Attachment,
        into: &Files,
        progress: &dyn Progress,
    ) -> Result<(), Lost> {
        if !self.has(file).await? {
            return Err(Lost::Absent);
        }
        let ((sender, chunks), expected, into) = (mpsc::channel(8), file.clone(), into.clone());
        let kept = tokio::task::spawn_blocking(move || {
            into.receive(&expected, Arrived { chunks, current: Cursor::default() })
        });
        let (read, kept) = join(self.read(file, sender, progress), kept).await;
        match (read, kept.unwrap_or_else(|panic| Err(panic.into()))) {
            (_, Ok(())) => Ok(()),
            (_, Err(error)) if error.kind() != io::ErrorKind::InvalidData => Err(Lost::Here(error)),
            // A transfer that a restart of the server broke off is only tried again.
            (Err(trouble), _) if self.has_reconnected() => Err(Lost::Nats(trouble)),
            _ => Err(self
                .store
                .delete(&file.sha256)
                .await
                .map_or_else(|error| Lost::Nats(error.into()), |()| Lost::Absent)),
        }
    }

    fn has_reconnected(&self) -> bool {
        connects(&self.client) != self.connects
    }

    async fn read(
        &self,
        file: &Attachment,
        chunks: mpsc::Sender<Vec<u8>>,
        progress: &dyn Progress,
    ) -> Result<(), Trouble> {
        if file.bytes == 0 {
            return Ok(());
        }
        let mut object = self.store.get(&file.sha256).await?;
        loop {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            if timeout(LONGEST_SILENCE, object.read_buf(&mut chunk)).await?? == 0 {
                return Ok(());
            }
            chunks.send(chunk).await?;
            progress.stir();
        }
    }
}

fn connects(client: &Client) -> u64 {
    client.statistics().connects.load(Ordering::Relaxed)
}

impl Read for Arrived {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.chunks.blocking_recv().unwrap_or_default());
        }
        Read::read(&mut self.current, buffer)
    }
}

impl From<Trouble> for Lost {
    fn from(trouble: Trouble) -> Self {
        Self::Nats(trouble)
    }
}
