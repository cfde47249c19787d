//! trec_eval's measures, under its names.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::{Qrels, Run};

/// Measures of ranking quality, each under its name, such as `ndcg_cut_10` or `map`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Measures(pub BTreeMap<&'static str, f64>);

/// A run's measures, for each query and on average.
///
/// It covers every judged query, as `trec_eval -c` does, so leaving out a hard one never helps.
#[derive(Debug, Serialize)]
pub struct Evaluation<'a> {
    /// The mean of each measure over all judged queries.
    pub mean: Measures,
    /// Each judged query's measures, by its id.
    pub per_query: BTreeMap<&'a str, Measures>,
    /// How many judged queries the run lacks.
    pub missing: usize,
}

/// Measures a run against judgments. A judged query that the run lacks scores zero.
pub fn evaluate<'a>(qrels: &Qrels<'a>, run: &Run) -> Evaluation<'a> {
    let measure = |(query, judged): (&&'a str, _)| {
        (
            *query,
            Measures::of(run.0.get(query).into_iter().flatten().map(|each| each.document), judged),
        )
    };
    let per_query: BTreeMap<_, _> = qrels.0.par_iter().map(measure).collect();
    let missing = qrels.0.keys().filter(|query| !run.0.contains_key(*query)).count();
    Evaluation { mean: Measures::mean(&Vec::from_iter(per_query.values())), per_query, missing }
}

impl Measures {
    /// The name of the measure that contests are scored by, which is nDCG@10.
    pub const SCORE: &str = "ndcg_cut_10";

    /// Measures one ranking of document ids, best first, against its query's grades.
    ///
    /// A document that is unjudged, or graded under 1, keeps its place and gains nothing.
    pub fn of<'a, D: Borrow<str> + Ord>(
        ranking: impl Iterator<Item = &'a str>,
        judged: &BTreeMap<D, i32>,
    ) -> Self {
        let mut best: Vec<_> = judged.values().copied().filter(|grade| *grade > 0).collect();
        best.sort_unstable_by(|a, b| b.cmp(a));
        let hits = ranking.zip(1..).filter_map(|(document, place)| {
            Some((*judged.get(document).filter(|grade| **grade > 0)?, place))
        });
        let hits: Vec<(i32, usize)> = hits.collect();
        let gain = |hits: &mut dyn Iterator<Item = (i32, usize)>| {
            hits.take_while(|(_, place)| *place <= 10)
                .map(|(grade, place)| f64::from(grade) / (place as f64 + 1.0).log2())
                .sum::<f64>()
        };
        let share = |part: f64, whole: f64| if part > 0.0 { part / whole } else { 0.0 };
        let within = |cut| hits.iter().filter(|(_, place)| *place <= cut).count() as f64;
        let first_within = |cut| {
            hits.first()
                .filter(|(_, place)| *place <= cut)
                .map_or(0.0, |(_, place)| 1.0 / *place as f64)
        };
        let relevant = best.len() as f64;
        let precisions =
            hits.iter().zip(1..).map(|((_, place), found)| f64::from(found) / *place as f64);
        Self(BTreeMap::from([
            (
                Self::SCORE,
                share(gain(&mut hits.iter().copied()), gain(&mut best.iter().copied().zip(1..))),
            ),
            ("recip_rank", first_within(usize::MAX)),
            ("recip_rank_10", first_within(10)),
            ("recall_10", share(within(10), relevant)),
            ("recall_100", share(within(100), relevant)),
            ("P_10", within(10) / 10.0),
            ("map", share(precisions.sum(), relevant)),
        ]))
    }

    /// Averages each measure over `all`, which must all hold the same measures.
    pub fn mean(all: &[&Self]) -> Self {
        let names = all.first().into_iter().flat_map(|first| first.0.keys());
        Self(names.map(|name| (*name, mean(all.iter().map(|each| each.0[name])))).collect())
    }
}

/// The same to the last bit in whatever order the values come.
pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values.iter().fold(0.0, |sum, value| sum + value) / values.len().max(1) as f64
}
