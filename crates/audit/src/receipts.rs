//! Checking each attempt at a job that was played in a room, offline and years later.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dethrone_attest::receipt::Order;
use dethrone_attest::seal::RoomKey;
use dethrone_attest::{Platform, Policy, Receipt, VerifiedReport};
use dethrone_lane::{AnyJob, Deal, RUNS_TO_BLAME_A_KEY, Referee, Side, Sides};
use dethrone_ledger::Shelf;
use serde_json::value::{RawValue, to_raw_value};

use super::Summary;
use super::findings::Place;
use super::round::RoundEvidence;

/// What the ledger says of one round's rooms.
pub(super) struct Expected {
    /// Each policy that was in force while the duel went on, newest first.
    pub policies: Vec<Policy>,
    pub sealing_key: RoomKey,
    pub seal_hashes: Sides<String>,
    pub earlier_seals: Sides<Vec<String>>,
    /// When its quotes can have been checked, in Unix seconds.
    pub period: RangeInclusive<u64>,
}

/// What all the receipts come to.
#[derive(Default)]
pub(super) struct ReceiptTotals(Mutex<Totals>);

#[derive(Default)]
struct Totals {
    platforms: BTreeMap<Platform, usize>,
    /// The runs that are on record, by boot id.
    runs: BTreeMap<String, BTreeSet<u64>>,
    /// Rounds whose jobs came from more than one boot.
    restarts: usize,
    blamed_for_outages: usize,
}

type Evidence = Box<RawValue>;

/// One side's attempts at one job.
struct Attempts {
    /// The evidence of each that finished, the one that counts included.
    finished: Vec<Evidence>,
    forfeits: bool,
}

impl Expected {
    /// Each side's attested evidence, or nothing for one whose keys are proven to have failed.
    pub fn check(
        &self,
        round: &RoundEvidence,
        referee: &dyn Referee,
        deal: &Deal<AnyJob>,
        files: Sides<Vec<&RawValue>>,
        seen: &ReceiptTotals,
    ) -> Option<Sides<Option<Vec<Evidence>>>> {
        let deal_sha256 = deal.sha256();
        let mut boots = BTreeSet::new();
        let mut sides = Sides::<Vec<Attempts>>::default();
        for side in Side::BOTH {
            if files[side].len() > deal.jobs.len() {
                round.place.report(
                    &format!("the {side}'s number of jobs"),
                    files[side].len(),
                    deal.jobs.len(),
                );
            }
            for ((job, file), hash) in
                deal.jobs.iter().zip(&files[side]).zip(&round.detail.evidence[side])
            {
                let place = round.place.file(Shelf::Evidence.name(hash));
                let order = Order {
                    deal_sha256: &deal_sha256,
                    side: side.name(),
                    bundle_sha256: &round.digests[side],
                    policy_hash: &round.policy_hash,
                    project_key: Order::to_play(&job.to_json()),
                };
                let receipts: Vec<Receipt> = place.parsed(file.get().as_bytes())?;
                let verify = |(attempt, receipt)| self.verify(&place, receipt, &order, attempt);
                let reports =
                    receipts.iter().enumerate().map(verify).collect::<Option<Vec<_>>>()?;
                boots.extend(reports.iter().map(|report| report.provenance().boot_id.clone()));
                sides[side].push(self.follow(&place, side, &reports, seen)?);
            }
        }
        seen.totals().restarts += usize::from(boots.len() > 1);
        for job in 0..deal.jobs.len() {
            let attempts = sides.as_ref().map(|jobs| jobs.get(job));
            let results = attempts.map(|job| {
                Vec::from_iter(job.iter().flat_map(|job| &job.finished).map(Box::as_ref))
            });
            let is_replayed = |job: Option<&Attempts>| {
                job.is_some_and(|job| job.finished.len() > usize::from(!job.forfeits))
            };
            if (is_replayed(attempts.king) || is_replayed(attempts.challenger))
                && !referee.was_unfair(results)
            {
                round.place.report(
                    &format!("job {}", job + 1),
                    "finished, and then played again",
                    "played again only after a slowdown",
                );
            }
        }
        Some(sides.map(|jobs| {
            (!jobs.iter().any(|job| job.forfeits))
                .then(|| jobs.into_iter().filter_map(|mut job| job.finished.pop()).collect())
        }))
    }

