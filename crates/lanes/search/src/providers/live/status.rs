//! The four providers, and what each one means by its statuses.

use dethrone_lane::Credential;
use dethrone_net::Reply;
use dethrone_net::chat::{ChatError, is_unpaid};
use serde::Serialize;

use crate::providers::{Operation, ProviderError};

/// Apify's errors for an account whose other runs hold every slot. Both clear as those runs end.
const APIFY_BUSY: [&str; 2] = ["concurrent-runs-limit-exceeded", "actor-memory-limit-exceeded"];

/// A paid service that live duels call. Each side has its own key for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// ScrapingDog, which searches the web and fetches pages.
    ScrapingDog,
    /// Apify, which searches for tweets and re-scrapes them.
    Apify,
    /// OpenAI, which runs the summary model.
    OpenAi,
    /// Chutes, which runs the judge's model.
    Chutes,
}

impl Provider {
    /// Every live provider.
    pub const ALL: [Self; 4] = [Self::ScrapingDog, Self::Apify, Self::OpenAi, Self::Chutes];

    /// Returns the provider's name in lower case, such as `openai`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ScrapingDog => "scrapingdog",
            Self::Apify => "apify",
            Self::OpenAi => "openai",
            Self::Chutes => "chutes",
        }
    }

    /// Returns the provider that serves `operation`.
    pub fn of(operation: Operation) -> Self {
        match operation {
            Operation::WebSearch | Operation::WebPageFetch => Self::ScrapingDog,
            Operation::XSearch | Operation::TweetRescrape => Self::Apify,
            Operation::FinalSummary => Self::OpenAi,
            Operation::ChutesScore => Self::Chutes,
        }
    }

    pub(super) fn address(self) -> &'static str {
        match self {
            Self::ScrapingDog => "https://api.scrapingdog.com",
            Self::Apify => "https://api.apify.com",
            Self::OpenAi => "https://api.openai.com",
            Self::Chutes => "https://llm.chutes.ai",
        }
    }

    /// The body is read to tell cases apart, and goes no further.
    pub(super) fn error(self, operation: Operation, reply: &Reply) -> ProviderError {
        let reason = format!("HTTP {}", reply.status);
        let retry_after = reply.retry_after;
        let unpaid = ProviderError::Key(Credential::PaymentRequired);
        let limited = ProviderError::RateLimited { retry_after };
        match (self, reply.status) {
            (_, 401) => ProviderError::Key(Credential::Unauthorized),
            (Self::Apify, 400..500) if reply.mentions(&APIFY_BUSY) => ProviderError::Busy,
            (Self::ScrapingDog, 429) if reply.mentions(&["concurren"]) => ProviderError::Busy,
            (_, 402) | (Self::ScrapingDog, 403) => unpaid,
            (Self::Apify, 403) if reply.mentions(&["monthly", "hard limit"]) => unpaid,
            (Self::Apify, 403) => ProviderError::Key(Credential::Unauthorized),
            (Self::OpenAi, _) if is_unpaid(reply) => unpaid,
            // Chutes also answers 429 when it is full or under maintenance.
            (Self::Chutes, 429) if reply.mentions(&["spamming", "repeated", "duplicate"]) => {
                limited
            }
            (Self::ScrapingDog | Self::Apify | Self::OpenAi, 429) => limited,
            (Self::ScrapingDog, 410) if operation == Operation::WebPageFetch => {
                ProviderError::Rejected { reason }
            }
            (Self::ScrapingDog, 404) | (_, 400 | 413 | 414 | 422) => {
                ProviderError::Rejected { reason }
            }
            _ => ProviderError::Unavailable { reason, retry_after },
        }
    }

    pub(crate) fn chat_trouble(self, operation: Operation, error: ChatError) -> ProviderError {
        match error {
            ChatError::Transport(error) => error.into(),
            ChatError::Status(reply) => self.error(operation, &reply),
            ChatError::Refused(setting) => ProviderError::Rejected { reason: setting.to_string() },
            ChatError::Unusable(why) => ProviderError::unavailable(why),
        }
    }
}
