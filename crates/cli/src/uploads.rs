//! Answering the uploads in an arena's inbox.
//!
//! Each is recorded before its receipt is written, and removed after. So one that a crash left waiting is
//! recognised by its signature in the ledger, and is never recorded twice.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use dethrone_arena::{Arena, ArenaError};
use dethrone_bundle::{Folder, SEAL};
use dethrone_command::{Error, runtime};
use dethrone_inbox::{Held, Inbox, Order, Outcome, Waiting};
use dethrone_lane::AnyContest;
use dethrone_ledger::{Record, sha256};
use dethrone_protocol::{Action, EntrantSignature, NotAdmitted, Sender};

use crate::config::Config;
use crate::intake::{self, Applicant};

const TOPIC: &str = "inbox";
const WAIT_AFTER_FAULT: Duration = Duration::from_secs(10);

/// The uploads that met a fault of this machine, by their ids: when to try each again, and the fault.
#[derive(Default)]
pub struct Postponed(HashMap<String, (Instant, String)>);

/// Answers each upload that waits, oldest first, and says whether all were answered.
///
/// One that meets a fault of this machine goes on waiting, and holds up no other.
pub fn answer_all(
    arena: &Arena,
    config: &Config,
    postponed: &mut Postponed,
) -> Result<bool, Error> {
    let inbox = Inbox::of(arena.folder());
    let all = match inbox.all_waiting() {
        Ok(all) => all,
        Err(error) => {
            arena.set_health(TOPIC, Some(error));
            return Ok(false);
        }
    };
    postponed.0.retain(|id, _| all.iter().any(|waiting| waiting.id == *id));
    for Waiting { id, entrant, .. } in &all {
        if postponed.0.get(id).is_some_and(|(due, _)| Instant::now() < *due) {
            continue;
        }
        match crate::catch_bugs(|| answer_one(arena, config, &inbox, entrant)) {
            Ok(()) => drop(postponed.0.remove(id)),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => {
                let fault = format!(
                    "the upload of {entrant} waits: {error}. `dethrone withdraw {entrant}` refuses it"
                );
                postponed.0.insert(id.clone(), (Instant::now() + WAIT_AFTER_FAULT, fault));
            }
        }
    }
    arena.set_health(TOPIC, postponed.0.values().map(|(_, fault)| fault).min());
    Ok(postponed.0.is_empty())
}

/// Shows entrants on other machines the open epoch, in a lane that has epochs.
pub fn publish_board(config: &Config) -> Result<(), Error> {
    let AnyContest::Epochs(contest) = &config.contest else { return Ok(()) };
    let written =
        contest.board()?.map_or(Ok(()), |board| Inbox::of(&config.folder).publish_board(&board));
    written.map_err(|error| Error::in_file(&config.folder.inbox(), error))
}

/// Gives an entry or a champion the seal that is in `folder`. The inner error says why that is refused.
pub fn reseal(
    arena: &Arena,
    config: Option<&Config>,
    folder: &Path,
    proof: Option<String>,
) -> Result<Result<(), String>, Error> {
    let (files, seal) = Folder::to_seal(folder)?;
    let Some(seal) =
        seal.filter(|seal| hex::decode(seal.trim_ascii()).is_ok_and(|bytes| !bytes.is_empty()))
    else {
        return Ok(Err(format!("its {SEAL} is missing, or not hex. Run `dethrone seal` first")));
    };
    if let Some(reason) = config.map(|config| config.try_seal(&files, &seal)).transpose()?.flatten()
    {
        return Ok(Err(reason));
    }
    arena.reseal(&files.digest(), &seal, proof)?;
    Ok(Ok(()))
}

fn answer_one(arena: &Arena, config: &Config, inbox: &Inbox, entrant: &str) -> Result<(), Error> {
    let Some(held) = inbox.hold(entrant)? else { return Ok(()) };
    let outcome = match held.earlier_outcome()? {
        Some(outcome) => outcome,
        None => carry_out(arena, config, &held).or_else(|error| refusal(error, &held.files()))?,
    };
    match &outcome {
        Outcome::Rejected(_) => tracing::info!(
            event = TOPIC,
            entrant,
            "screening or the trial run rejects the upload of {entrant}"
        ),
        Outcome::Refused(reason) => {
            tracing::info!(event = TOPIC, entrant, "the upload of {entrant} is refused: {reason}")
        }
        Outcome::Queued { .. } | Outcome::Done => {}
    }
    publish_board(config)?;
    Ok(held.answer(outcome)?)
}

