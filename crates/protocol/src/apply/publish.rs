//! Filling in the record and the event that an action is published as.

use std::collections::BTreeMap;

use dethrone_ledger::Record;
use dethrone_rules::crown::{Pair, Standing};
use dethrone_rules::epoch::Settlement;
use dethrone_rules::ids::{self, Party};
use dethrone_rules::seats::Settled;
use dethrone_rules::sides::{Side, Sides};
use dethrone_rules::units::Count;
use serde::Deserialize;
use serde_json::json;

use crate::action::Action;
use crate::contract::Contract;
use crate::event::{Event, EventSide, RoundRow, Verdict};
use crate::files::{DuelOutcome, RunningFile, Standings};
use crate::state::{ActiveDuel, Entry, State, Submission, duel_seed};
use crate::time::Time;

/// What an action is published as.
#[derive(Debug)]
pub struct Applied {
    /// Its line of the index, not yet bound to its event, its history or a signature.
    pub record: Record,
    /// Its event.
    pub event: Event,
    /// The duel that it ended.
    pub closed: Option<ClosedDuel>,
}

/// A duel whose secret is out, so that anyone can deal it again.
#[derive(Debug)]
pub struct ClosedDuel {
    /// The duel as it stood.
    pub duel: ActiveDuel,
    /// Its challenger.
    pub challenger: Submission,
    /// What its rounds were dealt from.
    pub seed: String,
}

impl ClosedDuel {
    pub(super) fn new(duel: ActiveDuel, challenger: Submission, secret: &str) -> Self {
        Self { seed: duel_seed(&duel.id, &duel.entropy, secret), duel, challenger }
    }
}

impl Applied {
    /// A record and an event with each field as empty as it can be.
    pub(super) fn draft(state: &State, action: &Action, time: Time) -> Self {
        let record = Record {
            seq: state.seq,
            block: state.seq,
            kind: action.kind().into(),
            finished_at: time.to_string(),
            act: Some(json!(action)),
            ..Record::default()
        };
        let event = Event {
            act: Some(action.clone()),
            block: state.seq,
            kind: action.kind().into(),
            spec_version: state.version,
            started_at: time,
            finished_at: time,
            ..Event::default()
        };
        Self { record, event, closed: None }
    }

    pub(super) fn time(&self) -> Time {
        self.event.finished_at
    }

    pub(super) fn contract(mut self, version: u64, contract: &Contract) -> Self {
        let sha256 = contract.sha256();
        self.event.spec_version = version;
        self.event.contract_sha256 = Some(sha256.clone());
        self.named_after(&sha256)
    }

    /// Makes the entry the challenger, of its duel if it has one.
    pub(super) fn about(mut self, entry: &Entry) -> Self {
        self = self.about_party(&entry.submission);
        let Some(duel) = &entry.duel else { return self };
        self.record.king = Some(duel.king.party.clone());
        self.event = Event {
            duel_id: Some(duel.id.clone()),
            spec_version: duel.version,
            seed: Some(duel.entropy.clone()),
            king: Some(side(&duel.king)),
            started_at: duel.started_at,
            attempt: Some(duel.attempt),
            canary: Some(duel.canary),
            crown: Some(duel.rule),
            ..self.event
        };
        self.named_after(&duel.id)
    }

    pub(super) fn about_party(mut self, submission: &Submission) -> Self {
        self.record.challenger = Some(submission.party.clone());
        self.event.challenger = Some(side(submission));
        self.named_after(&submission.party.id.key)
    }

    /// The first King plays nobody, since a score means something only beside a rival's.
    pub(super) fn genesis(mut self, entrant: &Submission) -> Self {
        let duel_id = ids::duel_id(self.event.spec_version, &entrant.party.id, None);
        self.record.king = Some(entrant.party.clone());
        self.event.duel_id = Some(duel_id.clone());
        self.event.king = Some(side(entrant));
        self.event.verdict =
            Some(Verdict { void_fraction: Some(0.0), ..Verdict::because("genesis") });
        self.named_after(&duel_id)
    }

    pub(super) fn closing(mut self, closed: ClosedDuel) -> Self {
        let rows = closed.duel.rounds.iter().enumerate().map(|(run, round)| RoundRow {
            unit_id: ids::unit_id("round", run),
            task: "round".into(),
            void: round.is_void,
            event_id: ids::event_id("round", round.seq, &closed.duel.id),
            king_score: round.scores.king,
            challenger_score: round.scores.challenger,
            outcome: round.scores.outcome(),
            leads: round.leads.clone(),
        });
        self.event.units = rows.collect();
        self.event.runs_per_task = self.event.units.len();
        self.event.duel_seed = Some(closed.seed.clone());
        Self { closed: Some(closed), ..self }
    }

