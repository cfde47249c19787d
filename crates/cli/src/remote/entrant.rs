//! Speaking to an arena's inbox under one name.

use std::fs::File;
use std::io::{Cursor, Read};
use std::time::{Duration, Instant};

use dethrone_bundle::{ATTACHED, EntryFiles};
use dethrone_command::terminal::{self, one_line};
use dethrone_command::{AnyArenaArgs, Error};
use dethrone_inbox::{Answer, Ask, Order, Outcome, PATH, Refusal, Report, Request, Upload};
use dethrone_ledger::SigningKey;
use dethrone_protocol::{EntrantSignature, Statement, check_entrant};

use super::site::Site;
use super::{LedgerCopy, memory};
use crate::progress::ByteBar;

const MAX_ANSWER_BYTES: usize = 16 << 20;

/// How long a request is tried for, while the arena is restarted or asks for a pause.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long to wait for `run` to answer an upload, unless the user has asked to wait.
const ANSWER_TIME: Duration = Duration::from_secs(120);

const FIRST_POLL: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_secs(2);

/// One name in one arena, with the key that it belongs to.
pub struct Entrant {
    pub copy: LedgerCopy,
    pub name: String,
    pub key: SigningKey,
    invitation: Option<String>,
}

/// An upload that the arena has acknowledged.
pub struct Ticket {
    id: String,
    /// Whether it had the same upload already.
    pub is_repeat: bool,
}

/// Waits that grow, for asking the same thing again.
pub struct Polls(Duration);

impl Entrant {
    /// Copies the ledger of `arena`, for one who has entered before. Without a `name`, it is the one that was last used there.
    pub fn connect(arena: &AnyArenaArgs, name: Option<&str>) -> Result<Self, Error> {
        let copy = LedgerCopy::open(&arena.place)?;
        let (site, known) = copy
            .origin
            .as_ref()
            .ok_or_else(|| Error::input("--arena must be the arena's address for this"))?;
        let name = name.or(known.entrant.as_deref()).ok_or_else(|| {
            Error::input(format!(
                "nothing has been entered at {} from this machine. Give your name as --entrant",
                site.url
            ))
        })?;
        memory::require_key()?;
        Self::of(name.to_owned(), arena, None, copy)
    }

    /// The entrant with this `name`, in the arena that `copy` is of.
    pub fn of(
        name: String,
        arena: &AnyArenaArgs,
        invitation: Option<&str>,
        copy: LedgerCopy,
    ) -> Result<Self, Error> {
        check_entrant(&name).map_err(Error::input)?;
        if copy.origin.as_ref().is_some_and(|(site, _)| !site.url.keeps_secrets())
            && !arena.allow_http
        {
            return Err(Error::input(
                "plain HTTP would show the network your entry, your invitation and your results. Use https, or add --allow-http",
            ));
        }
        Ok(Self { copy, name, key: memory::own_key()?, invitation: invitation.map(Into::into) })
    }

    pub fn site(&self) -> &Site {
        &self.copy.origin.as_ref().expect("an entrant's copy comes from an address").0
    }

    /// A signature for the ledger.
    pub fn sign(&self, statement: Statement) -> EntrantSignature {
        EntrantSignature::new(
            &self.key,
            self.copy.arena.public_key(),
            &self.name,
            statement,
            self.copy.state.seq,
        )
    }

    /// Asks whether an upload would be taken. The inner error says why not.
    pub fn offer(
        &self,
        order: Order,
        files: &EntryFiles,
    ) -> Result<Result<Option<Ticket>, String>, Error> {
        let answer = self.insist(|| {
            self.ask(Ask::Offer(self.upload(order.clone(), files)), &EntryFiles::default())
        })?;
        Ok(answer.map(Ticket::of))
    }

    /// Uploads `files`, unless the arena has them already. The inner error says why they are refused.
    pub fn send(&self, order: Order, files: &EntryFiles) -> Result<Result<Ticket, String>, Error> {
        let upload = self.upload(order, files);
        let answer = self.insist(|| {
            match self.ask(Ask::Offer(upload.clone()), &EntryFiles::default())? {
                Ok(Answer::Wanted) => self.ask(Ask::Send(upload.clone()), files),
                other => Ok(other),
            }
        })?;
        let ticket = match answer {
            Ok(answer) => Ticket::of(answer).ok_or_else(|| self.misunderstood())?,
            Err(reason) => return Ok(Err(reason)),
        };
        self.copy.origin.iter().try_for_each(|(_, known)| known.remember_entrant(&self.name))?;
        Ok(Ok(ticket))
    }

    /// Takes back the upload that waits.
    pub fn cancel(&self) -> Result<Result<(), String>, Error> {
        Ok(self.insist(|| self.ask(Ask::Cancel, &EntryFiles::default()))?.map(drop))
    }

    /// What the arena tells this entrant alone. The inner error says why it does not.
    pub fn report(&self) -> Result<Result<Report, String>, Error> {
        match self.insist(|| self.ask(Ask::Report, &EntryFiles::default()))? {
            Ok(Answer::Report(report)) => Ok(Ok(report)),
            Ok(_) => Err(self.misunderstood()),
            Err(reason) => Ok(Err(reason)),
        }
    }

