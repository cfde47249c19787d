//! A checked copy of an arena's index, which each command brings up to date.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use dethrone_arena::Arena;
use dethrone_audit::Known;
use dethrone_command::{ArenaPlace, Error, user_folders};
use dethrone_lane::ArenaFolder;
use dethrone_ledger::{
    CHECKPOINT, Checkpoint, MANIFEST, Manifest, PublicKey, RECORDS_PER_PART, Record, Shelf, Store,
    durable, part_name, sha256,
};
use dethrone_net::BaseUrl;
use dethrone_protocol::{Contract, Event, State};
use dethrone_rules::ids;
use dethrone_sandbox::Scratch;

use super::memory::KnownArena;
use super::site::Site;

const MAX_MATERIALS_BYTES: u64 = 2 << 30;
const MAX_LEDGER_BYTES: u64 = 64 << 30;

/// An arena's ledger, as far as this machine has it.
pub struct LedgerCopy {
    pub place: ArenaPlace,
    pub arena: Arena,
    pub state: State,
    /// Where more of it comes from, and what is remembered of that. An arena's own folder has neither.
    pub origin: Option<(Site, KnownArena)>,
}

impl LedgerCopy {
    pub fn open(place: &ArenaPlace) -> Result<Self, Error> {
        let url = match place {
            ArenaPlace::Url(url) => url,
            ArenaPlace::Folder(root) => {
                let arena = Arena::open(root)?;
                return Ok(Self {
                    place: place.clone(),
                    state: arena.state()?,
                    arena,
                    origin: None,
                });
            }
        };
        let site = Site::at(url)?;
        let manifest = site.read_ledger(MANIFEST)?;
        let key = key_in(&manifest).ok_or_else(|| {
            Error::input(format!(
                "{url} shows no signed ledger. Give the address of an arena's home page"
            ))
        })?;
        let known = KnownArena::meet(url, &key)?;
        let folder = folder_of(url, &key)?;
        let turn = lock(&folder)?;
        write(&folder.ledger().join(MANIFEST), &manifest)?;
        drop(turn);
        let mut copy = Self {
            place: place.clone(),
            arena: Arena::open(folder.root())?,
            state: State::default(),
            origin: Some((site, known)),
        };
        copy.refresh().map(|()| copy)
    }

    /// Fetches the records that are new. They must continue those that this machine has seen.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let Some((site, _)) = &self.origin else { return Ok(()) };
        let _turn = lock(self.arena.folder())?;
        let store = self.arena.store();
        let note = site.read_ledger(CHECKPOINT)?;
        let refused = |fault: &dyn std::fmt::Display| {
            let copy = self.arena.folder().root().display();
            Error::untrusted(format!(
                "the ledger at {} does not continue the one that was seen there before, which is in {copy}: {fault}",
                site.url
            ))
        };
        let size = Checkpoint::claimed_size(&note).map_err(|error| {
            Error::untrusted(format!("the checkpoint at {}: {error}", site.url))
        })?;
        let seen = self.arena.saved_records();
        if size < seen {
            return Err(refused(&format!("it has {size} records, and had {seen}")));
        }
        let parts = if size > seen {
            seen / RECORDS_PER_PART..size.div_ceil(RECORDS_PER_PART)
        } else {
            0..0
        };
        for part in parts {
            let name = part_name(part);
            let [old, all] = [seen, size]
                .map(|records| records.saturating_sub(part * RECORDS_PER_PART) as usize);
            // The lines that were checked before are not checked again, so they are kept.
            let own = store.read_if_present(&name)?.unwrap_or_default();
            let theirs = site.read_ledger(&name)?;
            let content =
                Vec::from_iter(lines(&own).take(old).chain(lines(&theirs).take(all).skip(old)))
                    .concat();
            write(&store.root().join(name), &content)?;
        }
        let earlier = store.read_if_present(CHECKPOINT)?;
        if earlier.as_ref() != Some(&note) {
            write(&store.root().join(CHECKPOINT), &note)?;
        }
        self.state = self.arena.catch_up().map_err(|error| {
            // It is the proof of what the operator signed before.
            let _ = earlier.map(|note| write(&store.root().join(CHECKPOINT), &note));
            refused(&error)
        })?;
        Ok(())
    }

    /// The rules in force.
    pub fn contract(&self) -> Result<&Contract, Error> {
        self.state
            .contract
            .as_ref()
            .ok_or_else(|| Error::input(format!("the arena at {} has no rules yet", self.place)))
    }

    /// The file with this hash, which the copy then has too.
    pub fn fetch(&self, shelf: Shelf, hash: &str) -> Result<Vec<u8>, Error> {
        let store = self.arena.store();
        let kept = store.get(shelf, hash);
        let (Err(_), Some((site, _))) = (&kept, &self.origin) else { return Ok(kept?) };
        let name = shelf.name(hash);
        let mut content = Vec::new();
        if !site.download(&format!("/ledger/{name}"), MAX_MATERIALS_BYTES, &mut content)? {
            return Err(site.lacks(&name));
        } else if sha256(&content) != hash {
            return Err(self.not_as_signed(&name));
        }
        let _turn = lock(self.arena.folder())?;
        write(&store.root().join(name), &content).map(|()| content)
    }

    /// The event of one of its records.
    pub fn event(&self, record: &Record) -> Result<Event, Error> {
        let name = Store::event_name(&record.event_id);
        let content = match &self.origin {
            Some((site, _)) => site.read_ledger(&name)?,
            None => self.arena.store().read(&name)?,
        };
        let is_signed = Some(sha256(&content)) == record.event_sha256;
        serde_json::from_slice(&content)
            .ok()
            .filter(|_| is_signed)
            .ok_or_else(|| self.not_as_signed(&name))
    }

    pub fn not_as_signed(&self, name: &str) -> Error {
        Error::untrusted(format!("{name} at {} is not the file that its ledger names", self.place))
    }
}

