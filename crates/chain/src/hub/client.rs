//! The Hub, through `hf-hub`. No error from here quotes a URL or a server, since either may hold a token.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use dethrone_net::BaseUrl;
use dethrone_rules::ids;
use futures_util::StreamExt;
use hf_hub::repository::{CommitOperation, RepoTreeEntry, RepoTypeDataset, RepoTypeModel};
use hf_hub::{HFClient, HFError, HFResult, split_id};
use tokio::time::timeout;

use super::{Hub, Listed, Repo, Upload};
use crate::{Got, Host, Outage, SetupError};

const BRANCH: &str = "main";

/// For a reply, a page or a chunk; and for a whole upload.
const STALL_TIME: Duration = Duration::from_secs(120);
const UPLOAD_TIME: Duration = Duration::from_secs(6 * 3600);

const LEAST_CACHED_BYTES: usize = 256 << 10;
const CACHE_TIME: Duration = Duration::from_secs(24 * 3600);

pub struct Client {
    hub: HFClient,
    control: String,
    cache: Option<PathBuf>,
}

enum Fault {
    /// The Hub says that there is no such thing, for us.
    Absent(u16),
    Other(String),
}

/// The library's two kinds of repository are two types.
macro_rules! on {
    ($client:expr, $repo:expr, |$handle:ident| $work:expr) => {
        match $repo {
            Repo::Model(name) => {
                let $handle = $client.hub.model(split_id(name).0, split_id(name).1);
                $work
            }
            Repo::Dataset(name) => {
                let $handle = $client.hub.dataset(split_id(name).0, split_id(name).1);
                $work
            }
        }
    };
}

impl Client {
    pub fn new(control: &str, cache: Option<PathBuf>) -> Result<Self, SetupError> {
        let refused = || {
            SetupError::Refused(
                "HF_ENDPOINT needs an https URL, or http on loopback, with no password".into(),
            )
        };
        let mut builder = HFClient::builder().cache_enabled(false).retry_max_attempts(3);
        if let Some(token) = std::env::var("HF_TOKEN").ok().filter(|token| !token.trim().is_empty())
        {
            builder = builder.token(token.trim());
        }
        let hub = builder.build().map_err(|_| refused())?;
        hub.endpoint().parse().ok().filter(BaseUrl::keeps_secrets).ok_or_else(refused)?;
        Ok(Self { hub, control: control.into(), cache })
    }

    async fn revision(&self, repo: Repo<'_>, revision: &str) -> Result<String, Fault> {
        let (sha, gated, disabled) = on!(self, repo, |handle| {
            within(STALL_TIME, handle.info().revision(revision).send())
                .await
                .map(|info| (info.sha, info.gated, info.disabled))?
        });
        // Anyone can see that such a model exists, but not download it.
        if matches!(repo, Repo::Model(_))
            && (gated.is_some_and(|gated| gated != false) || disabled == Some(true))
        {
            return Err(Fault::Absent(403));
        }
        let is_asked =
            |sha: &String| ids::is_hex(sha, 40) && (!ids::is_hex(revision, 40) || sha == revision);
        sha.filter(is_asked)
            .ok_or_else(|| Fault::Other("it named another revision, or none".into()))
    }

    /// A bad token makes everything look absent, the control too.
    async fn confirmed<T>(
        &self,
        repo: Repo<'_>,
        result: Result<Got<T>, Fault>,
    ) -> Result<Got<T>, Outage> {
        match result {
            Err(Fault::Absent(404)) => Ok(Got::Absent),
            Err(Fault::Absent(_)) => self.control().await.map(|()| Got::Absent),
            other => other.map_err(|fault| fault.about(repo)),
        }
    }

