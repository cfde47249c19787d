//! The two streams: jobs that wait for a worker, and results that wait for an arena.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::object_store::ObjectStore;
use async_nats::jetstream::stream::{Config, LastRawMessageErrorKind, RetentionPolicy};
use async_nats::jetstream::{self, Context};
use dethrone_lane::AnyRunner;
use dethrone_rules::canonical;
use serde::Serialize;
use serde_json::json;

use crate::presence::WorkerPresence;
use crate::protocol::Present;
use crate::{ConnectError, Server};

pub(crate) const JOBS: &str = "DETHRONE_JOBS";
pub(crate) const RESULTS: &str = "DETHRONE_RESULTS";

/// It changes with the form of any message, so that two versions never take each other's jobs.
const PROTOCOL: u32 = 1;

/// A failure of NATS, which may pass.
pub(crate) type NatsError = async_nats::Error;

/// A connection to the NATS streams that carry one lane's jobs and results.
pub struct Queue {
    pub(crate) client: Client,
    pub(crate) context: Context,
    /// A short hash of the protocol version, the lane and its settings. A worker takes only the
    /// jobs of an arena that has the same.
    pub terms: String,
    lease: Duration,
    /// The object stores that are known to exist, by name.
    pub(crate) buckets: RefCell<HashMap<String, ObjectStore>>,
}

impl Queue {
    /// Connects to `server`, and makes the streams for `runner`'s lane if they are missing.
    ///
    /// A job goes to another worker once its own has been silent for `lease`.
    pub async fn open(
        server: &Server,
        runner: &dyn AnyRunner,
        lease: Duration,
    ) -> Result<Self, ConnectError> {
        let terms =
            canonical::digest(&json!([PROTOCOL, runner.referee().name(), runner.labels_any()]))
                .unwrap_or_default();
        Self::open_under(server, &terms[..16], lease).await
    }

    /// Connects to `server`, and makes the streams for jobs under `terms` if they are missing.
    pub(crate) async fn open_under(
        server: &Server,
        terms: &str,
        lease: Duration,
    ) -> Result<Self, ConnectError> {
        let client = server.connect().await?;
        let queue = Self {
            context: jetstream::new(client.clone()),
            client,
            terms: terms.into(),
            lease,
            buckets: RefCell::default(),
        };
        let made = queue.make().await;
        made.map_err(|cause| {
            server.unavailable(format!("{cause}. It needs JetStream, as `nats-server -js` has"))
        })?;
        Ok(queue)
    }

    /// Returns the name of each worker that answers a roll call, and whether it has our terms.
    pub async fn workers(&self) -> Vec<(String, bool)> {
        let present = WorkerPresence::call(self.client.clone(), &self.terms).await.present();
        present.into_iter().map(|Present { name, terms, .. }| (name, terms == self.terms)).collect()
    }

    /// Makes whatever the server lacks, as it may after losing its store.
    pub(crate) async fn make(&self) -> Result<PullConsumer, NatsError> {
        self.buckets.borrow_mut().clear();
        let stream = |name: &str, subjects: &str, retention| {
            self.context.get_or_create_stream(Config {
                name: name.into(),
                subjects: vec![subjects.into()],
                retention,
                ..Config::default()
            })
        };
        stream(RESULTS, "dethrone.results.>", RetentionPolicy::Limits).await?;
        let consumer = pull::Config {
            durable_name: Some(self.terms.clone()),
            filter_subject: format!("dethrone.jobs.{}.>", self.terms),
            ack_wait: self.lease,
            max_ack_pending: -1,
            max_waiting: 1 << 16,
            ..Default::default()
        };
        Ok(stream(JOBS, "dethrone.jobs.>", RetentionPolicy::WorkQueue)
            .await?
            .create_consumer(consumer)
            .await?)
    }

    /// Returns once `subject` holds a message: this one, unless it had one.
    pub(crate) async fn store_once(
        &self,
        subject: String,
        message: &impl Serialize,
    ) -> Result<(), NatsError> {
        let message = PublishMessage::build()
            .payload(serde_json::to_vec(message)?.into())
            .expected_last_subject_sequence(0);
        match self.context.send_publish(subject, message).await?.await {
            Err(error) if error.kind() != PublishErrorKind::WrongLastSequence => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Returns the last message on `subject`, if the stream holds one.
    pub(crate) async fn stored(
        &self,
        stream: &str,
        subject: &str,
    ) -> Result<Option<Vec<u8>>, NatsError> {
        let stream = self.context.get_stream(stream).await?;
        // A server older than 2.9.15 crashes if it is asked for a message of a stream that another
        // client is still making. Until it is made, such a stream says that it is empty.
        if stream.cached_info().state.messages == 0 {
            return Ok(None);
        }
        match stream.get_last_raw_message_by_subject(subject).await {
            Ok(message) => Ok(Some(message.payload.into())),
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) async fn purge(&self, stream: &str, subjects: String) -> Result<(), NatsError> {
        self.context.get_stream_no_info(stream).await?.purge().filter(subjects).await?;
        Ok(())
    }
}