    /// What `run` makes of an upload, or nothing if it does not say soon. One who `waits` is told whenever it does.
    pub fn outcome(&self, ticket: &Ticket, waits: bool) -> Result<Option<Outcome>, Error> {
        let start = Instant::now();
        let mut polls = Polls::new();
        loop {
            let is_running = self
                .site()
                .greeting()
                .map(|greeting| greeting.is_some_and(|greeting| greeting.running));
            match self.report() {
                Ok(Ok(report)) => {
                    if let Some(receipt) =
                        report.receipts.into_iter().find(|receipt| receipt.id == ticket.id)
                    {
                        return Ok(Some(receipt.outcome));
                    }
                }
                Ok(Err(reason)) => return Ok(Some(Outcome::Refused(reason))),
                // The upload is safe there, whatever becomes of the connection.
                Err(Error::Host(_)) => {}
                Err(error) => return Err(error),
            }
            if !waits && (matches!(is_running, Ok(false)) || start.elapsed() > ANSWER_TIME) {
                return Ok(None);
            }
            polls.wait(self.site())?;
        }
    }

    fn upload(&self, order: Order, files: &EntryFiles) -> Upload {
        Upload {
            order,
            files: files.bundle.listing(),
            registration: self.sign(Statement::Register),
        }
    }

    /// Repeats a request that could not be made, or that the arena wants a little later.
    fn insist(
        &self,
        request: impl Fn() -> Result<Result<Answer, Refusal>, Error>,
    ) -> Result<Result<Answer, String>, Error> {
        let mut waited = Duration::ZERO;
        let mut failures = 0;
        loop {
            let (wait, failure) = match request() {
                Ok(Ok(answer)) => return Ok(Ok(answer)),
                Ok(Err(Refusal { status, reason, retry_seconds: Some(seconds) })) => {
                    let wait = Duration::from_secs(seconds.min(u32::MAX.into()));
                    let reason = format!(
                        "{}. Try again in {}",
                        one_line(&reason, 600),
                        indicatif::HumanDuration(wait)
                    );
                    (
                        wait,
                        if status >= 500 { Err(Error::deferred(reason)) } else { Ok(Err(reason)) },
                    )
                }
                Ok(Err(refusal)) => return Ok(Err(one_line(&refusal.reason, 600))),
                Err(error @ Error::Host(_)) if failures < 5 => {
                    failures += 1;
                    (Duration::from_secs(1), Err(error))
                }
                Err(error) => return Err(error),
            };
            waited += wait.max(Duration::from_secs(1));
            if waited > PATIENCE {
                return failure;
            } else if wait > Duration::from_secs(2) {
                terminal::note(&format!("The arena asks for a pause of {} s.", wait.as_secs()));
            }
            self.site().runtime.sleep(wait)?;
        }
    }

    /// Makes one request, whose head is followed by `files`.
    fn ask(&self, ask: Ask, files: &EntryFiles) -> Result<Result<Answer, Refusal>, Error> {
        let site = self.site();
        let only_a_copy = || {
            Error::input(format!(
                "{} shows only a copy of the arena, and takes no request. Ask its operator for the arena's own address",
                site.url
            ))
        };
        let request = Request {
            arena: self.copy.arena.public_key().to_string(),
            entrant: self.name.clone(),
            key: self.key.public().to_string(),
            challenge: site.greeting()?.ok_or_else(only_a_copy)?.challenge,
            invitation: self.invitation.clone(),
            ask,
        };
        let (body, length) = body(request.sign(&self.key), files)?;
        let bar = ByteBar::new("uploading", Some(length));
        let sent =
            site.client.upload(site.url.join(PATH), body, length, MAX_ANSWER_BYTES, |bytes| {
                bar.set(bytes)
            });
        let reply =
            site.runtime.run(async { sent.await.map_err(|error| site.unreachable(error)) })?;
        if reply.is_success() {
            return serde_json::from_slice(&reply.body).map(Ok).map_err(|_| self.misunderstood());
        }
        match serde_json::from_slice(&reply.body) {
            Ok(refusal) => Ok(Err(Refusal { status: reply.status, ..refusal })),
            Err(_) if reply.status == 413 => Err(Error::input(format!(
                "a proxy in front of {} refuses an upload of this size. Tell its operator",
                site.url
            ))),
            Err(_) => Err(site.unreachable(format!("it answered with HTTP {}", reply.status))),
        }
    }

    fn misunderstood(&self) -> Error {
        Error::input(format!(
            "{} gave an answer that this version cannot read. Upgrade dethrone",
            self.site().url
        ))
    }
}

impl Ticket {
    fn of(answer: Answer) -> Option<Self> {
        if let Answer::Taken { id, is_repeat } = answer {
            Some(Self { id, is_repeat })
        } else {
            None
        }
    }
}

impl Polls {
    pub fn new() -> Self {
        Self(FIRST_POLL)
    }

    pub fn wait(&mut self, site: &Site) -> Result<(), Error> {
        let wait = self.0;
        self.0 = wait.mul_f64(1.2).min(LONGEST_POLL);
        site.runtime.sleep(wait)
    }
}

/// A request's body and its length: `head`, and then the files in the order of their listing.
fn body(mut head: Vec<u8>, files: &EntryFiles) -> Result<(Box<dyn Read + Send>, u64), Error> {
    head.extend(
        files.bundle.files().filter(|(name, _)| *name != ATTACHED).flat_map(|(_, content)| content),
    );
    let mut length = head.len() as u64;
    let mut body: Box<dyn Read + Send> = Box::new(Cursor::new(head));
    for file in &files.attached {
        let content = File::open(&file.path).map_err(|error| Error::in_file(&file.path, error))?;
        body = Box::new(body.chain(content.take(file.attachment.bytes)));
        length += file.attachment.bytes;
    }
    Ok((body, length))
}
