//! Entering, withdrawing and resealing from another machine.

use std::path::Path;

use dethrone_bundle::screen::Finding;
use dethrone_bundle::{Bundle, EntryFiles, Folder, SEAL};
use dethrone_command::{AnyArenaArgs, ConfinementArgs, Error, terminal};
use dethrone_inbox::{Order, Outcome};
use dethrone_lane::{DuelPlugin, Lane, Registry};
use dethrone_protocol::{Statement, reseal_proof};

use super::entrant::{Entrant, Polls};
use super::explain::{Ending, ending_of};
use super::{EpochEntrant, LedgerCopy};
use crate::seal_note;
use crate::submission::Submitted;

/// What `submit` is asked to do.
pub struct Sending<'a> {
    pub entry: &'a Path,
    pub entrant: &'a str,
    pub arena: &'a AnyArenaArgs,
    pub invitation: Option<&'a str>,
    /// Whether to follow the entry to its verdict.
    pub waits: bool,
    pub json: bool,
}

/// Screens an entry, uploads it, and prints what became of it.
pub fn submit(sending: &Sending, lanes: Registry) -> Result<(), Error> {
    let copy = LedgerCopy::open(&sending.arena.place)?;
    let lane = match copy.lane(lanes)? {
        Lane::Duels(lane) => lane,
        Lane::Epochs(lane) => {
            return EpochEntrant::of(copy, sending.arena, sending.invitation)?
                .submit(lane, sending);
        }
    };
    if copy.contract()?.inbox.is_none() {
        return Err(Error::input(format!(
            "this arena takes no uploads. Its rules page, {}/rules.html, says how to enter",
            copy.place
        )));
    }
    let mut entrant = Entrant::of(sending.entrant.into(), sending.arena, sending.invitation, copy)?;
    let outcome = send_entry(&entrant, lane, sending)?;
    let mut submitted = Submitted::of(outcome.clone(), "the operator has read it");
    if let Some(Outcome::Queued { digest, seq, .. }) = &outcome {
        // The receipt is on the arena's word, and the ledger is not.
        let has_ledger = until_reachable(&mut entrant, sending.waits)?;
        let mut ending =
            has_ledger.then(|| ending_of(&entrant.copy, *seq, digest)).transpose()?.flatten();
        if sending.waits && ending.is_none() {
            terminal::note(&submitted.words());
            ending = Some(follow(&mut entrant, *seq, digest)?);
        }
        submitted.ending = ending;
    }
    submitted.show(sending.json)?;
    if !sending.json && submitted.ending.as_ref().is_none_or(|ending| !ending.crowned) {
        terminal::note(&format!("For more: dethrone explain --arena {}", entrant.copy.place));
    }
    Ok(())
}

/// Takes back the entrant's upload, or else withdraws its open entry.
pub fn withdraw(arena: &AnyArenaArgs, name: Option<&str>, reason: &str) -> Result<(), Error> {
    let mut entrant = Entrant::connect(arena, name)?;
    let report = entrant.report()?.map_err(refused)?;
    entrant.copy.refresh()?;
    let Some(open) = entrant.copy.state.entry_of(&entrant.name) else {
        report
            .waiting
            .ok_or_else(|| Error::input(format!("{} has no open entry", entrant.name)))?;
        entrant.cancel()?.map_err(refused)?;
        return terminal::print("Your upload is taken back.\n");
    };
    let signed = entrant.sign(Statement::Withdraw(&open.submission.party.digest));
    carry_out(
        &entrant,
        Order::Withdraw { reason: reason.into(), signed },
        &EntryFiles::default(),
        "is withdrawn",
    )
}

