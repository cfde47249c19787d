//! Chat completions from any OpenAI-compatible server.

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{BaseUrl, Client, Reply, Request, TransportError};

const PATH: &str = "/chat/completions";
const REPLY_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
}

/// One model on one server.
#[derive(Debug, Clone)]
pub struct Chat {
    pub client: Client,
    /// The server's root, its `/v1`, or the whole endpoint.
    pub base: BaseUrl,
    pub key: Option<SecretString>,
    /// Every member of a request but `messages`.
    pub settings: Value,
}

pub enum ChatError {
    Transport(TransportError),
    /// The caller knows what this server's statuses mean.
    Status(Reply),
    /// A success with no text in it.
    NoContent,
}

pub struct Completion {
    /// It may be blank, and still be charged for.
    pub text: String,
    /// As the server gave it.
    pub usage: Value,
}

impl Chat {
    pub async fn complete(&self, messages: &[Message]) -> Result<String, ChatError> {
        let Completion { text, .. } = self.ask(messages).await?;
        if text.trim().is_empty() { Err(ChatError::NoContent) } else { Ok(text) }
    }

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
        if !reply.is_success() {
            return Err(ChatError::Status(reply));
        }
        let document: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let message = document["choices"][0].get("message").ok_or(ChatError::NoContent)?;
        let text = message["content"].as_str().unwrap_or_default().into();
        Ok(Completion { text, usage: document["usage"].clone() })
    }
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}
