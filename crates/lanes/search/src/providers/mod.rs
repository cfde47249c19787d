//! The services behind the broker: search, a summary model, the evaluator's fetches and the judge.
//!
//! Each method makes one attempt. Retrying, and deciding whose fault a failure is, are the broker's.

mod conditions;
pub mod live;
mod model;
mod model_server;
pub mod offline;
mod operation;
pub(crate) mod prompts;
mod replies;
mod services;

use std::time::Duration;

use async_trait::async_trait;
pub use conditions::Conditions;
use dethrone_lane::{Credential, Labels};
use dethrone_net::chat::Message;
use dethrone_net::{Retryable, TransportError};
pub use model::{Model, RequestSettings};
pub use model_server::ModelServer;
pub use operation::Operation;
pub use replies::Replies;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use services::Services;

use crate::score::JudgeCase;
use crate::transcript::Page;

/// The search, summary and fetch services of one side. Each call makes one attempt.
#[async_trait]
pub trait Providers: Send + Sync {
    /// Returns the labels that describe these providers in a result.
    fn labels(&self) -> Labels;

    /// Everything about these providers that can move a score. It holds no key.
    fn routes(&self) -> Value;

    /// Returns the name of the provider that serves `operation`.
    fn name(&self, operation: Operation) -> &'static str;

    /// Whether calls cost money.
    fn charges(&self) -> bool;

    /// What an agent's calls meet, if these providers are stand-ins. Real ones take real time instead.
    fn conditions(&self) -> Option<&Conditions> {
        None
    }

    /// What answers `question`, if these providers know.
    fn solution(&self, _question: &str) -> Option<Solution> {
        None
    }

    /// Searches the web, asking for `count` results.
    async fn web_search(&self, query: &str, count: usize) -> Result<Vec<Value>, ProviderError>;

    /// Searches X, asking for `count` tweets. They come in the provider's raw shape.
    async fn x_search(&self, query: &str, count: usize) -> Result<Vec<Value>, ProviderError>;

    /// Has the summary model reply to `messages`.
    async fn final_summary(&self, messages: &[Message]) -> Result<Completion, ProviderError>;

    /// Fetches a page for the evaluator. It returns nothing for a page with no usable article.
    async fn fetch_page(&self, url: &str) -> Result<Option<Page>, ProviderError>;

    /// Fetches tweets by id for the evaluator, and returns those that exist, in the raw shape.
    async fn rescrape(&self, ids: &[String]) -> Result<Vec<Value>, ProviderError>;

    /// Checks that `operation` works, with a request in which no entry has a part and which a
    /// working provider always answers.
    async fn control(&self, operation: Operation) -> Result<(), ProviderError>;
}

/// Grades the sources and summaries of AI answers.
#[async_trait]
pub trait Judge: Send + Sync {
    /// Returns the words that describe this judge in a result.
    fn label(&self) -> String;

    /// Everything about this judge that can move a score. It holds no key.
    fn settings(&self) -> Value;

    /// Returns the name under which this judge's failures are reported.
    fn name(&self) -> &'static str;

    /// Whether its calls cost money.
    fn charges(&self) -> bool {
        false
    }

    /// Whether it is an offline world's own, and so can judge in no other.
    fn is_answer_key(&self) -> bool {
        false
    }

    /// Returns the judge's reply about one source or summary.
    ///
    /// A model reads `prompt`, and the offline answer key reads `case`.
    async fn judge(
        &self,
        case: Option<&JudgeCase>,
        prompt: &[Message],
    ) -> Result<String, ProviderError>;

    /// Checks that the judge works, with a request in which no entry has a part.
    async fn control(&self) -> Result<(), ProviderError>;
}

/// What answers a question of an offline corpus.
#[derive(Debug, Clone, Default)]
pub struct Solution {
    /// Each way of writing the answer.
    pub answers: Vec<String>,
    /// The URLs of the pages that hold it.
    pub pages: Vec<String>,
    /// The URLs of the tweets that hold it.
    pub tweets: Vec<String>,
}

/// The summary model's reply.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completion {
    /// The text that the model wrote.
    pub content: String,
    /// The name of the model that wrote it.
    pub model: String,
}

/// What a failed attempt looks like. Any text in it is ours, never the provider's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ProviderError {
    /// The provider refused the side's key.
    Key(Credential),
    /// The provider refused the request because too many were sent.
    RateLimited {
        /// How long the provider asked us to wait, if it said.
        retry_after: Option<Duration>,
    },
    /// The account runs as many requests at once as its plan allows. This is waited out.
    Busy,
    /// The provider could not be reached, failed, or gave an unusable reply.
    Unavailable {
        /// What went wrong.
        reason: String,
        /// How long the provider asked us to wait, if it said.
        retry_after: Option<Duration>,
    },
    /// The request was not sent, because it could have passed the run's budget.
    OverBudget {
        /// The budget, in words.
        budget: String,
    },
    /// The provider will not serve this one request.
    Rejected {
        /// Why the request was refused.
        reason: String,
    },
}

impl ProviderError {
    fn unavailable(reason: impl ToString) -> Self {
        Self::Unavailable { reason: reason.to_string(), retry_after: None }
    }
}

impl From<TransportError> for ProviderError {
    fn from(error: TransportError) -> Self {
        Self::unavailable(error)
    }
}

impl Retryable for ProviderError {
    fn timed_out() -> Self {
        Self::unavailable("no reply came in time")
    }

    fn least_wait(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after } | Self::Unavailable { retry_after, .. } => {
                Some(retry_after.unwrap_or_default())
            }
            Self::Key(_) | Self::Busy | Self::OverBudget { .. } | Self::Rejected { .. } => None,
        }
    }

    fn is_busy(&self) -> bool {
        *self == Self::Busy
    }
}

impl std::fmt::Display for ProviderError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Key(cause) => write!(formatter, "the key {cause}"),
            Self::RateLimited { .. } => formatter.write_str("it was rate-limited"),
            Self::OverBudget { budget } => {
                write!(formatter, "the next request could pass the budget of {budget}")
            }
            Self::Busy => formatter.write_str("other runs kept every slot of the account"),
            Self::Unavailable { reason, .. } | Self::Rejected { reason } => {
                formatter.write_str(reason)
            }
        }
    }
}
