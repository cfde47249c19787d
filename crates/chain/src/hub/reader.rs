//! Reading from the Hub, with one request for a file, within its rate limit.
//!
//! `hf-hub` asks twice for each file, cannot resume one, and does not wait as `RateLimit` says.

use std::io::Write;
use std::ops::Range;
use std::time::Duration;

use dethrone_net::{BaseUrl, ExposeSecret, Retry, Retryable, SecretString, Url, retry_after};
use reqwest::header::{HeaderMap, LINK, RANGE};
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fault::Fault;
use super::{Listed, Repo};
use crate::Lookup;

/// For a reply's head, and for each part of its body.
pub(super) const STALL_TIME: Duration = Duration::from_secs(120);

/// The Hub counts requests in windows of five minutes, so this can wait out two.
const RETRY: Retry = Retry {
    attempts: 4,
    first_wait: Duration::from_millis(100),
    attempt_time: STALL_TIME,
    total_time: Duration::from_secs(900),
};

/// How often a download may break off in a row with nothing new received.
const BREAKS_WITHOUT_PROGRESS: u32 = 3;

const MAX_JSON_BYTES: usize = 64 << 20;

pub(super) struct Reader {
    http: reqwest::Client,
    endpoint: BaseUrl,
    token: Option<SecretString>,
}

/// What the Hub says of one revision.
#[derive(Deserialize)]
pub(super) struct Revision {
    pub sha: Option<String>,
    /// `false`, or how access is granted.
    pub gated: Option<Value>,
    pub disabled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum TreeEntry {
    File {
        path: String,
        size: u64,
        oid: String,
    },
    #[serde(other)]
    Other,
}

impl Reader {
    pub fn new(endpoint: BaseUrl, token: Option<SecretString>) -> reqwest::Result<Self> {
        // A redirect to another host is followed without the token.
        let http = reqwest::Client::builder()
            .user_agent(concat!("dethrone/", env!("CARGO_PKG_VERSION")))
            .read_timeout(STALL_TIME)
            .build()?;
        Ok(Self { http, endpoint, token })
    }

    pub async fn revision(&self, repo: Repo<'_>, revision: &str) -> Result<Revision, Fault> {
        let mut url = self.api(repo, "revision", revision);
        let fields = ["sha", "gated", "disabled"];
        // Without this, the reply lists every file.
        url.query_pairs_mut().extend_pairs(fields.map(|field| ("expand", field)));
        self.json(&url).await.map(|(revision, _)| revision)
    }

    /// Every file, unless there are over `most` files and folders.
    pub async fn list(
        &self,
        repo: Repo<'_>,
        revision: &str,
        most: usize,
    ) -> Result<Lookup<Vec<Listed>>, Fault> {
        let mut url = self.api(repo, "tree", revision);
        url.set_query(Some("recursive=true"));
        let (mut files, mut seen) = (Vec::new(), 0);
        loop {
            let (page, headers): (Vec<TreeEntry>, _) = self.json(&url).await?;
            let next = next_page(&headers);
            // An empty page counts too, so that a listing cannot go on for ever.
            seen += page.len().max(usize::from(next.is_some()));
            if seen > most {
                return Ok(Lookup::TooLarge);
            }
            files.extend(page.into_iter().filter_map(|entry| match entry {
                TreeEntry::File { path, size, oid } => Some(Listed { path, bytes: size, oid }),
                TreeEntry::Other => None,
            }));
            match next {
                // Only its query is taken, so the token goes to no other host.
                Some(next) => url.set_query(next.query()),
                None => return Ok(Lookup::Found(files)),
            }
        }
    }

