//! `call_model`: what an agent may ask of the pool, and what that cost.

use std::cell::Cell;
use std::time::Duration;

use dethrone_net::chat::{Chat, ChatError, Completion, Message, Role};
use dethrone_net::{BaseUrl, Client, Network, Retry, SecretString, Setback, SetupError};
use dethrone_rules::canonical;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};

use crate::Contest;
use crate::contest::Suite;
use crate::proof::Call;

const USUAL_MAX_TOKENS: u64 = 1024;
const MAX_CALLS: usize = 32;
const MAX_STOPS: usize = 4;
const MAX_STOP_BYTES: usize = 100;

/// The most that one character takes in canonical JSON.
const CHARACTER_BYTES: usize = 12;
const LEAST_RESPONSE_BYTES: usize = 4 << 10;

/// A task's deadline ends it sooner.
const RETRY: Retry = Retry {
    attempts: 4,
    first_wait: Duration::from_millis(500),
    attempt_time: Duration::from_secs(3600),
    total_time: Duration::from_secs(3600),
};

/// The pool. Of all this, a miner supplies only the key.
#[derive(Clone)]
pub struct Outlet {
    client: Client,
    url: BaseUrl,
    key: Option<SecretString>,
}

/// One run's account with the pool.
pub struct Meter<'a> {
    pub suite: &'a Suite,
    outlet: &'a Outlet,
    /// Past this many dollars, no call is made.
    ceiling: f64,
    spent: Cell<f64>,
    fault: Cell<Option<PoolFault>>,
}

/// One task's part of the trace.
pub(super) struct Tab<'a> {
    task_id: &'a str,
    pub calls: Vec<Call>,
    asked: usize,
    bytes_left: usize,
}

/// Never with the pool's own words, which may hold the key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PoolFault {
    Key(u16),
    Down(Option<u16>, Option<Duration>),
    Slow,
    Unpriced,
    /// The request was at fault.
    Refused(u16),
}

#[derive(Deserialize)]
struct Request {
    model: String,
    messages: Vec<Message>,
    params: Params,
}

/// Any other is dropped.
#[derive(Deserialize)]
struct Params {
    max_tokens: Option<u64>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    stop: Option<Stops>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Stops {
    One(String),
    Several(Vec<String>),
}

impl Outlet {
    /// No proxy or certificate from the environment is used, since either could forge a response.
    pub fn new(url: BaseUrl, key: Option<SecretString>) -> Result<Self, SetupError> {
        Ok(Self { client: Client::new(Network::Isolated)?, url, key })
    }

    /// Whether any of `models` answers a request in which no agent has a part.
    pub async fn control(
        &self,
        models: impl IntoIterator<Item = &String>,
    ) -> Result<(), PoolFault> {
        let (mut last, greeting) = (Ok(()), [Message::new(Role::User, "Say yes.")]);
        for model in models {
            let settings = json!({"model": model, "max_tokens": 16});
            last = self.ask(settings, &greeting, Retry::BRIEF).await.map(drop);
            if last.is_ok() {
                break;
            }
        }
        last
    }

    async fn ask(
        &self,
        settings: Value,
        messages: &[Message],
        retry: Retry,
    ) -> Result<Completion, PoolFault> {
        let chat = Chat {
            client: self.client.clone(),
            base: self.url.clone(),
            key: self.key.clone(),
            settings,
        };
        retry.run(async || chat.ask(messages).await.map_err(PoolFault::from)).await
    }
}

impl<'a> Meter<'a> {
    pub fn new(contest: &'a Contest, outlet: &'a Outlet, tasks: usize) -> Self {
        let (suite, scoring) = (&contest.suite, &contest.scoring);
        let slice = (suite.tasks * suite.benchmarks.len()) as f64;
        let per_task =
            if scoring.accumulate { scoring.budget_per_task } else { scoring.budget / slice };
        // Enough over the budget that a near miss is still seen whole, but a runaway stops.
        Self {
            suite,
            outlet,
            ceiling: 2.0 * per_task * tasks as f64,
            spent: Cell::default(),
            fault: Cell::default(),
        }
    }

    /// The first that was not a request's own.
    pub fn fault(&self) -> Option<PoolFault> {
        self.fault.get()
    }

    pub(super) fn note(&self, fault: PoolFault) {
        if !matches!(fault, PoolFault::Refused(_)) {
            self.fault.update(|first| first.or(Some(fault)));
        }
    }

