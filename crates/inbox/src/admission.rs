//! Deciding from a request's head alone whether its upload is taken.

use std::sync::Arc;
use std::time::Duration;

use dethrone_protocol::{
    EntrantSignature, InboxTerms, MAX_OPEN_ENTRIES, MAX_REASON_CHARACTERS, NotAdmitted,
    Registration, State, Statement, Time,
};

use crate::folder::{DAY, Inbox, Waiting};
use crate::now;
use crate::wire::{Order, Outcome, Receipt, Refusal, Request, Upload};

const HOUR: Duration = Duration::from_secs(3600);

/// An upload up to this size is taken however full the inbox is, so that large ones cannot keep it out.
pub(crate) const SMALL_BYTES: u64 = 1 << 20;

/// A request, with what the arena knows of the name that it is sent under.
pub(crate) struct Applicant<'a> {
    pub inbox: &'a Inbox,
    pub request: &'a Request,
    pub waiting: Option<Waiting>,
    pub state: Arc<State>,
    pub receipts: Vec<Receipt>,
}

/// What to do with an upload that is not refused.
pub(crate) enum Admitted {
    /// Nothing: it was taken before, under this id.
    Repeat(String),
    /// Take it, if it and the others that are arriving fit in this many bytes.
    New { room: u64 },
}

