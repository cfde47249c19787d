//! The broker of one pool job: it validates, meters and logs every call to a provider.
//!
//! An agent's bytes are parsed as an [`AgentRequest`], which has no evaluator operation in it. The
//! evaluator calls [`Broker::metered`] from Rust.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dethrone_lane::Fault;
use dethrone_net::chat::Message;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::log::{Call, Status};
use super::monitor::{ProviderMonitor, Served};
use crate::providers::{Operation, ProviderError, Services};
use crate::python::text::{head, is_blank};

const MAX_REQUEST_BYTES: usize = 256 << 10;
pub(super) const MAX_QUERY_CHARACTERS: usize = 1000;
pub(crate) const MAX_COUNT: usize = 200;
pub(super) const MAX_MESSAGES: usize = 32;
pub(crate) const MAX_MESSAGE_CHARACTERS: usize = 100_000;
const DETAIL_CHARACTERS: usize = 200;

/// Every refusal reads the same, so that probing teaches an agent nothing.
const REFUSAL: &str = "the broker refused the request";

pub(super) struct Broker<'a> {
    pub services: &'a Services,
    monitor: &'a ProviderMonitor<'a>,
    opened: Instant,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    calls: Vec<Call>,
    /// The task of each charged call.
    charged: BTreeMap<Operation, Vec<String>>,
    /// By task: the time lost to providers' passing faults, and when the last of them ended.
    excused: BTreeMap<String, (Duration, Instant)>,
}

/// A request that an agent may send to the broker.
#[derive(Debug, Deserialize)]
#[serde(tag = "operation", content = "arguments", rename_all = "kebab-case", deny_unknown_fields)]
pub enum AgentRequest {
    /// Searches the web.
    WebSearch(Query),
    /// Searches X for tweets.
    XSearch(Query),
    /// Asks the summary model to write text.
    FinalSummary {
        /// The chat that the model replies to.
        messages: Vec<Message>,
    },
    /// Asks how many calls of each operation the job has used and has left.
    Quota {},
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    query: String,
    #[serde(default = "default_count")]
    count: usize,
}

impl<'a> Broker<'a> {
    pub fn new(services: &'a Services, monitor: &'a ProviderMonitor<'a>) -> Self {
        Self { services, monitor, opened: Instant::now(), book: Mutex::default() }
    }

    /// The reply to one request from an agent.
    pub async fn serve(&self, task_id: &str, request: &str) -> Result<Value, Fault> {
        let providers = &self.services.providers;
        let results = |results| json!({ "results": results });
        let reply = match AgentRequest::parse(request) {
            Ok(AgentRequest::Quota {}) => Some(self.quota()),
            Ok(AgentRequest::WebSearch(Query { query, count })) => {
                let search = || providers.web_search(&query, count);
                self.metered(task_id, Operation::WebSearch, &query, search, Vec::is_empty)
                    .await?
                    .map(results)
            }
            Ok(AgentRequest::XSearch(Query { query, count })) => {
                let search = || providers.x_search(&query, count);
                self.metered(task_id, Operation::XSearch, &query, search, Vec::is_empty)
                    .await?
                    .map(results)
            }
            Ok(AgentRequest::FinalSummary { messages }) => {
                let detail = format!("{} message(s)", messages.len());
                let write = || providers.final_summary(&messages);
                let summary = self
                    .metered(task_id, Operation::FinalSummary, &detail, write, |_| false)
                    .await?;
                summary.map(|summary| json!(summary))
            }
            Err((operation, reason)) => {
                self.record(&mut self.book(), task_id, operation, Status::Refused, &reason);
                None
            }
        };
        Ok(reply.unwrap_or_else(|| json!({ "error": REFUSAL })))
    }

    /// Charges for a call and makes it. Nothing if its quota is spent, or if the provider works but
    /// would not serve it.
    pub async fn metered<T, F: Future<Output = Result<T, ProviderError>>>(
        &self,
        task_id: &str,
        operation: Operation,
        detail: &str,
        attempt: impl Fn() -> F,
        is_empty: fn(&T) -> bool,
    ) -> Result<Option<T>, Fault> {
        let entry = {
            let mut book = self.book();
            let charged = book.charged.entry(operation).or_default();
            if charged.len() >= operation.quota() {
                let reason = format!("the pool's quota of {} calls is spent", operation.quota());
                self.record(&mut book, task_id, Some(operation), Status::Refused, &reason);
                return Ok(None);
            }
            charged.push(task_id.into());
            self.record(&mut book, task_id, Some(operation), Status::Abandoned, detail)
        };
        let started = Instant::now();
        let excuse = |lost| self.excuse(task_id, lost);
        let served = self.monitor.call(operation, attempt, is_empty, &excuse).await?;
        let book = &mut *self.book();
        let call = &mut book.calls[entry];
        call.seconds = seconds_since(started);
        match served {
            Served::Failed(error) => {
                (call.status, call.detail) = (Status::Failed, format!("{}: {error}", call.detail));
                Ok(None)
            }
            Served::Reply(value) => {
                call.status = Status::Ok;
                Ok(Some(value))
            }
        }
    }

