//! An epoch as one document: what both sides were asked, and under which policy.

use serde_json::{Value, json};

use super::QuestionPool;
use crate::Pool;
use crate::epoch::{self, DEEP_PER_POOL, RESULT_COUNT, TASKS_PER_POOL, UPSTREAM_COMMIT};
use crate::task::PROTOCOL_VERSION;

/// Deals the epoch for `seed`, and describes it as one JSON document.
///
/// It names the deep tasks, so it is as secret as the seed.
pub fn manifest(pool: &QuestionPool, seed: &str, scorer_policy_hash: &str) -> Value {
    let deal = epoch::deal(seed, &pool.questions);
    let jobs = &deal.jobs;
    let mut deep: Vec<_> = jobs.iter().flat_map(|job| &job.deep_task_ids).collect();
    deep.sort_unstable();
    let tasks = jobs.iter().flat_map(|job| job.tasks.iter().map(move |task| (job.pool, task)));
    let tasks: Vec<_> = tasks
        .map(|(pool, task)| {
            let mut document = json!(task);
            document["deep"] = deep.contains(&&task.task_id).into();
            document["pool"] = pool.name().into();
            document["max_execution_time"] = task.limits.max_execution_time.into();
            document
        })
        .collect();
    json!({
        "schema_version": 1,
        "protocol_version": PROTOCOL_VERSION,
        "seed": seed,
        "deal_sha256": deal.sha256(),
        "upstream_commit": UPSTREAM_COMMIT,
        "scorer_policy_hash": scorer_policy_hash,
        "pools": Pool::ALL,
        "tasks_per_pool": TASKS_PER_POOL,
        "deep_sample_rate": DEEP_PER_POOL as f64 / TASKS_PER_POOL as f64,
        "result_count": RESULT_COUNT,
        "date_filter": tasks.first().map(|task| &task["date_filter_type"]),
        "cashtags_available": false,
        "deep_task_ids": deep,
        "tasks": tasks,
        "pool_name": pool.name,
        "pool_kind": pool.meta.pool_kind,
        "pool_digest": pool.meta.sha256,
        "pool_rows": pool.meta.row_count,
        "pool_source": pool.meta.source,
        "pool_upstream_commit": pool.meta.upstream_commit,
    })
}
