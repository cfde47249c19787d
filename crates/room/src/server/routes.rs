//! The room's four routes. Every error is `{"error": ...}`, in words of our own.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use dethrone_attest::guest::GuestError;
use dethrone_bundle::{Bundle, SEAL, is_uncounted};
use dethrone_rules::ids::is_hex;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::timeout;

use super::Room;
use super::runs::{Awaited, Outcome, Runs};
use super::worker::Job;
use crate::protocol::{CHALLENGE, Introduction, ResultRequest, RunRequest, SIGNATURE};

const BODY_TIME: Duration = Duration::from_secs(15);

/// What a chunk costs to keep, however short it is.
const LEAST_CHUNK_BYTES: usize = 128;

/// How long `/result` waits for a job to finish. Proxies cut off a longer silence.
const POLL_TIME: Duration = Duration::from_secs(20);

struct Refusal(StatusCode, String);

pub(super) fn router(room: Arc<Room>) -> Router {
    Router::new()
        .route("/health", get(async || reply(StatusCode::OK, json!({"ok": true}).to_string())))
        .route("/pubkey", get(pubkey))
        .route("/run", post(run))
        .route("/result", post(result))
        .fallback(async || Refusal(StatusCode::NOT_FOUND, "there is no such route".into()))
        .with_state(room)
}

async fn pubkey(State(room): State<Arc<Room>>, headers: HeaderMap) -> Result<Response, Refusal> {
    let challenge = headers.get(CHALLENGE).map_or(Ok([0; 32]), hex::FromHex::from_hex);
    let challenge = challenge.map_err(|_| bad("a challenge is 64 hex digits"))?;
    let _turn = room.introductions.acquire().await;
    let pubkey = room.platform.key().await?.public();
    let quoted = room.platform.quote(&pubkey.report_data(challenge)).await?;
    Ok(reply(
        StatusCode::OK,
        json!(Introduction {
            pubkey,
            quoted,
            policy_hash: Some(room.terms.policy_hash.clone()),
            credentials: Some(room.terms.credentials.clone())
        })
        .to_string(),
    ))
}

async fn run(State(room): State<Arc<Room>>, request: Request) -> Result<Response, Refusal> {
    let request: RunRequest = room.read_signed(request).await?;
    let (now, replayable_until) = room.check_window(request.issued_at, request.expires_at)?;
    if !(8..=32).contains(&request.nonce.len()) || !is_hex(&request.bundle_sha256, 64) {
        return Err(bad(
            "nonce must be 8 to 32 bytes of hex, and bundle_sha256 64 lowercase hex digits",
        ));
    }
    let (promise, outcome) = room
        .runs()
        .spend(&request.nonce, replayable_until, now)
        .map_err(|(status, words)| Refusal(status, words.into()))?;
    // The bundle comes first, so that no failure can be attested against a digest without its files.
    match room.unpack(&request) {
        Err(Refusal(status, words)) => {
            drop(promise.send_replace(Some(Arc::new(Outcome::Refused(status, words)))))
        }
        Ok(bundle) => {
            let nonce = request.nonce.clone();
            if room
                .queue
                .try_send(Job { request: RunRequest { bundle: None, ..request }, bundle, promise })
                .is_err()
            {
                room.runs().release(&nonce);
                return Err(Refusal(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "too many jobs are waiting".into(),
                ));
            }
        }
    }
    room.deliver(outcome).await
}

async fn result(State(room): State<Arc<Room>>, request: Request) -> Result<Response, Refusal> {
    let request: ResultRequest = room.read_signed(request).await?;
    room.check_window(request.issued_at, request.expires_at)?;
    let mut outcome = room
        .runs()
        .find(&request.result_of)
        .ok_or(Refusal(StatusCode::NOT_FOUND, "no job has this nonce".into()))?;
    if timeout(POLL_TIME, outcome.wait_for(Option::is_some)).await.is_err() {
        return Ok(reply(StatusCode::ACCEPTED, json!({"status": "running"}).to_string()));
    }
    room.deliver(outcome).await
}

