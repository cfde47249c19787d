//! The addresses at which `serve` takes entrants' requests.

use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use dethrone_arena::{Arena, Follower};
use dethrone_command::{Error, random_hex};
use dethrone_ledger::sha256;
use serde::Serialize;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::admission::{Admitted, Applicant};
use crate::challenge::Challenges;
use crate::folder::{Inbox, Incoming, RECEIPTS_SHOWN, Waiting};
use crate::receive::Receiver;
use crate::traffic::{PacedBody, Traffic};
use crate::wire::{
    Answer, Ask, BOARD_PATH, Greeting, Outcome, PATH, Refusal, Report, Request, Upload,
};

struct Server {
    arena: Arena,
    inbox: Inbox,
    follower: Mutex<Follower>,
    challenges: Challenges,
    traffic: Traffic,
}

/// The routes of an arena's inbox.
pub fn routes(arena: Arena) -> Result<Router, Error> {
    let server = Server {
        inbox: Inbox::of(arena.folder()),
        arena,
        follower: Mutex::default(),
        challenges: Challenges::new(random_hex(32)?),
        traffic: Traffic::default(),
    };
    Ok(Router::new()
        .route(PATH, get(greet).post(answer))
        .route(BOARD_PATH, get(board))
        .with_state(Arc::new(server)))
}

async fn greet(State(server): State<Arc<Server>>) -> Response {
    let greet = move || {
        Ok(Greeting {
            challenge: server.challenges.issue(),
            running: server.arena.store().liveness().is_alive(),
            uploads: server.inbox.count(),
        })
    };
    respond(off_thread(greet).await)
}

async fn board(State(server): State<Arc<Server>>) -> Response {
    match off_thread(move || {
        server.inbox.board().map_err(|_| Refusal::new(404, "this arena shows no board"))
    })
    .await
    {
        Ok(board) => as_json(200, board),
        Err(refusal) => respond::<()>(Err(refusal)),
    }
}

async fn answer(State(server): State<Arc<Server>>, headers: HeaderMap, body: Body) -> Response {
    let length =
        headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    respond(take(server, length, PacedBody::new(body)).await)
}

/// Answers one request, whose body is `length` bytes if it says so.
async fn take(
    server: Arc<Server>,
    length: Option<u64>,
    mut body: PacedBody,
) -> Result<Answer, Refusal> {
    let (head, first) = body.head().await?;
    let request = Arc::new(Request::verify(&head)?);
    if request.arena != server.arena.public_key().to_string() {
        return Err(Refusal::new(403, "it is signed for another arena"));
    } else if !server.challenges.spend(&request.challenge) {
        return Err(
            Refusal::new(409, "it has been sent before, or its challenge has expired").until(0)
        );
    }
    let Ask::Send(upload) = &request.ask else {
        return off_thread(move || server.answer_head(&request)).await;
    };
    let (checker, checked, offered) = (server.clone(), request.clone(), upload.clone());
    let room = match off_thread(move || checker.applicant(&checked)?.admit(&offered)).await? {
        Admitted::Repeat(id) => return Ok(Answer::Taken { id, is_repeat: true }),
        Admitted::New { room } => room,
    };
    if length.is_some_and(|length| length != head.len() as u64 + 1 + upload.bytes()) {
        return Err(Refusal::malformed("its length is not that of its files"));
    }
    let incoming = receive(&server, &request.key, upload, room, first, body).await?;
    let upload = upload.clone();
    off_thread(move || server.acknowledge(&request, upload, &incoming)).await
}

/// Writes an upload's files, of which `first` is the first piece.
async fn receive(
    server: &Arc<Server>,
    key: &str,
    upload: &Upload,
    room: u64,
    first: Bytes,
    mut body: PacedBody,
) -> Result<Incoming, Refusal> {
    let slot = server.traffic.enter(key, upload.bytes(), room)?;
    let owner = server.clone();
    let incoming = off_thread(move || owner.inbox.begin().map_err(Refusal::own_fault)).await?;
    let mut receiver = Receiver::new(&incoming.files(), &upload.files);
    let mut next = Some(first);
    while let Some(piece) = next {
        slot.add(piece.len())?;
        receiver = off_thread(move || receiver.push(&piece).map(|()| receiver)).await?;
        next = body.next().await?;
    }
    off_thread(move || {
        receiver.finish()?;
        incoming.sync().map(|()| incoming).map_err(Refusal::own_fault)
    })
    .await
}

