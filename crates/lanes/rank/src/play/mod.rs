//! Playing one side's round. An entry sees one query and its pool at a time, and nothing else.

mod strategy;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use dethrone_lane::{Fault, Progress, Side};
use futures_util::stream::{self, StreamExt, TryStreamExt};
pub use strategy::{CallFailure, Sandboxed};

use crate::contest::Batch;
use crate::evidence::{Case, Log, Query, Results, Row, Told};
use crate::ir::{Collection, Measures, Question};
use crate::kit::Kit;
use crate::memory::{self, Clock, Gate, Memory, Store, Wording, World};
use crate::order::{self, Candidate, LIMIT, POOL};

const MOST_CALLS_AT_ONCE: usize = 8;
const SHOWN_CHARACTERS: usize = 120;

pub struct Player {
    pub(crate) side: Side,
    pub(crate) kit: Kit,
    pub(crate) strategy: Option<Sandboxed>,
}

impl Player {
    pub(crate) async fn play_collection(
        &self,
        collection: &Collection,
        batch: &Batch,
        progress: &dyn Progress,
    ) -> Result<(Results, Log), Fault> {
        let play = async |question: &Question| {
            let pool = collection.candidates(question);
            let (order, mut told) = self.order(&question.text, &pool, progress).await?;
            let top = &order[..LIMIT.min(order.len())];
            let measures = question.measure(&order);
            let row = |&at: &usize| {
                let grade = question.judged.get(&pool[at].id).copied();
                let label = format!(
                    "{}, {}, from place {}",
                    pool[at].id,
                    grade.map_or("unjudged".into(), |grade| format!("grade {grade}")),
                    at + 1
                );
                Row {
                    label,
                    text: pool[at].summary.chars().take(SHOWN_CHARACTERS).collect(),
                    helps: grade.filter(|grade| *grade > 0).map(|_| true),
                }
            };
            let is_relevant = |id: &String| question.judged.get(id).is_some_and(|grade| *grade > 0);
            let [all, pooled] = [
                question.judged.keys().filter(|id| is_relevant(id)).count(),
                pool.iter().filter(|each| is_relevant(&each.id)).count(),
            ];
            (told.name, told.rows) = (Some(question.id.clone()), top.iter().map(row).collect());
            told.wanted =
                format!("{all} document(s) are relevant, and {pooled} of them are in the pool");
            let query = Query {
                score: measures.0[Measures::SCORE],
                masked: collection.judgments.mask(&batch.shuffle, self.side, question, top),
            };
            Ok::<_, Fault>((query, (told, measures)))
        };
        let played = stream::iter(collection.judgments.shuffled(&batch.shuffle))
            .map(play)
            .buffered(calls_at_once());
        let (queries, (told, measures)): (Vec<_>, (Vec<_>, Vec<_>)) = played.try_collect().await?;
        let metrics = Measures::mean(&Vec::from_iter(&measures))
            .0
            .into_iter()
            .map(|(name, mean)| (name.into(), mean));
        Ok((Results::Queries(queries), Log { metrics: metrics.collect(), ..log(told) }))
    }

    pub(crate) async fn play_memory(
        &self,
        wording: Wording,
        batch: &Batch,
        progress: &dyn Progress,
    ) -> Result<(Results, Log), Fault> {
        let play = async |&seed: &u64| {
            let world = World::generate(seed, wording);
            let clock = Clock::default();
            let mut store = Store::new(Gate::Receipts, self.kit.first_stage, clock.clone());
            world.tell(&mut store, &clock);
            let mut cases = BTreeMap::new();
            let mut all_told = Vec::new();
            for case in &world.cases {
                let mut hits = Vec::new();
                let mut order = Vec::new();
                let mut told = Told { question: case.question.clone(), ..Told::default() };
                if case.category.asks() {
                    hits = store
                        .search_memories(&case.question, POOL)
                        .map_err(Fault::infrastructure)?;
                    (order, told) = self
                        .order(&case.question, &memory::candidates(&case.question, &hits), progress)
                        .await?;
                }
                order.truncate(LIMIT);
                let row = |&at: &usize| Row {
                    label: format!("from place {}", at + 1),
                    text: hits[at].text.clone(),
                    helps: case.helps(&hits[at].text),
                };
                all_told.push(Told {
                    wanted: case.wanted(),
                    rows: order.iter().map(row).collect(),
                    ..told
                });
                let pack: Vec<_> = order.iter().map(|&at| hits[at].id.clone()).collect();
                cases.insert(
                    case.category,
                    Case {
                        score: memory::grade(case, &pack, &store).map_err(Fault::infrastructure)?,
                        pack,
                    },
                );
            }
            Ok::<_, Fault>((cases, all_told))
        };
        let (seeds, told): (Vec<_>, Vec<_>) =
            stream::iter(&batch.seeds).map(play).buffered(calls_at_once()).try_collect().await?;
        Ok((Results::Seeds(seeds), log(told.into_iter().flatten().collect())))
    }

    /// Every position in the pool, in the entry's order.
    pub(crate) async fn order(
        &self,
        query: &str,
        pool: &[Candidate],
        progress: &dyn Progress,
    ) -> Result<(Vec<usize>, Told), Fault> {
        let (returned, prints) = match &self.strategy {
            Some(strategy) if order::can_be_ordered(pool) => {
                strategy.call(query, pool, LIMIT).await?
            }
            _ => (Ok(self.kit.rerank(query, pool)), String::new()),
        };
        progress.finish_task();
        let ids = returned.as_deref().unwrap_or_default();
        let is_lost =
            !ids.iter().take(pool.len()).any(|id| pool.iter().any(|candidate| candidate.id == *id));
        let stray = ids.first().filter(|_| is_lost).map(|id| id.chars().take(80).collect());
        let order = order::bounded(pool, ids);
        Ok((
            order,
            Told {
                question: query.into(),
                error: returned.err(),
                stray,
                prints,
                ..Told::default()
            },
        ))
    }
}

fn log(told: Vec<Told>) -> Log {
    Log {
        first_error: told.iter().find_map(|told| told.error.clone()),
        told,
        metrics: BTreeMap::new(),
    }
}

/// Each side has half of the processors.
fn calls_at_once() -> usize {
    (std::thread::available_parallelism().map_or(1, NonZeroUsize::get) / 2)
        .clamp(1, MOST_CALLS_AT_ONCE)
}