/// The refusal that `error` comes to, if it is the upload's own fault.
fn refusal(error: Error, files: &Path) -> Result<Outcome, Error> {
    let reason = match error.cause().and_then(|cause| cause.downcast_ref()) {
        Some(ArenaError::Illegal { difference, .. }) => {
            Some(format!("{} must be {}", difference.place, difference.expected))
        }
        Some(ArenaError::NotPossible(reason)) => Some(reason.clone()),
        _ => intake::entrys_fault(&error, files, "the entry"),
    };
    reason.map(Outcome::Refused).ok_or(error)
}

fn carry_out(arena: &Arena, config: &Config, held: &Held) -> Result<Outcome, Error> {
    let Waiting { entrant, upload, .. } = &held.waiting;
    let files = held.files();
    if let AnyContest::Epochs(contest) = &config.contest
        && arena.state()?.name(entrant).is_none()
        && contest.has_entrant(entrant)?
    {
        return Ok(Outcome::Refused(NotAdmitted::Unbound(entrant.clone()).to_string()));
    }
    if let Err(reason) = arena.register(entrant, &upload.registration)? {
        return Ok(Outcome::Refused(reason.to_string()));
    }
    let done = match (&upload.order, &config.contest) {
        (Order::Enter { digest, signed }, _) => {
            return enter(arena, config, held, digest, signed);
        }
        (Order::Withdraw { reason, signed }, _) => {
            Ok(arena.withdraw(entrant, reason, Some(signed))?)
        }
        (Order::Reseal { .. }, _) if has_seal(arena, &files)? => Ok(()),
        (Order::Reseal { proof }, _) => reseal(arena, Some(config), &files, Some(proof.clone()))?,
        (Order::Prove, AnyContest::Epochs(contest)) => {
            runtime::until_interrupted(contest.receive(entrant, &files))?
        }
        (Order::Prove, AnyContest::Duels(_)) => Err("this lane takes no proofs".into()),
    };
    Ok(done.map_or_else(Outcome::Refused, |()| Outcome::Done))
}

fn enter(
    arena: &Arena,
    config: &Config,
    held: &Held,
    digest: &str,
    signed: &EntrantSignature,
) -> Result<Outcome, Error> {
    let Waiting { entrant, received, .. } = &held.waiting;
    let state = arena.state()?;
    if let Some(seq) = state.record_signed(entrant, signed) {
        let place =
            state.serving_order().position(|entry| entry.seq == seq).map_or(1, |ahead| ahead + 1);
        let fingerprint = recorded_fingerprint(arena, seq)?;
        return Ok(Outcome::Queued {
            digest: digest.into(),
            fingerprint,
            seq,
            place,
            findings: Vec::new(),
        });
    }
    let entry = config.duels()?.read_entry(&held.files())?;
    let mut unsealed = entry.files.bundle.clone();
    unsealed.remove(SEAL);
    if unsealed.digest() != digest {
        return Ok(Outcome::Refused("its files do not have the digest that was signed".into()));
    }
    let fingerprint = entry.fingerprint.clone();
    let applicant = Applicant {
        entrant,
        is_baseline: false,
        owner: None,
        tries_seal: true,
        origin: None,
        sent_by: Some(Sender::Entrant(signed.clone())),
        received: Some(*received),
        next_block: intake::next_block(config)?,
    };
    let shows_prints =
        state.contract.and_then(|contract| contract.inbox).is_some_and(|terms| terms.shows_prints);
    Ok(intake::outcome(intake::submit(arena, config, entry, applicant)?, fingerprint, shows_prints))
}

/// The fingerprint of the entry that record `seq` queued.
fn recorded_fingerprint(arena: &Arena, seq: u64) -> Result<String, Error> {
    let record = arena.store().find(seq - 1, |record: &Record| record.seq == seq)?;
    match record.map(|record| Action::of(&record)) {
        Some(Ok(Action::Entry(entry))) => Ok(entry.fingerprint.to_string()),
        _ => Err(Error::bug(format!("record {seq} is no entry"))),
    }
}

/// Whether the seal in `files` is on record already.
fn has_seal(arena: &Arena, files: &Path) -> Result<bool, Error> {
    let hash = Folder::to_seal(files)?.1.map(|seal| sha256(seal.trim_ascii()));
    let state = arena.state()?;
    let champions = state.reign.line().iter().map(|champion| &champion.submission);
    let mut all = champions.chain(state.queue.iter().map(|entry| &entry.submission));
    Ok(all.any(|entry| {
        !state.is_stale(entry) && hash.is_some() && entry.seal_sha256.as_deref() == hash.as_deref()
    }))
}
