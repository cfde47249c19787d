//! Copying the ledger to a dataset on the Hub, so that every commit there is a ledger that verifies.

use std::collections::{BTreeMap, BTreeSet};

use dethrone_arena::Arena;
use dethrone_chain::hub::{HUB_DEFAULT_FILES, Hub, Repo, Upload};
use dethrone_chain::{Lookup, Outage};
use dethrone_command::Error;
use dethrone_ledger::{CHECKPOINT, MANIFEST, Record, Store, part_name};
use dethrone_protocol::files::{HEAD, HeadFile};

/// The most files and folders that a mirror may have.
pub const MAX_MIRRORED: usize = 5_000_000;

/// The most that the Hub advises.
const FILES_IN_A_COMMIT: usize = 100;
const MAX_PART_BYTES: u64 = 64 << 20;

/// A dataset on the Hub that holds a copy of a ledger.
pub struct Mirror<'a> {
    hub: &'a dyn Hub,
    name: &'a str,
    /// The last commit that this made. While the dataset is still at it, nothing need be listed.
    known: Option<Remote>,
}

struct Remote {
    revision: String,
    /// Each file's size.
    files: BTreeMap<String, u64>,
    /// The last part of its index, with its number.
    last_part: Option<(u64, Vec<u8>)>,
    /// Nothing unless it is known to be ours.
    checkpoint: Option<Vec<u8>>,
}

/// Why a ledger was not mirrored.
#[derive(Debug, thiserror::Error)]
pub enum MirrorError {
    /// The Hub failed, which may pass.
    #[error(transparent)]
    Outage(#[from] Outage),
    /// The dataset or the ledger is not as it must be. Trying again will not help.
    #[error("{0}")]
    Refused(String),
}

impl<'a> Mirror<'a> {
    /// The dataset called `name`, which need not exist yet.
    pub fn new(hub: &'a dyn Hub, name: &'a str) -> Self {
        Self { hub, name, known: None }
    }

    /// Brings the dataset up to date with the ledger, and returns its revision.
    pub async fn push(&mut self, arena: &Arena) -> Result<String, MirrorError> {
        let store = arena.store();
        let repo = Repo::Dataset(self.name);
        let checkpoint = store.read(CHECKPOINT).ok();
        if let Some(known) = self
            .known
            .as_ref()
            .filter(|known| known.checkpoint.is_some() && known.checkpoint == checkpoint)
        {
            return Ok(known.revision.clone());
        }
        arena.state().map_err(|error| MirrorError::Refused(error.to_string()))?;
        let mut remote = self.remote(store).await?;
        let mut loose = BTreeMap::new();
        let mut together = BTreeMap::new();
        let listed = store.copy(|name, size, content| {
            if !name.contains('/') {
                content.read_to_end(together.entry(name.to_owned()).or_insert_with(Vec::new))?;
            } else if name.starts_with("events/") || remote.files.get(name) != Some(&size) {
                loose.insert(name.to_owned(), size);
            }
            Ok(())
        });
        listed.map_err(|error| Outage(format!("cannot read the ledger: {error}")))?;

        // A crash can leave an event that no record names, and that a later one replaces.
        let added = self.added_events(&remote, &together)?;
        loose.retain(|name, _| {
            !name.starts_with("events/")
                || added.contains(name)
                || !remote.files.contains_key(&remote.name_of(name))
        });
        together.retain(|name, content| {
            !name.starts_with("index-") || remote.files.get(name) != Some(&(content.len() as u64))
        });
        let head =
            together.get(HEAD).and_then(|head| serde_json::from_slice::<HeadFile>(head).ok());
        let signed = together
            .get(CHECKPOINT)
            .and_then(|note| dethrone_ledger::Checkpoint::claimed_size(note).ok());
        let is_settled = head.zip(signed).is_some_and(|(head, signed)| head.seq == signed);

        // Nothing names these files until the last commit, which holds the index and all that restates it.
        let loose: Vec<_> = loose
            .into_iter()
            .map(|(name, size)| {
                (remote.name_of(&name), store.root().join(store.stored_name(&name)), size)
            })
            .collect();
        for batch in loose.chunks(FILES_IN_A_COMMIT) {
            let files =
                batch.iter().map(|(name, path, _)| (name.clone(), Upload::File(path.clone())));
            remote.revision =
                self.hub.commit(repo, Some(&remote.revision), files.collect()).await?;
            remote.files.extend(batch.iter().map(|(name, _, size)| (name.clone(), *size)));
        }
        if !added.is_empty() || remote.checkpoint.as_ref() != together.get(CHECKPOINT) {
            let files = together
                .iter()
                .map(|(name, content)| (name.clone(), Upload::Bytes(content.clone())));
            remote.revision =
                self.hub.commit(repo, Some(&remote.revision), files.collect()).await?;
        }
        remote
            .files
            .extend(together.iter().map(|(name, content)| (name.clone(), content.len() as u64)));
        let last = remote
            .last_number()
            .and_then(|number| Some((number, together.remove(&part_name(number))?)));
        (remote.last_part, remote.checkpoint) =
            (last.or(remote.last_part), together.remove(CHECKPOINT).filter(|_| is_settled));
        arena.set_mirrored(true).map_err(Outage::of)?;
        Ok(self.known.insert(remote).revision.clone())
    }