    pub(super) fn verdict(mut self, closed: ClosedDuel) -> Self {
        let Standing { pairs, count, .. } = &closed.duel.standing;
        let mut decision = closed.duel.decision();
        let means = Pair::mean(pairs).unwrap_or(Pair { king: 0.0, challenger: 0.0 });
        self.record.dethroned = closed.duel.crowns(decision.verdict);
        self.record.king_score = Some(means.king);
        self.record.challenger_score = Some(means.challenger);
        self.record.tally = match count {
            Some(count) => count.tally,
            None => pairs.iter().map(|pair| Some(pair.outcome())).collect(),
        };
        if let Some(bet) = &mut decision.bet {
            // JSON readers stop at 64 bits. The rule itself has used the whole numbers.
            for figure in [&mut bet.wealth, &mut bet.doubt, &mut bet.bar] {
                *figure = (*figure).min(u64::MAX.into());
            }
        }
        self.event.dethroned = self.record.dethroned;
        self.event.verdict = Some(Verdict {
            delta_points: Some(means.lead() * 100.0),
            void_fraction: Some(count.as_ref().map_or(0.0, Count::void_fraction)),
            ..Verdict::deserialize(json!(decision)).expect("a decision is an object with a reason")
        });
        self.event.scores = Sides::from_fn(|side: Side| {
            let tasks = count.iter().flat_map(|count| &count.tasks);
            let rates =
                tasks.map(|(task, sums)| (&**task, sums.rates())).chain([("average", Some(means))]);
            let own = rates.map(|(name, rates)| {
                (name.to_owned(), rates.map(|rates| Sides::from(rates)[side]))
            });
            Some(own.collect::<BTreeMap<_, _>>())
        });
        self.closing(closed)
    }

    /// A champion leaves the throne, or the line.
    pub(super) fn departure(
        mut self,
        champion: Party,
        was_king: bool,
        heir: Option<Party>,
        reason: &str,
    ) -> Self {
        let key = champion.id.key.clone();
        self.event.verdict = Some(Verdict::because(reason));
        self.succession(Some(champion), heir, was_king).named_after(&key)
    }

    /// As in a vacating, the King is the one before, and the challenger is whoever takes its place.
    pub(super) fn epoch(
        mut self,
        settlement: &Settlement,
        king: Option<Party>,
        heir: Option<&Party>,
        settled: &Settled,
    ) -> Self {
        let score = |party: &Party| {
            let mut candidates = settlement.attendance.candidates.iter();
            candidates.find(|each| party.entrant == each.hotkey).map(|each| each.score)
        };
        self.record.king_score = king.as_ref().and_then(score);
        self.record.challenger_score = heir.and_then(score);
        self.event.seed = Some(settlement.beacon.clone());
        self.event.seats = Some(settled.clone());
        let dethroned = king.as_ref().map(|king| &king.entrant) != settled.king.as_ref();
        self.succession(king, heir.cloned(), dethroned).named_after(&settlement.epoch.to_string())
    }

    pub(super) fn season(mut self, standings: Standings) -> Self {
        let number = standings.number.to_string();
        self.event.season = Some(standings);
        self.named_after(&number)
    }

    pub(super) fn named_after(mut self, subject: &str) -> Self {
        self.record.event_id = ids::event_id(&self.record.kind, self.record.block, subject);
        self.event.event_id.clone_from(&self.record.event_id);
        self
    }

    /// What `running.json` says of the duel that this has ended.
    pub(super) fn running_file(&self) -> RunningFile {
        let Self { record, event, closed: Some(closed) } = self else {
            return RunningFile::default();
        };
        let has_verdict = record.king_score.is_some();
        RunningFile {
            event_id: Some(record.event_id.clone()),
            updated_at: Some(self.time()),
            outcome: Some(DuelOutcome {
                status: if has_verdict { "published" } else { "void" }.into(),
                reason: Some(event.reason().into()),
                dethroned: has_verdict.then_some(record.dethroned),
                king_score: record.king_score,
                challenger_score: record.challenger_score,
            }),
            ..closed.duel.running_file(&closed.challenger.party, false)
        }
    }

    fn succession(mut self, king: Option<Party>, heir: Option<Party>, dethroned: bool) -> Self {
        self.event.king = king.clone().map(Into::into);
        self.event.challenger = heir.clone().map(Into::into);
        self.event.dethroned = dethroned;
        self.record = Record { king, challenger: heir, dethroned, ..self.record };
        self
    }
}

fn side(submission: &Submission) -> EventSide {
    EventSide {
        party: submission.party.clone(),
        weights_sha256: Some(submission.party.digest.clone()),
        refused: Some(None),
        bundle_sha256: Some(submission.bundle_sha256.clone()),
    }
}