impl Server {
    /// What the arena knows of a request's sender, whose key must be the name's own.
    fn applicant<'a>(&'a self, request: &'a Request) -> Result<Applicant<'a>, Refusal> {
        // `run` writes the ledger, then the receipt, and then removes the upload. Read in this order, none is missed.
        let waiting = self.inbox.waiting(&request.entrant).map_err(Refusal::own_fault)?;
        let receipts = self.inbox.receipts(&request.entrant).map_err(Refusal::own_fault)?;
        let state = self
            .follower
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .state(&self.arena)
            .map_err(Refusal::own_fault)?;
        let applicant = Applicant { inbox: &self.inbox, request, waiting, state, receipts };
        applicant.check_key().map(|()| applicant)
    }

    /// Answers a request that has no files.
    fn answer_head(&self, request: &Request) -> Result<Answer, Refusal> {
        let applicant = self.applicant(request)?;
        match &request.ask {
            Ask::Offer(upload) | Ask::Send(upload) => Ok(match applicant.admit(upload)? {
                Admitted::Repeat(id) => Answer::Taken { id, is_repeat: true },
                Admitted::New { .. } => Answer::Wanted,
            }),
            _ if applicant.is_new() && applicant.waiting.is_none() => Err(Refusal::new(
                404,
                format!("nothing has been entered here as {}", request.entrant),
            )),
            Ask::Cancel => {
                let held = self.inbox.hold(&request.entrant).map_err(Refusal::own_fault)?;
                let held = held.filter(|held| {
                    applicant.waiting.as_ref().is_some_and(|own| own.id == held.waiting.id)
                });
                let held = held.ok_or_else(|| {
                    Refusal::new(
                        409,
                        "the operator's `run` has taken it up. Try again when it is queued",
                    )
                })?;
                held.answer(Outcome::Refused("its entrant took it back".into()))
                    .map_err(Refusal::own_fault)?;
                Ok(Answer::Cancelled)
            }
            Ask::Report => Ok(Answer::Report(Report {
                waiting: applicant.waiting.map(|waiting| waiting.id),
                receipts: applicant.receipts.into_iter().take(RECEIPTS_SHOWN).collect(),
                failures: self.arena.failures_of(&request.entrant),
            })),
        }
    }

    /// Keeps an upload that has arrived, if all that was checked before it came still holds.
    fn acknowledge(
        &self,
        request: &Request,
        upload: Upload,
        incoming: &Incoming,
    ) -> Result<Answer, Refusal> {
        let _turn = self.inbox.lock().map_err(Refusal::own_fault)?;
        let applicant = self.applicant(request)?;
        if let Admitted::Repeat(id) = applicant.admit(&upload)? {
            return Ok(Answer::Taken { id, is_repeat: true });
        }
        // First, so that a crash cannot leave it good for someone else.
        if let Some((code, holder)) = applicant.invitation() {
            self.inbox.spend_invitation(code, &holder).map_err(Refusal::own_fault)?;
        }
        let time = jiff::Timestamp::now();
        let id = sha256(request.challenge.as_bytes());
        let waiting = Waiting {
            id: id.clone(),
            entrant: request.entrant.clone(),
            received: time.into(),
            arrival: time.as_microsecond(),
            upload,
        };
        self.inbox.acknowledge(incoming, &waiting).map_err(Refusal::own_fault)?;
        Ok(Answer::Taken { id, is_repeat: false })
    }
}

/// Does work that waits for the disk on a thread that may.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    spawn_blocking(work).await.map_err(Refusal::own_fault)?
}

fn respond<T: Serialize>(answer: Result<T, Refusal>) -> Response {
    match answer {
        Ok(answer) => as_json(200, json!(answer).to_string().into()),
        Err(refusal) => as_json(refusal.status, json!(refusal).to_string().into()),
    }
}

fn as_json(status: u16, body: Vec<u8>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST), headers, body).into_response()
}