impl Room {
    pub(super) fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn read_signed<T: DeserializeOwned>(&self, request: Request) -> Result<T, Refusal> {
        let secret = self
            .settings
            .secret
            .as_ref()
            .ok_or(Refusal(StatusCode::SERVICE_UNAVAILABLE, "this room has no secret".into()))?;
        let (head, body) = request.into_parts();
        let body = timeout(BODY_TIME, self.read_body(body)).await;
        let body = body.map_err(|_| {
            Refusal(StatusCode::REQUEST_TIMEOUT, "the body came too slowly".into())
        })??;
        let signature =
            head.headers.get(SIGNATURE).and_then(|signature| hex::decode(signature).ok());
        if !signature.is_some_and(|signature| secret.has_signed(&body, &signature)) {
            return Err(Refusal(
                StatusCode::UNAUTHORIZED,
                "the signature is missing or wrong".into(),
            ));
        }
        let parsed = serde_json::from_slice(&body)
            .ok()
            .filter(|_| body.trim_ascii_start().starts_with(b"{"));
        parsed.ok_or_else(|| {
            bad("the body is not a JSON object with the fields and types of this route")
        })
    }

    /// Memory is taken only as bytes arrive, so a stranger who sends none holds none. A body that
    /// cannot be kept is still read to a point, so that its sender gets to hear why.
    async fn read_body(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        let most = self.settings.request_bytes;
        let mut length = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut chunks = body.into_data_stream();
        let mut kept = Some(Vec::new());
        let mut read = 0;
        while length <= most.saturating_mul(8)
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|_| bad("the body broke off"))?;
            read += chunk.len();
            length = length.max(read);
            let room = self
                .body_bytes
                .try_acquire_many(chunk.len().max(LEAST_CHUNK_BYTES) as u32)
                .ok()
                .filter(|_| length <= most);
            kept = kept.zip(room).map(|(mut kept, room)| {
                kept.push((chunk.to_vec(), room));
                kept
            });
        }
        match kept {
            _ if length > most => Err(Refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is over {most} bytes"),
            )),
            Some(chunks) => Ok(Vec::from_iter(chunks.iter().map(|(chunk, _)| &chunk[..])).concat()),
            None => Err(Refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "too many bodies are being read".into(),
            )),
        }
    }

    /// The time, and the last second at which this request would still be taken.
    fn check_window(&self, issued_at: u64, expires_at: u64) -> Result<(u64, u64), Refusal> {
        let now = (self.settings.clock)();
        let skew = self.settings.clock_skew_seconds;
        let lifetime = expires_at.saturating_sub(issued_at);
        let until = expires_at.saturating_add(skew);
        if issued_at <= now.saturating_add(skew)
            && now <= until
            && (1..=self.settings.request_lifetime_seconds).contains(&lifetime)
        {
            return Ok((now, until));
        }
        Err(bad(format!("the request is outside its time window; the room's clock says {now}")))
    }

    /// Only bytes that the digest covers ever run.
    fn unpack(&self, request: &RunRequest) -> Result<Bundle, Refusal> {
        let archive = BASE64_STANDARD.decode(request.bundle.as_deref().unwrap_or_default()).ok();
        let archive =
            archive.filter(|archive| (1..=self.settings.archive_bytes).contains(&archive.len()));
        let archive = archive.ok_or_else(|| {
            bad(format!("bundle must be base64 of 1 to {} bytes", self.settings.archive_bytes))
        })?;
        let mut bundle = Bundle::unpack(&archive, self.settings.archive)
            .map_err(|error| bad(format!("bundle: {error}")))?;
        bundle.remove(SEAL);
        if bundle.files().any(|(path, _)| is_uncounted(path)) {
            return Err(bad(
                "bundle holds a file that its digest does not cover, such as bytecode",
            ));
        }
        if bundle.digest() == request.bundle_sha256 {
            Ok(bundle)
        } else {
            Err(bad("bundle_sha256 is not the bundle's digest"))
        }
    }

    async fn deliver(&self, mut outcome: Awaited) -> Result<Response, Refusal> {
        let outcome =
            outcome.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        match outcome.as_deref() {
            Some(Outcome::Done { status, body, report_data }) => {
                let quoted = json!(self.platform.quote(report_data).await?).to_string();
                Ok(reply(*status, format!("{},{}", &quoted[..quoted.len() - 1], &body[1..])))
            }
            Some(Outcome::Refused(status, words)) => Err(Refusal(*status, words.clone())),
            None => Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "the room is stopping".into())),
        }
    }
}

impl From<GuestError> for Refusal {
    fn from(error: GuestError) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        reply(self.0, json!({"error": self.1}).to_string())
    }
}

fn bad(words: impl Into<String>) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, words.into())
}

fn reply(status: StatusCode, json: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], json).into_response()
}