    /// See [`Hub::download`](super::Hub::download). A download that breaks off is resumed.
    pub async fn download(
        &self,
        repo: Repo<'_>,
        revision: &str,
        path: &str,
        mut bytes: Range<u64>,
        sink: &mut dyn Write,
    ) -> Result<Lookup<()>, Fault> {
        let (kind, name) = match repo {
            Repo::Model(name) => (None, name),
            Repo::Dataset(name) => (Some("datasets"), name),
        };
        let url = self.url(
            kind.into_iter()
                .chain(name.split('/'))
                .chain(["resolve", revision])
                .chain(path.split('/')),
        );
        let mut breaks = 0;
        loop {
            let start = bytes.start;
            let response = RETRY.run(|| self.get(&url, start)).await?;
            let received = receive(response, &mut bytes, sink).await;
            breaks = if bytes.start > start { 0 } else { breaks + 1 };
            match received {
                Err(fault) if fault.least_wait().is_some() && breaks < BREAKS_WITHOUT_PROGRESS => {}
                received => return received,
            }
        }
    }

    async fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<(T, HeaderMap), Fault> {
        let attempt = async || {
            let mut response = self.get(url, 0).await?;
            let headers = std::mem::take(response.headers_mut());
            let mut body = Vec::new();
            let received = receive(response, &mut (0..MAX_JSON_BYTES as u64), &mut body).await?;
            let value = received.found().and_then(|()| serde_json::from_slice(&body).ok());
            value.map(|value| (value, headers)).ok_or_else(Fault::unusable)
        };
        RETRY.run(&attempt).await
    }

    /// One request, for the bytes from `start` on.
    async fn get(&self, url: &Url, start: u64) -> Result<Response, Fault> {
        let mut request = self.http.get(url.clone());
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        if start > 0 {
            request = request.header(RANGE, format!("bytes={start}-"));
        }
        let response = request.send().await.map_err(|_| Fault::disconnected())?;
        let status = response.status();
        let headers = response.headers();
        if status.is_success() {
            return Ok(response);
        }
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        // Every reply has this header, but only a 429 is caused by it.
        let reset = text("ratelimit")
            .and_then(time_to_reset)
            .filter(|_| status == StatusCode::TOO_MANY_REQUESTS);
        let wait = reset.max(retry_after(headers)).unwrap_or_default();
        Err(Fault::of_status(status.as_u16(), text("x-error-code"), text("x-error-message"), wait))
    }

    fn api(&self, repo: Repo, verb: &str, revision: &str) -> Url {
        let (kind, name) = match repo {
            Repo::Model(name) => ("models", name),
            Repo::Dataset(name) => ("datasets", name),
        };
        self.url(["api", kind].into_iter().chain(name.split('/')).chain([verb, revision]))
    }

    fn url<'a>(&self, segments: impl Iterator<Item = &'a str>) -> Url {
        let mut url = self.endpoint.join("");
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

/// Writes a reply's body to `sink`, and moves the start of `bytes` past what it has written.
async fn receive(
    mut response: Response,
    bytes: &mut Range<u64>,
    sink: &mut dyn Write,
) -> Result<Lookup<()>, Fault> {
    // A server that ignores a range sends the whole file.
    let mut position =
        if response.status() == StatusCode::PARTIAL_CONTENT { bytes.start } else { 0 };
    if position.saturating_add(response.content_length().unwrap_or(0)) > bytes.end {
        return Ok(Lookup::TooLarge);
    }
    while let Some(chunk) = response.chunk().await.map_err(|_| Fault::disconnected())? {
        let known = bytes.start.saturating_sub(position).min(chunk.len() as u64);
        position += chunk.len() as u64;
        if position > bytes.end {
            return Ok(Lookup::TooLarge);
        }
        sink.write_all(&chunk[known as usize..])
            .map_err(|error| Fault::Lasting(format!("the download cannot be saved: {error}")))?;
        bytes.start = bytes.start.max(position);
    }
    Ok(Lookup::Found(()))
}

/// The target of `Link: <URL>; rel="next"`.
fn next_page(headers: &HeaderMap) -> Option<Url> {
    let mut links =
        headers.get(LINK)?.to_str().ok()?.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.contains(r#"rel="next""#))?.0.parse().ok()
}

/// The wait in `RateLimit: "resolvers";r=0;t=SECONDS`. The Hub rounds it, so a second is added.
fn time_to_reset(header: &str) -> Option<Duration> {
    let seconds: u32 =
        header.split([';', ',']).find_map(|field| field.trim().strip_prefix("t="))?.parse().ok()?;
    Some(Duration::from_secs(u64::from(seconds) + 1))
}
