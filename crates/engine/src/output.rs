//! A duel's output folder, which is also what lets it resume.
//!
//! Every file is synced and then renamed into place, so a crash leaves it whole or absent. A job is
//! finished exactly when its record in `jobs/` exists.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dethrone_bundle::{Attachment, OUTPUT_MARK};
use dethrone_lane::{AnyJob, AnyPlayed, DuelResult, Ending, Files, Reader, Side, Sides};
use dethrone_ledger::durable::{self, remove};
use dethrone_rules::canonical;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Series;

const FORMAT: &str = "dethrone-duel/1";
pub(crate) const RESULT: &str = "duel.json";
/// The file in which a series leaves its result.
pub const SERIES: &str = "epochs.json";
pub(crate) const COMPARISON: &str = "comparison.json";
/// The folder of a comparison's plays.
pub(crate) const PLAYS: &str = "plays";
pub(crate) const SET_ASIDE: &str = "set-aside-";
/// How the name of each page of the report starts.
const REPORT: &str = "report";

/// The folder in which a duel keeps its finished jobs and its result, so that it can resume.
#[derive(Debug)]
pub struct Output {
    /// Nothing for a duel that is not kept.
    folder: Option<Folder>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct Folder {
    root: PathBuf,
    /// Shared with each write that is under way on another thread.
    lock: Arc<File>,
}

impl Drop for Folder {
    /// Whoever opens the folder next must find no write under way.
    fn drop(&mut self) {
        while Arc::strong_count(&self.lock) > 1 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct State {
    format: String,
    seed: Option<String>,
    paid: bool,
    decided: bool,
    /// For each side, the service that has failed for its key alone, and in how many runs in a row.
    streaks: Sides<Option<(String, u32)>>,
    unfair_runs: u32,
}

/// Where one side's job is kept.
#[derive(Debug)]
pub(crate) struct Slot {
    pub side: Side,
    pub name: String,
    /// The hash of everything that the job's result depends on.
    pub key: String,
    pub paid: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record<P> {
    key: String,
    paid: bool,
    pub played: P,
}

/// Why a duel's output folder could not be used.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// A file or folder could not be written.
    #[error("cannot write {path}: {source}. Give --out a folder that you can write to")]
    Write {
        /// What was being written.
        path: PathBuf,
        /// Why that failed.
        source: io::Error,
    },
    /// A saved file could not be read or understood.
    #[error("cannot read {path}: {source}. Restore it, or delete it to have it made again")]
    Read {
        /// The file that was being read.
        path: PathBuf,
        /// Why that failed.
        source: io::Error,
    },
    /// Another duel holds the lock on this folder.
    #[error("another duel is writing to {0}. Wait for it, or give another --out")]
    Busy(PathBuf),
    /// Going on would discard paid work that was saved here under another seed, entry or setting.
    #[error(
        "{0} was paid for under another seed, entry or setting, and would be lost. Give another \
         --out, or the same arguments as before to resume"
    )]
    Paid(PathBuf),
}

impl Output {
    /// An output with no folder, which keeps nothing.
    pub fn nowhere() -> Self {
        Self { folder: None, state: Mutex::default() }
    }

    /// Creates or reopens the folder at `root`, and keeps other duels out of it.
    pub fn open(root: &Path) -> Result<Self, OutputError> {
        let unwritable = |source| OutputError::Write { path: root.into(), source };
        let lock = durable::create_folder(root, 0o777)
            .and_then(|()| File::open(root))
            .map_err(unwritable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OutputError::Busy(root.into()),
            TryLockError::Error(source) => unwritable(source),
        })?;
        let path = root.join(OUTPUT_MARK);
        let state: Option<State> = read(&path)?;
        if let Some(State { format, .. }) = state.as_ref().filter(|state| state.format != FORMAT) {
            let source = io::Error::other(format!("its format is {format:?}, not {FORMAT:?}"));
            return Err(OutputError::Read { path, source });
        }
        let folder = Some(Folder { root: root.into(), lock: Arc::new(lock) });
        Ok(Self { folder, state: Mutex::new(state.unwrap_or_default()) })
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.folder.as_ref().map(|folder| &*folder.root)
    }

