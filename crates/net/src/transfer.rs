//! Sending and fetching bodies of any size, for as long as they keep moving.

use std::io::{self, Read};
use std::time::Duration;

use futures_util::stream;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, Url};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::{Client, Reply, TransportError};

const CHUNK_BYTES: u64 = 64 << 10;

/// Long enough for a server to sync a large upload to its disk.
const UPLOAD_STALL: Duration = Duration::from_secs(120);
const DOWNLOAD_STALL: Duration = Duration::from_secs(30);

/// A reply whose body is still to be read.
pub struct Download(reqwest::Response);

impl Client {
    /// Posts the `length` bytes of `content`, and tells `progress` how many have gone so far.
    pub async fn upload(
        &self,
        url: Url,
        mut content: impl Read + Send + 'static,
        length: u64,
        reply_bytes: usize,
        progress: impl Fn(u64),
    ) -> Result<Reply, TransportError> {
        let (counter, mut sent) = watch::channel(0);
        let chunks = std::iter::from_fn(move || {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
            let read = content.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk);
            counter.send_modify(|sent| *sent += chunk.len() as u64);
            read.map(|count| (count > 0).then_some(chunk)).transpose() as Option<io::Result<_>>
        });
        let request = self
            .0
            .post(url)
            .header(CONTENT_LENGTH, length)
            .body(Body::wrap_stream(stream::iter(chunks)));
        let until_stalled = async {
            while let Ok(changed) = timeout(UPLOAD_STALL, sent.changed()).await {
                progress(*sent.borrow());
                if changed.is_err() {
                    return tokio::time::sleep(UPLOAD_STALL).await;
                }
            }
        };
        tokio::select! {
            reply = Self::finish(request, reply_bytes) => reply,
            () = until_stalled => Err(TransportError::TimedOut),
        }
    }

    /// Asks for `url`, and waits for the head of the reply.
    pub async fn download(&self, url: Url) -> Result<Download, TransportError> {
        let reply = timeout(DOWNLOAD_STALL, self.0.get(url).send())
            .await
            .map_err(|_| TransportError::TimedOut)?;
        reply.map(Download).map_err(TransportError::of)
    }
}

impl Download {
    /// The HTTP status code.
    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    /// The next piece of the body, or nothing at its end.
    pub async fn next_chunk(&mut self) -> Result<Option<impl AsRef<[u8]> + use<>>, TransportError> {
        let chunk =
            timeout(DOWNLOAD_STALL, self.0.chunk()).await.map_err(|_| TransportError::TimedOut)?;
        chunk.map_err(TransportError::of)
    }
}
