//! Playing a duel's rounds, and putting each one's result on record.

use std::cell::Cell;

use dethrone_bundle::{Attachment, EntryFiles};
use dethrone_engine::{Engine, Finished, Output, OutputError, RoundError, Series};
use dethrone_lane::{
    Cause, Contestant, Dealing, Delay, DuelResult, Ending, Files, RoundShape, Side, Sides,
    round_scores,
};
use dethrone_ledger::{Shelf, compress};
use dethrone_protocol::{Action, ActiveDuel, Entry, EvidenceFile, RoundDetail, State, Submission};
use dethrone_rules::crown::{RoundScores, Ruling};
use dethrone_rules::ids::{self, Sha256};
use rayon::prelude::*;
use serde::Serialize;

use crate::failures::Occasion;
use crate::progress::TaskCount;
use crate::{Arena, ArenaError, Transaction};

/// Few enough that the largest evidence stays within what a reader takes.
const UNITS_IN_A_FILE: usize = 100;

/// A duel as it stood when play was taken up, with all that deals it.
pub(crate) struct DuelToPlay {
    pub duel: ActiveDuel,
    pub sides: Sides<Submission>,
    /// How its first round is dealt.
    pub dealing: Dealing,
}

/// A duel whose entries have been read.
pub(crate) struct LoadedDuel<'a> {
    arena: &'a Arena,
    engine: Engine<'a>,
    dealt: &'a DuelToPlay,
    /// Each side's files and seal.
    entries: Sides<(EntryFiles, Option<String>)>,
    /// How many rounds are on record. Only the next one's progress is shown.
    recorded: Cell<usize>,
}

/// How a round ended.
pub(crate) enum RoundEnd {
    Decided(Box<DecidedRound>),
    Deferred(Delay),
}

pub(crate) struct DecidedRound {
    result: DuelResult,
    /// Each side's evidence files, as they are stored.
    evidence: Sides<Vec<Vec<u8>>>,
    /// What the evidence names.
    named: Vec<Attachment>,
    /// Where that is.
    files: Files,
}

impl DuelToPlay {
    pub fn load<'a>(
        &'a self,
        arena: &'a Arena,
        engine: Engine<'a>,
    ) -> Result<LoadedDuel<'a>, Delay> {
        let recorded = self.duel.rounds.len();
        let deal = engine.runner.referee().deal_any(&self.dealing.of_round(recorded + 1));
        if self.duel.dealt != Some(deal.sha256()) {
            return Err(own_fault(
                "this version of dethrone deals other tasks than the ones that were recorded",
            ));
        }
        let read = |side| {
            Ok::<_, ArenaError>((arena.attached().entry(arena.bundle(side)?), arena.seal(side)?))
        };
        let entries = self.sides.as_ref().map(read).transpose().map_err(own_fault)?;
        Ok(LoadedDuel { arena, engine, dealt: self, entries, recorded: Cell::new(recorded) })
    }

    /// Its challenger's entry, unless that has been withdrawn, the King unseated or a seal replaced.
    pub fn entry<'a>(&self, state: &'a State) -> Option<&'a Entry> {
        state.entry(&self.sides.challenger.party.id.key).filter(|entry| {
            let seals =
                [state.king(), Some(&entry.submission)].map(|side| side?.seal_sha256.as_ref());
            entry.duel.as_ref().is_some_and(|duel| duel.seq == self.duel.seq)
                && seals == Side::BOTH.map(|side| self.sides[side].seal_sha256.as_ref())
        })
    }
}

/// A deferral that is the operator's to mend.
pub(crate) fn own_fault(reason: impl ToString) -> Delay {
    Delay { cause: Cause::Infrastructure, reason: reason.to_string() }
}

