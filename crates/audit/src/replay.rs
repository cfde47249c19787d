//! Auditing one of our ledgers, by applying each action again and comparing what comes out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use dethrone_attest::Policy;
use dethrone_bundle::{ArchiveLimits, Bundle};
use dethrone_lane::{Claims, Referee, Sides};
use dethrone_ledger::{Record, Shelf, Store, sha256};
use dethrone_protocol::{
    Action, Applied, ClosedDuel, Contract, Release, RoundDetail, State, Submission, Time,
};
use dethrone_rules::epoch::{PreviousEpoch, Settlement};
use dethrone_rules::ids::Sha256;
use serde::Deserialize;
use serde_json::{Value, json};

use super::entropy::EntropyAudit;
use super::findings::Place;
use super::log::Log;
use super::receipts::{Expected, ReceiptTotals};
use super::round::{RoundEvidence, check_files};
use super::{AnyReferee, Known, Referees, Replayed, Summary, derived};

/// How far the operator's clock may have been set, in seconds, while a duel went on.
const CLOCK_SLACK: u64 = 24 * 3600;

struct Replay<'a> {
    store: &'a Store,
    referees: Referees<'a>,
    /// Nothing once an act has broken the rules, since all that follows rests on it.
    state: Option<State>,
    /// The referee of the contract in force, by the hash of its materials.
    referee: Option<(Sha256, AnyReferee)>,
    /// By hash, as rounds are by `seq`. Both are checked when their duel's secret is revealed.
    deals: HashMap<Sha256, (Place<'a>, Option<Arc<dyn Referee>>)>,
    rounds: HashMap<u64, RoundEvidence<'a>>,
    counts: BTreeMap<&'static str, u64>,
    rescored: usize,
    abandoned: u64,
    /// Epochs with no record.
    skipped: u64,
    unattested: u64,
    unproven_reseals: u64,
    /// The ledger's key, which entrants' signatures must be meant for.
    key: Option<String>,
    /// How many entries their own entrants signed, and how many were committed on a chain.
    signed_entries: u64,
    committed_entries: u64,
    /// The entries whose sources are due when the season closes, each with its contest's referee.
    withheld: Vec<(Submission, Option<Arc<dyn Referee>>)>,
    never_published: usize,
    /// Each contract's rooms, by its version less one.
    policies: Vec<Option<Policy>>,
    seen: Arc<ReceiptTotals>,
    draws: EntropyAudit<'a>,
    /// What the referees of ended duels prove, and what they do not.
    proven: BTreeSet<String>,
    operators_word: BTreeSet<String>,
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
        key: log.key(),
        signed_entries: 0,
        committed_entries: 0,
        withheld: Vec::new(),
        never_published: 0,
        policies: Vec::new(),
        seen: Arc::default(),
        draws: EntropyAudit::against(known.chain.as_ref()),
        proven: BTreeSet::new(),
        operators_word: BTreeSet::new(),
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
    for RoundEvidence { place, detail, .. } in replay.rounds.values() {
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
        let previous = state.previous_epoch();
        let Some((action, Applied { record: expected, event: expected_event, closed })) =
            place.passed(state.replay(record))
        else {
            self.state = None;
            return;
        };
        if let Value::Object(line) = &mut line {
            line.retain(|name, _| !["event_sha256", "history", "signature"].contains(&&**name));
        }
        place.compare("", &line, &json!(expected));
        *self.counts.entry(action.kind()).or_default() += 1;

        if let Some(mut event) = event {
            if let Action::Round { .. } = &action {
                match RoundDetail::deserialize(event.remove("detail").unwrap_or_default()) {
                    Ok(detail) => {
                        let evidence_files = evidence_files(
                            state,
                            &self.policies,
                            &action,
                            expected_event.finished_at,
                            in_event.clone(),
                            detail,
                        );
                        self.unattested += u64::from(state.room_key().is_none());
                        self.rounds.extend(
                            evidence_files.map(|evidence_files| (state.seq, evidence_files)),
                        );
                    }
                    Err(error) => in_event.report("detail", error.to_string(), "well formed"),
                }
            }
            in_event.compare("", &Value::Object(event), &json!(expected_event));
        }
        if let Action::Deal { entropy: Some(drawn), .. }
        | Action::Epoch(Settlement { beacon: drawn, .. }) = &action
        {
            self.draws.check(place, state.source(), drawn);
        }
        if let Some(signed) = action.entrant_signature() {
            place.same(
                "the arena that the entrant signed for",
                &Some(&signed.arena),
                &self.key.as_ref(),
            );
        }
        let store = self.store;
        let source = match &action {
            Action::Genesis { .. } => state.king().cloned(),
            Action::Duel { .. } => closed.as_ref().map(|closed| closed.challenger.clone()),
            _ => None,
        };
        let mut published = Vec::new();
        if let Some(source) = source {
            let is_crowned = record.dethroned || matches!(action, Action::Genesis { .. });
            let release = source.sources.release(is_crowned);
            let source = (source, self.referee.as_ref().and_then(|(_, referee)| referee.duels()));
            match release {
                Release::Now => published.push(source),
                Release::AtClose => self.withheld.push(source),
                Release::Never => self.never_published += 1,
            }
        } else if let Action::Season { .. } = action {
            published = std::mem::take(&mut self.withheld);
        }
        // Without a referee, the contract has a finding already.
        for (source, referee) in
            published.into_iter().filter_map(|(source, referee)| Some((source, referee?)))
        {
            let place = place.clone();
            scope.spawn(move |_| check_source(store, &place, &*referee, &source));
        }
        match &action {
            Action::Contract { contract, .. } => {
                self.policies.push(contract.rooms().map(|rooms| rooms.policy.clone()));
                self.appoint(place, contract);
                for file in contract.about.files() {
                    place.fetched(
                        Shelf::Files,
                        &file.sha256,
                        store.check(Shelf::Files, &file.sha256),
                    );
                }
            }
            Action::Entry(entry) => {
                self.signed_entries += u64::from(action.entrant_signature().is_some());
                self.committed_entries +=
                    u64::from(entry.origin.as_ref().is_some_and(|origin| origin.block.is_some()));
            }
            Action::Season { revealed: Some(hash), .. } => {
                _ = place.fetched(Shelf::Materials, hash, store.check(Shelf::Materials, hash))
            }
            Action::Reseal { proof: None, .. } => self.unproven_reseals += 1,
            Action::Deal { deal_sha256, .. } => {
                self.deals.insert(deal_sha256.clone(), (place.clone(), self.duel_referee()));
            }
            Action::Epoch(settlement) => self.recount(
                scope,
                place,
                previous.unwrap_or_default(),
                settlement.clone(),
                expected_event.finished_at.seconds(),
            ),
            Action::Withdrawal { .. } => self.abandoned += u64::from(closed.is_some()),
            _ => {}
        }
        if let Some(closed) = closed {
            self.close(scope, place, closed);
        }
    }

    fn duel_referee(&self) -> Option<Arc<dyn Referee>> {
        self.referee.as_ref()?.1.duels()
    }

    fn recount(
        &mut self,
        scope: &rayon::Scope<'a>,
        place: &Place<'a>,
        previous: PreviousEpoch,
        settlement: Settlement,
        time: u64,
    ) {
        // Without a referee, the contract has a finding already.
        let Some((_, AnyReferee::Epochs(referee))) = self.referee.clone() else { return };
        self.add_claims(referee.claims());
        self.skipped += previous.last.as_ref().map_or(0, |last| settlement.epoch - last.epoch - 1);
        let store = self.store;
        let place = place.clone();
        scope.spawn(move |_| match referee.audit(store, &previous, &settlement, time) {
            Ok(differences) => differences.into_iter().for_each(|difference| place.add(difference)),
            Err(problem) => place.report("the epoch's evidence", problem.to_string(), "whole"),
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
                let referee = (self.referees)(&contract.lane, &materials).map_err(|why| {
                    place.report("the lane", why.to_string(), "one that can be checked")
                });
                let referee = referee.ok()?;
                place.same(
                    "whether the contract has seats",
                    &contract.seating().is_some(),
                    &matches!(referee, AnyReferee::Epochs(_)),
                );
                Some((hash.clone(), referee))
            });
    }

    /// Deals each round again from the revealed seed, and scores its evidence.
    fn close(
        &mut self,
        scope: &rayon::Scope<'a>,
        place: &Place<'a>,
        ClosedDuel { duel, seed, .. }: ClosedDuel,
    ) {
        let Some(first) = self.state.as_ref().map(|state| state.dealing(&duel, &seed)) else {
            return;
        };
        let played = duel.rounds.into_iter().map(|round| (round.deal_sha256.clone(), Some(round)));
        for (number, (deal_sha256, round)) in
            played.chain(duel.dealt.map(|hash| (hash, None))).enumerate()
        {
            let evidence_files = round.as_ref().and_then(|round| self.rounds.remove(&round.seq));
            let Some((in_deal, referee)) = self.deals.remove(&deal_sha256) else {
                place.report("a deal's hash", deal_sha256, "that of no other deal");
                continue;
            };
            // Without a referee, the contract has a finding already.
            let Some(referee) = referee else { continue };
            self.add_claims(referee.audit_claims());
            self.rescored += evidence_files.as_ref().map_or(0, |evidence_files| {
                let Sides { king, challenger } = &evidence_files.detail.evidence;
                evidence_files
                    .count
                    .as_ref()
                    .map_or(king.len() + challenger.len(), |count| 2 * count.units())
            });
            let store = self.store;
            let dealing = first.of_round(number + 1);
            let seen = self.seen.clone();
            scope.spawn(move |_| {
                in_deal.same("act.deal_sha256", &deal_sha256, &referee.deal_any(&dealing).sha256());
                let is_supplied = referee
                    .supply_beside(&dealing.exposed)
                    .is_none_or(|supply| supply.covers(dealing.round));
                in_deal.same("whether enough unexposed questions were left", &is_supplied, &true);
                if let Some((round, evidence_files)) = round.zip(evidence_files) {
                    evidence_files.rescore(store, &*referee, &dealing, &round, &seen);
                }
            });
        }
    }

    fn add_claims(&mut self, claims: Claims) {
        self.proven.extend(claims.proven);
        self.operators_word.extend(claims.operators_word);
    }

    fn count(&self, kind: &str) -> u64 {
        self.counts.get(kind).copied().unwrap_or(0)
    }

    fn summarise(&self, summary: &mut Summary) {
        let [entries, duels] = ["entry", "duel"].map(|kind| self.count(kind));
        let contract = self.state.as_ref().and_then(|state| state.contract.as_ref());
        let has_duels = contract.is_some_and(|contract| contract.duels().is_some());
        if has_duels {
            summary.proven.extend([
                format!("The {entries} entry record(s) were served in order, and their identifiers recompute."),
                "Each ended duel was dealt from its recorded entropy and a secret that was committed beforehand.".into(),
                format!("Every score recomputes from the evidence of {} jobs or units.", self.rescored),
                format!("The {duels} verdict(s) follow from those scores, each under its contract's rule."),
            ]);
        }
        if let seasons @ 1.. = self.count("season") {
            summary.proven.push(format!(
                "The payout of each of the {seasons} closed season(s) follows from the records."
            ));
        }
        if let private @ 1.. = self.withheld.len() + self.never_published {
            summary.operators_word.push(format!(
                "What is in {private} of the entries, whose files the contract keeps private."
            ));
        }
        if self.signed_entries > 0 {
            summary.proven.push(format!(
                "{} of the entries are signed by their entrants' own keys.",
                self.signed_entries
            ));
        }
        if let unsigned @ 1.. = entries.saturating_sub(self.signed_entries + self.committed_entries)
        {
            summary.operators_word.push(format!(
                "The authors of the entries that the operator submitted, which are {unsigned} in all."
            ));
        }
        summary.proven.push("The throne, the queue and the shares follow from the records.".into());
        self.draws.summarise(contract.map(|contract| contract.entropy), summary);
        summary.proven.extend(self.proven.iter().cloned());
        summary.operators_word.extend(self.operators_word.iter().cloned());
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
            (self.count("rebind"), "name(s) given to another key"),
            (self.count("ban"), "ban(s)"),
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
fn evidence_files<'a>(
    state: &State,
    policies: &[Option<Policy>],
    action: &Action,
    time: Time,
    place: Place<'a>,
    detail: RoundDetail,
) -> Option<RoundEvidence<'a>> {
    let Action::Round { key, count, exposed, .. } = action else { return None };
    let entry = state.entry(key)?;
    let contract = state.contract.as_ref()?;
    let sides = Sides { king: state.king()?, challenger: &entry.submission };
    let duel = entry.duel.as_ref()?;
    let rooms = state.room_key().map(|sealing_key| Expected {
        policies: policies
            .iter()
            .skip(duel.version as usize - 1)
            .rev()
            .flatten()
            .cloned()
            .collect(),
        sealing_key,
        earlier_seals: sides.map(|side| side.earlier_seals.iter().map(Sha256::to_string).collect()),
        seal_hashes: sides
            .map(|side| side.seal_sha256.as_ref().map_or_else(|| sha256(b""), Sha256::to_string)),
        period: duel.started_at.seconds().saturating_sub(CLOCK_SLACK)
            ..=time.seconds() + CLOCK_SLACK,
    });
    Some(RoundEvidence {
        place,
        detail,
        count: count.clone(),
        exposed: exposed.clone(),
        rule: duel.rule,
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
                    &referee.is_only_data(&bundle),
                );
                place.same("the entry's digest", &bundle.digest(), &source.party.digest);
                place.same(
                    "the entry's fingerprint",
                    &*referee.fingerprint_of(&bundle),
                    &source.fingerprint,
                );
            }
            Err(error) => place.report("the archive", error.to_string(), "an entry"),
        }
    }
}
