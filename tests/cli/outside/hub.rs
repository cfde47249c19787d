//! The Hugging Face Hub on loopback, with paged listings, redirects and private repositories.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use dethrone_ledger::sha256;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub const TOKEN: &str = "hf_0123456789abcdefghijklmnop";

const PAGE: usize = 4;

pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct Repo {
    pub commits: Vec<(String, Files)>,
    pub is_private: bool,
}

#[derive(Default)]
pub struct State {
    /// As `models/owner/name`, or `datasets/owner/name`.
    pub repos: BTreeMap<String, Repo>,
    /// For every request whose path holds this text, a status without the Hub's own code.
    pub fails: Option<(&'static str, u16)>,
    /// Of this many requests, one gets a 429 and one is cut short.
    pub flaky_every: usize,
    /// Someone else commits just before the next commit.
    pub is_raced: bool,
    /// After this many more requests, the next gets a 429 that holds for a second.
    pub quota: Option<usize>,
    limited_until: Option<Instant>,
    /// A file is sent only up to this byte, and then the connection breaks.
    pub breaks_at: Option<usize>,
    /// The size that listings give for every file, in place of its own.
    pub claimed_size: Option<usize>,
    pub uploads: Vec<String>,
    /// Each file that was asked for, and the first byte that was wanted.
    pub downloads: Vec<(String, usize)>,
    requests: usize,
    url: String,
}

pub struct FakeHub {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl FakeHub {
    pub fn new() -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { url: url.clone(), ..State::default() }));
        state.lock().unwrap().commit("models/openai-community/gpt2", Files::new());
        let served = state.clone();
        let handle = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let is_owner = headers
                .get("authorization")
                .is_some_and(|given| *given == format!("Bearer {TOKEN}"));
            let range = headers.get("range").map(|range| range.to_str().unwrap());
            let start = range.map_or(0, |range| range[6..range.len() - 1].parse().unwrap());
            served.lock().unwrap().serve(
                &uri,
                is_owner,
                start,
                (method == Method::POST).then_some(&body[..]),
            )
        };
        runtime.spawn(dethrone_net::serve(
            listener,
            Router::new().fallback(handle).layer(axum::extract::DefaultBodyLimit::disable()),
        ));
        Self { url, state, _runtime: runtime }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    pub fn commit(&mut self, repo: &str, files: Files) -> String {
        let commits = &mut self.repos.entry(repo.into()).or_default().commits;
        let mut all = commits.last().map_or_else(
            || Files::from([(".gitattributes".into(), b"*.bin lfs".into())]),
            |(_, all)| all.clone(),
        );
        all.extend(files);
        let revision = sha256(format!("{repo}{}", commits.len()).as_bytes())[..40].to_owned();
        commits.push((revision.clone(), all));
        revision
    }

    fn serve(&mut self, uri: &Uri, is_owner: bool, start: usize, body: Option<&[u8]>) -> Response {
        self.requests += 1;
        if self.quota == Some(0) {
            self.limited_until = Some(Instant::now() + Duration::from_secs(1));
        }
        self.quota = self.quota.and_then(|left| left.checked_sub(1));
        if self.limited_until.is_some_and(|until| Instant::now() < until) {
            return (StatusCode::TOO_MANY_REQUESTS, [("ratelimit", r#""resolvers";r=0;t=1"#)])
                .into_response();
        }
        let turn = self.requests.checked_rem(self.flaky_every);
        if let Some((_, status)) = self.fails.filter(|(part, _)| uri.path().contains(part)) {
            return (StatusCode::from_u16(status).unwrap(), format!("sorry, {TOKEN}"))
                .into_response();
        } else if turn == Some(0) {
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response();
        }
        let response = self
            .answer(uri, is_owner, start, body)
            .unwrap_or_else(|(status, code)| (status, [("x-error-code", code)]).into_response());
        let broken = || Body::from_stream(stream::iter([Ok("["), Err("cut short")]));
        if turn == Some(1) { response.map(|_| broken()) } else { response }
    }

    fn answer(
        &mut self,
        uri: &Uri,
        is_owner: bool,
        start: usize,
        body: Option<&[u8]>,
    ) -> Result<Response, (StatusCode, &'static str)> {
        let (parts, reply) = (Vec::from_iter(uri.path().split('/').skip(1)), |value: Value| {
            value.to_string().into_response()
        });
        let (kind, owner, name, verb, revision, path) = match &parts[..] {
            _ if body.is_some() && !is_owner => return Err((StatusCode::UNAUTHORIZED, "")),
            ["api", "repos", "create"] => {
                let asked: Value = serde_json::from_slice(body.unwrap()).unwrap();
                let [kind, owner, name] = ["type", "organization", "name"]
                    .map(|key| asked[key].as_str().unwrap_or("model"));
                self.commit(&format!("{kind}s/{owner}/{name}"), Files::new());
                return Ok(reply(json!({"url": "made"})));
            }
            ["api" | "cdn", kind, owner, name, verb, revision, path @ ..] => {
                (*kind, owner, name, *verb, *revision, path)
            }
            ["datasets", owner, name, verb, revision, path @ ..] => {
                ("datasets", owner, name, *verb, *revision, path)
            }
            [owner, name, verb, revision, path @ ..] => {
                ("models", owner, name, *verb, *revision, path)
            }
            _ => panic!("{uri} was asked for"),
        };
        let repo = format!("{kind}/{owner}/{name}");
        let unseen = (
            if is_owner { StatusCode::NOT_FOUND } else { StatusCode::UNAUTHORIZED },
            "RepoNotFound",
        );
        let commits = &self
            .repos
            .get(&repo)
            .filter(|repo| is_owner || !repo.is_private)
            .ok_or(unseen)?
            .commits;
        let found = commits.iter().rfind(|(sha, _)| revision == "main" || revision == sha);
        let (sha, files) = found.ok_or((StatusCode::NOT_FOUND, "RevisionNotFound"))?;
        let file = || files.get(&path.join("/")).ok_or((StatusCode::NOT_FOUND, "EntryNotFound"));
        let lines = || {
            serde_json::Deserializer::from_slice(body.unwrap())
                .into_iter::<Value>()
                .map(Result::unwrap)
        };
        Ok(match verb {
            "revision" => {
                reply(json!({"id": format!("{owner}/{name}"), "sha": sha, "gated": false}))
            }
            "tree" => {
                let skipped = uri
                    .query()
                    .and_then(|query| query.split_once("cursor=")?.1.parse().ok())
                    .unwrap_or(0);
                let listed = |(path, content): (&String, &Vec<u8>)| {
                    let lfs = path.contains(".gz").then(|| json!({"sha256": sha256(content)}));
                    json!({"type": "file", "path": path, "size": self.claimed_size.unwrap_or(content.len()), "oid": git_hash(content), "lfs": lfs})
                };
                let next = (skipped + PAGE < files.len()).then(|| {
                    [(
                        "link",
                        format!(
                            "<{}{}?cursor={}>; rel=\"next\"",
                            self.url,
                            uri.path(),
                            skipped + PAGE
                        ),
                    )]
                });
                (next, reply(files.iter().skip(skipped).take(PAGE).map(listed).collect()))
                    .into_response()
            }
            "resolve" => file().map(|_| {
                (
                    StatusCode::FOUND,
                    [("location", format!("/cdn/{repo}/blob/{sha}/{}", path.join("/")))],
                )
                    .into_response()
            })?,
            "blob" => {
                let content = file()?.clone();
                self.downloads.push((path.join("/"), start));
                part_of(&content, start, self.breaks_at)
            }
            "preupload" => {
                let asked = lines().next().unwrap()["files"].take();
                reply(
                    json!({"files": Vec::from_iter(asked.as_array().unwrap().iter().map(|file| json!({"path": file["path"], "uploadMode": "regular"})))}),
                )
            }
            "commit" => {
                let (parent, head) =
                    (lines().next().unwrap()["value"]["parentCommit"].take(), sha.clone());
                if std::mem::take(&mut self.is_raced) {
                    self.commit(&repo, Files::new());
                    return Err((StatusCode::PRECONDITION_FAILED, ""));
                } else if !parent.is_null() && parent != head {
                    return Err((StatusCode::PRECONDITION_FAILED, ""));
                }
                let file = |line: Value| {
                    (
                        line["value"]["path"].as_str().unwrap().into(),
                        BASE64_STANDARD.decode(line["value"]["content"].as_str().unwrap()).unwrap(),
                    )
                };
                let files = Files::from_iter(lines().skip(1).map(file));
                self.uploads.extend(files.keys().cloned());
                reply(json!({"commitOid": self.commit(&repo, files)}))
            }
            other => panic!("{other} was asked for"),
        })
    }
}

fn part_of(content: &[u8], start: usize, breaks_at: Option<usize>) -> Response {
    let status = if start > 0 { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let Some(end) = breaks_at.filter(|end| *end < content.len()) else {
        return (status, content[start..].to_vec()).into_response();
    };
    let pause_and_break = stream::once(async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        Err("cut short")
    });
    let sent = stream::iter([Ok(content[start..end].to_vec())]);
    (status, Body::from_stream(sent.chain(pause_and_break))).into_response()
}

fn git_hash(content: &[u8]) -> String {
    use sha1::Digest;
    hex::encode(
        sha1::Sha1::new_with_prefix(format!("blob {}\0", content.len()))
            .chain_update(content)
            .finalize(),
    )
}
