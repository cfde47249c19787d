//! The nonces that are spent, and what came of each.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use axum::http::StatusCode;
use dethrone_attest::ReportData;
use tokio::sync::watch;

const MAX_NONCES: usize = 65_536;

/// About a thousand search jobs.
const MAX_KEPT_BYTES: usize = 256 << 20;

pub(super) enum Outcome {
    Refused(StatusCode, String),
    /// A JSON object that lacks only its quote, which is made when it is asked for. So a guest agent
    /// that is down for a while loses no result.
    Done {
        status: StatusCode,
        body: String,
        report_data: ReportData,
    },
}

pub(super) type Awaited = watch::Receiver<Option<Arc<Outcome>>>;
pub(super) type Promise = watch::Sender<Option<Arc<Outcome>>>;

#[derive(Default)]
pub(super) struct Runs {
    by_nonce: HashMap<Vec<u8>, Run>,
    /// The nonces whose results are kept, oldest first, with their sizes.
    kept: VecDeque<(Vec<u8>, usize)>,
    kept_bytes: usize,
}

struct Run {
    /// The last second at which its request would still be taken.
    replayable_until: u64,
    outcome: Awaited,
}

impl Runs {
    /// Marks a nonce as spent, and returns both ends of the channel for its outcome.
    ///
    /// A full table refuses. To forget a live nonce would let its request be run again.
    pub fn spend(
        &mut self,
        nonce: &[u8],
        replayable_until: u64,
        now: u64,
    ) -> Result<(Promise, Awaited), (StatusCode, &'static str)> {
        let is_needed = |run: &Run| {
            now <= run.replayable_until
                || !matches!(run.outcome.borrow().as_deref(), Some(Outcome::Refused(..)))
        };
        if self.by_nonce.get(nonce).is_some_and(is_needed) {
            return Err((
                StatusCode::CONFLICT,
                "this nonce is spent; POST /result gives its result",
            ));
        }
        if self.by_nonce.len() >= MAX_NONCES {
            self.by_nonce.retain(|_, run| is_needed(run));
        }
        if self.by_nonce.len() >= MAX_NONCES {
            return Err((StatusCode::SERVICE_UNAVAILABLE, "too many nonces are live"));
        }
        let (promise, outcome) = watch::channel(None);
        self.by_nonce.insert(nonce.into(), Run { replayable_until, outcome: outcome.clone() });
        Ok((promise, outcome))
    }

    /// Returns the outcome to wait on for this nonce, if it has a job.
    ///
    /// A refusal is not a result: its job can be sent again once its nonce has lapsed.
    pub fn find(&self, nonce: &[u8]) -> Option<Awaited> {
        let outcome = &self.by_nonce.get(nonce)?.outcome;
        (!matches!(outcome.borrow().as_deref(), Some(Outcome::Refused(..))))
            .then(|| outcome.clone())
    }

    /// Frees the nonce of a request that was turned away only for now, before anything was spent.
    pub fn release(&mut self, nonce: &[u8]) {
        self.by_nonce.remove(nonce);
    }

    /// Counts a result against the budget, and drops the oldest ones to stay inside it.
    pub fn keep(&mut self, nonce: Vec<u8>, bytes: usize) {
        self.kept.push_back((nonce, bytes));
        self.kept_bytes += bytes;
        while self.kept.len() > 1
            && (self.kept_bytes > MAX_KEPT_BYTES || self.kept.len() > MAX_NONCES / 2)
        {
            let Some((oldest, bytes)) = self.kept.pop_front() else { break };
            self.kept_bytes -= bytes;
            if let Some(run) = self.by_nonce.get_mut(&oldest) {
                run.outcome = watch::channel(Some(Arc::new(Outcome::Refused(
                    StatusCode::GONE,
                    String::new(),
                ))))
                .1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_refuses_until_nonces_lapse_and_never_forgets_a_live_one() {
        let mut runs = Runs::default();
        for number in 0..MAX_NONCES {
            let (promise, _) = runs.spend(&number.to_be_bytes(), 100, 0).unwrap();
            promise.send_replace(Some(Arc::new(Outcome::Refused(
                StatusCode::BAD_REQUEST,
                String::new(),
            ))));
        }
        let mut status = |nonce: &[u8], now| {
            runs.spend(nonce, 200, now).err().map(|(status, _)| status.as_u16())
        };
        assert_eq!(
            [status(b"new", 100), status(&0_usize.to_be_bytes(), 100), status(b"new", 101)],
            [Some(503), Some(409), None]
        );
    }

    #[test]
    fn old_results_make_way_but_their_nonces_stay_spent() {
        let mut runs = Runs::default();
        for nonce in [b"a", b"b"] {
            let _promise = runs.spend(nonce, 100, 0).unwrap();
            runs.keep(nonce.into(), MAX_KEPT_BYTES);
        }
        assert!(runs.find(b"a").is_none() && runs.find(b"b").is_some());
        assert!(runs.spend(b"a", 100, 0).is_err());
    }
}
