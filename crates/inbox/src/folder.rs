//! The inbox's folder, which `serve` and `run` share.
//!
//! | Path | Holds |
//! |---|---|
//! | `incoming/` | Uploads that are still arriving |
//! | `waiting/NAME/` | The one upload of that name that `run` has yet to answer |
//! | `receipts/NAME.json` | What `run` made of its latest uploads |
//! | `invitations/HASH` | An invitation, and once it is used the name and key that used it |
//!
//! An upload is acknowledged only once it is synced and renamed into `waiting/`. It leaves only after its receipt
//! is written.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dethrone_lane::ArenaFolder;
use dethrone_ledger::{durable, sha256};
use dethrone_protocol::Time;
use dethrone_sandbox::Scratch;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::now;
use crate::wire::{Outcome, Receipt, Upload};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

/// Older receipts are kept for a day, to count an entrant's uploads by.
pub(crate) const RECEIPTS_SHOWN: usize = 10;

const HEAD: &str = "upload.json";
const FILES: &str = "files";
const BOARD: &str = "board.json";

/// An arena's inbox. Any number of processes can use it at once.
pub struct Inbox {
    root: PathBuf,
}

/// An upload that has been acknowledged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Waiting {
    /// The id that its receipt will have.
    pub id: String,
    /// The name that it was sent under.
    pub entrant: String,
    /// When it was acknowledged.
    pub received: Time,
    /// The same in Unix microseconds, by which uploads are served.
    pub(crate) arrival: i64,
    /// What it asks for.
    pub upload: Upload,
}

/// A waiting upload that nobody else can answer until this is dropped.
pub struct Held<'a> {
    inbox: &'a Inbox,
    /// The upload.
    pub waiting: Waiting,
    _lock: File,
}

/// The folder of an upload that is still arriving. It is removed when this is dropped.
pub(crate) struct Incoming(Scratch);

impl Inbox {
    /// The inbox of the arena in `folder`. It is made when it is first written to.
    pub fn of(folder: &ArenaFolder) -> Self {
        Self { root: folder.inbox() }
    }

    /// Makes `code` an invitation. Only its hash is kept.
    pub fn invite(&self, code: &str) -> io::Result<()> {
        self.create()?;
        durable::write(&self.invitation(code), b"")
    }

    /// Every upload that waits, oldest first.
    pub fn all_waiting(&self) -> io::Result<Vec<Waiting>> {
        let heads = self.waiting_folders().map(|folder| read::<Waiting>(&folder.join(HEAD)));
        let mut all: Vec<_> = heads.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        all.sort_by_key(|waiting| waiting.arrival);
        Ok(all)
    }

    /// How many uploads wait.
    pub fn count(&self) -> usize {
        self.waiting_folders().count()
    }

    /// This entrant's upload, if one waits.
    pub fn waiting(&self, entrant: &str) -> io::Result<Option<Waiting>> {
        read(&self.waiting_folder(entrant).join(HEAD))
    }

