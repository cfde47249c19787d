//! Which model a request goes to, and with what settings.

use dethrone_net::chat::fit_to_model;
use serde::Deserialize;
use serde_json::{Map, Value};

/// The members of a request that a setting cannot replace.
const RESERVED: [&str; 3] = ["model", "messages", "stream"];

/// A model, as the policy names it.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// The name that is sent as a request's `model`.
    pub name: String,
    /// The operator's own settings, which replace all of the usual ones.
    pub request: Option<RequestSettings>,
}

/// Members of a chat request, such as `temperature`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct RequestSettings(Map<String, Value>);

impl Model {
    /// The model with its usual settings.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), request: None }
    }

    /// Every member of a request but `messages`. `usual` is an object of settings.
    pub(crate) fn settings(&self, usual: Value) -> Value {
        let mut settings = self.request.clone().map_or(usual, |own| own.0.into());
        settings["model"] = self.name.clone().into();
        if self.request.is_some() { settings } else { fit_to_model(settings) }
    }
}

impl TryFrom<Map<String, Value>> for RequestSettings {
    type Error = String;

    fn try_from(settings: Map<String, Value>) -> Result<Self, String> {
        match RESERVED.iter().find(|name| settings.contains_key(**name)) {
            Some(name) => Err(format!("`{name}` cannot be set here")),
            None => Ok(Self(settings)),
        }
    }
}
