//! The one-use texts that keep a request from being replayed.
//!
//! Giving one out stores nothing. None outlasts the process, so none can be replayed after a restart.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use hmac::{Hmac, Mac};
use sha2::Sha256;

const LIFE_SECONDS: u64 = 120;

pub(crate) struct Challenges {
    secret: String,
    start: Instant,
    issued: AtomicU64,
    /// The second and the number of each one that has been used, and has not expired.
    used: Mutex<BTreeSet<(u64, u64)>>,
}

impl Challenges {
    pub fn new(secret: String) -> Self {
        Self { secret, start: Instant::now(), issued: AtomicU64::new(0), used: Mutex::default() }
    }

    pub fn issue(&self) -> String {
        let second = self.start.elapsed().as_secs();
        let number = self.issued.fetch_add(1, Ordering::Relaxed);
        format!(
            "{second}.{number}.{}",
            hex::encode(self.mac(second, number).finalize().into_bytes())
        )
    }

    /// Uses up a challenge, and says whether it was one of ours that was still good.
    pub fn spend(&self, challenge: &str) -> bool {
        let Some((second, number)) = self.authenticate(challenge) else { return false };
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let oldest = self.start.elapsed().as_secs().saturating_sub(LIFE_SECONDS);
        *used = used.split_off(&(oldest, 0));
        second >= oldest && used.insert((second, number))
    }

    fn authenticate(&self, challenge: &str) -> Option<(u64, u64)> {
        let mut parts = challenge.splitn(3, '.');
        let second = parts.next()?.parse().ok()?;
        let number = parts.next()?.parse().ok()?;
        self.mac(second, number).verify_slice(&hex::decode(parts.next()?).ok()?).ok()?;
        Some((second, number))
    }

    fn mac(&self, second: u64, number: u64) -> Hmac<Sha256> {
        let mac =
            Hmac::new_from_slice(self.secret.as_bytes()).expect("HMAC takes a key of any length");
        mac.chain_update(second.to_be_bytes()).chain_update(number.to_be_bytes())
    }
}
