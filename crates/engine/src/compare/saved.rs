//! A comparison as its output folder keeps it.

use std::path::{Path, PathBuf};

use dethrone_lane::{FILES, Reader, SideScore, Sides, TaskExplanation};
use serde::{Deserialize, Serialize};

use super::Comparison;
use super::store::PlayStore;
use crate::OutputError;
use crate::output::{COMPARISON, PLAYS, read};
use crate::summary::task_name;

/// A finished comparison, with all that explaining it needs.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedComparison {
    /// Its figures.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// For each entry, its scores and the King's beside it, over all epochs.
    pub cards: Vec<Sides<SideScore>>,
    /// For each epoch, the key of the King's play and then of each entry's.
    pub(super) plays: Vec<Vec<String>>,
    #[serde(skip)]
    pub(super) root: PathBuf,
}

impl SavedComparison {
    /// Reads the comparison that is kept in `root`, if that holds one.
    pub fn open(root: &Path) -> Result<Option<Self>, OutputError> {
        let saved = if root.is_dir() { read::<Self>(&root.join(COMPARISON))? } else { None };
        Ok(saved.map(|saved| Self { root: root.into(), ..saved }))
    }

    /// The tasks of one epoch, counted from 1, as one contestant played them. The King is contestant 0.
    pub fn explain(
        &self,
        reader: Reader,
        epoch: usize,
        contestant: usize,
    ) -> Result<Vec<TaskExplanation>, OutputError> {
        let Some(key) = self.plays.get(epoch.wrapping_sub(1)).and_then(|keys| keys.get(contestant))
        else {
            return Ok(Vec::new());
        };
        let store = PlayStore(self.root.join(PLAYS));
        let (_, jobs) = store
            .load(reader, key)
            .map_err(|source| OutputError::Read { path: store.path(key), source })?;
        let mut tasks = Vec::from_iter(jobs.iter().flat_map(|job| job.explain().tasks));
        for task in &mut tasks {
            task.task_id = task_name(epoch, self.plays.len(), &task.task_id);
            task.clips
                .iter_mut()
                .for_each(|clip| clip.path = Some(format!("{FILES}/{}.mp4", clip.sha256)));
        }
        Ok(tasks)
    }
}