    /// It also forgets what has not been wanted for a day.
    fn remember(&self, path: &Path, content: &[u8]) -> Option<()> {
        let folder = self.cache.as_ref()?;
        fs::create_dir_all(folder).ok()?;
        for file in fs::read_dir(folder).ok()?.flatten() {
            let age = file.metadata().and_then(|metadata| metadata.modified()).ok()?.elapsed();
            age.is_ok_and(|age| age > CACHE_TIME).then(|| fs::remove_file(file.path()));
        }
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(content).and_then(|()| file.as_file().sync_all()).ok()?;
        file.persist(path).ok().map(drop)
    }
}

#[async_trait(?Send)]
impl Hub for Client {
    async fn pin(&self, repo: Repo<'_>, revision: &str) -> Result<Option<String>, Outage> {
        let pinned =
            self.confirmed(repo, self.revision(repo, revision).await.map(Got::Found)).await?;
        Ok(pinned.found().cloned())
    }

    async fn list(
        &self,
        repo: Repo<'_>,
        revision: &str,
        most: usize,
    ) -> Result<Got<Vec<Listed>>, Outage> {
        let listing = async {
            on!(self, repo, |handle| {
                let (mut entries, mut files) = (
                    pin!(handle.list_tree().revision(revision).recursive(true).send()?),
                    Vec::new(),
                );
                for _ in 0..=most {
                    match within(STALL_TIME, async { entries.next().await.transpose() }).await? {
                        Some(RepoTreeEntry::File { path, size, oid, .. }) => {
                            files.push(Listed { path, bytes: size, oid })
                        }
                        Some(RepoTreeEntry::Directory { .. }) => {}
                        None => return Ok(Got::Found(files)),
                    }
                }
                Ok(Got::TooLarge)
            })
        };
        self.confirmed(repo, listing.await).await
    }

    async fn download(
        &self,
        repo: Repo<'_>,
        revision: &str,
        path: &str,
        most: u64,
        sink: &mut dyn Write,
    ) -> Result<Got<()>, Outage> {
        let download = async {
            let (length, mut chunks) = on!(self, repo, |handle| {
                within(
                    STALL_TIME,
                    handle.download_file_stream().filename(path).revision(revision).send(),
                )
                .await?
            });
            let mut received = 0;
            while length.unwrap_or(0).max(received) <= most {
                let Some(chunk) =
                    within(STALL_TIME, async { chunks.next().await.transpose() }).await?
                else {
                    let is_whole = length.is_none_or(|length| length == received);
                    return if is_whole {
                        Ok(Got::Found(()))
                    } else {
                        Err(Fault::Other("the download broke off".into()))
                    };
                };
                received += chunk.len() as u64;
                sink.write_all(&chunk).map_err(|error| {
                    Fault::Other(format!("the download cannot be saved: {error}"))
                })?;
            }
            Ok(Got::TooLarge)
        };
        self.confirmed(repo, download.await).await
    }

    async fn create(&self, repo: Repo<'_>) -> Result<(), Outage> {
        let created = match repo {
            Repo::Model(name) => {
                within(
                    STALL_TIME,
                    self.hub
                        .create_repository()
                        .repo_id(name)
                        .repo_type(RepoTypeModel)
                        .exist_ok(true)
                        .send(),
                )
                .await
            }
            Repo::Dataset(name) => {
                within(
                    STALL_TIME,
                    self.hub
                        .create_repository()
                        .repo_id(name)
                        .repo_type(RepoTypeDataset)
                        .exist_ok(true)
                        .send(),
                )
                .await
            }
        };
        created.map(drop).map_err(|fault| fault.about(repo))
    }

    async fn commit(
        &self,
        repo: Repo<'_>,
        parent: Option<&str>,
        files: Vec<(String, Upload)>,
    ) -> Result<String, Outage> {
        let message = format!("Add {} file(s)", files.len());
        let operations = Vec::from_iter(files.into_iter().map(|(name, upload)| match upload {
            Upload::Bytes(content) => CommitOperation::add_bytes(name, content),
            Upload::File(path) => CommitOperation::add_file(name, path),
        }));
        let committed = on!(self, repo, |handle| {
            let commit = handle
                .create_commit()
                .operations(operations)
                .commit_message(message)
                .maybe_parent_commit(parent);
            within(UPLOAD_TIME, commit.send()).await
        });
        let revision = committed
            .map_err(|fault| fault.about(repo))?
            .commit_oid
            .filter(|oid| ids::is_hex(oid, 40));
        revision.ok_or_else(|| Fault::Other("it did not name the commit".into()).about(repo))
    }
}

