//! Dealing and scoring again, from what an arena published.

use std::collections::{BTreeMap, HashSet};

use dethrone_bundle::Bundle;
use dethrone_duel::{Card, Deal, Referee, Side, Sides, Submitted};
use dethrone_rules::compare::{Difference, differences, same};
use serde_json::{Value, json};

use crate::contest::Batch;
use crate::evidence::{Case, Log, Query, Ranked, Results};
use crate::ir::{Judgments, Measures};
use crate::memory::{self, CATEGORIES, Category, Clock, FirstStage, Gate, Store, Wording, World};
use crate::{Benchmark, Contest, LIMIT, entry, score, screen};

type Checked = Result<(), Box<Difference>>;

pub struct RankReferee {
    pub contest: Contest,
    /// A collection's, once a season has revealed them.
    pub judgments: Option<Judgments>,
}

impl Referee for RankReferee {
    fn deal(&self, seed: &str) -> Deal<Value> {
        self.contest.deal(seed).as_json()
    }

    fn fingerprint(&self, entry: &Bundle) -> String {
        entry::fingerprint(entry)
    }

    fn is_data(&self, entry: &Bundle) -> bool {
        entry::is_kit(entry) && screen::kit_faults(entry, None).is_empty()
    }

    fn score(
        &self,
        seed: &str,
        policy_hash: &str,
        evidence: Sides<Submitted>,
    ) -> Result<Sides<Card>, Box<Difference>> {
        same("the contract's policy_hash", policy_hash, &self.contest.policy_hash())?;
        let batch = &self.contest.deal(seed).jobs[0];
        let card = |side: Side| {
            let malformed =
                |problem: String| Difference::new(side.name(), problem, "one job's rankings");
            let Submitted::Unattested(jobs) = &evidence[side] else {
                return Err(malformed("from rooms".into()));
            };
            let [job] = &jobs[..] else { return Err(malformed(format!("{} jobs", jobs.len()))) };
            let ranked: Ranked =
                serde_json::from_str(job.get()).map_err(|error| malformed(error.to_string()))?;
            same(&format!("{side}.policy_hash"), &*ranked.policy_hash, policy_hash)?;
            same(
                &format!("{side}.bench_version"),
                &ranked.bench_version,
                &self.contest.bench_version,
            )?;
            match (&self.contest.benchmark, &ranked.results) {
                (Benchmark::Memory { wording, .. }, Results::Seeds(seeds)) => {
                    regrade(side, batch, *wording, seeds)?
                }
                (Benchmark::Collection { .. }, Results::Queries(queries)) => {
                    self.remeasure(side, batch, queries)?
                }
                _ => return Err(malformed("those of another benchmark".into())),
            }
            Ok(score::card(&ranked, &Log::default()))
        };
        Sides::from_fn(card).transpose()
    }

    fn claims(&self) -> (Vec<String>, Vec<String>) {
        match (self.contest.judgments_sha256(), &self.judgments) {
            (None, _) => (
                vec![
                    "Each pack is of claims that its seed generates, and is graded as recorded."
                        .into(),
                ],
                Vec::new(),
            ),
            (Some(hash), Some(_)) => (
                vec![format!("Each ranking scores as recorded on the revealed judgments {hash}.")],
                Vec::new(),
            ),
            (Some(hash), None) => (
                Vec::new(),
                vec![format!(
                    "Each query's score on the judgments {hash}, which are not revealed yet."
                )],
            ),
        }
    }
}

impl RankReferee {
    fn remeasure(&self, side: Side, batch: &Batch, queries: &[Query]) -> Checked {
        same(&format!("the {side}'s number of queries"), &queries.len(), &self.contest.units())?;
        if let Some(query) = queries.iter().find(|query| !(0.0..=1.0).contains(&query.score)) {
            return Err(Difference::new(
                format!("a score of the {side}"),
                query.score,
                "from 0 to 1",
            ));
        }
        let Some(judgments) = &self.judgments else { return Ok(()) };
        same("the number of revealed queries", &judgments.queries.len(), &queries.len())?;
        for (question, query) in judgments.shuffled(&batch.shuffle).into_iter().zip(queries) {
            let (place, top) = (
                format!("{side}.{}", question.id),
                judgments.mask(&batch.shuffle, side, question, &query.masked),
            );
            let distinct =
                HashSet::<_>::from_iter(top.iter().filter(|at| **at < question.pool.len())).len();
            if [distinct, top.len()] != [LIMIT.min(question.pool.len()); 2] {
                return Err(Difference::new(
                    place,
                    top,
                    "distinct places in the pool, up to the cut",
                ));
            }
            agree(&place, query.score, question.measure(&top).0[Measures::SCORE])?;
        }
        Ok(())
    }
}

fn regrade(
    side: Side,
    batch: &Batch,
    wording: Wording,
    seeds: &[BTreeMap<Category, Case>],
) -> Checked {
    same(&format!("the {side}'s number of seeds"), &seeds.len(), &batch.seeds.len())?;
    for (seed, recorded) in batch.seeds.iter().zip(seeds) {
        same(
            &format!("{side}.{seed}"),
            &Vec::from_iter(recorded.keys().copied()),
            &CATEGORIES.into(),
        )?;
        let (world, clock) = (World::generate(*seed, wording), Clock::default());
        let mut store = Store::new(Gate::Receipts, FirstStage::default(), clock.clone());
        world.tell(&mut store, &clock);
        for (case, Case { score, pack }) in world.cases.iter().zip(recorded.values()) {
            let place = format!("{side}.{seed}.{}", case.category.name());
            let graded = memory::grade(case, pack, &store);
            agree(
                &place,
                *score,
                graded.map_err(|error| {
                    Difference::new(&place, error.to_string(), "a pack of its claims")
                })?,
            )?;
        }
    }
    Ok(())
}

/// A logarithm's last digit can differ between machines.
fn agree(place: &str, recorded: f64, recomputed: f64) -> Checked {
    differences(place, &json!(recorded), &json!(recomputed))
        .pop()
        .map_or(Ok(()), |difference| Err(difference.into()))
}
