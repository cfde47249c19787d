//! Rehearsing for an arena: what a search arena discloses, and the contest that an entrant opens from it.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;

use dethrone_lane::{Disclosure, Error, Published};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::world::{WorldArgs, seconds, share};
use super::{SearchContest, SourceArgs};
use crate::epoch::Questions;

/// The settings of an arena that a rehearsal shares. Each has the meaning of its key in `[search]`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PracticeSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    latency: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    median_latency: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    slow_latency: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    empty_rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel: Option<NonZeroUsize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict_screening: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    live: bool,
}

impl SearchContest {
    /// What its entrants may see. `own` is the questions that it deals.
    pub(super) fn disclose(
        &self,
        practice: Option<&Path>,
        own: &Questions,
    ) -> Result<Disclosure, Error> {
        let arena = &self.settings;
        if let Some(path) = practice {
            let public = SourceArgs { corpus: Some(path.into()), ..SourceArgs::default() };
            let public = public
                .cached_questions()
                .map_or_else(|| public.open().map(|opened| opened.1), Ok)?;
            let private = HashSet::<_>::from_iter(own.texts());
            let shared = public.texts().filter(|question| private.contains(question)).count();
            if shared > 0 && !arena.reuse_questions {
                let leak = format!(
                    "it would publish the answers to {shared} of the arena's own questions. Take those out"
                );
                return Err(Error::in_file(path, leak));
            }
        }
        let settings = PracticeSettings {
            latency: arena.latency,
            median_latency: arena.median_latency,
            slow_latency: arena.slow_latency,
            failure_rate: arena.failure_rate,
            empty_rate: arena.empty_rate,
            parallel: arena.parallel,
            strict_screening: arena.strict_screening,
            live: self.sources.live,
        };
        Ok(Disclosure {
            practice: (practice.is_some() || arena.corpus.is_none()).then(|| json!(settings)),
            has_public_tasks: arena.corpus.is_none() && arena.world.is_none(),
            fits_starter: true,
        })
    }

    /// Turns a rehearsal that the command line describes into one of this arena.
    pub(super) fn follow(&mut self, published: &Published) -> Result<(), Error> {
        let arenas: Questions =
            serde_json::from_slice(published.materials).map_err(Error::input)?;
        let settings: PracticeSettings =
            published.practice.map(|practice| practice.settings()).transpose()?.unwrap_or_default();
        let sources = &mut self.sources;
        if sources.world != WorldArgs::default()
            || sources.target.target.is_some()
            || sources.questions.is_some()
        {
            return Err(Error::input(
                "the arena sets its own world, room and questions. Leave out those options, or --arena",
            ));
        } else if sources.live && !settings.live {
            return Err(Error::input("this arena plays offline. Leave out --live"));
        }
        if sources.live {
            self.recorded_questions = Some(arenas.clone());
        } else {
            sources.corpus = published.practice.and_then(|practice| practice.path).map(Into::into);
            sources.world = settings
                .world()
                .map_err(|fault| Error::input(format!("the arena's practice settings: {fault}")))?;
        }
        self.other_questions = Some(arenas);
        self.settings.parallel = self.settings.parallel.or(settings.parallel);
        self.settings.strict_screening |= settings.strict_screening;
        Ok(())
    }
}

impl PracticeSettings {
    fn world(&self) -> Result<WorldArgs, &'static str> {
        Ok(WorldArgs {
            latency: self.latency.map(seconds).transpose()?,
            median_latency: self.median_latency.map(seconds).transpose()?,
            slow_latency: self.slow_latency.map(seconds).transpose()?,
            failure_rate: self.failure_rate.map(share).transpose()?,
            empty_rate: self.empty_rate.map(share).transpose()?,
            ..WorldArgs::default()
        })
    }
}
