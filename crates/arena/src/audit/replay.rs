//! Auditing one of our ledgers, by doing each act again and comparing what comes out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use dethrone_attest::Policy;
use dethrone_bundle::{ArchiveLimits, Bundle};
use dethrone_duel::{Referee, Sides};
use dethrone_ledger::{Record, Shelf, Store, sha256};
use dethrone_rules::units::Count;
use serde::Deserialize;
use serde_json::{Value, json};

use super::entropy::Draws;
use super::findings::Place;
use super::log::Log;
use super::receipts::{Expected, Seen};
use super::round::{Exhibits, check_files};
use super::{Appointed, Known, Referees, Replayed, Summary, derived};
use crate::act::RoundDetail;
use crate::event::{Closed, Enacted};
use crate::session::seconds;
use crate::state::{State, Submission, round_seed};
use crate::{Act, Before, Contract, Settlement, cache};

/// How far the operator's clock may have been set, in seconds, while a duel went on.
const CLOCK_SLACK: u64 = 24 * 3600;

struct Replay<'a> {
    store: &'a Store,
    referees: Referees<'a>,
    /// Nothing once an act has broken the rules, since all that follows rests on it.
    state: Option<State>,
    /// The referee of the contract in force, by the hash of its materials.
    referee: Option<(String, Appointed)>,
    /// By hash, as rounds are by `seq`. Both are checked when their duel's secret is revealed.
    deals: HashMap<String, (Place<'a>, Option<Arc<dyn Referee>>)>,
    rounds: HashMap<u64, Exhibits<'a>>,
    counts: BTreeMap<&'static str, u64>,
    rescored: usize,
    abandoned: u64,
    /// Epochs with no record.
    skipped: u64,
    unattested: u64,
    unproven_reseals: u64,
    /// Each contract's rooms, by its version less one.
    policies: Vec<Option<Policy>>,
    seen: Arc<Seen>,
    draws: Draws<'a>,
    /// What the referees of ended duels prove, and what they do not.
    claims: (BTreeSet<String>, BTreeSet<String>),
}

pub(super) fn audit<'a>(
    log: &mut Log<'a>,
    known: &'a Known,
    referees: Referees<'a>,
    summary: &mut Summary,
) -> Replayed {
    let mut replay = Replay {
        store: log.store,
        referees,
        state: Some(State::default()),
        referee: None,
        deals: HashMap::new(),
        rounds: HashMap::new(),
        counts: BTreeMap::new(),
        rescored: 0,
        abandoned: 0,
        skipped: 0,
        unattested: 0,
        unproven_reseals: 0,
        policies: Vec::new(),
        seen: Arc::default(),
        draws: Draws::against(known.chain.as_ref()),
        claims: Default::default(),
    };
    let mut expected = derived::Expected::new(log);
    rayon::in_place_scope(|scope| {
        log.walk(|place, record| {
            match record {
                Some((record, line)) => replay.record(scope, place, &record, line),
                None => replay.state = None,
            }
            replay.state.iter().for_each(|state| expected.observe(state));
        });
    });
    for Exhibits { place, detail, .. } in replay.rounds.values() {
        for hash in detail.evidence.king.iter().chain(&detail.evidence.challenger) {
            place.fetched(Shelf::Evidence, hash, replay.store.check(Shelf::Evidence, hash));
        }
    }
    if let Some(state) = &replay.state {
        expected.check(log, state, summary);
        if let Some(spec) = &known.spec {
            log.findings.at(None, "--spec").compare(
                "contract",
                &json!(state.contract),
                spec.get("contract").unwrap_or(spec),
            );
        }
    }
    replay.summarise(summary);
    let king = replay.state.as_ref().and_then(State::ruler).cloned();
    Replayed { duels: replay.count("duel"), epochs: replay.count("epoch"), king }
}

