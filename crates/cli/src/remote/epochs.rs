//! Entering an arena of epochs from another machine. Its lane makes the files, and this sends them.

use std::cell::RefCell;
use std::path::PathBuf;

use dethrone_bundle::{Bundle, EntryFiles};
use dethrone_command::{AnyArenaArgs, Error, terminal, user_folders};
use dethrone_inbox::{BOARD_PATH, Order, Outcome};
use dethrone_lane::{ArenaFolder, ArenaView, EpochPlugin, RemoteArena};
use dethrone_ledger::{Record, Shelf, durable, sha256};

use super::entrant::{Entrant, Polls};
use super::explain::Ending;
use super::submit::{refused, until_reachable};
use super::{LedgerCopy, Sending};
use crate::submission::Submitted;

/// An arena of epochs, as its lane's commands reach it.
pub struct EpochEntrant {
    copy: LedgerCopy,
    arena: AnyArenaArgs,
    invitation: Option<String>,
    /// What became of the last upload, if `run` has said.
    outcome: RefCell<Option<Outcome>>,
}

impl EpochEntrant {
    pub fn connect(arena: &AnyArenaArgs, invitation: Option<&str>) -> Result<Self, Error> {
        Self::of(LedgerCopy::open(&arena.place)?, arena, invitation)
    }

    pub(super) fn of(
        copy: LedgerCopy,
        arena: &AnyArenaArgs,
        invitation: Option<&str>,
    ) -> Result<Self, Error> {
        copy.fetch(Shelf::Materials, &copy.contract()?.materials_sha256)?;
        Ok(Self {
            copy,
            arena: arena.clone(),
            invitation: invitation.map(Into::into),
            outcome: RefCell::default(),
        })
    }

    /// Has `lane` make and send an entry's files, and prints what became of them.
    pub(super) fn submit(self, lane: &dyn EpochPlugin, sending: &Sending) -> Result<(), Error> {
        let sent = lane.submit(sending.entry, sending.entrant, &self);
        let outcome = self.outcome.take();
        // A refusal has been printed, but not as JSON.
        if !(sending.json && matches!(outcome, Some(Outcome::Refused(_)))) {
            sent?;
        }
        let mut submitted = Submitted::of(outcome, "");
        if sending.waits && submitted.is_taken() {
            terminal::note("Waiting for the epoch to be settled.");
            let last_epoch = |copy: &LedgerCopy| {
                copy.state.previous_epoch().and_then(|previous| Some(previous.last?.epoch))
            };
            let mut entrant = self.entrant(sending.entrant)?;
            let mut polls = Polls::new();
            while last_epoch(&entrant.copy) == last_epoch(&self.copy) {
                polls.wait(entrant.site())?;
                until_reachable(&mut entrant, true)?;
            }
            submitted.ending = standing(&entrant.copy, lane, sending.entrant)?;
        }
        submitted.show(sending.json)
    }

    fn entrant(&self, name: &str) -> Result<Entrant, Error> {
        Entrant::of(
            name.into(),
            &self.arena,
            self.invitation.as_deref(),
            LedgerCopy::open(&self.arena.place)?,
        )
    }

    fn refuse(&self, reason: String) -> Error {
        self.outcome.replace(Some(Outcome::Refused(reason.clone())));
        refused(reason)
    }
}

impl RemoteArena for EpochEntrant {
    fn copy(&self) -> &ArenaFolder {
        self.copy.arena.folder()
    }

    fn view(&self) -> ArenaView {
        crate::arenas::view(&self.copy.state)
    }

    fn own_folder(&self) -> Result<PathBuf, Error> {
        let arena = sha256(self.copy.arena.public_key().to_string().as_bytes());
        let folder = user_folders::state()?.join("arenas").join(&arena[..32]);
        durable::create_folder(&folder, 0o700).map_err(|error| {
            Error::unwritable(&folder, error, "Set XDG_STATE_HOME to a folder of yours")
        })?;
        Ok(folder)
    }

    fn board(&self) -> Result<Vec<u8>, Error> {
        let board = self
            .copy
            .origin
            .as_ref()
            .map(|(site, _)| site.read_if_present(BOARD_PATH))
            .transpose()?
            .flatten();
        board.ok_or_else(|| {
            Error::input(format!(
                "{} does not show its open epoch. Ask its operator to run `dethrone run` and \
                 `dethrone serve`",
                self.copy.place
            ))
        })
    }

    fn check_entrant(&self, entrant: &str) -> Result<(), Error> {
        self.entrant(entrant)?
            .offer(Order::Prove, &EntryFiles::default())?
            .map(drop)
            .map_err(|reason| self.refuse(reason))
    }

    fn send(&self, entrant: &str, files: Bundle) -> Result<(), Error> {
        let entrant = self.entrant(entrant)?;
        let ticket =
            entrant.send(Order::Prove, &files.into())?.map_err(|reason| self.refuse(reason))?;
        let outcome = entrant.outcome(&ticket, false)?;
        match &outcome {
            Some(Outcome::Refused(reason)) => return Err(self.refuse(reason.clone())),
            Some(_) => terminal::note("The arena has put it on its board."),
            None => terminal::note(
                "The arena has the upload, and puts it on its board when its `run` next goes.",
            ),
        }
        self.outcome.replace(outcome);
        Ok(())
    }
}

/// How an entrant stood in the last epoch that was settled, if they took part in it.
pub(super) fn standing(
    copy: &LedgerCopy,
    lane: &dyn EpochPlugin,
    entrant: &str,
) -> Result<Option<Ending>, Error> {
    let Some(last) = copy.state.previous_epoch().and_then(|previous| previous.last) else {
        return Ok(None);
    };
    copy.fetch(Shelf::Evidence, &last.report_sha256)?;
    let Some(result) = lane.standing(&copy.arena.store().evidence(&last.report_sha256)?, entrant)
    else {
        return Ok(None);
    };
    let is_its_record = |record: &Record| {
        record.kind == "epoch" && record.act.as_ref().is_some_and(|act| act["epoch"] == last.epoch)
    };
    let seq = copy.arena.store().find(0, is_its_record)?.map_or(0, |record| record.seq);
    let crowned = copy.state.ruler().is_some_and(|king| king.entrant == entrant);
    let text = format!(
        "In epoch {}: {result}.{}",
        last.epoch,
        if crowned { " It holds the crown." } else { "" }
    );
    Ok(Some(Ending {
        seq,
        kind: "epoch".into(),
        crowned,
        text,
        page: format!("{}/epoch/{seq}.html", copy.place),
    }))
}
