//! The record and the event that an act is published as.
//!
//! Audits of old ledgers recompute these, so their content may change only with the format number.

use std::collections::BTreeMap;

use dethrone_duel::{Side, Sides};
use dethrone_ledger::{Party, Record};
use dethrone_rules::crown::{Pair, Ruling, Standing};
use dethrone_rules::ids;
use dethrone_rules::seats::Settled;
use dethrone_rules::units::Count;
use serde_json::{Value, json};

use crate::state::{Duel, Entry, State, Submission, duel_seed};
use crate::{Act, Contract, Settlement, Standings};

#[derive(Debug)]
pub(crate) struct Enacted {
    /// Not yet bound to its event, its history or a signature.
    pub record: Record,
    pub event: Value,
    /// The duel that it ended.
    pub closed: Option<Closed>,
}

/// A duel whose secret is out, so that anyone can deal it again.
#[derive(Debug)]
pub(crate) struct Closed {
    pub duel: Duel,
    pub challenger: Submission,
    pub seed: String,
}

impl Closed {
    pub fn new(duel: Duel, challenger: Submission, secret: &str) -> Self {
        Self { seed: duel_seed(&duel.id, &duel.entropy, secret), duel, challenger }
    }
}

impl Enacted {
    /// With every published field, each as empty as it can be.
    pub fn draft(state: &State, act: &Act, time: &str) -> Self {
        let record = Record {
            seq: state.seq,
            block: state.seq,
            kind: act.kind().into(),
            finished_at: time.into(),
            act: Some(json!(act)),
            ..Record::default()
        };
        let event = json!({
            "act": act, "block": state.seq, "kind": act.kind(), "spec_version": state.version,
            "started_at": time, "finished_at": time, "dethroned": false,
            "duel_id": null, "seed": null, "king": null, "challenger": null,
            "scores": {"king": null, "challenger": null}, "verdict": null,
            "runs_per_task": 0, "units": [], "benchmark": {}, "notes": [],
        });
        Self { record, event, closed: None }
    }

    pub fn contract(mut self, version: u64, contract: &Contract) -> Self {
        let sha256 = contract.sha256();
        self.extend(json!({"spec_version": version, "contract_sha256": sha256}));
        self.named_after(&sha256)
    }

    /// The entry is the challenger, of a duel if it has one.
    pub fn about(mut self, entry: &Entry) -> Self {
        self = self.about_party(&entry.submission);
        let Some(duel) = &entry.duel else { return self };
        self.record.king = Some(duel.king.party.clone());
        self.extend(json!({
            "duel_id": duel.id, "spec_version": duel.version, "seed": duel.entropy, "king": side(&duel.king),
            "started_at": duel.started_at, "try": duel.attempt, "canary": duel.canary, "crown": duel.rule,
        }));
        self.named_after(&duel.id)
    }

    pub fn about_party(mut self, submission: &Submission) -> Self {
        self.record.challenger = Some(submission.party.clone());
        self.event["challenger"] = side(submission);
        self.named_after(&submission.party.id.key)
    }

    /// The first King plays nobody, since a score means something only beside a rival's.
    pub fn genesis(mut self, entrant: &Submission) -> Self {
        let version = self.event["spec_version"].as_u64().unwrap_or_default();
        let duel_id = ids::duel_id(version, &entrant.party.id, None);
        self.record.king = Some(entrant.party.clone());
        self.extend(json!({"duel_id": duel_id, "king": side(entrant), "verdict": {"reason": "genesis", "void_fraction": 0.0}}));
        self.named_after(&duel_id)
    }

    pub fn closing(mut self, closed: Closed) -> Self {
        let units = closed.duel.rounds.iter().enumerate().map(|(run, round)| {
            json!({
                "unit_id": ids::unit_id("round", run), "task": "round", "void": round.is_void,
                "event_id": ids::event_id("round", round.seq, &closed.duel.id),
                "king_score": round.scores.king, "challenger_score": round.scores.challenger,
                "outcome": round.scores.outcome(),
            })
        });
        self.extend(json!({"duel_seed": closed.seed, "runs_per_task": units.len(), "units": Vec::from_iter(units)}));
        Self { closed: Some(closed), ..self }
    }