/// Sends the new seal of a champion or an open entry.
pub fn reseal(arena: &AnyArenaArgs, name: Option<&str>, folder: &Path) -> Result<(), Error> {
    let entrant = Entrant::connect(arena, name)?;
    let room_key = entrant
        .copy
        .state
        .room_key()
        .ok_or_else(|| Error::input("this arena has no rooms, and so no seals"))?;
    let (mut bundle, seal) = Folder::to_seal(folder)?;
    let seal = seal.ok_or_else(|| {
        Error::in_file(&folder.join(SEAL), "it is missing. Run `dethrone seal` first")
    })?;
    let proof =
        reseal_proof(&entrant.key, &bundle.digest(), &String::from_utf8_lossy(&seal), &room_key);
    bundle.insert(SEAL, seal);
    carry_out(&entrant, Order::Reseal { proof }, &bundle.into(), "is resealed")
}

/// Sends an order that has no findings, and prints that the entrant's entry then `is_done`.
fn carry_out(
    entrant: &Entrant,
    order: Order,
    files: &EntryFiles,
    is_done: &str,
) -> Result<(), Error> {
    let ticket = entrant.send(order, files)?.map_err(refused)?;
    match entrant.outcome(&ticket, false)? {
        Some(Outcome::Refused(reason)) => Err(refused(reason)),
        Some(_) => terminal::print(&format!("The entry of {} {is_done}.\n", entrant.name)),
        None => Submitted::of(None, "").show(false),
    }
}

/// Prints why the arena refuses, and gives the error that ends the command.
pub(super) fn refused(reason: String) -> Error {
    terminal::note(&format!("REFUSED: {reason}."));
    Error::SaidNo
}

/// What the arena makes of an entry, or nothing if that is not known yet.
fn send_entry(
    entrant: &Entrant,
    lane: &dyn DuelPlugin,
    sending: &Sending,
) -> Result<Option<Outcome>, Error> {
    let contest = entrant.copy.open_contest(lane, None, None, ConfinementArgs::default())?;
    let entry = contest.read_entry(sending.entry)?;
    let mut findings = (entry.screen)();
    if contest.requires_seal() {
        findings.extend(seal_note::check(sending.entry)?);
    }
    // It may be rejected for holding a key, which then must not leave this machine.
    if findings.iter().any(Finding::rejects) {
        return Ok(Some(Outcome::Rejected(
            findings.into_iter().map(|finding| finding.for_author(true)).collect(),
        )));
    }
    let digest =
        Bundle::from_iter(entry.files.bundle.files().filter(|(name, _)| *name != SEAL)).digest();
    let order = Order::Enter { signed: entrant.sign(Statement::Enter(&digest)), digest };
    match entrant.send(order, &entry.files)? {
        Ok(ticket) => {
            terminal::note(if ticket.is_repeat {
                "The arena has this entry already."
            } else {
                "The arena has the upload, and will screen and try it."
            });
            entrant.outcome(&ticket, sending.waits)
        }
        Err(reason) => Ok(Some(Outcome::Refused(reason))),
    }
}

/// Waits until the entry that record `seq` queued has left the queue, and says each change of its state.
fn follow(entrant: &mut Entrant, seq: u64, digest: &str) -> Result<Ending, Error> {
    let mut polls = Polls::new();
    let mut last_said = String::new();
    loop {
        let open =
            entrant.copy.state.serving_order().enumerate().find(|(_, entry)| entry.seq == seq);
        let Some((ahead, entry)) = open else {
            let ending = ending_of(&entrant.copy, seq, digest)?;
            return ending.ok_or_else(|| {
                Error::untrusted("the arena's receipt names an entry that its ledger does not have")
            });
        };
        let words = format!("Its state is {}, with {ahead} ahead of it.", entry.state());
        if words != last_said {
            terminal::note(&words);
            last_said = words;
        }
        polls.wait(entrant.site())?;
        until_reachable(entrant, true)?;
    }
}

/// Brings the ledger's copy up to date, and says whether it could. One who `waits` outlasts any outage.
pub(super) fn until_reachable(entrant: &mut Entrant, waits: bool) -> Result<bool, Error> {
    loop {
        match entrant.copy.refresh() {
            Err(Error::Host(_)) if waits => {
                entrant.site().runtime.sleep(std::time::Duration::from_secs(2))?
            }
            Err(Error::Host(_)) => return Ok(false),
            refreshed => return refreshed.map(|()| true),
        }
    }
}