impl<'a> Replay<'a> {
    fn record(
        &mut self,
        scope: &rayon::Scope<'a>,
        place: &Place<'a>,
        record: &Record,
        mut line: Value,
    ) {
        let name = Store::event_name(&record.event_id);
        let in_event = place.file(&name);
        let event = in_event.read(self.store.read(&name)).and_then(|bytes| {
            in_event.same("its SHA-256", &Some(sha256(&bytes)), &record.event_sha256);
            in_event.parsed::<serde_json::Map<_, _>>(&bytes)
        });
        let Some(state) = &mut self.state else { return };
        let before = state.before();
        let redone = cache::act_of(record)
            .and_then(|act| Ok((state.enact(&act, &record.finished_at)?, act)));
        let Some((Enacted { record: expected, event: expected_event, closed }, act)) =
            place.passed(redone)
        else {
            self.state = None;
            return;
        };
        if let Value::Object(line) = &mut line {
            line.retain(|name, _| !["event_sha256", "history", "signature"].contains(&&**name));
        }
        place.compare("", &line, &json!(expected));
        *self.counts.entry(act.kind()).or_default() += 1;

        if let Some(mut event) = event {
            if let Act::Round { key, count, .. } = &act {
                match RoundDetail::deserialize(event.remove("detail").unwrap_or_default()) {
                    Ok(detail) => {
                        let exhibits = exhibits(
                            state,
                            &self.policies,
                            key,
                            record,
                            in_event.clone(),
                            detail,
                            count,
                        );
                        self.unattested += u64::from(state.room_key().is_none());
                        self.rounds.extend(exhibits.map(|exhibits| (state.seq, exhibits)));
                    }
                    Err(error) => in_event.report("detail", error.to_string(), "well formed"),
                }
            }
            in_event.compare("", &Value::Object(event), &expected_event);
        }
        if let Act::Deal { entropy: Some(drawn), .. }
        | Act::Epoch(Settlement { beacon: drawn, .. }) = &act
        {
            self.draws.check(place, state.source(), drawn);
        }
        let store = self.store;
        let source = match &act {
            Act::Genesis { .. } => state.king().cloned(),
            Act::Duel { .. } => closed.as_ref().map(|closed| closed.challenger.clone()),
            _ => None,
        };
        if let Some((source, referee)) = source.zip(self.duel_referee()) {
            let place = place.clone();
            scope.spawn(move |_| check_source(store, &place, &*referee, &source));
        }
        match &act {
            Act::Contract { contract, .. } => {
                self.policies.push(contract.rooms.as_ref().map(|rooms| rooms.policy.clone()));
                self.appoint(place, contract);
            }
            Act::Season { revealed: Some(hash) } => {
                _ = place.fetched(Shelf::Materials, hash, store.check(Shelf::Materials, hash))
            }
            Act::Reseal { proof: None, .. } => self.unproven_reseals += 1,
            Act::Deal { deal_sha256, .. } => {
                self.deals.insert(deal_sha256.clone(), (place.clone(), self.duel_referee()));
            }
            Act::Epoch(settlement) => self.recount(
                scope,
                place,
                before.unwrap_or_default(),
                settlement.clone(),
                seconds(&record.finished_at),
            ),
            Act::Withdrawal { .. } => self.abandoned += u64::from(closed.is_some()),
            _ => {}
        }
        if let Some(closed) = closed {
            self.close(scope, place, closed);
        }
    }

    fn duel_referee(&self) -> Option<Arc<dyn Referee>> {
        if let Some((_, Appointed::Duels(referee))) = &self.referee {
            Some(referee.clone())
        } else {
            None
        }
    }

