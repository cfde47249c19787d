//! What live jobs are likely to cost, and the most that they can.

use super::Provider;
use super::apify::LEAST_ITEMS;
use super::bill::BYTES_PER_TOKEN;
use super::prices::Usage;
use super::scrapingdog::{MAX_RESULT_PAGES, PLAIN_CREDITS, SEARCH_CREDITS};
use crate::Pool;
use crate::epoch::PoolJob;
use crate::play::{MAX_COUNT, MAX_MESSAGE_CHARACTERS, MEASUREMENTS, REQUESTS_PER_MEASUREMENT};
use crate::providers::{Operation, Services};
use crate::score::{BODY_CHARACTERS, CITED_IN_SAMPLE, SAMPLE_SIZE};
use crate::task::WEB_SEARCH;

/// The tokens of a usual request with a few snippets in it, and of its reply.
const SHORT_PROMPT_TOKENS: usize = 800;
const REPLY_TOKENS: usize = 100;

/// The limits in requests, and then an estimate in dollars.
pub(crate) fn statement(jobs: &[&PoolJob], services: &Services) -> String {
    let deep_tasks = |is_x| {
        let own = jobs.iter().filter(|job| (job.pool == Pool::X) == is_x);
        own.map(|job| job.deep_task_ids.len()).sum::<usize>()
    };
    let [web, x, summaries] =
        Operation::AGENT.map(|operation| services.room.quota(operation) * jobs.len());
    let sources = deep_tasks(false) * SAMPLE_SIZE;
    let rescraped = sources + deep_tasks(true);
    let measuring = jobs.len() * MEASUREMENTS * REQUESTS_PER_MEASUREMENT;
    let prices = &services.meter.bill.prices;
    let dollars: f64 = jobs
        .iter()
        .flat_map(|job| usual_usage(job))
        .map(|(provider, usage)| prices.cost(provider, usage))
        .sum();
    format!(
        "The {} job(s) to play can spend at most:\n  \
         scrapingdog  {web} searches of up to {MAX_RESULT_PAGES} requests, and {sources} pages\n  \
         apify        {x} searches of {LEAST_ITEMS} to {MAX_COUNT} tweets, and {rescraped} re-scraped tweets\n  \
         openai       {summaries} summaries of up to {MAX_MESSAGE_CHARACTERS} characters\n  \
         chutes       {} judge calls\n\
         Add up to {measuring} small requests to each of the first three to measure its speed, and one \
         to try each model. A call that fails or comes back empty adds its retries and two more. \
         A task that this machine spoils is played again, which can at worst double the searches and summaries.\n\
         With one search and one summary for each task, and no reply kept, expect about ${dollars:.2} at {}.",
        jobs.len(),
        sources + deep_tasks(false),
        prices.origin(),
    )
}

/// What a plain agent's job uses, with the first measurement of each provider's speed.
fn usual_usage(job: &PoolJob) -> [(Provider, Usage); 4] {
    let with_measurement = |calls: usize| calls + calls.min(1) * REQUESTS_PER_MEASUREMENT;
    let web_tasks = job.tasks.iter().filter(|task| task.has_tool(WEB_SEARCH)).count();
    let x_searches = with_measurement(job.tasks.len() - web_tasks);
    let ai_tasks = || job.tasks.iter().filter(|_| job.pool != Pool::X);
    let summaries = ai_tasks().filter(|task| !task.only_links()).count();
    let judged = ai_tasks().count().min(job.deep_task_ids.len());
    let rulings = judged * (SAMPLE_SIZE + 1);
    // A summary is judged beside its cited pages, which are on average half as long as they may be.
    let page_tokens = judged * CITED_IN_SAMPLE * BODY_CHARACTERS / 2 / BYTES_PER_TOKEN;
    let credits =
        with_measurement(web_tasks) * SEARCH_CREDITS + judged * SAMPLE_SIZE * PLAIN_CREDITS;
    [
        (Provider::ScrapingDog, Usage::items(credits)),
        (Provider::Apify, Usage::items((x_searches + x_searches.min(1)) * LEAST_ITEMS)),
        (
            Provider::OpenAi,
            Usage::tokens(summaries * SHORT_PROMPT_TOKENS, summaries * REPLY_TOKENS),
        ),
        (
            Provider::Chutes,
            Usage::tokens(rulings * SHORT_PROMPT_TOKENS + page_tokens, rulings * REPLY_TOKENS),
        ),
    ]
}
