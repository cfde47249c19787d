//! Opening a seal, playing its job, and saying exactly what was done.

use std::collections::HashMap;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::http::StatusCode;
use dethrone_attest::receipt::{Binding, Provenance};
use dethrone_attest::seal::{Keys, Profile, SealingKey};
use dethrone_bundle::Bundle;
use dethrone_lane::{Credential, CredentialFailure, Fault};
use dethrone_ledger::sha256;
use dethrone_rules::{canonical, ids};
use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::runs::{Outcome, Promise};
use super::{Host, Room, Work};
use crate::protocol::{Report, RunRequest, SEALED};

const DAY_SECONDS: u64 = 24 * 3600;

pub(super) struct Job {
    pub request: RunRequest,
    pub bundle: Bundle,
    pub promise: Promise,
}

pub(super) struct Worker<'a, H> {
    room: &'a Room,
    host: &'a H,
    boot_id: String,
    played: u64,
    /// How often each job has been played, by the hash of it and its bundle's digest.
    repeats: HashMap<String, u64>,
    /// When each bundle's day began, and how many jobs it has paid for since.
    spending: HashMap<String, (u64, u32)>,
}

impl<'a, H: Host> Worker<'a, H> {
    pub fn new(room: &'a Room, host: &'a H, boot_id: String) -> Self {
        Self { room, host, boot_id, played: 0, repeats: HashMap::new(), spending: HashMap::new() }
    }

    /// Plays the queued jobs one at a time, for ever.
    ///
    /// A job goes on, and its result is kept, whether or not its sender is still listening.
    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) -> Infallible {
        loop {
            let Some(Job { request, bundle, promise }) = jobs.recv().await else {
                return std::future::pending().await;
            };
            let outcome = self.perform(&request, &bundle).await;
            match &outcome {
                Outcome::Done { body, .. } => self.room.runs().keep(request.nonce, body.len()),
                Outcome::Refused(StatusCode::BAD_REQUEST, _) => {}
                Outcome::Refused(..) => self.room.runs().release(&request.nonce),
            }
            promise.send_replace(Some(Arc::new(outcome)));
        }
    }

    async fn perform(&mut self, request: &RunRequest, bundle: &Bundle) -> Outcome {
        let terms = &self.room.terms;
        let nonce = hex::encode(&request.nonce);
        let key = match self.room.platform.key().await {
            Ok(key) => key,
            Err(error) => {
                return Outcome::Refused(StatusCode::SERVICE_UNAVAILABLE, error.to_string());
            }
        };
        let project_key = request.project_key.as_ref().unwrap_or(&terms.fixture);
        let digest = &request.bundle_sha256;
        let sealed = request.sealed_key.as_deref().unwrap_or_default();
        let (opened, work) = match open(key, &terms.credentials, sealed, digest) {
            Err(cause) => {
                let failure =
                    Fault::Credential(CredentialFailure { provider: SEALED.into(), cause });
                (false, Work::without_log(false, Err(failure)))
            }
            Ok(_) if !self.may_spend(digest) => {
                return Outcome::Refused(
                    StatusCode::TOO_MANY_REQUESTS,
                    "this bundle has paid for as many jobs as a day allows".into(),
                );
            }
            Ok(keys) => match AssertUnwindSafe(self.host.work(bundle, keys, project_key))
                .catch_unwind()
                .await
            {
                Ok(Some(work)) => (true, work),
                Ok(None) => {
                    return Outcome::Refused(
                        StatusCode::BAD_REQUEST,
                        "project_key is not a job of this room's lane".into(),
                    );
                }
                Err(_) => (
                    true,
                    Work::without_log(true, Err(Fault::Infrastructure("the job crashed".into()))),
                ),
            },
        };
        tracing::info!(
            "job {nonce} for {digest}: {}",
            work.result.as_ref().map_or_else(Fault::to_string, |_| "done".into())
        );

        let (run_counter, repeats) =
            if work.is_play { self.count(digest, project_key) } else { (None, 0) };
        let mut provenance = json!(Provenance {
            job_id: nonce.clone(),
            policy_hash: terms.policy_hash.clone(),
            confinement: terms.confinement.into(),
            room_key: key.public(),
            sealed_key_sha256: sha256(sealed.as_bytes()),
            boot_id: self.boot_id.clone(),
            run_counter,
            repeats,
        });
        provenance["profile"] = json!(if opened { terms.lane } else { "credential_failure" });
        provenance["inference_summary"] = gateway_counters();
        if let Profile::Named { name, .. } = &terms.credentials {
            provenance["credential_profile"] = json!(name);
        }
        let crashed = matches!(work.result, Err(Fault::Infrastructure(_) | Fault::Setup(_)));
        let report = work.result.unwrap_or_else(|fault| json!(Report::<()>::from(fault)));
        let binding = Binding::of(&request.nonce, project_key, digest, &report, &provenance);
        let mut body = json!(binding);
        (body["nonce"], body["project_key"], body["bundle_sha256"]) =
            (nonce.into(), json!(project_key), json!(digest));
        (body["report"], body["provenance"], body["log"]) = (report, provenance, work.log);
        body["lane_seconds"] = work.lane_time.as_secs_f64().into();
        if crashed {
            (body["error"], body["error_kind"]) =
                ("the job could not be played".into(), "infrastructure".into());
        }
        let status = if crashed { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK };
        Outcome::Done {
            status,
            body: canonical::of_value(&body),
            report_data: binding.report_data(),
        }
    }

    fn may_spend(&mut self, digest: &str) -> bool {
        let now = (self.room.settings.clock)();
        self.spending.retain(|_, (since, _)| now < since.saturating_add(DAY_SECONDS));
        let (_, jobs) = self.spending.entry(digest.into()).or_insert((now, 0));
        *jobs = jobs.saturating_add(1);
        *jobs <= self.room.settings.jobs_per_day
    }

    fn count(&mut self, digest: &str, project_key: &str) -> (Option<u64>, u64) {
        let plays = self.repeats.entry(ids::hash(&[digest, project_key])).or_default();
        (self.played, *plays) = (self.played + 1, *plays + 1);
        (Some(self.played), *plays - 1)
    }
}

fn open(
    key: &SealingKey,
    profile: &Profile,
    sealed: &str,
    digest: &str,
) -> Result<Keys, Credential> {
    if sealed.trim().is_empty() {
        return Err(Credential::Absent);
    }
    let opened = key.open(profile, sealed).map_err(|_| Credential::Unreadable)?;
    if opened.bundle_binding == digest {
        Ok(opened.keys)
    } else {
        Err(Credential::NotBoundToBundle)
    }
}

/// Kata's readers expect these. They count calls through its inference gateway, and we have none.
fn gateway_counters() -> Value {
    let names = [
        "requests",
        "tokens",
        "ok",
        "payment_required",
        "unauthorized",
        "bad_request",
        "unreachable",
        "other",
    ];
    Value::Object(names.into_iter().map(|name| (name.into(), 0.into())).collect())
}
