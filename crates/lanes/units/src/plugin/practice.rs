//! Rehearsing for an arena: what a units arena discloses, and the contest that an entrant opens from it.

use std::fs;
use std::path::Path;

use dethrone_lane::{Disclosure, Error, Published, SharedCommand};
use dethrone_rules::crown;
use serde_json::json;

use super::contest::UnitsContest;
use super::{built_in_suite, open_outside_arena};
use crate::Contest;

/// What the entrants of `arena` may see. `folder` is that of its suite.
pub fn disclose(
    arena: &Contest,
    folder: &Path,
    practice: Option<&Path>,
) -> Result<Disclosure, Error> {
    let is_built_in = built_in_suite()
        .files()
        .all(|(name, content)| fs::read(folder.join(name)).is_ok_and(|own| own == content));
    if let Some(practice) = practice {
        if !practice.is_dir() {
            return Err(Error::in_file(
                practice,
                "give the folder of the practice suite, with its evaluator in it",
            ));
        }
        let public = open_outside_arena(Some(practice), &crown::Settings::default())?;
        if json!(public.contest.entry) != json!(arena.entry) {
            let fault = "its [entry] table differs from that of the arena's suite, so a rehearsal would mislead. Make them the same";
            return Err(Error::in_file(&practice.join("suite.toml"), fault));
        }
    }
    let is_published =
        practice.is_some_and(|practice| practice.canonicalize().ok() == folder.canonicalize().ok());
    Ok(Disclosure {
        practice: (practice.is_some() || is_built_in).then(|| ().into()),
        has_public_tasks: is_built_in || is_published,
        fits_starter: is_built_in,
    })
}

/// An arena's contest, on its practice suite if there is one.
pub fn follow(published: &Published) -> Result<UnitsContest, Error> {
    let path = published.practice.and_then(|practice| practice.path);
    let mut contest = open_outside_arena(path, &crown::Settings::default())?;
    if published.practice.is_none() {
        contest.contest = Contest::from_materials(published.materials).map_err(Error::input)?;
        contest.evaluator = None;
    }
    contest.rule = published.rule;
    contest.confinement = published.confinement;
    if let Some(options) =
        published.options.filter(|options| options.command != SharedCommand::Check)
    {
        contest.machine = options.get()?;
    }
    Ok(contest)
}
