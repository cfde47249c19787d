//! The rank lane's rules: dealing a round, scoring it, and checking its published rankings.

use std::collections::{BTreeMap, HashMap, HashSet};

use dethrone_bundle::Bundle;
use dethrone_lane::{
    Claims, Deal, Game, PlayedBy, PublishedRound, Side, SideScore, Sides, TaskExplanation,
};
use dethrone_rules::compare::{Difference, differences, same};
use serde_json::{Map, Value, json};

use crate::contest::Batch;
use crate::evidence::{Case, Log, Query, Ranked, Results};
use crate::ir::{Judgments, Measures};
use crate::memory::{self, CATEGORIES, Category, Clock, FirstStage, Gate, Store, Wording, World};
use crate::{Benchmark, Contest, LIMIT, entry, explanation, score, screen};

type Checked = Result<(), Box<Difference>>;

/// The rank lane's rules for one contest. It deals, scores and audits rounds, and runs no entry.
pub struct RankGame {
    /// The contest whose rounds it judges.
    pub contest: Contest,
    /// A collection's judgments, once a season has revealed them.
    ///
    /// Without them, an audit cannot recompute a query's score.
    pub judgments: Option<Judgments>,
}

impl Game for RankGame {
    type Job = Batch;
    type Evidence = Ranked;
    type Log = Log;

    const NAME: &'static str = "rank";

    fn deal(&self, seed: &str) -> Deal<Batch> {
        self.contest.deal(seed)
    }

    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
        let scores = played
            .map(|jobs| jobs.first().map_or(Vec::new(), |job| score::task_scores(&job.evidence)));
        Sides::from_fn(|side| {
            played[side]
                .first()
                .map(|job| score::side_score(&job.evidence, &job.log, &scores[side.other()]))
                .unwrap_or_default()
        })
    }

    fn explain(played: &PlayedBy<Self>) -> Vec<TaskExplanation> {
        explanation::explain_tasks(&played.evidence, &played.log)
    }

    fn blank_details(&self) -> Map<String, Value> {
        score::details(self.contest.bench_version, 0, &Log::default())
    }

    fn fingerprint(&self, entry: &Bundle) -> String {
        entry::fingerprint(entry)
    }

    fn is_data(&self, entry: &Bundle) -> bool {
        entry::is_kit(entry) && screen::kit_faults(entry, None).is_empty()
    }

    fn check(&self, round: PublishedRound<Self>) -> Checked {
        same("the contract's policy_hash", round.policy_hash, &self.contest.policy_hash())?;
        same("whether it was played in rooms", &round.is_attested, &false)?;
        let mut worlds = HashMap::new();
        for side in Side::BOTH {
            for (batch, ranked) in round.jobs.iter().zip(&round.evidence[side]) {
                same(
                    &format!("{side}.bench_version"),
                    &ranked.bench_version,
                    &self.contest.bench_version,
                )?;
                match (&self.contest.benchmark, &ranked.results) {
                    (Benchmark::Memory { wording, .. }, Results::Seeds(seeds)) => {
                        regrade(side, batch, *wording, seeds, &mut worlds)?
                    }
                    (Benchmark::Collection { .. }, Results::Queries(queries)) => {
                        self.remeasure(side, batch, queries)?
                    }
                    _ => {
                        return Err(Difference::new(
                            side.name(),
                            "those of another benchmark",
                            "one job's rankings",
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    fn claims(&self) -> Claims {
        let mut claims = Claims::default();
        match (self.contest.judgments_sha256(), &self.judgments) {
            (None, _) => claims.proven.push(
                "Each pack is of claims that its seed generates, and is graded as recorded.".into(),
            ),
            (Some(hash), Some(_)) => claims
                .proven
                .push(format!("Each ranking scores as recorded on the revealed judgments {hash}.")),
            (Some(hash), None) => claims.operators_word.push(format!(
                "Each query's score on the judgments {hash}, which are not revealed yet."
            )),
        }
        claims
    }
}

impl RankGame {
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
            let place = format!("{side}.{}", question.id);
            let top = judgments.mask(&batch.shuffle, side, question, &query.masked);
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

/// `worlds` keeps each seed's world and memory, which both sides share.
fn regrade(
    side: Side,
    batch: &Batch,
    wording: Wording,
    seeds: &[BTreeMap<Category, Case>],
    worlds: &mut HashMap<u64, (World, Store)>,
) -> Checked {
    same(&format!("the {side}'s number of seeds"), &seeds.len(), &batch.seeds.len())?;
    for (seed, recorded) in batch.seeds.iter().zip(seeds) {
        same(
            &format!("{side}.{seed}"),
            &Vec::from_iter(recorded.keys().copied()),
            &CATEGORIES.into(),
        )?;
        let (world, store) = worlds.entry(*seed).or_insert_with(|| {
            let world = World::generate(*seed, wording);
            let clock = Clock::default();
            let mut store = Store::new(Gate::Receipts, FirstStage::default(), clock.clone());
            world.tell(&mut store, &clock);
            (world, store)
        });
        for (case, Case { score, pack }) in world.cases.iter().zip(recorded.values()) {
            let place = format!("{side}.{seed}.{}", case.category.name());
            let graded = memory::grade(case, pack, store);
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
