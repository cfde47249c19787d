//! Chat completions from any OpenAI-compatible server.

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{BaseUrl, Client, Reply, Request, TransportError};

const PATH: &str = "/chat/completions";
const REPLY_BYTES: usize = 1 << 20;

/// OpenAI's error codes for an account that cannot pay. Most come with the status of a rate limit.
const UNPAID: [&str; 4] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "billing_hard_limit_reached",
];

/// The reasons for which a model may stop before it has written any text.
const EARLY_STOPS: [&str; 4] = ["length", "content_filter", "tool_calls", "function_call"];

/// One turn of a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    /// Who is speaking.
    pub role: Role,
    /// The text of the turn.
    pub content: String,
}

/// Who speaks in a [`Message`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The instructions that the model is to follow throughout.
    System,
    /// The person or program that asks.
    User,
    /// The model itself.
    Assistant,
}

/// One model on one server.
#[derive(Debug, Clone)]
pub struct Chat {
    /// The client that makes the requests.
    pub client: Client,
    /// The server's address: its root, its `/v1`, or the whole endpoint.
    pub base: BaseUrl,
    /// The API key to send as a bearer token, if the server needs one.
    pub key: Option<SecretString>,
    /// A JSON object with every member of a request but `messages`, such as `model`.
    pub settings: Value,
}

/// Why a request gave no completion.
pub enum ChatError {
    /// The server could not be reached, or its reply did not arrive.
    Transport(TransportError),
    /// The server will not take the model or one of the settings.
    Refused(RefusedSetting),
    /// The server answered with some other failing status. The caller knows what this server's
    /// statuses mean.
    Status(Reply),
    /// The status was a success, but the body holds no completion. This is the server's failure.
    Unusable(Unusable),
}

/// The member of a request that a server has refused. Its words are the request's, never the server's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("it refuses {name} = {value}, with HTTP {status}")]
pub struct RefusedSetting {
    /// The setting's name, such as `temperature`.
    pub name: String,
    /// The value that the request gave it.
    pub value: Value,
    /// The HTTP status of the refusal.
    pub status: u16,
}

/// What is wrong with the body of a successful reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    /// The body reports an error, despite the status.
    #[error("the reply reported a failure inside HTTP 200")]
    Failed,
    /// The body does not have the form of a chat completion.
    #[error("the reply was not in the shape of a chat completion")]
    Misshapen,
    /// The model's text is empty or only whitespace. Only [`Chat::complete`] reports this.
    #[error("the reply held no text")]
    Blank,
}

/// What a model wrote.
#[derive(Debug)]
pub struct Completion {
    /// The model's answer. It may be blank, and still be charged for.
    pub text: String,
    /// The reply's token counts, as the server gave them, or null if it gave none.
    pub usage: Value,
}

impl Chat {
    /// Returns the model's text, and counts a blank one as a failure.
    pub async fn complete(&self, messages: &[Message]) -> Result<String, ChatError> {
        let Completion { text, .. } = self.ask(messages).await?;
        if text.trim().is_empty() { Err(ChatError::Unusable(Unusable::Blank)) } else { Ok(text) }
    }

    /// Sends one request, and returns the completion even if it is blank. It sets no time limit and
    /// does not retry.
    pub async fn ask(&self, messages: &[Message]) -> Result<Completion, ChatError> {
        let url = match self.base.path() {
            "" => self.base.join(&format!("/v1{PATH}")),
            whole if whole.ends_with(PATH) => self.base.join(""),
            _ => self.base.join(PATH),
        };
        let mut body = self.settings.clone();
        body["messages"] = json!(messages);
        let request =
            Request { url, bearer: self.key.as_ref(), body: Some(body), reply_bytes: REPLY_BYTES };
        let reply = self.client.send(request).await.map_err(ChatError::Transport)?;
        let document: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if reply.is_success() {
            return Completion::read(&document).map_err(ChatError::Unusable);
        }
        Err(match refused_setting(&self.settings, &reply, &document) {
            Some(refused) => ChatError::Refused(refused),
            None => ChatError::Status(reply),
        })
    }
}

impl Completion {
    /// Gateways report a failure of the model's host in the body, since their status is sent already.
    fn read(document: &Value) -> Result<Self, Unusable> {
        let choice = &document["choices"][0];
        let message = &choice["message"];
        let stop = &choice["finish_reason"];
        let is_given = |value: &Value| match value {
            Value::Object(members) => !members.is_empty(),
            Value::String(text) => !text.is_empty(),
            other => !other.is_null() && other != false,
        };
        if is_given(&document["error"]) || is_given(&choice["error"]) || stop == "error" {
            return Err(Unusable::Failed);
        }
        let text = match &message["content"] {
            Value::String(text) => Some(text.clone()),
            Value::Array(parts) => text_of_parts(parts)?,
            Value::Null if message.is_object() => None,
            _ => return Err(Unusable::Misshapen),
        };
        let chose_silence =
            EARLY_STOPS.iter().any(|early| stop == early) || is_given(&message["refusal"]);
        let text = text.or(chose_silence.then(String::new)).ok_or(Unusable::Misshapen)?;
        Ok(Self { text, usage: document["usage"].clone() })
    }
}

