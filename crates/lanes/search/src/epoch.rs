//! Dealing an epoch: sixty tasks in four pools, from one seed.

use std::sync::Arc;

use dethrone_lane::{Deal, Job, Side};
use dethrone_rules::deal::{Dealer, hash_fields, toss};
use serde::{Deserialize, Serialize};

use crate::Pool;
use crate::task::{
    AiSearch, Limits, PROTOCOL_VERSION, ResultType, Search, TWITTER_SEARCH, Task, WEB_SEARCH,
    XSearch,
};

/// The commit of upstream (`Desearch-ai/subnet-22`) whose rules this lane follows.
pub const UPSTREAM_COMMIT: &str = "bea9712f58a5fc01c57ec441ce279499529d8bf6";

/// How many tasks each pool has.
///
/// Upstream deep-scores a fifth of a pool and pays nothing on fewer than three deep samples.
pub const TASKS_PER_POOL: usize = dethrone_rules::crown::PAIRED_UNITS;
/// How many of a pool's tasks are deep samples, whose sources are checked and graded.
pub const DEEP_PER_POOL: usize = 3;
/// How many tasks an epoch has, over all four pools.
pub const TASK_COUNT: usize = TASKS_PER_POOL * Pool::ALL.len();
/// How many results each task asks for.
pub const RESULT_COUNT: usize = 10;

/// How many questions an epoch deals.
pub(crate) const AI_TASK_COUNT: usize = TASK_COUNT - TASKS_PER_POOL;

const DATE_FILTERS: [(&str, u64); 6] = [
    ("PAST_24_HOURS", 4),
    ("PAST_2_DAYS", 5),
    ("PAST_WEEK", 5),
    ("PAST_2_WEEKS", 5),
    ("PAST_MONTH", 1),
    ("PAST_YEAR", 1),
];

/// Weights here and below are percentages.
const RESULT_TYPES: [(ResultType, u64); 2] =
    [(ResultType::LinksWithFinalSummary, 80), (ResultType::OnlyLinks, 20)];

/// The questions and X queries that an epoch is dealt from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Questions {
    /// The name that results give these questions.
    #[serde(skip)]
    pub label: String,
    /// Whether they are a snapshot of upstream's.
    #[serde(skip)]
    pub official: bool,
    pub(crate) web: Arc<[Row]>,
    x: Arc<[Row]>,
    pub(crate) queries: XQueries,
    /// What keeps an arena's ledger from teaching their answers, if anything does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renewal: Option<Renewal>,
}

/// What an arena does about the questions whose evidence it has published.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Renewal {
    /// They are only wording, for which each duel draws its own names and facts.
    FreshWorld,
    /// They are not dealt again.
    DealtOnce,
    /// They are recorded, and dealt again all the same.
    Reused,
}

/// One question for an AI task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// The text that becomes the task's prompt.
    pub question: String,
    /// The earliest time that a source may date from, if there is one.
    pub start_date: Option<String>,
    /// The latest time that a source may date from, if there is one.
    pub end_date: Option<String>,
}

/// What the X pool searches for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct XQueries {
    /// Account names, each searched for as `from:NAME`.
    pub accounts: Vec<String>,
    /// Words, each searched for as a hashtag.
    pub keywords: Vec<String>,
    /// Phrases, each searched for as it is.
    pub topics: Vec<String>,
}

/// One pool's tasks, with the secrets that no agent may see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PoolJob {
    /// The pool that the tasks belong to.
    pub pool: Pool,
    /// The tasks that the agent must answer.
    pub tasks: Vec<Task>,
    /// The ids of the tasks whose sources are checked and graded. They are secret.
    pub deep_task_ids: Vec<String>,
    /// The secret seed that decides which links and tweets are checked.
    pub sampling_seed: String,
    /// The secret seed of the built-in world to play in, if the duel has one of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub world: Option<String>,
}

/// The error for a number of tasks other than [`TASK_COUNT`].
#[derive(Debug, thiserror::Error)]
#[error(
    "an epoch has exactly {TASK_COUNT} tasks, not {0}: {TASKS_PER_POOL} in each pool is the fewest \
     that upstream scores, and any other number is a different contest"
)]
pub struct WrongTaskCount(usize);

/// Checks that `count` is the number of tasks in an epoch.
pub fn check_task_count(count: usize) -> Result<(), WrongTaskCount> {
    if count == TASK_COUNT { Ok(()) } else { Err(WrongTaskCount(count)) }
}

/// What shapes every epoch, for the policy.
pub(crate) fn constants() -> serde_json::Value {
    serde_json::json!({
        "tasks_per_pool": TASKS_PER_POOL,
        "deep_per_pool": DEEP_PER_POOL,
        "result_count": RESULT_COUNT,
        "result_types": RESULT_TYPES,
        "date_filters": DATE_FILTERS,
        "x_queries": crate::policy::hash(&serde_json::json!(crate::questions::x_queries())),
    })
}

/// Deals an epoch: one job for each pool, and the side that plays first.
///
/// The same seed and questions always give the same deal.
pub fn deal(seed: &str, questions: &Questions) -> Deal<PoolJob> {
    deal_from(seed, questions, None)
}