    /// Refuses a dataset that holds other files, or a history that this ledger does not continue. It changes nothing.
    pub async fn inspect(&mut self, arena: &Arena) -> Result<(), MirrorError> {
        if self.hub.pin(Repo::Dataset(self.name), "main").await?.is_some() {
            let last_part = self.remote(arena.store()).await?.last_part;
            if last_part.is_some_and(|(number, theirs)| {
                !arena.store().read(&part_name(number)).is_ok_and(|ours| ours.starts_with(&theirs))
            }) {
                return Err(self.diverged());
            }
        }
        Ok(())
    }

    /// The dataset as it is, which is made if need be.
    async fn remote(&mut self, store: &Store) -> Result<Remote, MirrorError> {
        let hub = self.hub;
        let repo = Repo::Dataset(self.name);
        let unseen = || Outage(format!("the Hub does not show {repo}"));
        let revision = match hub.pin(repo, "main").await? {
            Some(revision) => revision,
            None => {
                hub.create(repo).await?;
                hub.pin(repo, "main").await?.ok_or_else(unseen)?
            }
        };
        if let Some(known) = self.known.take().filter(|known| known.revision == revision) {
            return Ok(known);
        }
        let Lookup::Found(files) = hub.list(repo, &revision, MAX_MIRRORED).await? else {
            return Err(unseen().into());
        };
        let files: BTreeMap<_, _> = files.into_iter().map(|file| (file.path, file.bytes)).collect();
        if let Some(name) = files
            .keys()
            .find(|name| !Store::is_public(name) && !HUB_DEFAULT_FILES.contains(&name.as_str()))
        {
            return Err(MirrorError::Refused(format!(
                "{repo} holds {name}, which is no part of a ledger. Give a new dataset"
            )));
        }
        let read = async |name: &str| {
            let mut content = Vec::new();
            let got = hub.download(repo, &revision, name, 0..MAX_PART_BYTES, &mut content).await?;
            got.found().map(|()| content).ok_or_else(unseen)
        };
        let mut remote =
            Remote { revision: revision.clone(), files, last_part: None, checkpoint: None };
        if remote.files.contains_key(MANIFEST)
            && store.read(MANIFEST).ok() != Some(read(MANIFEST).await?)
        {
            return Err(self.diverged());
        } else if let Some(number) = remote.last_number() {
            remote.last_part = Some((number, read(&part_name(number)).await?));
            let head = read(HEAD).await?;
            remote.checkpoint = Some(read(CHECKPOINT).await?)
                .filter(|_| store.read(HEAD).is_ok_and(|ours| ours == head));
        }
        Ok(remote)
    }

    /// The events of the records that the dataset lacks. Each record holds the hash of all before it, so
    /// the last part vouches for the whole history.
    fn added_events(
        &self,
        remote: &Remote,
        ours: &BTreeMap<String, Vec<u8>>,
    ) -> Result<BTreeSet<String>, MirrorError> {
        let (first, theirs) =
            remote.last_part.as_ref().map_or((0, &[][..]), |(number, part)| (*number, part));
        let part = |number| ours.get(&part_name(number)).map(Vec::as_slice);
        let rest =
            part(first).unwrap_or_default().strip_prefix(theirs).ok_or_else(|| self.diverged())?;
        let lines = [rest]
            .into_iter()
            .chain((first + 1..).map_while(part))
            .flat_map(|part| part.split(|&byte| byte == b'\n'));
        let records = lines.filter_map(|line| serde_json::from_slice::<Record>(line).ok());
        Ok(records.map(|record| Store::event_name(&record.event_id)).collect())
    }

    fn diverged(&self) -> MirrorError {
        MirrorError::Refused(format!(
            "{} holds a history that this ledger does not continue, so it is left as it is. If the arena was restored, restore a newer backup",
            self.name
        ))
    }
}

impl Remote {
    /// Where the dataset keeps a file. An event is sharded, unless it is there under its published name.
    fn name_of(&self, name: &str) -> String {
        Store::sharded_name(name)
            .filter(|_| !self.files.contains_key(name))
            .unwrap_or_else(|| name.into())
    }

    fn last_number(&self) -> Option<u64> {
        self.files
            .keys()
            .filter_map(|name| name.strip_prefix("index-")?.strip_suffix(".jsonl")?.parse().ok())
            .max()
    }
}

impl From<MirrorError> for Error {
    fn from(error: MirrorError) -> Self {
        match error {
            MirrorError::Outage(outage) => outage.into(),
            MirrorError::Refused(_) => Self::Untrusted(error.into()),
        }
    }
}