    /// The seed of the duel that is kept here, if it is unfinished or was paid for.
    pub fn seed_to_resume(&self) -> Option<String> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.seed.clone().filter(|_| state.paid || !state.decided)
    }

    /// The job in `slot`, if it was played under the same key and has all its files.
    pub(crate) fn load(
        &self,
        reader: Reader,
        slot: &Slot,
    ) -> Result<Option<AnyPlayed>, OutputError> {
        let played = self.load_record(&slot.record(), &slot.key, reader.played)?;
        Ok(played.filter(|played| self.has(played.files())))
    }

    /// As [`load`](Self::load), for a job as it was prepared.
    pub(crate) fn load_prepared(
        &self,
        reader: Reader,
        dealt: &AnyJob,
        key: &str,
    ) -> Result<Option<AnyJob>, OutputError> {
        Ok(self
            .load_record(&prepared(dealt), key, reader.job)?
            .filter(|job| self.has(job.needed_files())))
    }

    fn load_record<P>(
        &self,
        name: &str,
        key: &str,
        parse: fn(&str) -> serde_json::Result<P>,
    ) -> Result<Option<P>, OutputError> {
        let Some(path) = self.path(name) else { return Ok(None) };
        match read::<Record<Box<RawValue>>>(&path)? {
            Some(record) if record.key == key => parse(record.played.get())
                .map(Some)
                .map_err(|error| OutputError::Read { path, source: error.into() }),
            Some(record) if record.paid => Err(OutputError::Paid(path)),
            _ => Ok(None),
        }
    }

    fn has(&self, files: Vec<&Attachment>) -> bool {
        Files::of_round(self.root())
            .is_ok_and(|kept| files.iter().all(|file| kept.check(file).is_ok()))
    }

    /// Clears away what an earlier duel left where this one will write.
    pub(crate) fn begin<'a>(
        &self,
        seed: &str,
        paid: bool,
        missing: impl Iterator<Item = &'a Slot>,
    ) -> Result<(), OutputError> {
        if !paid {
            // Once the folder was marked as free, a comparison would clear them away.
            self.protect_paid(PLAYS)?;
        }
        self.update(|state| {
            if state.seed.as_deref() != Some(seed) {
                *state = State::default();
            }
            (state.format, state.seed, state.paid, state.decided) =
                (FORMAT.into(), Some(seed.into()), paid, false);
        })?;
        let stale = missing.flat_map(|slot| [slot.record(), slot.transcript()]);
        let names = self
            .root()
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .filter_map(|file| file.file_name().into_string().ok());
        stale
            .chain([RESULT, SERIES, COMPARISON].map(str::to_owned))
            .chain(names.filter(|name| is_report_page(name)))
            .try_for_each(|name| self.change(&name, remove))
    }

    pub(crate) async fn save(&self, slot: &Slot, played: &AnyPlayed) -> Result<(), OutputError> {
        if self.folder.is_none() {
            return Ok(());
        }
        let record = |played| {
            serde_json::to_string(&Record { key: slot.key.clone(), paid: slot.paid, played })
        };
        let mut files: Vec<_> =
            played.transcript().map(|text| (slot.transcript(), text)).into_iter().collect();
        // The record comes last: a crash between the two leaves a job that is simply played again.
        files.push((slot.record(), played.to_json().and_then(record)));
        self.write_aside(played.files(), files).await?;
        self.count_run(slot.side, None).map(drop)
    }

    pub(crate) async fn save_prepared(&self, job: &AnyJob, key: String) -> Result<(), OutputError> {
        let record = Record { key, paid: false, played: job };
        self.write_aside(job.needed_files(), vec![(prepared(job), serde_json::to_string(&record))])
            .await
    }

    /// Off this thread, which keeps the clocks of the jobs that are still running. It goes on even
    /// if the future is dropped. What the files name is made durable first.
    async fn write_aside(
        &self,
        named: Vec<&Attachment>,
        files: Vec<(String, serde_json::Result<String>)>,
    ) -> Result<(), OutputError> {
        let Some(Folder { root, lock }) = &self.folder else { return Ok(()) };
        let folder = root.clone();
        let lock = lock.clone();
        let named: Vec<_> = named.into_iter().cloned().collect();
        let written = tokio::task::spawn_blocking(move || {
            let _held = lock;
            let kept = Files::inside(&folder);
            kept.sync(&named).map_err(|source| OutputError::Write { path: kept.0, source })?;
            files.into_iter().try_for_each(|(name, content)| {
                let path = folder.join(name);
                let written =
                    content.map_err(io::Error::from).and_then(|content| write(&path, &content));
                written.map_err(|source| OutputError::Write { path, source })
            })
        });
        written
            .await
            .map_err(|panic| OutputError::Write { path: root.clone(), source: panic.into() })?
    }

    /// Keeps a job that no longer counts, under a name that is not taken.
    pub(crate) fn set_aside(&self, slot: &Slot) -> Result<(), OutputError> {
        self.change(&slot.record(), |path| {
            if !path.exists() {
                return Ok(());
            }
            let mut names =
                (1..).map(|number| path.with_extension(format!("{SET_ASIDE}{number}.json")));
            fs::rename(path, names.find(|name| !name.exists()).unwrap_or_default())
        })?;
        self.change(&slot.transcript(), remove)
    }

    /// In how many runs in a row `service` has now failed for this side's key alone.
    pub(crate) fn count_run(
        &self,
        side: Side,
        service: Option<&String>,
    ) -> Result<u32, OutputError> {
        self.update(|state| {
            let before = state.streaks[side].take().filter(|(last, _)| Some(last) == service);
            state.streaks[side] =
                service.map(|service| (service.clone(), before.map_or(1, |(_, runs)| runs + 1)));
            state.streaks[side].as_ref().map_or(0, |(_, runs)| *runs)
        })
    }

    /// How many runs have now ended with jobs set aside.
    pub(crate) fn count_unfair_run(&self) -> Result<u32, OutputError> {
        self.update(|state| {
            state.unfair_runs += 1;
            state.unfair_runs
        })
    }

    pub(crate) fn end(&self, ending: &Ending) -> Result<(), OutputError> {
        self.change(RESULT, |path| write(path, &canonical::pretty(ending)?))?;
        self.update(|state| state.decided = matches!(ending, Ending::Decided(_)))
    }

    /// The file that holds one page of the report on one entry. Both count from 1.
    pub fn report_name(entry: usize, page: usize) -> String {
        if (entry, page) == (1, 1) {
            format!("{REPORT}.html")
        } else {
            format!("{REPORT}-{entry}-{page}.html")
        }
    }

    /// Writes that page, if the duel is kept. It can be made again, so it is not synced.
    pub fn save_report(&self, entry: usize, page: usize, html: &str) -> Result<(), OutputError> {
        self.change(&Self::report_name(entry, page), |path| {
            remove(path).and_then(|()| fs::write(path, html))
        })
    }

    /// Whether the folder has a file of this name.
    pub fn holds(&self, name: &str) -> bool {
        self.path(name).is_some_and(|path| path.is_file())
    }

    /// Makes this the folder of a series, whose epochs each have a folder inside it, or of a comparison.
    pub fn begin_series(&self, seed: &str, paid: bool) -> Result<(), OutputError> {
        self.protect_paid("jobs")?;
        self.begin(seed, paid, std::iter::empty())
    }

    /// Fails if what is kept here was paid for, and has a folder of this name.
    fn protect_paid(&self, name: &str) -> Result<(), OutputError> {
        let was_paid = self.state.lock().is_ok_and(|state| state.paid);
        self.path(name)
            .filter(|folder| was_paid && folder.exists())
            .map_or(Ok(()), |folder| Err(OutputError::Paid(folder)))
    }

    /// Writes the result of a series, and marks it as decided.
    ///
    /// `whole` is all of its rounds as one result, for a lane that is explained that way. Unless
    /// the series was paid for, the folders of any later rounds are removed.
    pub fn end_series(
        &self,
        series: &Series,
        whole: Option<&DuelResult>,
    ) -> Result<(), OutputError> {
        if let Some(whole) = whole {
            self.change(RESULT, |path| write(path, &canonical::pretty(whole)?))?;
        }
        // Rounds past the stop, or of an earlier duel here, would pass for this one's.
        let is_paid = self.state.lock().is_ok_and(|state| state.paid);
        let later =
            (series.epochs.len() + 1..).map_while(|number| self.path(&Series::folder_of(number)));
        for path in later.take_while(|path| !is_paid && path.join(OUTPUT_MARK).exists()) {
            let _ = fs::remove_dir_all(path);
        }
        self.change(SERIES, |path| write(path, &canonical::pretty(series)?))?;
        self.update(|state| state.decided = true)
    }

    /// Writes the result of a comparison, and marks it as decided.
    pub(crate) fn end_comparison(&self, comparison: &impl Serialize) -> Result<(), OutputError> {
        self.change(COMPARISON, |path| write(path, &serde_json::to_string(comparison)?))?;
        self.update(|state| state.decided = true)
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T, OutputError> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let before = state.clone();
        let result = change(&mut state);
        if *state != before {
            self.change(OUTPUT_MARK, |path| write(path, &canonical::pretty(&*state)?))?;
        }
        Ok(result)
    }

    fn change(
        &self,
        name: &str,
        how: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<(), OutputError> {
        let Some(path) = self.path(name) else { return Ok(()) };
        how(&path).map_err(|source| OutputError::Write { path, source })
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.root.join(name))
    }
}

impl Slot {
    fn record(&self) -> String {
        format!("jobs/{}/{}.json", self.side, self.name)
    }

    fn transcript(&self) -> String {
        format!("{}/{}.json", self.side, self.name)
    }
}

fn is_report_page(name: &str) -> bool {
    let mut numbers = name.split(['-', '.']).filter_map(|word| word.parse().ok());
    name == Output::report_name(numbers.next().unwrap_or(1), numbers.next().unwrap_or(1))
}

fn prepared(job: &AnyJob) -> String {
    format!("prepared/{}.json", job.job_name())
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, OutputError> {
    let parsed = crate::packed::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    match parsed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|source| OutputError::Read { path: path.into(), source }),
    }
}

fn write(path: &Path, content: &str) -> io::Result<()> {
    durable::write(path, content.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_free_can_begin_where_a_paid_comparison_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let output = Output::open(folder.path()).unwrap();
        output.begin_series("1", true).unwrap();
        fs::create_dir(folder.path().join(PLAYS)).unwrap();
        assert!(matches!(output.begin("2", false, std::iter::empty()), Err(OutputError::Paid(_))));
        assert!(matches!(output.begin_series("1", false), Err(OutputError::Paid(_))));
        output.begin_series("1", true).unwrap();
    }
}
