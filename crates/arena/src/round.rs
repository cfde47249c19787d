//! Playing a duel's rounds, and putting each one's result on record.

use std::cell::Cell;

use dethrone_bundle::{Attachment, EntryFiles};
use dethrone_duel::{
    Cause, Contestant, Delay, DuelError, DuelResult, Ending, Evidence, Files, Finished, Lane,
    Output, OutputError, Series, Side, Sides,
};
use dethrone_ledger::{Shelf, compress};
use dethrone_rules::crown::Ruling;
use dethrone_rules::ids;
use rayon::prelude::*;
use serde::Serialize;

use crate::act::{Exhibit, RoundDetail};
use crate::progress::TaskCount;
use crate::session::Session;
use crate::state::{Duel, Entry, State, Submission, round_seed};
use crate::{Act, Arena, ArenaError};

/// Few enough that the largest evidence stays within what a reader takes.
const UNITS_IN_A_FILE: usize = 100;

/// A duel as it stood when play was taken up.
pub(crate) struct Bout {
    pub duel: Duel,
    pub sides: Sides<Submission>,
    pub seed: String,
}

/// A bout with its entries read.
pub(crate) struct Table<'a> {
    arena: &'a Arena,
    bout: &'a Bout,
    entries: Sides<(EntryFiles, Option<String>)>,
    /// How many rounds are on record. Only the next one's progress is shown.
    recorded: Cell<usize>,
}

pub(crate) struct Played {
    result: DuelResult,
    /// As it is stored.
    evidence: Sides<Vec<Vec<u8>>>,
    /// What the evidence names, and where that is.
    named: Vec<Attachment>,
    files: Files,
}

pub(crate) fn own_fault(reason: impl ToString) -> Delay {
    Delay { cause: Cause::Infrastructure, reason: reason.to_string() }
}

impl Bout {
    pub fn lay<'a>(&'a self, arena: &'a Arena, lane: &impl Lane) -> Result<Table<'a>, Delay> {
        let recorded = self.duel.rounds.len();
        if self.duel.dealt != Some(lane.deal(&round_seed(&self.seed, recorded)).sha256()) {
            return Err(own_fault(
                "this version of dethrone deals other tasks than the ones that were recorded",
            ));
        }
        let entries = self.sides.as_ref().map(|side| {
            Ok::<_, ArenaError>((arena.attached().entry(arena.bundle(side)?), arena.seal(side)?))
        });
        Ok(Table {
            arena,
            bout: self,
            entries: entries.transpose().map_err(own_fault)?,
            recorded: Cell::new(recorded),
        })
    }

    /// Nothing once the entry has been withdrawn, the King unseated or a seal replaced.
    pub fn entry<'a>(&self, state: &'a State) -> Option<&'a Entry> {
        state.entry(&self.sides.challenger.party.id.key).filter(|entry| {
            let seals =
                [state.king(), Some(&entry.submission)].map(|side| side?.seal_sha256.as_ref());
            entry.duel.as_ref().is_some_and(|duel| duel.seq == self.duel.seq)
                && seals == Side::BOTH.map(|side| self.sides[side].seal_sha256.as_ref())
        })
    }
}

impl Table<'_> {
    /// Plays whichever jobs of the round after `earlier` ones are not in its folder yet.
    pub async fn play(
        &self,
        lane: &impl Lane,
        earlier: usize,
    ) -> Result<Result<Played, Delay>, ArenaError> {
        let duel = &self.bout.duel;
        let entries = self
            .entries
            .as_ref()
            .map(|(files, seal)| Contestant { seal: seal.as_deref(), ..files.into() });
        let folder = self
            .arena
            .private("duels")
            .join(duel.seq.to_string())
            .join(Series::folder_of(earlier + 1));
        let (tasks, seed) = (TaskCount::new(self.arena), round_seed(&self.bout.seed, earlier));
        let play = async {
            dethrone_duel::run(lane, entries, &seed, &Output::open(&folder)?, &tasks).await
        };
        let finished = tokio::select! {
            finished = play => finished,
            never = tasks.publish(ids::event_id("deal", duel.seq, &duel.id), || self.recorded.get() == earlier) => match never {},
        };
        match finished {
            Ok(Finished { ending: Ending::Decided(result), evidence, receipts }) => {
                let exhibits = Sides::from_fn(|side| match &receipts[side] {
                    Some(receipts) => self.exhibits(side, &result, receipts),
                    None => self.exhibits(side, &result, &evidence[side]),
                });
                let mut named = Vec::from_iter(
                    evidence
                        .king
                        .iter()
                        .chain(&evidence.challenger)
                        .flat_map(Evidence::files)
                        .cloned(),
                );
                named.sort_by(|a, b| a.sha256.cmp(&b.sha256));
                named.dedup();
                Ok(Ok(Played {
                    evidence: exhibits.transpose()?,
                    result: *result,
                    named,
                    files: Files::inside(&folder),
                }))
            }
            Ok(Finished { ending: Ending::Deferred(deferral), .. }) => Ok(Err(deferral.delay)),
            // A full disk says nothing about this entry, and must not use up its tries.
            Err(DuelError::Output(error @ OutputError::Write { .. })) => Err(error.into()),
            Err(error) => Ok(Err(own_fault(error))),
        }
    }

    /// `duel` is as it now stands.
    pub fn record(
        &self,
        session: &mut Session,
        duel: Duel,
        played: Played,
    ) -> Result<(), ArenaError> {
        let (scores, count, challenger) =
            (played.result.scores(), played.result.cards.count(), &self.bout.sides.challenger);
        let mut standing = duel.standing;
        standing.add(scores, count.as_ref());
        let decision = standing.decide(&duel.rule, duel.attempt, duel.max_void);
        // Nothing else can be recorded until the verdict is, so the verdict must lack nothing.
        if decision.is_ok_and(|decision| matches!(decision.verdict, Ruling::Crown | Ruling::Hold)) {
            session.publish_source(challenger)?;
        }
        let ledger = session.files();
        played.named.par_iter().try_for_each(|file| {
            ledger.link(Files::shelf(file), &file.sha256, &played.files.path(file))
        })?;
        let put = |files: Vec<Vec<u8>>| {
            files
                .iter()
                .map(|file| session.files().put(Shelf::Evidence, file))
                .collect::<Result<_, _>>()
        };
        let detail = RoundDetail {
            evidence: played.evidence.map(put).transpose()?,
            parts: played.result.cards.map(|card| card.parts),
        };
        self.recorded.update(|rounds| rounds + 1);
        session.record_round(
            &Act::Round { key: challenger.party.id.key.clone(), scores, count },
            &detail,
        )
    }

    fn exhibits(
        &self,
        side: Side,
        result: &DuelResult,
        jobs: &[impl Serialize],
    ) -> Result<Vec<Vec<u8>>, ArenaError> {
        let has_units = !result.cards[side].units.is_empty();
        let file = |jobs: &[_]| {
            let (deal_sha256, digest) =
                (result.deal_sha256.clone(), self.bout.sides[side].party.digest.clone());
            let (evidence, units) =
                if has_units { (None, Vec::from_iter(jobs)) } else { (jobs.first(), Vec::new()) };
            let json = serde_json::to_vec(&Exhibit { deal_sha256, digest, side, evidence, units });
            json.map(|json| compress(&json))
                .map_err(|error| ArenaError::file("write", "the evidence")(error.into()))
        };
        jobs.chunks(if has_units { UNITS_IN_A_FILE } else { 1 }).map(file).collect()
    }
}