impl Message {
    /// Makes a turn in which `role` says `content`.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

/// Returns these request settings in the form that their `model` takes.
///
/// From GPT-5 on, OpenAI's models refuse `max_tokens`, and take a temperature only with reasoning off.
pub fn fit_to_model(mut settings: Value) -> Value {
    let version = settings["model"].as_str().and_then(|model| model.strip_prefix("gpt-"));
    let generation = version.and_then(|version| version.split(['.', '-']).next()?.parse().ok());
    // Azure writes GPT-3.5 as 35.
    if generation.is_some_and(|generation: u32| (5..35).contains(&generation)) {
        settings["reasoning_effort"] = "none".into();
        if let Some(limit) = settings.as_object_mut().and_then(|all| all.remove("max_tokens")) {
            settings["max_completion_tokens"] = limit;
        }
    }
    settings
}

/// Whether a failed reply says that the account cannot pay.
pub fn is_unpaid(reply: &Reply) -> bool {
    reply.status == 402 || ((400..500).contains(&reply.status) && reply.mentions(&UNPAID))
}

/// Joins the text parts, or returns nothing if there are none. Other parts hold a model's reasoning.
fn text_of_parts(parts: &[Value]) -> Result<Option<String>, Unusable> {
    let mut text = None;
    for part in parts {
        let piece = match part["type"].as_str() {
            Some("text" | "output_text") => part["text"].as_str(),
            Some("refusal") => Some(""),
            Some(_) => continue,
            None => part.as_str().or(part["text"].as_str()),
        };
        text.get_or_insert_with(String::new).push_str(piece.ok_or(Unusable::Misshapen)?);
    }
    Ok(text)
}

/// OpenAI names the setting in `error.param`. Other servers only mention it.
fn refused_setting(settings: &Value, reply: &Reply, document: &Value) -> Option<RefusedSetting> {
    let error = &document["error"];
    let status = reply.status;
    let is_mentioned = |name: &&str| *name != "model" && reply.mentions(&[name]);
    let name = match (status, error["param"].as_str()) {
        _ if is_unpaid(reply) => return None,
        (404, _) => "model",
        (400 | 403, _) if error["code"] == "model_not_found" => "model",
        (400 | 422, Some(param)) => param,
        (400 | 422, None) => {
            let mut names = settings.as_object()?.keys().map(String::as_str);
            names.find(is_mentioned).or(reply.mentions(&["model"]).then_some("model"))?
        }
        _ => return None,
    };
    Some(RefusedSetting { name: name.into(), value: settings.get(name)?.clone(), status })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(choice: Value) -> Result<String, Unusable> {
        Completion::read(&json!({"choices": [choice]})).map(|completion| completion.text)
    }

    #[test]
    fn content_is_a_text_or_its_text_parts() {
        let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "7?"}]});
        let parts = json!([thought, {"type": "text", "text": "4"}, {"type": "text", "text": "2"}]);
        assert_eq!(read(json!({"message": {"content": parts}})), Ok("42".into()));
        assert_eq!(read(json!({"message": {"content": "42"}, "error": null})), Ok("42".into()));
    }

    #[test]
    fn an_answer_is_empty_only_if_the_reply_says_so() {
        for silent in [
            json!({"message": {"content": ""}}),
            json!({"message": {"content": null}, "finish_reason": "length"}),
            json!({"message": {"content": [{"type": "thinking"}]}, "finish_reason": "length"}),
            json!({"message": {"refusal": "No."}, "finish_reason": "stop"}),
        ] {
            assert_eq!(read(silent), Ok(String::new()));
        }
        for odd in [
            json!({"text": "42"}),
            json!({"message": "42", "finish_reason": "length"}),
            json!({"message": {"content": 42}}),
            json!({"message": {"content": {"text": "42"}}}),
            json!({"message": {"content": null}, "finish_reason": "stop"}),
            json!({"message": {"content": []}}),
            json!({"message": {"content": [{"type": "text", "text": {"value": "42"}}]}}),
        ] {
            assert_eq!(read(odd), Err(Unusable::Misshapen));
        }
    }

    #[test]
    fn a_failure_inside_a_success_is_no_answer() {
        let message = json!({"content": "The answer is"});
        let failed = Err(Unusable::Failed);
        assert_eq!(read(json!({"message": message, "finish_reason": "error"})), failed);
        assert_eq!(read(json!({"message": message, "error": {"code": 502}})), failed);
        let beside = json!({"choices": [{"message": message}], "error": "overloaded"});
        assert_eq!(Completion::read(&beside).map(|completion| completion.text), failed);
    }

    #[test]
    fn a_refusal_is_named_in_the_requests_own_words() {
        let settings = json!({"model": "m", "temperature": 0});
        let named = |status, document: Value| {
            let body = document.to_string().into_bytes();
            let reply =
                Reply { status, retry_after: None, headers: Default::default(), body, cut: false };
            refused_setting(&settings, &reply, &document).map(|refused| refused.name)
        };
        let temperature = Some("temperature".into());
        assert_eq!(named(400, json!({"error": {"param": "temperature"}})), temperature);
        assert_eq!(named(422, json!({"detail": "This model has no Temperature"})), temperature);
        assert_eq!(named(403, json!({"error": {"code": "model_not_found"}})), Some("model".into()));
        assert_eq!(named(400, json!({"error": {"param": "messages", "message": "model"}})), None);
        assert_eq!(named(500, json!({"error": {"param": "temperature"}})), None);
    }

    #[test]
    fn only_openais_newer_models_get_their_own_form() {
        let asked = |model| json!({"model": model, "max_tokens": 9});
        for newer in ["gpt-5.4-mini", "gpt-6-luna"] {
            let fitted =
                json!({"model": newer, "max_completion_tokens": 9, "reasoning_effort": "none"});
            assert_eq!(fit_to_model(asked(newer)), fitted);
        }
        for other in ["gpt-4.1-mini", "gpt-4o", "gpt-35-turbo", "gpt-oss-20b", "openai/gpt-5.4"] {
            assert_eq!(fit_to_model(asked(other)), asked(other));
        }
    }
}