    /// Takes the right to answer this entrant's upload, unless none waits or someone else has that right.
    pub fn hold(&self, entrant: &str) -> io::Result<Option<Held<'_>>> {
        let _turn = self.lock()?;
        let Some(waiting) = self.waiting(entrant)? else { return Ok(None) };
        let lock = File::open(self.waiting_folder(entrant))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => locked
                .map(|()| Some(Held { inbox: self, waiting, _lock: lock }))
                .map_err(Into::into),
        }
    }

    /// Shows entrants on other machines this board of a lane of epochs.
    pub fn publish_board(&self, board: &[u8]) -> io::Result<()> {
        if self.board().is_ok_and(|old| old == board) {
            return Ok(());
        }
        self.create()?;
        durable::write(&self.root.join(BOARD), board)
    }

    pub(crate) fn board(&self) -> io::Result<Vec<u8>> {
        fs::read(self.root.join(BOARD))
    }

    /// This entrant's receipts, newest first.
    pub(crate) fn receipts(&self, entrant: &str) -> io::Result<Vec<Receipt>> {
        read(&self.receipts_path(entrant)).map(Option::unwrap_or_default)
    }

    /// Whether `code` is an invitation that nobody but `holder` has used.
    pub(crate) fn invites(&self, code: &str, holder: &str) -> bool {
        fs::read_to_string(self.invitation(code))
            .is_ok_and(|user| user.is_empty() || user == holder)
    }

    pub(crate) fn spend_invitation(&self, code: &str, holder: &str) -> io::Result<()> {
        durable::write(&self.invitation(code), holder.as_bytes())
    }

    pub(crate) fn begin(&self) -> io::Result<Incoming> {
        self.create()?;
        let parent = self.root.join("incoming");
        durable::create_folder(&parent, 0o777)?;
        let incoming = Incoming(Scratch::inside(&parent)?);
        fs::create_dir_all(incoming.files()).map(|()| incoming)
    }

    /// Moves a synced upload in among those that wait. The caller holds the lock.
    pub(crate) fn acknowledge(&self, incoming: &Incoming, waiting: &Waiting) -> io::Result<()> {
        durable::write(&incoming.folder().join(HEAD), &serde_json::to_vec(waiting)?)?;
        durable::rename(&incoming.folder(), &self.waiting_folder(&waiting.entrant))
    }

    /// Keeps others from adding, holding or removing an upload, until the file is dropped.
    pub(crate) fn lock(&self) -> io::Result<File> {
        self.create()?;
        let folder = File::open(&self.root)?;
        folder.lock().map(|()| folder)
    }

    fn create(&self) -> io::Result<()> {
        durable::create_folder(&self.root, 0o700)
    }

    fn waiting_folders(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.root.join("waiting"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|folder| folder.path())
    }

    fn waiting_folder(&self, entrant: &str) -> PathBuf {
        self.root.join("waiting").join(entrant.to_ascii_lowercase())
    }

    fn receipts_path(&self, entrant: &str) -> PathBuf {
        self.root.join(format!("receipts/{}.json", entrant.to_ascii_lowercase()))
    }

    fn invitation(&self, code: &str) -> PathBuf {
        self.root.join("invitations").join(sha256(code.trim().to_lowercase().as_bytes()))
    }
}

impl Held<'_> {
    /// The folder of the upload's files.
    pub fn files(&self) -> PathBuf {
        self.inbox.waiting_folder(&self.waiting.entrant).join(FILES)
    }

    /// The answer that it was given just before a crash, if it was.
    pub fn earlier_outcome(&self) -> io::Result<Option<Outcome>> {
        let mut receipts = self.inbox.receipts(&self.waiting.entrant)?.into_iter();
        Ok(receipts.find(|receipt| receipt.id == self.waiting.id).map(|receipt| receipt.outcome))
    }

    /// Writes the upload's receipt, and removes the upload.
    pub fn answer(self, outcome: Outcome) -> io::Result<()> {
        let Waiting { id, entrant, received, upload, .. } = self.waiting;
        let earlier = self.inbox.receipts(&entrant)?.into_iter().filter(|earlier| earlier.id != id);
        let is_needed = |(at, earlier): &(usize, Receipt)| {
            *at < RECEIPTS_SHOWN || now().since(earlier.received) < DAY
        };
        let mut receipts =
            Vec::from_iter(earlier.enumerate().filter(is_needed).map(|(_, receipt)| receipt));
        receipts.insert(
            0,
            Receipt {
                id,
                received,
                order: upload.order.kind().into(),
                content: upload.content(),
                outcome,
            },
        );
        durable::write(&self.inbox.receipts_path(&entrant), &serde_json::to_vec(&receipts)?)?;
        // It is moved first, so that a crash cannot leave a part of it waiting.
        let bin = self.inbox.begin()?;
        let _turn = self.inbox.lock()?;
        fs::rename(self.inbox.waiting_folder(&entrant), bin.files())
    }
}

impl Incoming {
    /// The folder for its files.
    pub fn files(&self) -> PathBuf {
        self.folder().join(FILES)
    }

    /// Flushes its files and folders to the disk.
    pub fn sync(&self) -> io::Result<()> {
        WalkDir::new(self.folder())
            .into_iter()
            .try_for_each(|file| File::open(file?.path())?.sync_all())
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("upload")
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    match fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(io::Error::new(error.kind(), format!("{}: {error}", path.display()))),
        Ok(value) => Ok(Some(value)),
    }
}
