//! The real Hub. It is read through [`Reader`], and written through `hf-hub`.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use dethrone_net::{BaseUrl, Retryable};
use dethrone_rules::ids;
use hf_hub::repository::{CommitOperation, RepoTypeDataset, RepoTypeModel};
use hf_hub::{HFClient, HFResult, split_id};
use tokio::time::timeout;

use super::fault::Fault;
use super::reader::{Reader, Revision, STALL_TIME};
use super::{Hub, Listed, Repo, Upload};
use crate::{Host, Lookup, Outage, SetupError};

const BRANCH: &str = "main";

const UPLOAD_TIME: Duration = Duration::from_secs(6 * 3600);

const LEAST_CACHED_BYTES: usize = 256 << 10;
const CACHE_TIME: Duration = Duration::from_secs(24 * 3600);

pub struct Client {
    hub: HFClient,
    reader: Reader,
    control: String,
    cache: Option<PathBuf>,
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
        let token = token();
        if let Some(token) = &token {
            builder = builder.token(token);
        }
        let hub = builder.build().map_err(|_| refused())?;
        let endpoint =
            hub.endpoint().parse().ok().filter(BaseUrl::keeps_secrets).ok_or_else(refused)?;
        let reader = Reader::new(endpoint, token.map(Into::into)).map_err(|_| refused())?;
        Ok(Self { hub, reader, control: control.into(), cache })
    }

    async fn revision(&self, repo: Repo<'_>, revision: &str) -> Result<String, Fault> {
        let Revision { sha, gated, disabled } = self.reader.revision(repo, revision).await?;
        // Anyone can see that such a model exists, but not download it.
        if matches!(repo, Repo::Model(_))
            && (gated.is_some_and(|gated| gated != false) || disabled == Some(true))
        {
            return Err(Fault::Absent(403));
        }
        let is_asked =
            |sha: &String| ids::is_hex(sha, 40) && (!ids::is_hex(revision, 40) || sha == revision);
        sha.filter(is_asked)
            .ok_or_else(|| Fault::Lasting("it named another revision, or none".into()))
    }

    /// A bad token makes everything look absent, the control too.
    async fn confirmed<T>(
        &self,
        repo: Repo<'_>,
        result: Result<Lookup<T>, Fault>,
    ) -> Result<Lookup<T>, Outage> {
        match result {
            Err(Fault::Absent(404)) => Ok(Lookup::Absent),
            Err(Fault::Absent(_)) => self.control().await.map(|()| Lookup::Absent),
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
            self.confirmed(repo, self.revision(repo, revision).await.map(Lookup::Found)).await?;
        Ok(pinned.found().cloned())
    }

    async fn list(
        &self,
        repo: Repo<'_>,
        revision: &str,
        most: usize,
    ) -> Result<Lookup<Vec<Listed>>, Outage> {
        self.confirmed(repo, self.reader.list(repo, revision, most).await).await
    }

    async fn download(
        &self,
        repo: Repo<'_>,
        revision: &str,
        path: &str,
        bytes: Range<u64>,
        sink: &mut dyn Write,
    ) -> Result<Lookup<()>, Outage> {
        self.confirmed(repo, self.reader.download(repo, revision, path, bytes, sink).await).await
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
        let operations: Vec<_> = files
            .into_iter()
            .map(|(name, upload)| match upload {
                Upload::Bytes(content) => CommitOperation::add_bytes(name, content),
                Upload::File(path) => CommitOperation::add_file(name, path),
            })
            .collect();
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
        revision.ok_or_else(|| Fault::Lasting("it did not name the commit".into()).about(repo))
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
    ) -> Result<Lookup<Vec<u8>>, Outage> {
        let kept = self
            .cache
            .as_ref()
            .zip(revision)
            .map(|(folder, revision)| folder.join(ids::hash(&[repo, revision, path])));
        if let Some((kept, content)) =
            kept.as_ref().and_then(|kept| Some((kept, fs::read(kept).ok()?)))
        {
            let _ = File::open(kept).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(Lookup::Found(content));
        }
        let mut content = Vec::new();
        Ok(
            match self
                .download(
                    Repo::Model(repo),
                    revision.unwrap_or(BRANCH),
                    path,
                    0..most,
                    &mut content,
                )
                .await?
            {
                Lookup::Found(()) => {
                    kept.filter(|_| content.len() >= LEAST_CACHED_BYTES)
                        .and_then(|kept| self.remember(&kept, &content));
                    Lookup::Found(content)
                }
                Lookup::Absent => Lookup::Absent,
                Lookup::TooLarge => Lookup::TooLarge,
            },
        )
    }

    async fn control(&self) -> Result<(), Outage> {
        let repo = Repo::Model(&self.control);
        self.revision(repo, BRANCH).await.map(drop).map_err(|fault| fault.about(repo))
    }

    async fn publish(&self, repo: &str, files: &[(&str, &[u8])]) -> Result<String, Outage> {
        let repo = Repo::Model(repo);
        let files =
            files.iter().map(|(name, content)| (name.to_string(), Upload::Bytes(content.to_vec())));
        if self.pin(repo, BRANCH).await?.is_none() {
            self.create(repo).await?;
        }
        self.commit(repo, None, files.collect()).await
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = HFResult<T>>) -> Result<T, Fault> {
    Ok(timeout(limit, work).await.map_err(|_| Fault::timed_out())??)
}

/// `HF_TOKEN`, or else the token that `hf auth login` has stored.
fn token() -> Option<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let stored = || {
        let path = variable("HF_TOKEN_PATH")
            .map_or_else(|| hf_hub::hf_home().join("token"), PathBuf::from);
        fs::read_to_string(path)
            .ok()
            .filter(|_| variable("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_none())
    };
    let token = variable("HF_TOKEN").or_else(stored)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}