impl LoadedDuel<'_> {
    /// Plays whichever jobs of the round with this number are not in its folder yet.
    pub async fn play(&self, number: usize) -> Result<RoundEnd, ArenaError> {
        let duel = &self.dealt.duel;
        let entries = self
            .entries
            .as_ref()
            .map(|(files, seal)| Contestant { seal: seal.as_deref(), ..files.into() });
        let folder =
            self.arena.private("duels").join(duel.seq.to_string()).join(Series::folder_of(number));
        let tasks = TaskCount::new(self.arena);
        let dealing = self.dealt.dealing.of_round(number);
        let play = async {
            self.engine.play_round(entries, &dealing, &Output::open(&folder)?, &tasks).await
        };
        let is_next = || self.recorded.get() + 1 == number;
        let finished = tokio::select! {
            finished = play => finished,
            never = tasks.publish(ids::event_id("deal", duel.seq, &duel.id), is_next) => match never {},
        };
        let (result, played, receipts) = match finished {
            Ok(Finished { ending: Ending::Decided(result), played, receipts }) => {
                (*result, played, receipts)
            }
            Ok(Finished { ending: Ending::Deferred(deferral), .. }) => {
                return Ok(RoundEnd::Deferred(deferral.delay));
            }
            // A full disk says nothing about this entry, and must not use up its tries.
            Err(RoundError::Output(error @ OutputError::Write { .. })) => return Err(error.into()),
            Err(error) => return Ok(RoundEnd::Deferred(own_fault(error))),
        };
        let evidence = Sides::from_fn(|side| match &receipts[side] {
            Some(receipts) => self.evidence_files(side, &result, receipts),
            None => {
                let jobs: Result<Vec<_>, _> =
                    played[side].iter().map(|job| job.evidence_json()).collect();
                self.evidence_files(side, &result, &jobs?)
            }
        });
        let evidence = evidence
            .transpose()
            .map_err(|error| ArenaError::file("write", "the evidence")(error.into()))?;
        let mut named: Vec<_> = played
            .king
            .iter()
            .chain(&played.challenger)
            .flat_map(|job| job.files())
            .cloned()
            .collect();
        named.sort_by(|a, b| a.sha256.cmp(&b.sha256));
        named.dedup();
        Ok(RoundEnd::Decided(Box::new(DecidedRound {
            result,
            evidence,
            named,
            files: Files::inside(&folder),
        })))
    }

    /// Publishes a round's evidence, and records its scores. `duel` is as it now stands.
    pub fn record(
        &self,
        transaction: &mut Transaction,
        duel: ActiveDuel,
        round: DecidedRound,
    ) -> Result<(), ArenaError> {
        let scored = round_scores(&duel.rule, &round.result.cards);
        let dealing = self.dealt.dealing.of_round(duel.rounds.len() + 1);
        let exposed = self.engine.runner.referee().exposed_by(&dealing);
        let challenger = &self.dealt.sides.challenger;
        let mut standing = duel.standing.clone();
        standing.add(scored.clone());
        let decision = standing.decide(&duel.rule, duel.attempt, duel.max_void);
        // Nothing else can be recorded until the verdict is, so the verdict must lack nothing.
        if let Ok(ruling @ (Ruling::Crown | Ruling::Hold)) =
            decision.map(|decision| decision.verdict)
        {
            transaction.release_source(challenger, duel.crowns(ruling))?;
        }
        for side in Side::BOTH {
            let occasion = Occasion {
                seq: duel.seq,
                round: dealing.round,
                rival: Some(&self.dealt.sides[side.other()].party),
            };
            let failed = &round.result.cards[side].failed_tasks;
            self.arena.report_failures(
                &transaction.state,
                &self.dealt.sides[side].party,
                &self.entries[side].0.bundle,
                occasion,
                failed,
            )?;
        }
        let ledger = transaction.files();
        round.named.par_iter().try_for_each(|file| {
            ledger.link(Files::shelf(file), &file.sha256, &round.files.path(file))
        })?;
        let put = |files: Vec<Vec<u8>>| {
            files.iter().map(|file| ledger.put(Shelf::Evidence, file)).collect::<Result<_, _>>()
        };
        let detail = RoundDetail {
            evidence: round.evidence.map(put).transpose()?,
            parts: round.result.cards.map(|card| card.parts),
        };
        self.recorded.update(|rounds| rounds + 1);
        let RoundScores { scores, count, leads } = scored;
        transaction.record_round(
            &Action::Round { key: challenger.party.id.key.clone(), scores, count, leads, exposed },
            detail,
        )
    }

    fn evidence_files(
        &self,
        side: Side,
        result: &DuelResult,
        jobs: &[impl Serialize],
    ) -> serde_json::Result<Vec<Vec<u8>>> {
        let file = |evidence, units| {
            let deal_sha256 = Sha256::new(result.deal_sha256.clone());
            let digest = self.dealt.sides[side].party.digest.clone();
            serde_json::to_vec(&EvidenceFile { deal_sha256, digest, side, evidence, units })
                .map(|json| compress(&json))
        };
        match result.shape() {
            RoundShape::Whole => jobs.iter().map(|job| file(Some(job), Vec::new())).collect(),
            RoundShape::Units => jobs
                .chunks(UNITS_IN_A_FILE)
                .map(|units| file(None, units.iter().collect()))
                .collect(),
        }
    }
}