/// Downloads the whole ledger at `url` for an audit, and adds to `known` what this machine remembers of it.
pub fn download_whole(url: &BaseUrl, known: &mut Known) -> Result<Scratch, Error> {
    let site = Site::at(url)?;
    let key = key_in(&site.read_ledger(MANIFEST)?);
    match (&key, KnownArena::exists(url)?) {
        // A key that the auditor gives comes before one that is remembered.
        _ if known.key.is_some() => {}
        (Some(key), was_met) => {
            KnownArena::meet(url, key)?;
            known.key = was_met.then(|| key.clone());
        }
        (None, true) => {
            return Err(Error::untrusted(format!(
                "{url} now shows an unsigned store, and its ledger was signed before"
            )));
        }
        (None, false) => {}
    }
    if let Some(key) = key.filter(|_| known.checkpoint.is_none()) {
        known.checkpoint = Store::at(folder_of(url, &key)?.ledger()).read_if_present(CHECKPOINT)?;
    }
    let cache = user_folders::cache()?;
    durable::create_folder(&cache, 0o700).map_err(|error| unwritable(&cache, error))?;
    let mut archive = tempfile::tempfile_in(&cache)?;
    if !site.download("/ledger.tar", MAX_LEDGER_BYTES, &mut archive)? {
        return Err(Error::input(format!(
            "{url} has no ledger.tar. Download its ledger folder, and give that"
        )));
    }
    let folder = Scratch::inside(&cache)?;
    unpack(archive, folder.path())
        .map_err(|error| Error::input(format!("{url}/ledger.tar: {error}")))?;
    Ok(folder)
}

/// Takes out of an archive only the regular files that a ledger can have.
fn unpack(mut archive: File, root: &Path) -> io::Result<()> {
    archive.rewind()?;
    for file in tar::Archive::new(io::BufReader::new(archive)).entries()? {
        let mut file = file?;
        let name =
            file.path()?.to_str().and_then(|name| name.strip_prefix("ledger/")).map(str::to_owned);
        if let Some(name) =
            name.filter(|name| Store::is_public(name) && file.header().entry_type().is_file())
        {
            let path = root.join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(root))?;
            io::copy(&mut file, &mut File::create(path)?)?;
        }
    }
    Ok(())
}

fn key_in(manifest: &[u8]) -> Option<PublicKey> {
    serde_json::from_slice::<Manifest>(manifest).ok()?.signed?.key.parse().ok()
}

fn lines(part: &[u8]) -> impl Iterator<Item = &[u8]> {
    part.split_inclusive(|byte| *byte == b'\n')
}

fn folder_of(url: &BaseUrl, key: &PublicKey) -> Result<ArenaFolder, Error> {
    Ok(ArenaFolder::at(
        user_folders::cache()?
            .join("arenas")
            .join(&ids::hash(&[&url.to_string(), &key.to_string()])[..32]),
    ))
}

/// Keeps other commands from writing to a copy, until the file is dropped.
fn lock(copy: &ArenaFolder) -> Result<File, Error> {
    let locked = durable::create_folder(copy.root(), 0o700)
        .and_then(|()| File::open(copy.root()))
        .and_then(|folder| folder.lock().map(|()| folder));
    locked.map_err(|error| unwritable(copy.root(), error))
}

fn write(path: &Path, content: &[u8]) -> Result<(), Error> {
    durable::write(path, content).map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::unwritable(path, error, "Set XDG_CACHE_HOME to a folder of yours")
}