    pub fn verdict(mut self, closed: Closed) -> Self {
        let (Standing { pairs, count, .. }, mut decision) =
            (&closed.duel.standing, closed.duel.decision());
        let means = Pair::mean(pairs).unwrap_or(Pair { king: 0.0, challenger: 0.0 });
        let record = &mut self.record;
        record.dethroned = decision.verdict == Ruling::Crown && !closed.duel.canary;
        (record.king_score, record.challenger_score) = (Some(means.king), Some(means.challenger));
        record.tally = match count {
            Some(count) => count.tally,
            None => pairs.iter().map(|pair| Some(pair.outcome())).collect(),
        };
        if let Some(bet) = &mut decision.bet {
            // JSON readers stop at 64 bits. The rule itself has used the whole numbers.
            for figure in [&mut bet.wealth, &mut bet.doubt, &mut bet.bar] {
                *figure = (*figure).min(u64::MAX.into());
            }
        }
        let mut verdict = json!(decision);
        (verdict["delta_points"], verdict["void_fraction"]) = (
            (means.lead() * 100.0).into(),
            count.as_ref().map_or(0.0, Count::void_fraction).into(),
        );
        let scores = Sides::from_fn(|side: Side| {
            let tasks = count.iter().flat_map(|count| &count.tasks);
            let rates =
                tasks.map(|(task, sums)| (&**task, sums.rates())).chain([("average", Some(means))]);
            BTreeMap::from_iter(
                rates.map(|(name, rates)| (name, rates.map(|rates| Sides::from(rates)[side]))),
            )
        });
        self.extend(
            json!({"dethroned": self.record.dethroned, "verdict": verdict, "scores": scores}),
        );
        self.closing(closed)
    }

    /// A champion leaves the throne, or the line.
    pub fn departure(
        mut self,
        champion: Party,
        was_king: bool,
        heir: Option<Party>,
        reason: &str,
    ) -> Self {
        self.extend(json!({"king": champion, "challenger": heir, "dethroned": was_king, "verdict": {"reason": reason}}));
        let key = champion.id.key.clone();
        (self.record.king, self.record.challenger, self.record.dethroned) =
            (Some(champion), heir, was_king);
        self.named_after(&key)
    }

    /// As in a vacating, the King is the one before, and the challenger is whoever takes its place.
    pub fn epoch(
        mut self,
        settlement: &Settlement,
        king: Option<Party>,
        heir: Option<&Party>,
        settled: &Settled,
    ) -> Self {
        let score = |party: Option<&Party>| {
            let mut candidates = settlement.attendance.candidates.iter();
            candidates
                .find(|each| party.is_some_and(|party| party.entrant == each.hotkey))
                .map(|each| each.score)
        };
        let record = &mut self.record;
        (record.king_score, record.challenger_score) = (score(king.as_ref()), score(heir));
        record.dethroned = king.as_ref().map(|king| &king.entrant) != settled.king.as_ref();
        (record.king, record.challenger) = (king.clone(), heir.cloned());
        self.extend(json!({
            "king": king, "challenger": heir, "dethroned": self.record.dethroned,
            "seed": settlement.beacon, "seats": settled,
        }));
        self.named_after(&settlement.epoch.to_string())
    }

    pub fn season(mut self, standings: &Standings) -> Self {
        self.event["season"] = json!(standings);
        self.named_after(&standings.number.to_string())
    }

    pub fn named_after(mut self, subject: &str) -> Self {
        self.record.event_id = ids::event_id(&self.record.kind, self.record.block, subject);
        self.event["event_id"] = json!(self.record.event_id);
        self
    }

    fn extend(&mut self, more: Value) {
        if let (Value::Object(event), Value::Object(more)) = (&mut self.event, more) {
            event.extend(more);
        }
    }
}

fn side(submission: &Submission) -> Value {
    let mut side = json!(submission.party);
    side["weights_sha256"] = json!(submission.party.digest);
    side["refused"] = Value::Null;
    side["bundle_sha256"] = json!(submission.bundle_sha256);
    side
}
