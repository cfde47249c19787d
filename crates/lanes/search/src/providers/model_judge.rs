//! A language model as the judge: on Chutes, or on any OpenAI-compatible server for a rehearsal.

use async_trait::async_trait;
use dethrone_net::chat::{Chat, ChatError, Message};
use dethrone_net::{BaseUrl, Client, SecretString};
use serde_json::{Value, json};

use super::live::{Provider, Scrubber, control_prompt};
use super::{Judge, Model, Operation, ProviderError};
use crate::score::JudgeCase;

const TEMPERATURE: f64 = 0.0001;
const SEED: u32 = 1234;

/// A judge that asks a language model on an OpenAI-compatible server.
pub struct ModelJudge {
    chat: Chat,
    on_chutes: bool,
    scrubber: Scrubber,
}

impl ModelJudge {
    /// Configured as upstream configures it.
    pub(super) fn on_chutes(
        client: Client,
        base: BaseUrl,
        key: SecretString,
        model: &Model,
    ) -> Self {
        let mut judge = Self::at(client, base, Some(key), model);
        judge.chat.settings = model.settings(json!({
            "temperature": TEMPERATURE, "seed": SEED,
            "chat_template_kwargs": {"enable_thinking": false},
        }));
        Self { on_chutes: true, ..judge }
    }

    /// Makes a judge on the OpenAI-compatible server at `base`.
    ///
    /// Its usual settings are only those that every such server understands.
    pub fn at(client: Client, base: BaseUrl, key: Option<SecretString>, model: &Model) -> Self {
        // The cap stops a small model that rambles, and leaves room for one that thinks aloud.
        let settings =
            model.settings(json!({"temperature": TEMPERATURE, "seed": SEED, "max_tokens": 1024}));
        Self {
            scrubber: Scrubber::of(&key),
            chat: Chat { client, base, key, settings },
            on_chutes: false,
        }
    }
}

#[async_trait]
impl Judge for ModelJudge {
    fn label(&self) -> String {
        format!(
            "{} at {}",
            self.chat.settings["model"].as_str().unwrap_or_default(),
            self.chat.base
        )
    }

    fn settings(&self) -> Value {
        json!({"url": self.chat.base.to_string(), "request": self.chat.settings, "fallback": false})
    }

    fn name(&self) -> &'static str {
        if self.on_chutes { Provider::Chutes.name() } else { "the judge's server" }
    }

    async fn judge(
        &self,
        _: Option<&JudgeCase>,
        prompt: &[Message],
    ) -> Result<String, ProviderError> {
        match self.chat.complete(prompt).await {
            Ok(reply) => Ok(self.scrubber.text(reply)),
            // A rehearsal's own judge is no contestant's credential, so it can never zero one.
            Err(ChatError::Status(reply)) if !self.on_chutes && reply.status != 400 => {
                Err(ProviderError::Unavailable {
                    reason: format!("HTTP {}", reply.status),
                    retry_after: reply.retry_after,
                })
            }
            Err(error) => Err(Provider::Chutes.chat_trouble(Operation::ChutesScore, error)),
        }
    }

    async fn control(&self) -> Result<(), ProviderError> {
        self.judge(None, &control_prompt()).await.map(drop)
    }
}