#[async_trait(?Send)]
impl Host for Client {
    async fn get(
        &self,
        repo: &str,
        revision: Option<&str>,
        path: &str,
        most: u64,
    ) -> Result<Got<Vec<u8>>, Outage> {
        let kept = self
            .cache
            .as_ref()
            .zip(revision)
            .map(|(folder, revision)| folder.join(ids::hash(&[repo, revision, path])));
        if let Some((kept, content)) =
            kept.as_ref().and_then(|kept| Some((kept, fs::read(kept).ok()?)))
        {
            let _ = File::open(kept).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(Got::Found(content));
        }
        let mut content = Vec::new();
        Ok(
            match self
                .download(Repo::Model(repo), revision.unwrap_or(BRANCH), path, most, &mut content)
                .await?
            {
                Got::Found(()) => {
                    kept.filter(|_| content.len() >= LEAST_CACHED_BYTES)
                        .and_then(|kept| self.remember(&kept, &content));
                    Got::Found(content)
                }
                Got::Absent => Got::Absent,
                Got::TooLarge => Got::TooLarge,
            },
        )
    }

    async fn control(&self) -> Result<(), Outage> {
        let repo = Repo::Model(&self.control);
        self.revision(repo, BRANCH).await.map(drop).map_err(|fault| fault.about(repo))
    }

    async fn publish(&self, repo: &str, files: &[(&str, &[u8])]) -> Result<String, Outage> {
        let (repo, files) = (
            Repo::Model(repo),
            files.iter().map(|(name, content)| (name.to_string(), Upload::Bytes(content.to_vec()))),
        );
        if self.pin(repo, BRANCH).await?.is_none() {
            self.create(repo).await?;
        }
        self.commit(repo, None, files.collect()).await
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = HFResult<T>>) -> Result<T, Fault> {
    Ok(timeout(limit, work).await.map_err(|_| Fault::Other("no reply came in time".into()))??)
}

impl Fault {
    fn about(self, repo: Repo) -> Outage {
        Outage(match self {
            Self::Absent(status) => {
                format!("the Hub refuses {repo}, with HTTP {status}. Check the name, and HF_TOKEN")
            }
            Self::Other(cause) => format!("the Hub failed at {repo}: {cause}"),
        })
    }
}

impl From<HFError> for Fault {
    fn from(error: HFError) -> Self {
        let context = match error {
            HFError::Http { context }
            | HFError::AuthRequired { context }
            | HFError::Forbidden { context }
            | HFError::Conflict { context }
            | HFError::RateLimited { context, .. }
            | HFError::RepoNotFound { context: Some(context), .. }
            | HFError::RevisionNotFound { context: Some(context), .. }
            | HFError::EntryNotFound { context: Some(context), .. } => context,
            HFError::Request { .. } => return Self::Other("the connection failed".into()),
            HFError::Io(error) => return Self::Other(error.to_string()),
            _ => return Self::Other("its reply is not usable".into()),
        };
        // A proxy's 403 or 404 has none of the Hub's own codes.
        let is_disabled =
            context.server_message.is_some_and(|message| message.contains("is disabled"));
        let is_said = is_disabled
            || context
                .error_code
                .is_some_and(|code| code.ends_with("NotFound") || code == "GatedRepo");
        match context.status.as_u16() {
            status @ (401 | 403 | 404) if is_said || status == 401 => Self::Absent(status),
            403 => Self::Other("HTTP 403. Check HF_TOKEN".into()),
            status => Self::Other(format!("HTTP {status}")),
        }
    }
}
