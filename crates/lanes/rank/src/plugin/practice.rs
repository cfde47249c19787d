//! Rehearsing for an arena: what a rank arena discloses, and the contest that an entrant opens from it.

use std::collections::HashSet;
use std::path::Path;

use dethrone_lane::{Disclosure, Error, Published};
use dethrone_rules::crown;

use super::contest::RankContest;
use super::open::{RankArgs, read_queries};
use crate::{Benchmark, Contest};

/// The file of a practice collection that gives its first stage, if it has one.
const RUN: &str = "first-stage.run";

/// What the entrants of `arena` may see.
pub fn disclose(arena: &RankContest, practice: Option<&Path>) -> Result<Disclosure, Error> {
    let private = arena.queries();
    if let Some(folder) = practice {
        let private = private.as_ref().ok_or_else(|| {
            Error::in_file(folder, "the memory benchmark needs no practice collection")
        })?;
        open(&arena.contest, practice)?;
        let public = read_queries(folder)?;
        let public = HashSet::<_>::from_iter(public.texts().map(str::trim));
        let shared = private.iter().filter(|query| public.contains(query.trim())).count();
        if shared > 0 {
            let leak = format!(
                "it would publish {shared} of the arena's private queries. Take them out of its queries and its qrels"
            );
            return Err(Error::in_file(folder, leak));
        }
    }
    let can_rehearse = practice.is_some() || private.is_none();
    Ok(Disclosure {
        practice: can_rehearse.then(|| ().into()),
        has_public_tasks: false,
        fits_starter: true,
    })
}

/// An arena's contest, on its practice material if there is any.
pub fn follow(published: &Published) -> Result<RankContest, Error> {
    if published
        .options
        .map(|options| options.get::<RankArgs>())
        .transpose()?
        .is_some_and(|given| given != RankArgs::default())
    {
        return Err(Error::input(
            "the arena sets its own benchmark, limits and packages. Leave out those options, or --arena",
        ));
    }
    let arena = Contest::from_materials(published.materials).map_err(Error::input)?;
    let mut contest = match published.practice {
        Some(practice) => open(&arena, practice.path)?,
        None => RankContest::new(arena, None, published.rule),
    };
    contest.rule = published.rule;
    contest.confinement = published.confinement;
    Ok(contest)
}

/// The contest with the limits and packages of `arena`, on a practice collection or in the practice wording.
fn open(arena: &Contest, practice: Option<&Path>) -> Result<RankContest, Error> {
    let (seeds, pool) = match arena.benchmark {
        Benchmark::Memory { seeds, .. } => (Some(seeds), None),
        Benchmark::Collection { pool, .. } => (None, Some(pool)),
    };
    let args = RankArgs {
        run: practice.map(|folder| folder.join(RUN)).filter(|run| run.exists()),
        pool,
        seeds,
        packages: arena.packages.clone(),
        call_seconds: Some(arena.budget.call_seconds),
        max_mib: Some(arena.max_mib()),
        ..RankArgs::default()
    };
    let mut opened = args.open(practice, &crown::Settings::default())?;
    // Each query gets the time that it would in the arena.
    let share = opened.contest.units() as f64 / arena.units() as f64;
    opened.contest.budget.run_seconds = (arena.budget.run_seconds * share)
        .max(arena.budget.call_seconds.min(arena.budget.run_seconds));
    Ok(opened)
}