impl Applicant<'_> {
    /// Checks that the request's key may act under its name.
    pub fn check_key(&self) -> Result<(), Refusal> {
        let Request { entrant, key, .. } = self.request;
        let unrecorded = self.waiting.as_ref().filter(|_| self.is_new());
        let admitted = match unrecorded {
            Some(first) if first.upload.registration.key != *key => {
                Err(NotAdmitted::Bound(first.entrant.clone()))
            }
            Some(first) if first.entrant != *entrant => {
                Err(NotAdmitted::Misspelled(first.entrant.clone()))
            }
            _ => self.state.admits_sender(entrant, Some(key)),
        };
        admitted.map_err(|why| match why {
            NotAdmitted::Bound(ref name) | NotAdmitted::Unbound(ref name) => {
                Refusal::new(403, format!("{why}. Choose another. If it is yours, ask the operator to run `dethrone rebind {name} {key}`"))
            }
            _ => Refusal::new(403, why),
        })
    }

    /// Whether the ledger does not know its name yet.
    pub fn is_new(&self) -> bool {
        self.state.name(&self.request.entrant).is_none()
    }

    /// Its invitation, with the text that marks that as used by this name and key.
    pub fn invitation(&self) -> Option<(&str, String)> {
        let Request { entrant, key, invitation, .. } = self.request;
        let holder = format!("{entrant} {key}");
        let code = invitation
            .as_deref()
            .filter(|code| self.is_new() && self.inbox.invites(code, &holder))?;
        Some((code, holder))
    }

    pub fn admit(&self, upload: &Upload) -> Result<Admitted, Refusal> {
        let terms = self.state.contract.as_ref().and_then(|contract| contract.inbox);
        let terms = terms.ok_or_else(|| Refusal::new(403, "this arena takes no uploads"))?;
        if let Some(id) = self.repeated(upload) {
            return Ok(Admitted::Repeat(id.clone()));
        } else if self.waiting.is_some() {
            return Err(Refusal::new(
                409,
                "an earlier upload of yours still waits for the operator's `run`. `dethrone withdraw` takes it back",
            ));
        } else if upload.bytes() > terms.max_entry_mib << 20 {
            return Err(Refusal::new(
                413,
                format!("it is over the limit of {} MiB", terms.max_entry_mib),
            ));
        }
        if self.is_new() {
            self.check_registration(upload, &terms)?;
        }
        self.check_order(&upload.order, &terms)?;
        let today = self.receipts.iter().filter(|receipt| receipt.order == upload.order.kind());
        check_rate(
            today.map(|receipt| receipt.received),
            terms.entries_a_day,
            DAY,
            "uploads a day from one entrant",
        )?;
        self.room_for(upload, &terms).map(|room| Admitted::New { room })
    }

    /// The id of the same upload, if that still waits or still stands.
    fn repeated(&self, upload: &Upload) -> Option<&String> {
        let content = upload.content();
        if let Some(waiting) = &self.waiting {
            return (waiting.upload.content() == content).then_some(&waiting.id);
        }
        let stands = |(at, receipt): &(usize, &Receipt)| match &receipt.outcome {
            Outcome::Queued { fingerprint, .. } => matches!(
                self.state.admits(&self.request.entrant, fingerprint),
                Err(NotAdmitted::Duplicate(_))
            ),
            Outcome::Done => *at == 0,
            Outcome::Rejected(_) | Outcome::Refused(_) => false,
        };
        let latest =
            self.receipts.iter().enumerate().find(|(_, receipt)| receipt.content == content);
        latest.filter(stands).map(|(_, receipt)| &receipt.id)
    }

    fn check_registration(&self, upload: &Upload, terms: &InboxTerms) -> Result<(), Refusal> {
        self.check_signature(&upload.registration, Statement::Register)?;
        match (terms.registration, &self.request.invitation) {
            (Registration::Closed, _) => Err(Refusal::new(403, "this arena takes no new entrants")),
            _ if self.invitation().is_some() => Ok(()),
            (Registration::Invite, None) => Err(Refusal::new(
                403,
                "a new name needs an invitation. Ask the operator for one, and give it as --invite",
            )),
            (Registration::Invite, Some(_)) => Err(Refusal::new(
                403,
                "that invitation is used already, or is not one of this arena's",
            )),
            (Registration::Open, _) => {
                let waiting = self.inbox.all_waiting().map_err(Refusal::own_fault)?;
                let unrecorded =
                    waiting.iter().filter(|other| self.state.name(&other.entrant).is_none());
                let recorded = self.state.names.values().filter(|name| name.key.is_some());
                let times =
                    unrecorded.map(|other| other.received).chain(recorded.map(|name| name.since));
                check_rate(times, terms.new_names_an_hour, HOUR, "new names an hour")
            }
        }
    }

    fn check_order(&self, order: &Order, terms: &InboxTerms) -> Result<(), Refusal> {
        let entrant = &self.request.entrant;
        let has_epochs = self.state.previous_epoch().is_some();
        if has_epochs != matches!(order, Order::Prove) {
            return Err(Refusal::new(400, "this arena's lane takes no such upload"));
        }
        match order {
            Order::Enter { digest, signed } => {
                // Only `run` can tell a duplicate.
                self.state
                    .admits_at(now())
                    .and_then(|()| self.state.admits(entrant, ""))
                    .map_err(|why| Refusal::new(409, why))?;
                self.check_signature(signed, Statement::Enter(digest))?;
                let name = self.state.name(entrant);
                let pause = name.map_or(Duration::ZERO, |name| {
                    name.lost_at.after(terms.pause_after(name.losses)).since(now())
                });
                match pause.as_secs() {
                    0 => Ok(()),
                    seconds => {
                        Err(Refusal::new(429, "there is a pause after each loss").until(seconds))
                    }
                }
            }
            Order::Withdraw { reason, .. } if reason.chars().count() > MAX_REASON_CHARACTERS => {
                Err(Refusal::new(
                    400,
                    format!("a reason has at most {MAX_REASON_CHARACTERS} characters"),
                ))
            }
            Order::Withdraw { signed, .. } => {
                let open = self
                    .state
                    .entry_of(entrant)
                    .ok_or_else(|| Refusal::new(409, format!("{entrant} has no open entry")))?;
                self.check_signature(signed, Statement::Withdraw(&open.submission.party.digest))
            }
            Order::Reseal { .. } if self.is_new() => {
                Err(Refusal::new(409, format!("{entrant} has no entry")))
            }
            Order::Reseal { .. } | Order::Prove => Ok(()),
        }
    }

    /// Checks that the ledger will take a signature.
    fn check_signature(
        &self,
        signed: &EntrantSignature,
        statement: Statement,
    ) -> Result<(), Refusal> {
        let Request { arena, entrant, key, .. } = self.request;
        if (&signed.arena, &signed.key) != (arena, key) || !signed.is_of(entrant, statement) {
            Err(Refusal::new(403, "the signature for the ledger is not valid"))
        } else if !self.state.is_current(entrant, signed) {
            Err(Refusal::new(409, "the ledger has changed since that was signed. Send it again"))
        } else {
            Ok(())
        }
    }

    /// How many bytes the uploads that are arriving may take together.
    fn room_for(&self, upload: &Upload, terms: &InboxTerms) -> Result<u64, Refusal> {
        if self.inbox.count() >= MAX_OPEN_ENTRIES {
            return Err(full());
        } else if upload.bytes() <= SMALL_BYTES {
            return Ok(u64::MAX);
        }
        let waiting = self.inbox.all_waiting().map_err(Refusal::own_fault)?;
        let room = (terms.max_mib << 20)
            .saturating_sub(waiting.iter().map(|other| other.upload.bytes()).sum());
        if upload.bytes() <= room { Ok(room) } else { Err(full()) }
    }
}

pub(crate) fn full() -> Refusal {
    Refusal::new(503, "the arena's inbox is full").until(60)
}

/// Refuses one more event if `most` of those at `times` lie within the last `period`.
fn check_rate(
    times: impl Iterator<Item = Time>,
    most: u32,
    period: Duration,
    what: &str,
) -> Result<(), Refusal> {
    let mut recent = Vec::from_iter(times.filter(|time| now().since(*time) < period));
    recent.sort();
    let Some(excess) = recent.len().checked_sub(most as usize) else { return Ok(()) };
    let wait = recent.get(excess).map_or(period, |oldest| oldest.after(period).since(now()));
    Err(Refusal::new(429, format!("this arena takes {most} {what}")).until(wait.as_secs()))
}