    /// The error is for the agent.
    pub(super) async fn call(&self, tab: &mut Tab<'_>, request: Value) -> Result<String, String> {
        tab.asked += 1;
        let Request { model, mut messages, params } = Request::deserialize(request)
            .map_err(|error| format!("call_model(model, messages, params): {error}"))?;
        let (settings, asked_bytes) =
            (self.settings(&model, params)?, size(&(&messages, &model, tab.task_id)) + 100);
        let room = tab.bytes_left.saturating_sub(asked_bytes);
        if tab.asked > MAX_CALLS {
            return Err(format!("a task has at most {MAX_CALLS} calls"));
        } else if room < LEAST_RESPONSE_BYTES {
            return Err("this task's messages no longer fit in the trace".into());
        } else if self.spent.get() > self.ceiling {
            return Err("twice the budget is spent".into());
        } else if messages.is_empty() {
            return Err("messages is empty".into());
        }
        let priced = self.outlet.ask(settings, &messages, RETRY).await.and_then(|completion| {
            Ok((self.cost(&model, &completion.usage).ok_or(PoolFault::Unpriced)?, completion.text))
        });
        let (cost_usd, mut response) =
            priced.inspect_err(|fault| self.note(*fault)).map_err(|fault| fault.to_string())?;
        self.spent.update(|spent| spent + cost_usd.as_f64().unwrap_or_default());
        if size(&response) > room {
            response = response.chars().take(room / CHARACTER_BYTES - 1).collect();
        }
        tab.bytes_left = room - size(&response);
        let Message { role, content } = messages.remove(messages.len() - 1);
        tab.calls.push(Call {
            task_id: tab.task_id.into(),
            model,
            earlier: messages,
            prompt: content,
            role: Some(role).filter(|role| *role != Role::User),
            response: response.clone(),
            cost_usd,
        });
        Ok(response)
    }

    fn settings(&self, model: &str, params: Params) -> Result<Value, String> {
        if !self.suite.models.contains(model) {
            let models = Vec::from_iter(self.suite.models.iter().map(String::as_str)).join(", ");
            return Err(format!("that model is not in the pool, which has {models}"));
        }
        let mut settings = json!({
            "model": model,
            "max_tokens": params.max_tokens.unwrap_or(USUAL_MAX_TOKENS).clamp(1, self.suite.max_tokens.into()),
            "temperature": params.temperature.unwrap_or(0.0).clamp(0.0, 2.0),
        });
        if let Some(top_p) = params.top_p {
            settings["top_p"] = top_p.clamp(0.0, 1.0).into();
        }
        let stops = match params.stop {
            Some(Stops::One(stop)) => vec![stop],
            Some(Stops::Several(stops)) => stops,
            None => return Ok(settings),
        };
        if stops.len() > MAX_STOPS || stops.iter().any(|stop| stop.len() > MAX_STOP_BYTES) {
            return Err(format!("stop takes up to {MAX_STOPS} texts of {MAX_STOP_BYTES} bytes"));
        }
        settings["stop"] = stops.into();
        Ok(settings)
    }

    /// Under a miner's own provider key, OpenRouter's `cost` is only its fee.
    fn cost(&self, model: &str, usage: &Value) -> Option<Number> {
        let billed = || {
            let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
            Some(usage["cost"].as_f64()? + if usage["is_byok"] == true { upstream? } else { 0.0 })
        };
        let listed = || {
            let [input, output] = self.suite.prices.get(model)?;
            Some(
                (input * usage["prompt_tokens"].as_f64()?
                    + output * usage["completion_tokens"].as_f64()?)
                    / 1e6,
            )
        };
        Number::from_f64(billed().or_else(listed).filter(|cost| (0.0..1e6).contains(cost))?)
    }
}

impl<'a> Tab<'a> {
    pub fn new(task_id: &'a str, bytes: usize) -> Self {
        Self { task_id, calls: Vec::new(), asked: 0, bytes_left: bytes }
    }
}

impl From<ChatError> for PoolFault {
    fn from(error: ChatError) -> Self {
        let ChatError::Status(reply) = error else { return Self::Down(None, None) };
        match reply.status {
            status @ (401 | 402) => Self::Key(status),
            status @ (408 | 429 | 500..) => Self::Down(Some(status), reply.retry_after),
            status => Self::Refused(status),
        }
    }
}

impl Setback for PoolFault {
    fn timed_out() -> Self {
        Self::Slow
    }

    fn least_wait(&self) -> Option<Duration> {
        if let Self::Down(_, wait) = self { Some(wait.unwrap_or_default()) } else { None }
    }
}

impl std::fmt::Display for PoolFault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Key(status) => write!(formatter, "the pool refuses the key, with HTTP {status}"),
            Self::Down(Some(status), _) => write!(formatter, "the pool answers HTTP {status}"),
            Self::Down(None, _) => write!(formatter, "the pool gives no usable reply"),
            Self::Slow => write!(formatter, "the pool did not reply in time"),
            Self::Unpriced => {
                write!(formatter, "the pool's usage has no cost, and the contract no price")
            }
            Self::Refused(status) => {
                write!(formatter, "the pool refuses the request, with HTTP {status}")
            }
        }
    }
}

/// As it is published.
pub(super) fn size(value: &impl Serialize) -> usize {
    canonical::compact(value).map_or(0, |text| text.len())
}
