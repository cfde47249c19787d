//! Explaining a saved duel, whichever lane it was in.

use std::path::Path;

use dethrone_duel::{DuelResult, Lane, Output, Saved, Side, Sides, Story};
use dethrone_rank::RankLane;
use dethrone_search::SearchLane;
use dethrone_units::UnitsLane;

use crate::error::Error;

pub fn stories(saved: &Saved, side: Side) -> Result<Vec<Story>, Error> {
    match saved.lane.as_str() {
        SearchLane::NAME => Ok(saved.stories::<SearchLane>(side)?),
        RankLane::NAME => Ok(saved.stories::<RankLane>(side)?),
        UnitsLane::NAME => Ok(saved.stories::<UnitsLane>(side)?),
        other => Err(Error::Input(format!(
            "this version has no lane called {other:?}. Upgrade dethrone"
        ))),
    }
}

/// Adds the HTML report to the output folder at `root`.
pub fn write(root: &Path, output: &Output, result: &DuelResult) -> Result<(), Error> {
    let saved = Saved::open(root)?;
    let stories = Sides::from_fn(|side| stories(&saved, side)).transpose()?;
    Ok(output.save_report(&dethrone_web::report(result, &stories)?)?)
}