/// As [`deal`], but if there is a `hand`, its questions go to the AI tasks in turn.
pub(crate) fn deal_from(
    seed: &str,
    questions: &Questions,
    hand: Option<Vec<&Row>>,
) -> Deal<PoolJob> {
    let mut hand = hand.map(|rows| rows.into_iter().cycle());
    let mut dealer = Dealer::new(&["kata-sn22-epoch", UPSTREAM_COMMIT, seed]);
    let date_filter = dealer.choose_weighted(&DATE_FILTERS).map(|filter| filter.to_string());
    let mut decks =
        [(&questions.web, &questions.x), (&questions.x, &questions.web)].map(|(own, other)| {
            let rows = if own.is_empty() { other } else { own };
            dealer.sample(rows.len(), AI_TASK_COUNT).into_iter().map(|at| &rows[at]).cycle()
        });
    let jobs = Pool::ALL.map(|pool| {
        let searches: Vec<_> = if pool == Pool::X {
            let search =
                |_| XSearch { query: questions.queries.draw(&mut dealer), ..XSearch::default() };
            (0..TASKS_PER_POOL).map(search).map(|search| (Search::X(search), None)).collect()
        } else {
            let on_x = if pool == Pool::Fast { 0 } else { 50 };
            let tools = apportion(&mut dealer, &[(WEB_SEARCH, 100 - on_x), (TWITTER_SEARCH, on_x)]);
            let kinds = tools.into_iter().zip(apportion(&mut dealer, &RESULT_TYPES));
            let search = |(tool, result_type): (&str, _)| {
                let deck = &mut decks[usize::from(tool == TWITTER_SEARCH)];
                let row = hand.as_mut().map_or_else(|| deck.next(), Iterator::next)?;
                let search = AiSearch {
                    prompt: row.question.clone(),
                    mode: pool.short_name().into(),
                    result_type,
                    tools: vec![tool.into()],
                    include_domains: Vec::new(),
                    exclude_domains: Vec::new(),
                    system_message: Some(String::new()),
                    date_filter_type: date_filter.clone(),
                };
                Some((Search::Ai(search), Some(row)))
            };
            kinds.filter_map(search).collect()
        };
        PoolJob::new(seed, pool, searches)
    });
    let first = if toss(&["kata-sn22-order", seed]) { Side::King } else { Side::Challenger };
    Deal { first, jobs: jobs.into() }
}

impl Questions {
    /// Returns the text of every question for an AI task.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let x = if Arc::ptr_eq(&self.web, &self.x) { &[] } else { &self.x[..] };
        self.web.iter().chain(x).map(|row| row.question.as_str())
    }

    /// Makes a set of questions, or nothing if there is no question at all, or no X query.
    ///
    /// `web` feeds web tasks and `x` feeds Twitter tasks; an empty one borrows the other.
    pub fn new(
        label: String,
        web: impl Into<Arc<[Row]>>,
        x: impl Into<Arc<[Row]>>,
        queries: XQueries,
    ) -> Option<Self> {
        let web = web.into();
        let x = x.into();
        let has_queries = queries.kinds().iter().any(|(_, weight)| *weight > 0);
        (has_queries && web.len() + x.len() > 0).then_some(Self {
            label,
            official: false,
            web,
            x,
            queries,
            renewal: None,
        })
    }
}

