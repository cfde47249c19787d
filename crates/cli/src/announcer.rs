//! Posting an arena's announcements to its operator's webhook.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use dethrone_arena::Arena;
use dethrone_command::Error;
use dethrone_command::runtime::Foreground;
use dethrone_lane::Registry;
use dethrone_ledger::durable;
use dethrone_net::{Client, Network, Request, Retry, Url};
use dethrone_protocol::Time;
use dethrone_web::dashboard::Site;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const TOPIC: &str = "webhook";
const POLL: Duration = Duration::from_millis(500);
const WAIT_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// A new webhook is told only of what is more recent than this.
const BACKLOG: Duration = Duration::from_secs(24 * 3600);

/// A trouble that passes sooner than this does not need the operator.
const PATIENCE: Duration = Duration::from_secs(60);

/// Posts each announcement, in order, until the webhook has taken it.
pub struct Announcer<'a> {
    arena: &'a Arena,
    site: Site,
    url: Url,
    client: Client,
    runtime: Foreground,
}

/// What the webhook has taken.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Announced {
    /// The last record.
    seq: u64,
    /// The topics of the troubles that have not passed yet.
    troubles: BTreeSet<String>,
}

impl<'a> Announcer<'a> {
    pub fn new(arena: &'a Arena, lanes: Registry, url: Url) -> Result<Self, Error> {
        let client = Client::new(if url.scheme() == "https" {
            Network::Inherited
        } else {
            Network::Isolated
        })?;
        Ok(Self {
            arena,
            site: Site::open(arena.store().root(), lanes),
            url,
            client,
            runtime: Foreground::new()?,
        })
    }

    /// Announces until the process ends.
    pub fn work(&self) -> Result<(), Error> {
        loop {
            let wait = if self.catch_up(PATIENCE)? { POLL } else { WAIT_AFTER_FAILURE };
            self.runtime.sleep(wait)?;
        }
    }

    /// Posts all that is new, with each trouble that is older than `patience`, and says whether that worked.
    pub fn catch_up(&self, patience: Duration) -> Result<bool, Error> {
        let problem = match self.post_all(patience) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            posted => posted.err(),
        };
        self.arena.set_health(TOPIC, problem.as_ref());
        Ok(problem.is_none())
    }

    fn post_all(&self, patience: Duration) -> Result<(), Error> {
        let path = self.arena.private("announced.json");
        let save = |announced: &Announced| {
            durable::write_private(&path, json!(announced).to_string().as_bytes())
                .map_err(|error| Error::in_file(&path, error))
        };
        let saved =
            fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Announced>(&bytes).ok());
        let now = Time::from(jiff::Timestamp::now());
        let is_first = saved.is_none();
        let mut announced = saved.unwrap_or_default();
        for announcement in self.site.announcements_after(announced.seq) {
            if !is_first || announcement.time.parse().is_ok_and(|time| now.since(time) < BACKLOG) {
                self.post(json!(announcement))?;
                announced.seq = announcement.seq;
                save(&announced)?;
            }
        }
        let issues = self.arena.health_issues().into_iter();
        let lasting = BTreeSet::from_iter(
            issues
                .filter(|issue| issue.topic != TOPIC && now.since(issue.since) >= patience)
                .map(|issue| issue.topic),
        );
        // Only the topic is sent, since the details can describe this machine.
        for topic in lasting.difference(&announced.troubles) {
            let text =
                format!("The arena has trouble with the {topic}. `dethrone status` says more");
            self.post(json!({"kind": "trouble", "time": now, "text": text, "crowned": false, "needs_operator": true}))?;
        }
        if lasting == announced.troubles {
            Ok(())
        } else {
            save(&Announced { troubles: lasting, ..announced })
        }
    }

    fn post(&self, mut body: Value) -> Result<(), Error> {
        // Slack and its like read `text`, and Discord reads `content`.
        body["content"] = body["text"].clone();
        let send = || {
            self.client.send(Request {
                url: self.url.clone(),
                bearer: None,
                body: Some(body.clone()),
                reply_bytes: 0,
            })
        };
        let reply =
            self.runtime.run(async { Retry::BRIEF.run(send).await.map_err(Error::host) })?;
        if reply.is_success() {
            Ok(())
        } else {
            Err(Error::host(format!("it answered with HTTP {}", reply.status)))
        }
    }
}
