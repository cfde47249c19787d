//! The log: `tracing`'s events, in the form that each command shows them.
//!
//! Only dethrone's own events are shown. A library's could hold an address with a key in it.

use std::collections::BTreeMap;
use std::fmt::Debug;

use clap::ValueEnum;
use dethrone_command::terminal;
use dethrone_rules::canonical;
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// The form of a service's log.
#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum LogFormat {
    /// name=value pairs
    Text,
    Json,
}

/// How a command shows its events.
#[derive(Debug, Clone)]
pub enum Style {
    /// Not at all, unless `-v` is given.
    Silent,
    /// As sentences on standard output, for a command whose result is the records that it writes.
    Sentences,
    /// As bare messages on standard error.
    Messages,
    /// As a service's log, on standard error.
    Service(LogFormat),
    /// As the log of the worker with this name.
    Worker(String),
}

/// An event's fields, by name.
#[derive(Default)]
struct Fields(BTreeMap<&'static str, Value>);

/// Shows this process's events from now on.
pub fn start(style: Style, is_verbose: bool) {
    let level = match style {
        _ if is_verbose => LevelFilter::DEBUG,
        Style::Silent => return,
        _ => LevelFilter::INFO,
    };
    let subscriber = tracing_subscriber::registry()
        .with(Targets::new().with_target("dethrone", level))
        .with(style);
    // A program that embeds the commands may have a subscriber of its own.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

impl<S: Subscriber> Layer<S> for Style {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let level = *event.metadata().level();
        let level_name =
            if level == Level::WARN { "warning".into() } else { level.as_str().to_lowercase() };
        fields.0.insert("level", level_name.into());
        fields.0.insert("time", format!("{:.0}", jiff::Timestamp::now()).into());
        let message = fields.0.get("message").and_then(Value::as_str).unwrap_or_default();
        match self {
            Self::Sentences if level <= Level::INFO => {
                drop(terminal::print(&format!("{message}.\n")))
            }
            Self::Messages => terminal::note(message),
            Self::Service(LogFormat::Json) => {
                terminal::note(&canonical::compact(&fields.0).unwrap_or_default())
            }
            Self::Worker(name) => {
                fields.0.insert("worker", name.as_str().into());
                terminal::note(&fields.pairs(&["time", "worker", "message"]));
            }
            _ => terminal::note(
                &fields.pairs(&["time", "level", "event", "seq", "entrant", "message"]),
            ),
        }
    }
}

impl Fields {
    /// Those of `names` that it has, as `name=value`. The message is quoted, so that it stays on one line.
    fn pairs(&self, names: &[&str]) -> String {
        let pair = |&name: &&str| match self.0.get(name)? {
            Value::String(word) if name != "message" => Some(format!("{name}={word}")),
            value => Some(format!("{name}={value}")),
        };
        names.iter().filter_map(pair).collect::<Vec<_>>().join(" ")
    }
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