    fn verify<'r>(
        &self,
        place: &Place,
        receipt: &'r Receipt,
        order: &Order,
        attempt: usize,
    ) -> Option<VerifiedReport<'r>> {
        if !self.period.contains(&receipt.verified_at) {
            place.report("verified_at", receipt.verified_at, &self.period);
        }
        let tried = self.policies.iter().map(|policy| receipt.verify(policy, order, attempt));
        let report = |error: dethrone_attest::AttestError| {
            place.report(
                &format!("the receipt of attempt {}", attempt + 1),
                error.to_string(),
                "a verified report",
            )
        };
        tried
            .reduce(|first, other| first.or_else(|error| other.map_err(|_| error)))?
            .map_err(report)
            .ok()
    }

    fn follow(
        &self,
        place: &Place,
        side: Side,
        reports: &[VerifiedReport],
        seen: &ReceiptTotals,
    ) -> Option<Attempts> {
        let is_this_seal =
            |report: &VerifiedReport| report.is_about(&self.seal_hashes[side], &self.sealing_key);
        for (attempt, report) in reports.iter().enumerate() {
            let provenance = report.provenance();
            if !self.earlier_seals[side].contains(&provenance.sealed_key_sha256) {
                place.same(
                    "the hash of the seal that the room was sent",
                    &provenance.sealed_key_sha256,
                    &self.seal_hashes[side],
                );
            }
            let earlier = reports[..attempt].iter().map(VerifiedReport::provenance);
            let on_record = earlier
                .filter(|earlier| {
                    earlier.boot_id == provenance.boot_id && earlier.run_counter.is_some()
                })
                .count();
            if provenance.repeats > on_record as u64 {
                place.report(
                    "how often the room had played this job before: a re-roll",
                    provenance.repeats,
                    on_record,
                );
            }
            if report.status() == "credential_failure"
                && attempt + 1 < reports.len()
                && is_this_seal(report).is_ok()
            {
                place.report("the attempts after its keys failed", reports.len() - attempt - 1, 0);
            }
            let mut totals = seen.totals();
            *totals.platforms.entry(report.platform()).or_default() += 1;
            let runs = totals.runs.entry(provenance.boot_id.clone()).or_default();
            if let Some(counter) = provenance.run_counter.filter(|counter| !runs.insert(*counter)) {
                place.report("run_counter", counter, "that of no other run since the room booted");
            }
        }
        let outages = reports
            .iter()
            .rev()
            .take_while(|report| report.status() != "ok")
            .filter(|report| report.status() == "outage")
            .count();
        let forfeits = match reports.last().map(|last| (last.status(), is_this_seal(last))) {
            Some(("ok", _)) => false,
            Some(("credential_failure", Ok(()))) => true,
            Some(("outage", Ok(()))) if outages >= RUNS_TO_BLAME_A_KEY as usize => {
                seen.totals().blamed_for_outages += 1;
                true
            }
            last => {
                let found = last.map(|(status, about)| {
                    about.map_or_else(|error| error.to_string(), |()| status.into())
                });
                place.report(
                    "the last attempt",
                    found,
                    "a result, or a failure of this entry's own seal or keys",
                );
                return None;
            }
        };
        let finished = reports.iter().filter(|report| report.status() == "ok");
        Some(Attempts {
            finished: finished
                .filter_map(|report| to_raw_value(&report.report()["evidence"]).ok())
                .collect(),
            forfeits,
        })
    }
}

impl ReceiptTotals {
    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn summarise(&self, summary: &mut Summary) {
        let Totals { platforms, runs, restarts, blamed_for_outages } = &*self.totals();
        for (platform, count) in platforms {
            match platform {
                Platform::Approved => {
                    summary.proven.push(format!(
                        "{count} report(s) are bound to their deal, entry and \
                         policy by the quote of {}.",
                        platform.label()
                    ));
                    summary.operators_word.push(
                        "That the approved rooms run honest code. Compare the \
                         contract's compose hash with one that you built."
                            .into(),
                    );
                }
                _ => summary
                    .operators_word
                    .push(format!("{count} report(s) from {}.", platform.label())),
            }
        }
        let unrecorded = runs
            .values()
            .map(|runs| runs.last().map_or(0, |last| last.saturating_sub(runs.len() as u64)))
            .fold(0, u64::saturating_add);
        let doubts = [
            (
                unrecorded,
                "run(s) that the rooms counted and the ledger lacks, as an abandoned round leaves,",
            ),
            (*restarts as u64, "round(s) in which a room restarted or changed"),
        ];
        let doubts = doubts.into_iter().filter(|(count, _)| *count > 0);
        summary
            .operators_word
            .extend(doubts.map(|(count, what)| format!("That {count} {what} hid no re-roll.")));
        if *blamed_for_outages > 0 {
            summary.operators_word.push(format!(
                "That the rival's key worked, in {blamed_for_outages} \
                 round(s) lost to a key's repeated outages."
            ));
        }
    }
}
