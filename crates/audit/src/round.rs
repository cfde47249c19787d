//! Scoring one round again from its evidence.

use std::collections::BTreeMap;

use dethrone_bundle::Attachment;
use dethrone_lane::{Audited, Dealing, Files, Referee, Side, Sides, Submitted, round_scores};
use dethrone_ledger::{Shelf, Store};
use dethrone_protocol::{EvidenceFile, PlayedRound, RoundDetail};
use dethrone_rules::crown::{RoundScores, Rule};
use dethrone_rules::units::Count;
use serde_json::json;
use serde_json::value::RawValue;

use super::findings::Place;
use super::receipts::{Expected, ReceiptTotals};

pub(super) struct RoundEvidence<'a> {
    pub place: Place<'a>,
    pub detail: RoundDetail,
    pub count: Option<Count>,
    /// The questions that its record says it exposes.
    pub exposed: Vec<String>,
    /// The rule that its duel was dealt under.
    pub rule: Rule,
    pub policy_hash: String,
    pub digests: Sides<String>,
    /// What its receipts must show, if it was played in rooms.
    pub rooms: Option<Expected>,
}

impl RoundEvidence<'_> {
    pub fn rescore(
        &self,
        store: &Store,
        referee: &dyn Referee,
        dealing: &Dealing,
        round: &PlayedRound,
        seen: &ReceiptTotals,
    ) -> Option<()> {
        let Self { place, detail, count, exposed, rule, policy_hash, digests, rooms } = self;
        let fetch = |hash: &String| place.fetched(Shelf::Evidence, hash, store.evidence(hash));
        let files = detail
            .evidence
            .as_ref()
            .map(|hashes| hashes.iter().map(fetch).collect::<Option<Vec<_>>>());
        let files = Sides { king: files.king?, challenger: files.challenger? };
        let open = |side: Side| {
            let open = |(bytes, hash): (_, &String)| {
                let place = place.file(Shelf::Evidence.name(hash));
                let exhibit: EvidenceFile<&RawValue> = place.parsed(Vec::as_slice(bytes))?;
                place.same("deal_sha256", &exhibit.deal_sha256, &round.deal_sha256);
                place.same("digest", &exhibit.digest, &digests[side]);
                place.same("side", &exhibit.side, &side);
                Some(exhibit.evidence.into_iter().chain(exhibit.units))
            };
            let opened = files[side]
                .iter()
                .zip(&detail.evidence[side])
                .map(open)
                .collect::<Option<Vec<_>>>()?;
            Some(Vec::from_iter(opened.into_iter().flatten()))
        };
        let evidence = Sides { king: open(Side::King)?, challenger: open(Side::Challenger)? };
        let attested;
        let submitted = match rooms {
            None => evidence.map(Submitted::Unattested),
            Some(expected) => {
                attested =
                    expected.check(self, referee, &referee.deal_any(dealing), evidence, seen)?;
                attested.as_ref().map(|jobs| {
                    jobs.as_ref().map_or(Submitted::Forfeited, |jobs| {
                        Submitted::Attested(jobs.iter().map(Box::as_ref).collect())
                    })
                })
            }
        };
        let Audited { scores: cards, files } =
            place.passed(referee.audit(dealing, policy_hash, submitted))?;
        check_files(store, place, files);
        let RoundScores { scores, count: recounted, leads } = round_scores(rule, &cards);
        place.compare("act.scores", &json!(round.scores), &json!(scores));
        // The tolerance must not be enough to turn a tie into a win.
        place.same("who is ahead", &round.scores.outcome(), &scores.outcome());
        place.compare("act.count", &json!(count), &json!(recounted));
        place.compare("act.leads", &json!(round.leads), &json!(leads));
        place.compare("act.exposed", &json!(exposed), &json!(referee.exposed_by(dealing)));
        place.compare("detail.parts", &json!(detail.parts), &json!(cards.map(|card| card.parts)));
        Some(())
    }
}

pub(super) fn check_files(store: &Store, place: &Place, files: Vec<Attachment>) {
    let each_once: BTreeMap<_, _> =
        files.iter().map(|file| (Files::shelf(file).name(&file.sha256), file)).collect();
    for file in each_once.into_values() {
        let shelf = Files::shelf(file);
        let hash = &file.sha256;
        place.fetched(shelf, hash, store.check(shelf, hash));
    }
}