    /// Calls may overlap, and no moment is excused twice.
    fn excuse(&self, task_id: &str, lost: Range<Instant>) {
        let mut book = self.book();
        let (total, until) =
            book.excused.entry(task_id.into()).or_insert((Duration::ZERO, lost.start));
        *total += lost.end - lost.start.max(*until);
        *until = lost.end.max(*until);
    }

    /// The time that a task has lost to a busy account, and to attempts that failed and then,
    /// unchanged, succeeded.
    pub fn excused(&self, task_id: &str) -> Duration {
        self.book().excused.get(task_id).map_or(Duration::ZERO, |(total, _)| *total)
    }

    /// Starts a task's excused time again from nothing.
    pub fn start_clock(&self, task_id: &str) {
        self.book().excused.insert(task_id.into(), (Duration::ZERO, Instant::now()));
    }

    /// Gives back what a task was charged, because it must run again through no fault of its own.
    pub fn refund(&self, task_id: &str) {
        self.book().charged.values_mut().for_each(|tasks| tasks.retain(|task| task != task_id));
    }

    pub fn close(self) -> Vec<Call> {
        std::mem::take(&mut self.book().calls)
    }

    fn quota(&self) -> Value {
        let book = self.book();
        let operations = BTreeMap::from(Operation::AGENT.map(|operation| {
            let used = book.charged.get(&operation).map_or(0, Vec::len);
            let most = operation.quota();
            (operation, json!({ "used": used, "max_calls": most, "remaining": most - used }))
        }));
        json!({ "role": "agent", "operations": operations })
    }

    fn record(
        &self,
        book: &mut Book,
        task_id: &str,
        operation: Option<Operation>,
        status: Status,
        detail: &str,
    ) -> usize {
        let detail = head(detail, DETAIL_CHARACTERS).into();
        let started = seconds_since(self.opened);
        book.calls.push(Call {
            task_id: task_id.into(),
            operation,
            status,
            detail,
            started,
            seconds: 0.0,
        });
        book.calls.len() - 1
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AgentRequest {
    /// Reads and validates a request.
    ///
    /// An error holds the operation, if it is known, and what is wrong with the request.
    pub fn parse(text: &str) -> Result<Self, (Option<Operation>, String)> {
        if text.len() > MAX_REQUEST_BYTES {
            return Err((None, format!("the request is over {MAX_REQUEST_BYTES} bytes")));
        }
        let request = serde_json::from_str(text).map_err(|error| (None, error.to_string()))?;
        let (operation, problem) = match &request {
            Self::WebSearch(query) => (Operation::WebSearch, query.problem()),
            Self::XSearch(query) => (Operation::XSearch, query.problem()),
            Self::FinalSummary { messages } => {
                (Operation::FinalSummary, messages_problem(messages))
            }
            Self::Quota {} => return Ok(request),
        };
        problem.map_or(Ok(request), |problem| Err((Some(operation), problem)))
    }
}

impl Query {
    fn problem(&self) -> Option<String> {
        if is_blank(&self.query) || self.query.chars().count() > MAX_QUERY_CHARACTERS {
            return Some(format!("the query must have 1 to {MAX_QUERY_CHARACTERS} characters"));
        }
        (!(1..=MAX_COUNT).contains(&self.count))
            .then(|| format!("count must be from 1 to {MAX_COUNT}"))
    }
}

fn messages_problem(messages: &[Message]) -> Option<String> {
    let characters: usize = messages.iter().map(|message| message.content.chars().count()).sum();
    (!(1..=MAX_MESSAGES).contains(&messages.len()) || characters > MAX_MESSAGE_CHARACTERS).then(|| {
        format!("give 1 to {MAX_MESSAGES} messages, of at most {MAX_MESSAGE_CHARACTERS} characters in all")
    })
}

fn default_count() -> usize {
    10
}

pub(super) fn seconds_since(start: Instant) -> f64 {
    to_millisecond(start.elapsed())
}

/// Seconds, rounded down to the millisecond.
pub(super) fn to_millisecond(time: std::time::Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}
