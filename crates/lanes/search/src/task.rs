//! The version-2 task document: all that an agent is told.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The version of the task and answer documents.
pub const PROTOCOL_VERSION: u32 = 2;
/// The tool name that asks an AI task for web results.
pub const WEB_SEARCH: &str = "Web Search";
/// The tool name that asks an AI task for tweets.
pub const TWITTER_SEARCH: &str = "Twitter Search";

/// One search for an agent to answer, as the agent receives it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// The document's version, which is [`PROTOCOL_VERSION`] if it is left out.
    #[serde(default = "protocol_version")]
    pub protocol_version: u32,
    /// The task's name within its epoch, such as `fast-03`.
    pub task_id: String,
    /// How many results the answer should hold.
    pub count: u32,
    /// The earliest time that a source may date from, if there is one.
    pub start_date: Option<String>,
    /// The latest time that a source may date from, if there is one.
    pub end_date: Option<String>,
    /// The deadline, and the other limits that the agent is told.
    pub limits: Limits,
    /// What to search for.
    #[serde(flatten)]
    pub search: Search,
}

/// The kind of search that a task asks for, with its parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "search_type")]
pub enum Search {
    /// A question to answer with sources, and usually a summary.
    #[serde(rename = "ai_search")]
    Ai(AiSearch),
    /// A query to answer with tweets.
    #[serde(rename = "x_search")]
    X(XSearch),
}

/// The parameters of a question that is answered from the web or X.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AiSearch {
    /// The question to answer.
    pub prompt: String,
    /// The short name of the task's pool: `fast`, `balanced` or `deep`.
    pub mode: String,
    /// Whether the answer needs a summary.
    pub result_type: ResultType,
    /// Where to search: [`WEB_SEARCH`] or [`TWITTER_SEARCH`].
    pub tools: Vec<String>,
    /// The domains that links must be in. An empty list allows any.
    #[serde(default)]
    pub include_domains: Vec<String>,
    /// The domains that links must not be in.
    #[serde(default)]
    pub exclude_domains: Vec<String>,
    /// Extra instructions for the agent. The native scorer does not read them.
    pub system_message: Option<String>,
    /// Upstream's name for a period, such as `PAST_WEEK`. The native scorer does not read it.
    pub date_filter_type: Option<String>,
}

/// What the answer to an AI task must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ResultType {
    /// Sources, and a summary that cites them.
    LinksWithFinalSummary,
    /// Sources alone.
    OnlyLinks,
}

/// The parameters of a search for tweets. A dealt task sets only `query`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct XSearch {
    /// The words to search for, with any operators such as `from:`.
    pub query: String,
    /// The order of the results. `Latest` requires the newest tweet first.
    pub sort: Option<String>,
    /// The account that the tweets must be from.
    pub user: Option<String>,
    /// The code of the language that the tweets must be in.
    pub lang: Option<String>,
    /// The filter for tweets from verified accounts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    /// The filter for tweets from accounts with a blue check mark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blue_verified: Option<bool>,
    /// The filter for tweets that quote another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_quote: Option<bool>,
    /// The filter for tweets with a photo.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_image: Option<bool>,
    /// The filter for tweets with a video.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_video: Option<bool>,
    /// The fewest likes that a tweet may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_likes: Option<i64>,
    /// The fewest retweets that a tweet may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_retweets: Option<i64>,
    /// The fewest replies that a tweet may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_replies: Option<i64>,
}

/// The limits that a task states.
///
/// Only `max_execution_time` has any effect. The others are part of the document that agents read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// The seconds that the agent has to answer.
    pub max_execution_time: u64,
    /// The stated limit on calls to providers. It is not enforced.
    #[serde(default)]
    pub max_provider_calls: u64,
    /// The stated limit on model tokens. It is not enforced.
    #[serde(default)]
    pub max_tokens: u64,
    /// The stated limit on the answer's size. It is not enforced.
    #[serde(default)]
    pub max_output_bytes: u64,
}

impl Limits {
    /// Returns the usual limits, with a deadline of this many seconds.
    pub fn of_seconds(max_execution_time: u64) -> Self {
        Self {
            max_execution_time,
            max_provider_calls: 32,
            max_tokens: 60_000,
            max_output_bytes: 2_000_000,
        }
    }
}

impl Task {
    /// Returns the prompt of an AI task, or the query of an X task.
    pub fn question(&self) -> &str {
        match &self.search {
            Search::Ai(search) => &search.prompt,
            Search::X(search) => &search.query,
        }
    }

    /// Whether this is an AI task that names `tool`.
    pub fn has_tool(&self, tool: &str) -> bool {
        matches!(&self.search, Search::Ai(search) if search.tools.iter().any(|name| name == tool))
    }

    /// Whether this is an AI task that wants no summary.
    pub fn only_links(&self) -> bool {
        matches!(&self.search, Search::Ai(search) if search.result_type == ResultType::OnlyLinks)
    }

    /// Whether this is an X task that wants the newest tweet first.
    pub fn wants_latest(&self) -> bool {
        matches!(&self.search, Search::X(search) if search.sort.as_deref() == Some("Latest"))
    }

    /// Returns the start and end dates, each unless it is absent or empty.
    pub fn bounds(&self) -> [Option<&str>; 2] {
        [&self.start_date, &self.end_date]
            .map(|date| date.as_deref().filter(|date| !date.is_empty()))
    }

    /// Returns the key under which an answer to this task lists its tweets.
    pub fn tweets_key(&self) -> &'static str {
        match self.search {
            Search::Ai(_) => "miner_tweets",
            Search::X(_) => "results",
        }
    }

    /// Returns an answer with no results, which is what a failed task is scored on.
    pub fn empty_answer(&self) -> Value {
        let mut answer = match self.search {
            Search::Ai(_) => json!({
                "completion": "", "texts": {}, "chunks": [], "text_chunks": {}, "search_results": [],
            }),
            Search::X(_) => json!({}),
        };
        answer["protocol_version"] = PROTOCOL_VERSION.into();
        answer["task_id"] = self.task_id.as_str().into();
        answer[self.tweets_key()] = json!([]);
        answer
    }
}

fn protocol_version() -> u32 {
    PROTOCOL_VERSION
}
