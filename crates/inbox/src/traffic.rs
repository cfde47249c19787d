//! The uploads that are arriving, and the pace that each must keep.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use crate::admission::{SMALL_BYTES, full};
use crate::wire::{MAX_HEAD_BYTES, Refusal};

/// A body must bring this many more bytes, or end, within each such time.
const PACE: (usize, Duration) = (128 << 10, Duration::from_secs(10));

const LARGE_UPLOADS_AT_ONCE: usize = 64;

/// How many bytes have come of each large upload, by the key that sends it.
#[derive(Default)]
pub(crate) struct Traffic(Mutex<HashMap<String, u64>>);

/// One upload's place in the [`Traffic`], which it gives up when it is dropped.
pub(crate) struct Slot<'a> {
    traffic: &'a Traffic,
    /// A small upload is not counted.
    key: Option<String>,
    room: u64,
}

/// A request's body, which fails if it comes too slowly.
pub(crate) struct PacedBody {
    stream: BodyDataStream,
    deadline: Instant,
    /// How many more bytes must come before the deadline.
    due: usize,
}

impl Traffic {
    /// Makes a place for an upload of `bytes`. It and the others may fill `room`, as their bytes really come.
    pub fn enter(&self, key: &str, bytes: u64, room: u64) -> Result<Slot<'_>, Refusal> {
        let key = (bytes > SMALL_BYTES).then(|| key.to_owned());
        if let Some(key) = &key {
            let mut arriving = self.arriving();
            if arriving.contains_key(key) || arriving.len() >= LARGE_UPLOADS_AT_ONCE {
                return Err(
                    Refusal::new(429, "another upload is still arriving").until(PACE.1.as_secs())
                );
            }
            arriving.insert(key.clone(), 0);
        }
        Ok(Slot { traffic: self, key, room })
    }

    fn arriving(&self) -> MutexGuard<'_, HashMap<String, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot<'_> {
    /// Counts more of its bytes, unless they do not fit.
    pub fn add(&self, bytes: usize) -> Result<(), Refusal> {
        let Some(key) = &self.key else { return Ok(()) };
        let mut arriving = self.traffic.arriving();
        arriving.entry(key.clone()).and_modify(|own| *own += bytes as u64);
        if arriving.values().sum::<u64>() > self.room { Err(full()) } else { Ok(()) }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if let Some(key) = &self.key {
            self.traffic.arriving().remove(key);
        }
    }
}

impl PacedBody {
    pub fn new(body: Body) -> Self {
        Self { stream: body.into_data_stream(), deadline: Instant::now() + PACE.1, due: PACE.0 }
    }

    /// The first line, without its line feed, and whatever came with it.
    pub async fn head(&mut self) -> Result<(Vec<u8>, Bytes), Refusal> {
        let mut head = Vec::new();
        while let Some(piece) = self.next().await? {
            let end = piece.iter().position(|byte| *byte == b'\n');
            head.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
            if head.len() > MAX_HEAD_BYTES {
                return Err(Refusal::new(
                    413,
                    format!("a request's head has at most {} KiB", MAX_HEAD_BYTES >> 10),
                ));
            } else if let Some(end) = end {
                return Ok((head, piece.slice(end + 1..)));
            }
        }
        Err(Refusal::malformed("it has no head"))
    }

    /// The next piece, or nothing at the end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let piece = timeout_at(self.deadline, self.stream.next()).await;
        let piece = piece.map_err(|_| Refusal::new(408, "the request came too slowly").until(1))?;
        let piece = piece.transpose().map_err(|_| Refusal::malformed("it broke off"))?;
        self.due = self.due.saturating_sub(piece.as_ref().map_or(0, Bytes::len));
        if self.due == 0 {
            self.deadline = Instant::now() + PACE.1;
            self.due = PACE.0;
        }
        Ok(piece)
    }
}
