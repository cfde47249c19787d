//! One round under `margin` is the published duel.

#![allow(clippy::unwrap_used)]

use dethrone_lane::{Dealing, Referee, Side, Sides, Submitted, round_scores};
use dethrone_rules::crown::{Rule, Ruling, Standing};
use dethrone_rules::units::{self, Crown, UnitResult};
use dethrone_units::Suite;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

const RUNS: usize = 8;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 200, ..Default::default() })]

    #[test]
    fn rates_voids_and_the_verdict_are_the_published_ones(
        outcomes in prop::collection::vec(prop::option::weighted(0.85, (prop::bool::weighted(0.4), prop::bool::weighted(0.6))), 3 * RUNS),
        alpha in prop::option::of(Just(0.05)),
    ) {
        let suite = json!({"tasks": ["a", "b", "c"], "evaluator": {"command": ["true"], "prepare": true}});
        let (contest, _) = serde_json::from_value::<Suite>(suite).unwrap().open("/".as_ref(), RUNS, None).unwrap();
        let deal = contest.deal_any(&Dealing::alone("seed"));
        let jobs = Vec::from_iter(deal.jobs.iter().map(|job| job.to_json()));
        let policy_hash = contest.terms().policy_hash;
        let attempt = |side: Side, job: &Value, outcome: Option<(bool, bool)>| {
            let candidates = job["scene_seeds"].as_array().unwrap();
            let skipped = Vec::from_iter(candidates.iter().filter(|_| outcome.is_none()).map(|seed| json!({"seed": seed})));
            let play = outcome.map(|(king, challenger)| json!({"score": f64::from(Sides { king, challenger }[side]), "reason": "", "media": []}));
            let scene = json!({"scene_seed": outcome.map(|_| &candidates[0]), "skipped": skipped, "files": []});
            to_raw_value(&json!({"policy_hash": policy_hash, "unit_id": job["unit_id"], "task": job["task"], "scene": scene, "play": play})).unwrap()
        };
        let evidence = Sides::from_fn(|side| Vec::from_iter(jobs.iter().zip(&outcomes).map(|(job, outcome)| attempt(side, job, *outcome))));
        let submitted = evidence.as_ref().map(|files| Submitted::Unattested(files.iter().map(Box::as_ref).collect()));
        let (cards, mut standing) = (contest.audit(&Dealing::alone("seed"), &policy_hash, submitted).unwrap().scores, Standing::default());
        standing.add(round_scores(&Rule::Higher { units: 1 }, &cards));
        let ours = standing.decide(&Rule::Margin { units: 1, margin: 0.03, alpha }, 1, Some(0.2)).unwrap();

        let row = |(job, outcome): (&Value, &Option<(bool, bool)>)| {
            let (king_success, challenger_success) = outcome.unzip();
            UnitResult { task: job["task"].as_str().unwrap().into(), void: outcome.is_none(), king_success, challenger_success }
        };
        let rows = Vec::from_iter(jobs.iter().zip(&outcomes).map(row));
        let theirs = units::rule(&contest.tasks, Crown { margin: 3.0, max_void: 0.2, alpha }, &rows);
        prop_assert_eq!((ours.verdict != Ruling::Void, ours.verdict == Ruling::Crown), (theirs.stands, theirs.dethroned));
        if let Some(scores) = theirs.scores {
            prop_assert_eq!((json!(ours.reason), json!(ours.p_value)), (theirs.verdict["reason"].clone(), theirs.verdict["p_value"].clone()));
            prop_assert_eq!(json!(cards.king.score), scores["king"]["average"].clone());
            prop_assert_eq!(Some(dethrone_lane::count_units(&cards).unwrap().tally), theirs.tally);
        }
    }
}
