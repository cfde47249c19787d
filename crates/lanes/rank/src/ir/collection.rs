//! A collection as it is played: each judged query with its pool.

use std::collections::{BTreeMap, HashMap};

use dethrone_lane::RevealedTask;
use dethrone_lane::Side;
use dethrone_retrieval::{Index, words};
use dethrone_rules::deal::Dealer;
use dethrone_rules::{canonical, ids};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Measures, Qrels, Run, Texts, quoted};
use crate::{Benchmark, Candidate};

/// The most candidates that a query's pool may hold.
pub const MAX_POOL: usize = 1000;
const MAX_QUERIES: usize = 50_000;

/// A judged collection that is ready to play: each query, its pool and the pooled documents.
pub struct Collection {
    /// The private part: the queries, their pools and their grades.
    pub judgments: Judgments,
    /// By id, for the documents that are in any pool.
    summaries: HashMap<String, String>,
    first_stage: &'static str,
    pool: usize,
}

/// A collection's queries, pools and grades, which are private until their season is over.
///
/// It holds no document's text.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Judgments {
    documents_sha256: String,
    pub(crate) queries: Vec<Question>,
    /// Only someone who has all of the above can know it.
    #[serde(skip)]
    key: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    pub id: String,
    pub text: String,
    /// Each document's id and score, best first.
    pub pool: Vec<(String, f64)>,
    pub judged: BTreeMap<String, i32>,
}

/// Why a collection cannot be built: which file is at fault, and how.
#[derive(Debug)]
pub enum Fault {
    /// The corpus cannot be indexed or searched.
    Corpus(String),
    /// The file of queries lacks one that is judged.
    Queries(String),
    /// The judgments cover too few or too many queries, or no relevant document of the corpus.
    Qrels(String),
    /// The run has no judged query, or names a document that is not in the corpus.
    Run(String),
}

impl Collection {
    /// Gives each judged query a pool of up to `pool` candidates, from `run` or else from BM25.
    pub fn build(
        corpus: &Texts,
        queries: &Texts,
        qrels: &Qrels,
        run: Option<&Run>,
        pool: usize,
    ) -> Result<Self, Fault> {
        if !(2..=MAX_QUERIES).contains(&qrels.0.len()) {
            return Err(Fault::Qrels(format!(
                "a contest needs from 2 to {MAX_QUERIES} judged queries"
            )));
        } else if !qrels
            .0
            .values()
            .flatten()
            .any(|(id, grade)| *grade > 0 && corpus.by_id.contains_key(*id))
        {
            return Err(Fault::Qrels(
                "no document that it grades 1 or more is in the corpus".into(),
            ));
        }
        run.map_or(Ok(()), |run| run.check_against(qrels)).map_err(Fault::Run)?;
        let unindexed = |error: dethrone_retrieval::IndexError| Fault::Corpus(error.to_string());
        let index = run
            .is_none()
            .then(|| Index::build(corpus.all.iter().map(|(_, text)| text.clone())))
            .transpose()
            .map_err(unindexed)?;
        let question = |(id, judged): (&&str, &BTreeMap<&str, i32>)| {
            let known = queries.by_id.get(*id).ok_or_else(|| {
                Fault::Queries(format!("it lacks query {}, which is judged", quoted(id)))
            })?;
            let text = queries.all[*known].1.clone();
            let is_candidate = |at: usize| {
                let (document, content) = &corpus.all[at];
                !is_own_copy(content, &text, document == id)
                    || judged.get(&**document).is_some_and(|grade| *grade > 0)
            };
            let found = match &index {
                Some(index) => index.scored(&text, pool, is_candidate).map_err(unindexed)?,
                None => {
                    let listed = run.and_then(|run| run.0.get(id)).into_iter().flatten();
                    let located = listed.map(|each| match corpus.by_id.get(each.document) {
                        // The order is that of the exact scores. A strategy sees them in 32 bits.
                        Some(at) => Ok(((each.score as f32).clamp(f32::MIN, f32::MAX), *at)),
                        None => Err(Fault::Run(format!(
                            "line {}: document {} is not in the corpus",
                            each.line,
                            quoted(each.document)
                        ))),
                    });
                    let kept =
                        located.filter(|it| it.as_ref().map_or(true, |(_, at)| is_candidate(*at)));
                    kept.take(pool).collect::<Result<_, _>>()?
                }
            };
            let pool = found
                .into_iter()
                .map(|(score, at)| (corpus.all[at].0.clone(), score.into()))
                .collect();
            Ok(Question {
                id: (*id).into(),
                text,
                pool,
                judged: judged.iter().map(|(id, grade)| ((*id).into(), *grade)).collect(),
            })
        };
        let queries = Vec::from_par_iter(qrels.0.par_iter().map(question))
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        let pooled = queries
            .iter()
            .flat_map(|query| &query.pool)
            .map(|(id, _)| (id, &corpus.all[corpus.by_id[id]].1));
        let pooled = BTreeMap::from_iter(pooled);
        let documents_sha256 = canonical::digest(&pooled).unwrap_or_default();
        Ok(Self {
            summaries: pooled.into_iter().map(|(id, text)| (id.clone(), text.clone())).collect(),
            judgments: Judgments { documents_sha256, queries, key: String::new() }.keyed(),
            first_stage: if run.is_some() { "the host's run" } else { "BM25" },
            pool,
        })
    }

