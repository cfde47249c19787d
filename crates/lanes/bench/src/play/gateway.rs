//! The pool of models: one request to it, what that cost, and how it can fail.

use std::time::Duration;

use dethrone_net::chat::{
    Chat, ChatError, Completion, Message, RefusedSetting, Role, Unusable, fit_to_model, is_unpaid,
};
use dethrone_net::{BaseUrl, Client, Network, Retry, Retryable, SecretString, SetupError};
use serde_json::{Number, Value, json};

use crate::contest::Suite;

/// For an agent's call. A task's deadline ends it sooner.
const RETRY: Retry = Retry {
    attempts: 4,
    first_wait: Duration::from_millis(500),
    attempt_time: Duration::from_secs(3600),
    total_time: Duration::from_secs(3600),
};

/// For a check that need not succeed.
const ONCE: Retry = Retry { attempts: 1, attempt_time: Duration::from_secs(10), ..Retry::BRIEF };

/// A client for the pool, which is the API that serves the models. A miner supplies only the key.
#[derive(Clone)]
pub struct ModelGateway {
    client: Client,
    url: BaseUrl,
    key: Option<SecretString>,
}

/// Why a request to the pool failed. It never has the pool's own words, which may hold the key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PoolFault {
    /// The pool refuses the key or its account is unpaid. This holds the HTTP status.
    #[error("the pool refuses the key, with HTTP {0}")]
    Key(u16),
    /// The pool answers with a timeout, a rate limit or a server error.
    #[error("the pool answers HTTP {status}")]
    Down {
        /// The HTTP status of the reply.
        status: u16,
        /// How long the pool asks to be left before another try, if it says.
        retry_after: Option<Duration>,
    },
    /// The request or its reply did not get through.
    #[error("the pool gives no usable reply")]
    Unreachable,
    /// The pool replied, but not with a completion that can be used.
    #[error("the pool gives no usable reply: {0}")]
    Unusable(Unusable),
    /// The pool did not reply in time.
    #[error("the pool did not reply in time")]
    Slow,
    /// The pool reports no cost for this model, and the suite has no price for it.
    #[error(
        "the pool reports no cost for {0}, and the contract has no price for it. The operator must \
         add it to `prices` in [bench], as dollars for a million tokens in and out"
    )]
    Unpriced(String),
    /// The pool reports neither a cost nor counts of tokens for this model.
    #[error(
        "the pool reports neither a cost nor counts of tokens for {0}, so it cannot be metered"
    )]
    Unmetered(String),
    /// The request was at fault. This holds the HTTP status.
    #[error("the pool refuses the request, with HTTP {0}")]
    Refused(u16),
    /// The pool refuses the value of one of the request's settings.
    #[error("the pool refuses {} = {}, with HTTP {}", .0.name, .0.value, .0.status)]
    Setting(RefusedSetting),
}

impl ModelGateway {
    /// Makes a client for the pool at `url`.
    ///
    /// No proxy or certificate from the environment is used, since either could forge a response.
    pub fn new(url: BaseUrl, key: Option<SecretString>) -> Result<Self, SetupError> {
        Ok(Self { client: Client::new(Network::Isolated)?, url, key })
    }

    /// Sends `model` a request in which no agent has a part, and fails unless it is answered and priced.
    pub async fn control(&self, suite: &Suite, model: &str) -> Result<(), PoolFault> {
        self.greet(suite, model, Retry::BRIEF).await
    }

    /// Whether any of the suite's models passes a control.
    pub async fn has_working_model(&self, suite: &Suite) -> bool {
        for model in &suite.models {
            if self.control(suite, model).await.is_ok() {
                return true;
            }
        }
        false
    }

    /// Fails if the pool reports no cost for a model that has no price. One small request shows that
    /// before a run pays for calls that cannot be counted. Any other fault is left for the run to meet.
    pub async fn check_prices(&self, suite: &Suite) -> Result<(), PoolFault> {
        for model in suite.models.iter().filter(|model| !suite.prices.contains_key(*model)) {
            match self.greet(suite, model, ONCE).await {
                Err(unpriced @ PoolFault::Unpriced(_)) => return Err(unpriced),
                Err(PoolFault::Refused(_) | PoolFault::Setting(_)) => {}
                _ => break,
            }
        }
        Ok(())
    }

    /// Makes an agent's call, and returns its cost in dollars and its text.
    pub(super) async fn call(
        &self,
        suite: &Suite,
        settings: Value,
        messages: &[Message],
    ) -> Result<(Number, String), PoolFault> {
        self.ask(suite, settings, messages, RETRY).await
    }

    async fn greet(&self, suite: &Suite, model: &str, retry: Retry) -> Result<(), PoolFault> {
        let settings = json!({"model": model, "max_tokens": 16, "temperature": 0.0});
        self.ask(suite, settings, &[Message::new(Role::User, "Say yes.")], retry).await.map(drop)
    }

    async fn ask(
        &self,
        suite: &Suite,
        settings: Value,
        messages: &[Message],
        retry: Retry,
    ) -> Result<(Number, String), PoolFault> {
        let model = settings["model"].as_str().unwrap_or_default().to_owned();
        let chat = Chat {
            client: self.client.clone(),
            base: self.url.clone(),
            key: self.key.clone(),
            settings: fit_to_model(settings),
        };
        let Completion { text, usage } =
            retry.run(async || chat.ask(messages).await.map_err(PoolFault::from)).await?;
        match (cost(&usage, suite.prices.get(&model)), suite.prices.contains_key(&model)) {
            (Some(cost), _) => Ok((cost, text)),
            (None, false) => Err(PoolFault::Unpriced(model)),
            (None, true) => Err(PoolFault::Unmetered(model)),
        }
    }
}

/// What the pool billed, or else what its tokens come to at the listed `price`.
fn cost(usage: &Value, price: Option<&[f64; 2]>) -> Option<Number> {
    // Under a miner's own provider key, OpenRouter's `cost` is only its fee.
    let billed = || {
        let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
        Some(usage["cost"].as_f64()? + if usage["is_byok"] == true { upstream? } else { 0.0 })
    };
    let listed = || {
        let [input, output] = price?;
        let tokens_in = usage["prompt_tokens"].as_f64()?;
        let tokens_out = usage["completion_tokens"].as_f64()?;
        Some((input * tokens_in + output * tokens_out) / 1e6)
    };
    Number::from_f64(billed().or_else(listed).filter(|cost| (0.0..1e6).contains(cost))?)
}

impl From<ChatError> for PoolFault {
    fn from(error: ChatError) -> Self {
        match error {
            ChatError::Transport(_) => Self::Unreachable,
            ChatError::Unusable(why) => Self::Unusable(why),
            ChatError::Refused(setting) => Self::Setting(setting),
            ChatError::Status(reply) if reply.status == 401 || is_unpaid(&reply) => {
                Self::Key(reply.status)
            }
            ChatError::Status(reply) => match reply.status {
                status @ (408 | 429 | 500..) => {
                    Self::Down { status, retry_after: reply.retry_after }
                }
                status => Self::Refused(status),
            },
        }
    }
}

impl Retryable for PoolFault {
    fn timed_out() -> Self {
        Self::Slow
    }

    fn least_wait(&self) -> Option<Duration> {
        match self {
            Self::Down { retry_after, .. } => Some(retry_after.unwrap_or_default()),
            Self::Unreachable | Self::Unusable(_) => Some(Duration::ZERO),
            _ => None,
        }
    }
}
