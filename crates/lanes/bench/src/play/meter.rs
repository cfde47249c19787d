//! `call_model`: what an agent may ask of the pool, and what that cost.

use std::cell::{Cell, OnceCell};

use dethrone_net::chat::{Message, Role};
use dethrone_rules::canonical;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::gateway::{ModelGateway, PoolFault};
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

/// One run's account with the pool.
pub struct Meter<'a> {
    /// The suite whose models and limits the run is held to.
    pub suite: &'a Suite,
    gateway: &'a ModelGateway,
    /// Past this many dollars, no call is made.
    ceiling: f64,
    spent: Cell<f64>,
    fault: OnceCell<(String, PoolFault)>,
}

/// One task's part of the trace.
pub(super) struct TaskUsage<'a> {
    task_id: &'a str,
    pub calls: Vec<Call>,
    /// The model of the last call that was sent.
    pub model: String,
    asked: usize,
    bytes_left: usize,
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

impl<'a> Meter<'a> {
    /// Opens the account for a run of `tasks` tasks. Calls stop once twice their budget is spent.
    pub fn new(contest: &'a Contest, gateway: &'a ModelGateway, tasks: usize) -> Self {
        let suite = &contest.suite;
        let scoring = &contest.scoring;
        let slice = (suite.tasks * suite.benchmarks.len()) as f64;
        let per_task =
            if scoring.accumulate { scoring.budget_per_task } else { scoring.budget / slice };
        // Enough over the budget that a near miss is still seen whole, but a runaway stops.
        Self {
            suite,
            gateway,
            ceiling: 2.0 * per_task * tasks as f64,
            spent: Cell::default(),
            fault: OnceCell::new(),
        }
    }

    /// The first fault that was not a request's own, with the model that met it.
    pub fn fault(&self) -> Option<(String, PoolFault)> {
        self.fault.get().cloned()
    }

    pub(super) fn note(&self, model: &str, fault: &PoolFault) {
        if !matches!(fault, PoolFault::Refused(_) | PoolFault::Setting(_)) {
            self.fault.get_or_init(|| (model.into(), fault.clone()));
        }
    }

    /// The error is for the agent.
    pub(super) async fn call(
        &self,
        usage: &mut TaskUsage<'_>,
        request: Value,
    ) -> Result<String, String> {
        usage.asked += 1;
        let Request { model, mut messages, params } = Request::deserialize(request)
            .map_err(|error| format!("call_model(model, messages, params): {error}"))?;
        let settings = self.settings(&model, params)?;
        let asked_bytes = size(&(&messages, &model, usage.task_id)) + 100;
        let room = usage.bytes_left.saturating_sub(asked_bytes);
        if usage.asked > MAX_CALLS {
            return Err(format!("a task has at most {MAX_CALLS} calls"));
        } else if room < LEAST_RESPONSE_BYTES {
            return Err("this task's messages no longer fit in the trace".into());
        } else if self.spent.get() > self.ceiling {
            return Err("twice the budget is spent".into());
        } else if messages.is_empty() {
            return Err("messages is empty".into());
        }
        usage.model.clone_from(&model);
        let answered = self.gateway.call(self.suite, settings, &messages).await;
        let (cost_usd, mut response) = answered
            .inspect_err(|fault| self.note(&model, fault))
            .map_err(|fault| fault.to_string())?;
        self.spent.update(|spent| spent + cost_usd.as_f64().unwrap_or_default());
        if size(&response) > room {
            response = response.chars().take(room / CHARACTER_BYTES - 1).collect();
        }
        usage.bytes_left = room - size(&response);
        let Message { role, content } = messages.remove(messages.len() - 1);
        usage.calls.push(Call {
            task_id: usage.task_id.into(),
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
}

impl<'a> TaskUsage<'a> {
    pub fn new(task_id: &'a str, bytes: usize) -> Self {
        Self { task_id, calls: Vec::new(), model: String::new(), asked: 0, bytes_left: bytes }
    }
}

/// As it is published.
pub(super) fn size(value: &impl Serialize) -> usize {
    canonical::compact(value).map_or(0, |text| text.len())
}