    /// Returns the collection's public description, which names its judgments only by their hash.
    pub fn benchmark(&self) -> Benchmark {
        Benchmark::Collection {
            first_stage: self.first_stage.into(),
            queries: self.judgments.queries.len(),
            pool: self.pool,
            judgments_sha256: ids::hash(&[&self.judgments.text()]),
        }
    }

    pub(crate) fn candidates(&self, question: &Question) -> Vec<Candidate> {
        let candidate = |(id, score): &(String, f64)| Candidate {
            kind: "doc".into(),
            id: id.clone(),
            summary: self.summaries[id].clone(),
            score: *score,
        };
        question.pool.iter().map(candidate).collect()
    }
}

/// Whether a document is the query itself, as in collections whose queries come from their corpus.
///
/// Queries and documents are often both numbered from 1, so a shared id alone shows nothing. With one,
/// the document may also have a title.
fn is_own_copy(document: &str, query: &str, shares_id: bool) -> bool {
    document.eq_ignore_ascii_case(query) || (shares_id && words(document).ends_with(&words(query)))
}

/// The secret that hides the order of the judgments with this text.
fn key_of(text: &str) -> String {
    ids::hash(&["dethrone/rank/key", text])
}

fn in_round_order<'a, Q>(key: &str, shuffle: &str, queries: &'a [Q]) -> Vec<&'a Q> {
    Dealer::new(&["order", key, shuffle]).shuffled(&Vec::from_iter(queries))
}

impl Judgments {
    /// Reads judgments from the JSON that [`Self::text`] writes.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(bytes).map(Self::keyed).map_err(|error| error.to_string())
    }

    /// Returns the judgments as the JSON that is hashed, and later published.
    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("its keys are text")
    }

    /// The queries in the order of one round's results.
    pub(crate) fn shuffled(&self, shuffle: &str) -> Vec<&Question> {
        in_round_order(&self.key, shuffle, &self.queries)
    }

    /// The same from their [`text`](Self::text), without the memory that every pool would take.
    pub(crate) fn shuffled_queries(text: &str, shuffle: &str) -> Option<Vec<RevealedTask>> {
        #[derive(Deserialize)]
        struct Queries {
            queries: Vec<Query>,
        }
        #[derive(Deserialize)]
        struct Query {
            id: String,
            text: String,
        }
        let Queries { queries } = serde_json::from_str(text).ok()?;
        let task = |query: &Query| RevealedTask {
            task_id: Some(query.id.clone()),
            question: query.text.clone(),
        };
        Some(in_round_order(&key_of(text), shuffle, &queries).into_iter().map(task).collect())
    }

    /// Masks positions, and unmasks masked ones: each is taken from a number that is drawn for it alone.
    pub(crate) fn mask(
        &self,
        shuffle: &str,
        side: Side,
        question: &Question,
        positions: &[usize],
    ) -> Vec<usize> {
        let mut pad = Dealer::new(&["mask", &self.key, shuffle, side.name(), &question.id]);
        positions
            .iter()
            .map(|position| {
                (pad.below(MAX_POOL as u64) as usize + MAX_POOL - position % MAX_POOL) % MAX_POOL
            })
            .collect()
    }

    fn keyed(self) -> Self {
        Self { key: key_of(&self.text()), ..self }
    }
}

impl Question {
    /// Measures a ranking, which is given as positions in the pool.
    pub fn measure(&self, order: &[usize]) -> Measures {
        Measures::of(
            order.iter().filter_map(|at| self.pool.get(*at)).map(|(id, _)| &**id),
            &self.judged,
        )
    }
}