impl XQueries {
    /// Each kind's prefix and choices, with its weight, which is zero if it has no choices.
    fn kinds(&self) -> [((&'static str, &[String]), u64); 3] {
        [("from:", &self.accounts, 20), ("#", &self.keywords, 30), ("", &self.topics, 50)].map(
            |(prefix, list, weight)| {
                ((prefix, &list[..]), if list.is_empty() { 0 } else { weight })
            },
        )
    }

    fn draw(&self, dealer: &mut Dealer) -> String {
        let kind = dealer.choose_weighted(&self.kinds()).copied();
        kind.and_then(|(prefix, list)| Some(format!("{prefix}{}", dealer.choose(list)?)))
            .unwrap_or_default()
    }
}

impl PoolJob {
    /// Whether it asks for no more than a dealt job does. A room's jobs come from outside, and are
    /// paid for by the contestant.
    pub(crate) fn is_within_bounds(&self) -> bool {
        let is_usual = |task: &Task| {
            task.count as usize == RESULT_COUNT
                && task.limits.max_execution_time <= self.pool.max_execution_time()
        };
        self.tasks.len() <= TASKS_PER_POOL
            && self.deep_task_ids.len() <= self.tasks.len()
            && self.tasks.iter().all(is_usual)
            && crate::Transcript::of(self).validate().is_ok()
    }

    fn new(seed: &str, pool: Pool, searches: Vec<(Search, Option<&Row>)>) -> Self {
        let task = |(number, (search, row)): (usize, (Search, Option<&Row>))| Task {
            protocol_version: PROTOCOL_VERSION,
            task_id: format!("{}-{number:02}", pool.short_name()),
            count: RESULT_COUNT as u32,
            start_date: row.and_then(|row| row.start_date.clone()),
            end_date: row.and_then(|row| row.end_date.clone()),
            limits: Limits::of_seconds(pool.max_execution_time()),
            search,
        };
        let tasks: Vec<_> = searches.into_iter().enumerate().map(task).collect();
        // Streams of their own, so that the tasks that an agent sees tell it nothing about these.
        let secret = |label| [label, UPSTREAM_COMMIT, seed, pool.name()];
        let mut deep = Dealer::new(&secret("kata-sn22-deep")).sample(tasks.len(), DEEP_PER_POOL);
        deep.sort_unstable();
        Self {
            pool,
            deep_task_ids: deep.into_iter().map(|at| tasks[at].task_id.clone()).collect(),
            sampling_seed: hex::encode(hash_fields(&secret("kata-sn22-sample"))),
            tasks,
            world: None,
        }
    }
}

impl Job for PoolJob {
    fn name(&self) -> String {
        self.pool.name().replace(':', "-")
    }

    fn task_count(&self) -> usize {
        self.tasks.len()
    }
}

/// A pool's worth of values: the whole part of each one's share, a draw by remainder for any place
/// left over, then a shuffle.
fn apportion<T: Copy>(dealer: &mut Dealer, weights: &[(T, u64)]) -> Vec<T> {
    let shares = weights.iter().map(|&(value, percent)| (value, percent * TASKS_PER_POOL as u64));
    let remainders: Vec<_> = shares.clone().map(|(value, share)| (value, share % 100)).collect();
    let mut values: Vec<_> = shares
        .flat_map(|(value, share)| std::iter::repeat_n(value, share as usize / 100))
        .collect();
    for _ in values.len()..TASKS_PER_POOL {
        values.extend(dealer.choose_weighted(&remainders));
    }
    dealer.shuffled(&values)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn questions(web: usize, x: usize) -> Questions {
        let rows = |lane, count| {
            let row = |n| Row { question: format!("{lane} {n}"), start_date: None, end_date: None };
            Vec::from_iter((0..count).map(row))
        };
        let [accounts, keywords, topics] = ["a", "k", "t"].map(|name| vec![name.into()]);
        Questions::new(
            String::new(),
            rows("web", web),
            rows("x", x),
            XQueries { accounts, keywords, topics },
        )
        .unwrap()
    }

    #[test]
    fn every_epoch_has_the_published_shape() {
        for seed in 0..100 {
            let deal = deal(&seed.to_string(), &questions(50, 50));
            assert_eq!(deal.jobs.iter().map(|job| job.pool).collect::<Vec<_>>(), Pool::ALL);
            let mut asked = HashSet::new();
            for job in &deal.jobs {
                let deeper = PoolJob {
                    deep_task_ids: vec![job.tasks[0].task_id.clone(); 16],
                    ..job.clone()
                };
                assert!(job.is_within_bounds() && !deeper.is_within_bounds());
                let count = |test: fn(&Task) -> bool| job.tasks.iter().filter(|t| test(t)).count();
                let shape =
                    (count(|t| t.has_tool(WEB_SEARCH)), count(|t| t.has_tool(TWITTER_SEARCH)));
                match job.pool {
                    Pool::Fast => assert_eq!(shape, (15, 0)),
                    Pool::Balanced | Pool::Deep => assert!([(7, 8), (8, 7)].contains(&shape)),
                    Pool::X => assert_eq!((shape, job.tasks.len()), ((0, 0), 15)),
                }
                assert_eq!(job.deep_task_ids.iter().collect::<HashSet<_>>().len(), 3);
                for task in job.tasks.iter().filter(|_| job.pool != Pool::X) {
                    assert_eq!(count(Task::only_links), 3);
                    assert_eq!(task.question().starts_with('x'), task.has_tool(TWITTER_SEARCH));
                    assert!(asked.insert(task.question()));
                }
            }
        }
    }

    #[test]
    fn queries_order_and_deep_samples_follow_their_odds() {
        let deals: Vec<_> =
            (0..400).map(|seed| deal(&seed.to_string(), &questions(50, 50))).collect();
        let asked = |query| {
            deals.iter().flat_map(|d| &d.jobs[3].tasks).filter(|t| t.question() == query).count()
        };
        for (query, expected) in [("from:a", 1200), ("#k", 1800), ("t", 3000)] {
            assert!(asked(query).abs_diff(expected) < 130, "{query}: {}", asked(query));
        }
        assert!(deals.iter().filter(|deal| deal.first == Side::King).count().abs_diff(200) < 35);
        for task in &deals[0].jobs[0].tasks {
            let deep =
                deals.iter().filter(|d| d.jobs[0].deep_task_ids.contains(&task.task_id)).count();
            assert!(deep.abs_diff(80) < 30, "{}: {deep}", task.task_id);
        }
    }

    #[test]
    fn rows_wrap_and_an_empty_lane_borrows() {
        let deal = deal("7", &questions(4, 0));
        assert_eq!(deal.jobs.iter().map(Job::task_count).sum::<usize>(), TASK_COUNT);
        assert_eq!(deal, super::deal("7", &questions(4, 0)));
    }
}
