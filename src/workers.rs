//! Both ends of NATS, from an arena's settings.

use std::convert::Infallible;
use std::time::Duration;

use dethrone_arena::Arena;
use dethrone_duel::Lane;
use dethrone_workers::{ConnectError, InWorkers, Login, Queue, Server, Worker};

use crate::config::{Config, Setup};
use crate::error::Error;

/// Beyond a lane's own longest wait, for fetching and copying files.
const STALL_SLACK: Duration = Duration::from_secs(600);

/// `lane`, with its jobs played by workers.
pub async fn hand_over<L: Lane>(
    config: &Config,
    arena: &Arena,
    lane: L,
) -> Result<InWorkers<L>, Error> {
    let (queue, name) = (
        connect(config, &lane).await?,
        dethrone_rules::ids::hash(&[&arena.public_key().to_string()]),
    );
    Ok(InWorkers::new(lane, queue, name[..16].into(), seconds(config.workers.patience_seconds))
        .await)
}

/// Each worker's name, and whether its settings are ours.
pub async fn roll(config: &Config, lane: &impl Lane) -> Result<Vec<(String, bool)>, Error> {
    Ok(connect(config, lane).await?.workers().await)
}

pub async fn work(
    config: &Config,
    lane: &impl Lane,
    name: String,
    log: &dyn Fn(&str),
) -> Result<Infallible, Error> {
    let (queue, workspace) = (&connect(config, lane).await?, Arena::workspace(&config.root)?);
    let longest = match &config.setup {
        Setup::Units(suite) => suite.evaluator.longest_call(),
        Setup::Rank(rank) => Duration::from_secs_f64(rank.contest.budget.call_seconds),
        Setup::Search | Setup::Bench(_) | Setup::AtFault => Duration::ZERO,
    };
    let stall = config.workers.stall_seconds.map_or(longest + STALL_SLACK, seconds);
    log(&format!("ready, with {} slot(s), for jobs under the terms {}", lane.slots(), queue.terms));
    Ok(Worker { lane, queue, name, workspace, stall, log }.work().await)
}

async fn connect(config: &Config, lane: &impl Lane) -> Result<Queue, Error> {
    let settings = config.workers.clone();
    let [credentials, ca, certificate, key] =
        [settings.credentials, settings.ca, settings.certificate, settings.key]
            .map(|path| Some(config.root.join(path?)));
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
            return Err(Error::Input(
                "set either NATS_TOKEN, or both NATS_USER and NATS_PASSWORD".into(),
            ));
        }
    };
    let url = settings
        .url
        .ok_or_else(|| Error::Input("[workers]: give the url of a NATS server".into()))?;
    let server = Server {
        url,
        allow_plaintext: settings.allow_plaintext,
        ca,
        identity: certificate.zip(key),
        login,
    };
    Queue::open(&server, lane, seconds(settings.lease_seconds)).await.map_err(|error| match error {
        ConnectError::Settings(_) => error.into(),
        ConnectError::Unavailable { .. } => Error::Deferred(format!("error: {error}")),
    })
}

fn seconds(seconds: u32) -> Duration {
    Duration::from_secs(seconds.into())
}
