//! A pool on loopback that only pretends. It knows the gold, and each model gives it for its share of
//! the tasks, so that a rehearsal can tell good routing from bad.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::post;
use dethrone_net::BaseUrl;
use dethrone_rules::deal::Dealer;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

use crate::benchmark::{Kind, Pool};
use crate::read::numbers;

/// The value of a suite's `pool` that selects the simulated pool in place of a URL.
pub const SIMULATED: &str = "simulated";

/// The models of the simulated pool.
///
/// Each has a name, the percentages of choices and of numbers that it gets right, and its price in
/// dollars for a call.
pub const SIMULATED_MODELS: [(&str, [u64; 2], f64); 4] = [
    ("small", [45, 40], 0.001),
    ("reader", [92, 35], 0.004),
    ("reckoner", [40, 92], 0.004),
    ("large", [95, 95], 0.04),
];

/// A running simulated pool, which stops when this is dropped.
pub struct Simulated {
    /// The loopback address that it listens on.
    pub url: BaseUrl,
    server: AbortHandle,
}

impl Simulated {
    /// Starts a server on a free loopback port, which knows the answers to the tasks in `pools`.
    pub async fn start(pools: Vec<Pool>) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?).parse().map_err(io::Error::other)?;
        let router = Router::new().fallback(post(answer)).with_state(Arc::new(pools));
        Ok(Self { url, server: tokio::spawn(dethrone_net::serve(listener, router)).abort_handle() })
    }
}

impl Drop for Simulated {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(pools): State<Arc<Vec<Pool>>>, body: String) -> String {
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    let messages = request["messages"].as_array().into_iter().flatten();
    let text =
        Vec::from_iter(messages.filter_map(|message| message["content"].as_str())).join("\n");
    let known = SIMULATED_MODELS.into_iter().find(|(name, ..)| request["model"] == *name);
    let (model, [choices, sums], cost) = known.unwrap_or(SIMULATED_MODELS[0]);
    let tasks = pools.iter().flat_map(|pool| pool.tasks.iter().map(|task| (pool.kind, task)));
    let asked = tasks.filter(|(_, task)| {
        text.contains(
            task.prompt.rsplit_once("\n\n").map_or(&*task.prompt, |(question, _)| question),
        )
    });
    let content = match asked.max_by_key(|(_, task)| task.prompt.len()) {
        Some((kind, task)) => {
            let mut dealer = Dealer::new(&[SIMULATED, model, &task.id]);
            let is_right = dealer.below(100) < if kind == Kind::Choice { choices } else { sums };
            let slip = if is_right { 0 } else { 1 + dealer.below(3) as u8 };
            match (kind, task.gold.bytes().next(), task.gold.parse::<f64>()) {
                (Kind::Choice, Some(gold), _) => {
                    char::from(b'A' + (gold % 4 + 3 + slip) % 4).to_string()
                }
                (Kind::Number, _, Ok(gold)) => format!("The answer is {}.", gold + f64::from(slip)),
                _ => "A simulated model writes no patch.".into(),
            }
        }
        // As a real model would, it repeats a number that it is asked to.
        None => numbers(&text).last().map_or("I do not know.".into(), f64::to_string),
    };
    json!({"choices": [{"message": {"role": "assistant", "content": content}}], "usage": {"cost": cost}}).to_string()
}
