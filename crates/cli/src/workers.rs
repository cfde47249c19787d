//! Both ends of NATS, from an arena's settings.

use std::convert::Infallible;
use std::time::Duration;

use dethrone_arena::Arena;
use dethrone_command::Error;
use dethrone_lane::AnyRunner;
use dethrone_workers::{ConnectError, Login, Queue, Server, Worker, WorkerExecutor};

use crate::config::Config;

/// Beyond a lane's own longest wait, for fetching and copying files.
const STALL_SLACK: Duration = Duration::from_secs(600);

/// Checks that this build can use workers. The one in `no_workers.rs` cannot.
pub fn require() -> Result<(), Error> {
    Ok(())
}

/// What hands an arena's jobs to its workers.
pub async fn executor<'a>(
    config: &Config,
    arena: &Arena,
    runner: &'a dyn AnyRunner,
) -> Result<WorkerExecutor<'a>, Error> {
    let queue = connect(config, runner).await?;
    let name = dethrone_rules::ids::hash(&[&arena.public_key().to_string()]);
    Ok(WorkerExecutor::new(
        runner,
        queue,
        name[..16].into(),
        seconds(config.workers.patience_seconds),
    )
    .await)
}

/// Each worker's name, and whether its settings are ours.
pub async fn list(config: &Config, runner: &dyn AnyRunner) -> Result<Vec<(String, bool)>, Error> {
    Ok(connect(config, runner).await?.workers().await)
}

/// Plays the queue's jobs, for ever.
pub async fn work(
    config: &Config,
    runner: &dyn AnyRunner,
    name: String,
) -> Result<Infallible, Error> {
    let queue = &connect(config, runner).await?;
    let workspace = config.folder.workspace()?;
    let stall = config
        .workers
        .stall_seconds
        .map_or(config.duels()?.longest_silence() + STALL_SLACK, seconds);
    tracing::info!(
        "ready, with {} slot(s), for jobs under the terms {}",
        runner.slots_any(),
        queue.terms
    );
    Ok(Worker { runner, queue, name, workspace, stall }.work().await)
}

async fn connect(config: &Config, runner: &dyn AnyRunner) -> Result<Queue, Error> {
    let settings = config.workers.clone();
    let [credentials, ca, certificate, key] =
        [settings.credentials, settings.ca, settings.certificate, settings.key]
            .map(|path| Some(config.folder.root().join(path?)));
    if let Some(path) =
        [&credentials, &ca, &certificate, &key].into_iter().flatten().find(|path| !path.is_file())
    {
        return Err(Error::in_file(path, "[workers] names this file, but it is not there"));
    }
    let [token, user, password] = ["NATS_TOKEN", "NATS_USER", "NATS_PASSWORD"]
        .map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    let login = match (credentials, token, user, password) {
        (Some(path), ..) => Login::Credentials(path),
        (None, None, None, None) => Login::Anonymous,
        (None, Some(token), None, None) => Login::Token(token.into()),
        (None, None, Some(user), Some(password)) => {
            Login::Password { user, password: password.into() }
        }
        _ => {
            return Err(Error::input("set either NATS_TOKEN, or both NATS_USER and NATS_PASSWORD"));
        }
    };
    let url =
        settings.url.ok_or_else(|| Error::input("[workers]: give the url of a NATS server"))?;
    let server = Server {
        url,
        allow_plaintext: settings.allow_plaintext,
        ca,
        identity: certificate.zip(key),
        login,
    };
    Queue::open(&server, runner, seconds(settings.lease_seconds)).await.map_err(|error| match error
    {
        ConnectError::Settings(_) => Error::input(error),
        ConnectError::Unavailable { .. } => Error::host(error),
    })
}

fn seconds(seconds: u32) -> Duration {
    Duration::from_secs(seconds.into())
}