    fn recount(
        &mut self,
        scope: &rayon::Scope<'a>,
        place: &Place<'a>,
        before: Before,
        settlement: Settlement,
        time: u64,
    ) {
        // Without a referee, the contract has a finding already.
        let Some((_, Appointed::Epochs(referee))) = self.referee.clone() else { return };
        let (proven, unproven) = referee.claims();
        self.claims.0.extend(proven);
        self.claims.1.extend(unproven);
        self.skipped += before.last.as_ref().map_or(0, |last| settlement.epoch - last.epoch - 1);
        let (store, place) = (self.store, place.clone());
        scope.spawn(move |_| match referee.audit(store, &before, &settlement, time) {
            Ok(differences) => differences.into_iter().for_each(|difference| place.add(difference)),
            Err(problem) => place.report("the epoch's evidence", problem, "whole"),
        });
    }

    fn appoint(&mut self, place: &Place, contract: &Contract) {
        let hash = &contract.materials_sha256;
        if self.referee.as_ref().is_some_and(|(current, _)| current == hash) {
            return;
        }
        self.referee = place
            .fetched(Shelf::Materials, hash, self.store.get(Shelf::Materials, hash))
            .and_then(|materials| {
                let referee = (self.referees)(&contract.lane, &materials)
                    .map_err(|why| place.report("the lane", why, "one that can be checked"));
                let referee = referee.ok()?;
                place.same(
                    "whether the contract has seats",
                    &contract.seats.is_some(),
                    &matches!(referee, Appointed::Epochs(_)),
                );
                Some((hash.clone(), referee))
            });
    }

    /// Deals each round again from the revealed seed, and scores its evidence.
    fn close(
        &mut self,
        scope: &rayon::Scope<'a>,
        place: &Place<'a>,
        Closed { duel, seed, .. }: Closed,
    ) {
        let played = duel.rounds.into_iter().map(|round| (round.deal_sha256.clone(), Some(round)));
        for (number, (deal_sha256, round)) in
            played.chain(duel.dealt.map(|hash| (hash, None))).enumerate()
        {
            let exhibits = round.as_ref().and_then(|round| self.rounds.remove(&round.seq));
            let Some((in_deal, referee)) = self.deals.remove(&deal_sha256) else {
                place.report("a deal's hash", deal_sha256, "that of no other deal");
                continue;
            };
            // Without a referee, the contract has a finding already.
            let Some(referee) = referee else { continue };
            let (proven, unproven) = referee.claims();
            self.claims.0.extend(proven);
            self.claims.1.extend(unproven);
            self.rescored += exhibits.as_ref().map_or(0, |exhibits| {
                let Sides { king, challenger } = &exhibits.detail.evidence;
                exhibits
                    .count
                    .as_ref()
                    .map_or(king.len() + challenger.len(), |count| 2 * count.units())
            });
            let (store, seed, seen) = (self.store, round_seed(&seed, number), self.seen.clone());
            scope.spawn(move |_| {
                in_deal.same("act.deal_sha256", &deal_sha256, &referee.deal(&seed).sha256());
                if let Some((round, exhibits)) = round.zip(exhibits) {
                    exhibits.rescore(store, &*referee, &seed, &round, &seen);
                }
            });
        }
    }

    fn count(&self, kind: &str) -> u64 {
        self.counts.get(kind).copied().unwrap_or(0)
    }

