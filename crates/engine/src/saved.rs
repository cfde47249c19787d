//! Reading a duel back from its output folder, without changing or locking it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dethrone_lane::{DuelResult, Explained, FILES, Line, Reader, RoundShape, Section, Side, Sides};
use dethrone_rules::crown::{Pair, Verdict};
use dethrone_rules::lead::Lead;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::output::{RESULT, Record, SERIES, SET_ASIDE, read};
use crate::summary::{summarise, task_name};
use crate::{OutputError, Series, packed};

/// A decided or deferred duel, as read back from its output folder.
#[derive(Debug)]
pub struct Saved {
    root: PathBuf,
    /// The name of the lane that it was played in.
    pub lane: String,
    /// Its result, or why it was deferred.
    pub result: Result<DuelResult, String>,
}

/// What is read back of a [`Series`].
#[derive(Deserialize)]
struct SavedSeries {
    outcome: Verdict,
    lead: Option<Lead>,
    won: usize,
    /// A series that an earlier version wrote has none.
    #[serde(default)]
    figures: String,
    epochs: Vec<IgnoredAny>,
}

/// Why a folder could not be read as a duel.
#[derive(Debug, thiserror::Error)]
pub enum SavedError {
    /// A file in it could not be read.
    #[error(transparent)]
    Output(#[from] OutputError),
    /// The folder holds no duel's result.
    #[error("{0} holds no finished duel. Give the folder that was the --out of duel or compare")]
    NoDuel(PathBuf),
    /// The folder holds rounds in subfolders, but no result for them all.
    #[error("{0} holds an unfinished duel. Finish it, or give one epoch, like {0}/epoch-1")]
    Unfinished(PathBuf),
}

impl Saved {
    /// Reads the result of the duel that is kept in `root`.
    pub fn open(root: &Path) -> Result<Self, SavedError> {
        let path = root.join(RESULT);
        let document = read::<Value>(&path).map_err(|error| {
            if root.is_dir() { error.into() } else { SavedError::NoDuel(root.into()) }
        })?;
        if document.is_none()
            && let Some(series) = read::<SavedSeries>(&root.join(SERIES))?
        {
            return Self::open_series(root, &series);
        }
        let absent = if root.join(Series::folder_of(1)).exists() {
            SavedError::Unfinished
        } else {
            SavedError::NoDuel
        };
        let document = document.ok_or_else(|| absent(root.into()))?;
        let text = |key: &str| document[key].as_str().unwrap_or_default().to_owned();
        let result = if document["outcome"] == "deferred" {
            Err(text("reason"))
        } else {
            let mut result = DuelResult::deserialize(&document)
                .map_err(|error| OutputError::Read { path, source: error.into() })?;
            if root.join("..").join(SERIES).exists() && result.shape() == RoundShape::Whole {
                let Pair { king, challenger } = result.scores();
                result.ruling = Some(format!(
                    "This is one epoch of a series, and decides nothing alone. The challenger scores {challenger:.3}, and the king {king:.3}."
                ));
            }
            Ok(result)
        };
        Ok(Self { root: root.into(), lane: text("lane"), result })
    }

    /// Reads a series of whole epochs, as one result.
    fn open_series(root: &Path, series: &SavedSeries) -> Result<Self, SavedError> {
        let epoch = |number| {
            let saved = Self::open(&root.join(Series::folder_of(number)))?;
            saved.result.map_err(|_| SavedError::Unfinished(root.into()))
        };
        let epochs = (1..=series.epochs.len()).map(epoch).collect::<Result<Vec<_>, _>>()?;
        let first = epochs.first().ok_or_else(|| SavedError::NoDuel(root.into()))?;
        let cards = Sides::from_fn(|side| {
            summarise(&Vec::from_iter(epochs.iter().map(|epoch| &epoch.cards[side])))
        });
        let lead = series.lead.map_or(String::new(), |Lead { mean, low, high, .. }| {
            format!(" Its mean lead is {mean:+.3}, with a 95% interval of {low:+.3} to {high:+.3}.")
        });
        let won = format!("The challenger won {} of {} epochs.{lead}", series.won, epochs.len());
        let ruling = Some(format!("{won} {}", series.figures).trim_end().into());
        let result = DuelResult { outcome: series.outcome, ruling, cards, ..first.clone() };
        Ok(Self { root: root.into(), lane: first.lane.clone(), result: Ok(result) })
    }

    /// What happened in the jobs that `side` finished, in every round if this is a whole series.
    pub fn explain(&self, reader: Reader, side: Side) -> Result<Explained, OutputError> {
        let Some(series) = read::<SavedSeries>(&self.root.join(SERIES))? else {
            return self.explain_round(reader, "", side);
        };
        let mut whole = Explained::default();
        let rounds = series.epochs.len();
        for number in 1..=rounds {
            let mut round =
                self.explain_round(reader, &format!("{}/", Series::folder_of(number)), side)?;
            round
                .tasks
                .iter_mut()
                .for_each(|task| task.task_id = task_name(number, rounds, &task.task_id));
            whole.extend(round);
        }
        Ok(whole)
    }

    fn explain_round(
        &self,
        reader: Reader,
        round: &str,
        side: Side,
    ) -> Result<Explained, OutputError> {
        let files = fs::read_dir(self.root.join(format!("{round}jobs/{side}")))
            .into_iter()
            .flatten()
            .flatten();
        let unpacked = |path: PathBuf| {
            if path.extension().is_some_and(|extension| extension == packed::EXTENSION) {
                path.with_extension("")
            } else {
                path
            }
        };
        let is_job = |path: &PathBuf| {
            path.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| name.ends_with(".json") && !name.contains(SET_ASIDE))
        };
        let mut whole = Explained::default();
        for path in BTreeSet::from_iter(files.map(|file| unpacked(file.path())).filter(is_job)) {
            let Some(Record { played, .. }) = read::<Record<Box<RawValue>>>(&path)? else {
                continue;
            };
            let mut played = (reader.played)(played.get())
                .map_err(|error| OutputError::Read { path: path.clone(), source: error.into() })?;
            let mut job = played.explain();
            for task in &mut job.tasks {
                task.clips.iter_mut().for_each(|clip| {
                    clip.path = Some(format!("{round}{FILES}/{}.mp4", clip.sha256))
                });
                task.sections.extend(played.worker().iter().map(|worker| Section {
                    title: "Played by".into(),
                    lines: vec![Line::plain("worker", worker)],
                }));
            }
            whole.extend(job);
        }
        whole.tasks.sort_by(|a, b| a.task_id.cmp(&b.task_id));
        Ok(whole)
    }
}
