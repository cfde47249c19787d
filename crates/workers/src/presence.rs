//! Which workers are there. The arena asks twice a second, and they answer.

use std::collections::BTreeMap;
use std::time::Duration;

use async_nats::Client;
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::protocol::{PRESENCE_SUBJECT, Present};
use crate::queue::NatsError;

const CALL_EVERY: Duration = Duration::from_millis(500);
const FIRST_ANSWERS: Duration = Duration::from_millis(200);
const GONE_AFTER: Duration = Duration::from_secs(3);

/// By name, with when each last answered.
type Answers = BTreeMap<String, (Present, Instant)>;

pub(crate) struct WorkerPresence {
    answers: watch::Receiver<Answers>,
    _caller: JoinSet<Result<(), NatsError>>,
}

impl WorkerPresence {
    pub async fn call(client: Client, terms: &str) -> Self {
        let ((answered, answers), mut caller) = (watch::channel(Answers::new()), JoinSet::new());
        caller.spawn(keep_calling(client, terms.into(), answered));
        sleep(FIRST_ANSWERS).await;
        Self { answers, _caller: caller }
    }

    pub fn present(&self) -> Vec<Present> {
        let answers = self.answers.borrow();
        answers
            .values()
            .filter(|(_, seen)| seen.elapsed() < GONE_AFTER)
            .map(|(worker, _)| worker.clone())
            .collect()
    }
}

async fn keep_calling(
    client: Client,
    terms: String,
    answered: watch::Sender<Answers>,
) -> Result<(), NatsError> {
    let inbox = client.new_inbox();
    let mut beat = interval(CALL_EVERY);
    beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut replies = client.subscribe(inbox.clone()).await?;
    loop {
        tokio::select! {
            _ = beat.tick() => {
                answered.send_modify(|answers| answers.retain(|_, (_, seen)| seen.elapsed() < GONE_AFTER));
                client.publish_with_reply(PRESENCE_SUBJECT, inbox.clone(), terms.clone().into()).await?;
            }
            Some(reply) = replies.next() => {
                if let Ok(worker) = serde_json::from_slice::<Present>(&reply.payload) {
                    answered.send_modify(|answers| _ = answers.insert(worker.name.clone(), (worker, Instant::now())));
                }
            }
        }
    }
}