    fn summarise(&self, summary: &mut Summary) {
        let [entries, duels] = ["entry", "duel"].map(|kind| self.count(kind));
        let contract = self.state.as_ref().and_then(|state| state.contract.as_ref());
        let has_duels = contract.is_some_and(|contract| contract.crown.is_some());
        if has_duels {
            summary.proven.extend([
                format!("The {entries} entry record(s) were served in order, and their identifiers recompute."),
                "Each ended duel was dealt from its recorded entropy and a secret that was committed beforehand.".into(),
                format!("Every score recomputes from the evidence of {} jobs or units.", self.rescored),
                format!("The {duels} verdict(s) follow from those scores, each under its contract's rule."),
            ]);
        }
        summary.proven.push("The throne, the queue and the shares follow from the records.".into());
        self.draws.summarise(contract.map(|contract| contract.entropy), summary);
        summary.proven.extend(self.claims.0.iter().cloned());
        summary.operators_word.extend(self.claims.1.iter().cloned());
        self.seen.summarise(summary);
        if self.unattested > 0 {
            let rounds = self.unattested;
            summary.operators_word.push(format!(
                "That the evidence of {rounds} offline round(s) is what the \
                 entries and their evaluator really gave: nothing attests it."
            ));
        }
        summary.operators_word.push(
            if has_duels {
                "Screening, when each entry arrived, and the recorded times."
            } else {
                "The recorded times."
            }
            .into(),
        );
        let decisions = [
            (self.count("deferral"), "deferral(s)"),
            (self.count("void"), "duel(s) voided by a change of King or terms, or by void units"),
            (self.unproven_reseals, "reseal(s) of an entry that named no owner"),
            (self.abandoned, "withdrawal(s) after a deal"),
            (self.count("withdrawal") - self.abandoned, "withdrawal(s) before one"),
            (self.count("vacate") + self.count("retire"), "champion(s) vacated or retired"),
            (self.skipped, "epoch(s) left unsettled"),
            (self.count("refusal"), "refusal(s) of a commitment"),
            (self.count("ship"), "approval(s) to ship"),
            (self.count("contract").saturating_sub(1), "change(s) of contract"),
        ];
        let made: Vec<_> = decisions
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        if !made.is_empty() {
            summary.operators_word.push(format!("That there was cause for {}.", made.join(", ")));
        }
        if !self.deals.is_empty() && self.state.is_some() {
            summary.notes.push(format!(
                "{} deal(s) cannot be checked until their duel ends and its secret is revealed.",
                self.deals.len()
            ));
        }
    }
}

/// What the round that `state` has just recorded must be checked against.
fn exhibits<'a>(
    state: &State,
    policies: &[Option<Policy>],
    key: &str,
    record: &Record,
    place: Place<'a>,
    detail: RoundDetail,
    count: &Option<Count>,
) -> Option<Exhibits<'a>> {
    let (entry, contract) = (state.entry(key)?, state.contract.as_ref()?);
    let (sides, duel) =
        (Sides { king: state.king()?, challenger: &entry.submission }, entry.duel.as_ref()?);
    let rooms = state.room_key().map(|sealing_key| Expected {
        policies: policies
            .iter()
            .skip(duel.version as usize - 1)
            .rev()
            .flatten()
            .cloned()
            .collect(),
        sealing_key,
        earlier_seals: sides.map(|side| side.earlier_seals.clone()),
        seal_hashes: sides.map(|side| side.seal_sha256.clone().unwrap_or_else(|| sha256(b""))),
        period: seconds(&duel.started_at).saturating_sub(CLOCK_SLACK)
            ..=seconds(&record.finished_at) + CLOCK_SLACK,
    });
    Some(Exhibits {
        place,
        detail,
        count: count.clone(),
        policy_hash: contract.policy_hash.clone(),
        digests: sides.map(|side| side.party.digest.clone()),
        rooms,
    })
}

fn check_source(store: &Store, place: &Place, referee: &dyn Referee, source: &Submission) {
    let hash = &source.bundle_sha256;
    if let Some(archive) = place.fetched(Shelf::Bundles, hash, store.get(Shelf::Bundles, hash)) {
        let place = place.file(Shelf::Bundles.name(hash));
        match Bundle::unpack(&archive, ArchiveLimits::ANY_ENTRY) {
            Ok(bundle) => {
                check_files(store, &place, bundle.attachments());
                place.same(
                    "whether the entry is only data",
                    &source.is_data,
                    &referee.is_data(&bundle),
                );
                place.same("the entry's digest", &bundle.digest(), &source.party.digest);
                place.same(
                    "the entry's fingerprint",
                    &referee.fingerprint(&bundle),
                    &source.fingerprint,
                );
            }
            Err(error) => place.report("the archive", error.to_string(), "an entry"),
        }
    }
}
